"""How well least squares fixes its unknowns."""

import numpy as np


def student(freedom: float) -> float:
    """The standard errors in half of a 95% interval, with so many degrees of freedom.

    This series is within 0.5% of Student's t, and spares a short job the import of scipy.
    """
    series = (1.959964, 2.372271, 2.822499, 2.555850, 1.589534, 0.732898, 0.673189)
    return float(np.polynomial.polynomial.polyval(1 / max(freedom, 1), series))


def sandwich(slopes: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """The covariance of the unknowns, whatever each row's noise.

    `residuals` is (rows, readings), and the readings of a row may share their error. `slopes` has
    a line for each reading, row by row, and a column for each unknown.
    """
    rows, count = len(residuals), slopes.shape[1]
    scores = (slopes * residuals.reshape(-1, 1)).reshape(rows, -1, count).sum(axis=1)
    inverse = np.linalg.pinv(slopes.T @ slopes, rcond=1e-10, hermitian=True)
    return np.asarray(inverse @ scores.T @ scores @ inverse * rows / max(1, rows - count))
