"""Windows on a grid, and the integrals over them."""
