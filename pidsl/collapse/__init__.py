"""Find the dimensionless groups that explain a table, and their law."""
