"""The directions, among all products of the inputs, along which a target varies."""
