"""Generated cases of `discover` with a known truth, to count how often `found` can be believed."""
