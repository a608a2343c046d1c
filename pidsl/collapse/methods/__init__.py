"""The published methods of finding exponents, for comparison."""
