"""Algebraic equations, fitted to the rows of a table."""
