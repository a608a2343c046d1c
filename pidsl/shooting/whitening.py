"""Make the errors of all steps independent, with one banded Cholesky factor.

A step from one sample to the next misses by the noise of both and by the error of the law, so the
misses have a block-tridiagonal covariance. Whitened, they are the innovations of a Kalman filter,
and solving back gives its smoother. What was not measured is a sample with a very large variance
that lies on the present path.
"""

from functools import cache

import numpy as np
from scipy.linalg import lapack

from pidsl.shooting.collocation import Linearisation
from pidsl.shooting.nodes import before

ROUND_OFF = 1e-14  # of each variance; it keeps the factor real when the law has no error at all


class Whitening:
    """`variances` is (nodes, states + sensors). `errors` is (nodes, states): the variance that the
    law's error adds over each step, and at a fresh node that of the state itself."""

    def __init__(self, steps: Linearisation, variances: np.ndarray, errors: np.ndarray) -> None:
        self.steps, self.variances = steps, variances
        carried = steps.transitions * before(variances)[:, None]
        count, size = variances.shape
        blocks = np.zeros((count, 3 * size, size))
        blocks[:, :size] = carried @ steps.transitions.transpose(0, 2, 1)
        blocks[:, :size] += (steps.gains * errors[:, None]) @ steps.gains.transpose(0, 2, 1)
        blocks[:-1, size : 2 * size] = -carried[1:]
        band = blocks[:, *_band_places(size)].reshape(-1, 2 * size).T
        band[0] = (band[0] + variances.ravel()) * (1 + ROUND_OFF)
        self._factor, failed = lapack.dpbtrf(band, lower=1, overwrite_ab=1)
        self.deviations = self._factor[0].reshape(count, size) * (np.nan if failed else 1)

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        """Whiten (..., nodes, states + sensors)."""
        return self._solved(columns, "N")

    def noise(self, whitened: np.ndarray) -> np.ndarray:
        """The likeliest noise of each sample, given the whitened misses."""
        pulls = self._solved(whitened, "T")
        pulls[:-1] -= np.einsum("kij,ki->kj", self.steps.transitions[1:], pulls[1:])
        return np.asarray(self.variances * pulls)

    def _solved(self, columns: np.ndarray, transposed: str) -> np.ndarray:
        flat = columns.reshape(-1, self.variances.size).T
        solved = lapack.dtbtrs(self._factor, flat, "L", transposed)[0] if flat.size else flat
        return np.asarray(solved.T.reshape(columns.shape))


@cache
def _band_places(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Where LAPACK's lower band of each column stands in a stack of blocks."""
    columns = np.arange(size)[:, None]
    return columns + np.arange(2 * size), columns
