"""Partial differential equations, fitted by their weak form."""
