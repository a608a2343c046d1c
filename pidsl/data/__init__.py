"""Files and arrays to SI values, bound to the model's names."""
