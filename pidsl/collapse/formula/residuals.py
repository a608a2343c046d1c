"""The bits that it takes to state what a formula leaves: as noise, or as noise and a smooth error.

A smooth error is a Gaussian process over the groups. It is cheap to state, so a formula gains
little by shrinking one, and a formula that leaves one is only an approximation.
"""

from typing import NamedTuple

import numpy as np

from pidsl.collapse.formula.fitting import Observations
from pidsl.numerics.linear import least_squares

SYSTEMATIC = 8.0  # bits: how much less a smooth error is expected than none
MODES = 20  # the rows that a smooth error is worth
RATIOS = np.r_[0, np.geomspace(3e-3, 1e9, 36)]  # of its variance to the noise's


class Leftover(NamedTuple):
    bits: float
    ratio: float  # 0 if it is all noise


class Residuals:
    def __init__(self, data: Observations) -> None:
        self.data, groups = data, data.groups
        logs = np.vstack([np.ones(len(data.output)), groups.logs[groups.positive]]).T
        sizes = np.maximum(abs(data.output), 1e-3 * np.median(abs(data.output)) + 1e-300)
        sizes = data.weights * sizes * np.exp(-least_squares(logs, np.log(sizes))[1])
        sizes = np.minimum(sizes / np.sqrt(np.mean(sizes**2)), 5)
        # An error may be a share of the output's power law, or as even as the noise is.
        kernel = (
            _kernel(np.where(groups.positive[:, None], groups.logs, groups.values))
            * (1 + np.outer(sizes, sizes))
            / 2
        )
        strengths, modes = np.linalg.eigh(kernel)
        self.modes, self.strengths = np.ascontiguousarray(modes.T), np.maximum(strengths, 0)
        self.shrinks = 1 / (1 + np.outer(RATIOS, self.strengths))
        self.prices = SYSTEMATIC * (RATIOS > 0) - np.log2(self.shrinks).sum(axis=1) / 2

    def of(self, residual: np.ndarray) -> Leftover:
        squares = np.maximum(self.shrinks @ (self.modes @ residual) ** 2, self.data.floor)
        bits = self.prices + len(residual) * np.log2(squares) / 2
        bits += (
            MODES * np.log2(squares[0] / squares) / 2
        )  # a large error is less expected than a small
        return Leftover(float(bits.min()), float(RATIOS[bits.argmin()]))

    def noise(self, residual: np.ndarray) -> np.ndarray:
        """The part of a residual that is not smooth."""
        shrink = 1 / (1 + self.of(residual).ratio * self.strengths)
        return np.asarray((self.modes @ residual * shrink) @ self.modes)


def _kernel(values: np.ndarray) -> np.ndarray:
    """Matérn's, in all the groups together and of each alone."""
    rows = values.shape[1]
    gaps = [abs(column[:, None] - column) / (column.std() or 1) for column in values]
    matern = lambda gap: (1 + gap + gap * gap / 3) * np.exp(-gap)
    together = np.sqrt(sum((gap * gap for gap in gaps), np.zeros((rows, rows))))
    return np.asarray(matern(together) + sum(matern(2 * gap) for gap in gaps) / (1 + len(gaps)))
