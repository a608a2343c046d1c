"""Which scattered windows lie side by side, and so share their errors."""

from dataclasses import dataclass

import numpy as np

from pidsl.weak.grid.lattice import sliding_sums


@dataclass(frozen=True, eq=False)
class NearbyWindows:
    """Implements `system.Neighbours`."""

    places: np.ndarray  # (places, axes), in units of the windows' typical width
    kept: np.ndarray  # (places, times): which windows are rows

    def mean(self, values: np.ndarray, count: int) -> np.ndarray:
        radius = round(count ** (1 / (self.places.shape[1] + (self.kept.shape[1] > 1))) / 2)
        near = self._nearest(radius)
        sums, counts = (self._sums(v, near, radius) for v in (values, np.ones_like(values)))
        return np.asarray(sums[:, self.kept] / counts[:, self.kept])

    def pooled(self, values: np.ndarray) -> np.ndarray:
        near = self._nearest(1)
        uses = np.bincount(near.ravel())[np.nonzero(self.kept)[0]] * min(self.kept.shape[1], 3)
        return self._sums(values / np.sqrt(uses)[:, None], near, 1).reshape(-1, values.shape[2])

    def _nearest(self, radius: int) -> np.ndarray:
        """As many places about each as a lattice has within this radius."""
        from scipy.spatial import KDTree

        count = min(len(self.places), (2 * radius + 1) ** self.places.shape[1])
        return np.asarray(KDTree(self.places).query(self.places, range(1, count + 1))[1])

    def _sums(self, values: np.ndarray, near: np.ndarray, radius: int) -> np.ndarray:
        """The sum about each window, by (components, places, times, ...)."""
        spread = np.zeros((len(values), *self.kept.shape, *values.shape[2:]))
        spread[:, self.kept] = values
        in_time = sliding_sums(spread, 2, radius)
        return np.asarray(sum(in_time[:, others] for others in near.T))
