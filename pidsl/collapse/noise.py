"""Learn from residuals how the noise varies from row to row, and which rows are wild."""

import numpy as np

from pidsl.numerics.noise import likeliest_noise

WILD = 5.0  # robust standard deviations
LEAST_WILD = 0.03  # of the output's variation: a smaller misfit may be the fit's own
MOST_WILD = 0.2  # of the rows


def tame(residuals: np.ndarray, variation: float) -> np.ndarray:
    """The rows that are not wild, from the sizes of their weighted residuals."""
    limit = max(WILD * 1.48 * np.median(residuals), LEAST_WILD * variation)
    limit = max(limit, np.quantile(residuals, 1 - MOST_WILD, method="higher"))
    return np.flatnonzero(residuals <= limit)


def likeliest(
    outputs: np.ndarray, fitted: np.ndarray, scale: np.ndarray, kept: np.ndarray
) -> np.ndarray:
    """Each row's noise, as the kept rows show it: a floor, a share of the reading, or both.

    The output is the target times `scale`. The floor may be a sensor's, which is constant in the
    target, or constant in the output.
    """
    options = []
    for unit in (abs(scale), np.ones(len(scale))):
        noise = likeliest_noise(((outputs - fitted) / unit)[kept], (fitted / unit)[kept])
        length = noise.length + np.log(unit[kept]).sum()
        options.append((length, noise.deviations(fitted / unit) * unit))
    return np.asarray(min(options, key=lambda option: option[0])[1])
