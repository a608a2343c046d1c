"""Ordinary differential equations, judged by the likelihood of their samples."""
