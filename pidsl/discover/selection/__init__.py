"""Search the subsets of a library, and rank them by one score."""
