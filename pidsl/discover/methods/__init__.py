"""The published methods, and other selectors."""
