"""Least squares, covariance and the linear system: the numerics that the jobs share."""
