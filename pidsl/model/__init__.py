"""What a model is: dimensions, units, quantities, expressions and the questions asked of them."""
