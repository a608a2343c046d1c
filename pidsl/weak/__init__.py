"""The weak form: from measured fields to a linear system."""
