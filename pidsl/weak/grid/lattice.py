"""The places of a run's windows, which say whose errors are shared."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class WindowLattice:
    """Implements `system.Neighbours`."""

    kept: np.ndarray  # which windows are rows; the others touched a gap

    def mean(self, values: np.ndarray, count: int) -> np.ndarray:
        radius = round(count ** (1 / max(1, sum(n > 1 for n in self.kept.shape))) / 2)
        sums, counts = (self._sums(v, radius)[:, self.kept] for v in (values, np.ones_like(values)))
        return np.asarray(sums / counts)

    def pooled(self, values: np.ndarray) -> np.ndarray:
        volume = np.prod(np.minimum(self.kept.shape, 3))
        return np.asarray(self._sums(values, 1).reshape(-1, values.shape[2]) / np.sqrt(volume))

    def _sums(self, values: np.ndarray, radius: int) -> np.ndarray:
        """The sum about each place, by (components, *lattice, ...)."""
        lattice = np.zeros((len(values), *self.kept.shape, *values.shape[2:]))
        lattice[:, self.kept] = values
        for axis in range(self.kept.ndim):
            lattice = sliding_sums(lattice, 1 + axis, radius)
        return lattice


def sliding_sums(values: np.ndarray, axis: int, radius: int) -> np.ndarray:
    sums, size = np.cumsum(np.insert(values, 0, 0, axis=axis), axis=axis), values.shape[axis]
    ends = (np.clip(np.arange(size) + shift, 0, size) for shift in (radius + 1, -radius))
    return np.asarray(np.subtract(*(sums.take(end, axis=axis) for end in ends)))
