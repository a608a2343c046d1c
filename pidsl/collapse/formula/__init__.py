"""Search one grammar for the formula of least description length."""
