"""Find the equation that fields obey."""
