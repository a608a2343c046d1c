"""A measured input between its samples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pidsl.shooting.stretches import between


@dataclass(frozen=True, eq=False)
class Signal:
    """An input that mostly repeats its last value is switched, and holds each value until the next.

    Any other is smooth. Before its first sample and after its last, it keeps that sample's value.
    """

    times: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, times: np.ndarray, values: np.ndarray) -> "Signal":
        kept = np.isfinite(values)
        kept[kept] = np.diff(times[kept], append=np.inf) > 0
        return cls(times[kept], values[kept])

    @cached_property
    def switched(self) -> bool:
        return bool(2 * np.count_nonzero(np.diff(self.values)) < len(self.values))

    @cached_property
    def _levels(self) -> tuple[np.ndarray, np.ndarray]:
        firsts = np.flatnonzero(np.diff(self.values, prepend=np.nan))
        return self.times[firsts], self.values[firsts]

    @property
    def switches(self) -> np.ndarray:
        return self._levels[0][1:] if self.switched else np.empty(0)

    def __call__(self, at: np.ndarray, ramp: float = 0.0) -> np.ndarray:
        """With a `ramp`, each switch takes so long. A delay then changes a fit smoothly."""
        if not self.switched:
            return between(self.times, self.values, np.ravel(at)).reshape(np.shape(at))
        starts, levels = self._levels
        level = lambda t: np.maximum(np.searchsorted(starts, t, "right") - 1, 0)
        if not ramp:
            return np.asarray(levels[level(at)])
        areas = np.r_[0, np.cumsum(np.diff(starts) * levels[:-1])]
        area = lambda t, i: areas[i] + (t - starts[i]) * levels[i]
        early, late = at - ramp / 2, at + ramp / 2
        return np.asarray((area(late, level(late)) - area(early, level(early))) / ramp)
