"""From a fitted span to exact exponents, and to the groups that an engineer would write."""
