"""Search for a short closed form of an output in its dimensionless groups."""

from .search import Formula, find_formula

__all__ = ["Formula", "find_formula"]
