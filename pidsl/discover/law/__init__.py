"""From a ranked solution to a law with named constants and intervals."""
