"""The linear system that any discretisation hands on. Nothing here knows of grids."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np


class Neighbours(Protocol):
    """Which rows lie side by side, and so share their errors."""

    def mean(self, values: np.ndarray, count: int) -> np.ndarray:
        """For values (components, rows), the mean over about `count` rows around each."""

    def pooled(self, values: np.ndarray) -> np.ndarray:
        """For values (components, rows, columns), sums over rows that overlap, as (sums, columns).

        They are scaled so that independent values keep their sum of squares.
        """


@dataclass(frozen=True, eq=False)
class System:
    """The rows of one run. Arrays are (components, rows, columns), and the target comes last."""

    label: str
    values: np.ndarray
    noise: np.ndarray  # the twin rows: a second, independent sample of the noise in `values`
    independent: float  # how many independent rows these are worth
    neighbours: Neighbours
    progress: np.ndarray  # how far into the record each row lies, from 0 to 1
    dropped: int = 0  # rows that touched a gap
    resolution: float = 0.0  # the least error that a row may be taken to have

    def combined(self, mixture: np.ndarray) -> "System":
        return replace(self, values=self.values @ mixture, noise=self.noise @ mixture)

    def finite(self) -> "System":
        """With zeros in the place of each column that is undefined somewhere."""
        defined = np.isfinite(self.values.sum(axis=(0, 1)) + self.noise.sum(axis=(0, 1)))
        values, noise = (np.where(defined, part, 0) for part in (self.values, self.noise))
        return replace(self, values=values, noise=noise)

    def taking(self, columns: Sequence[int]) -> "System":
        return replace(self, values=self.values[..., columns], noise=self.noise[..., columns])

    def beside(self, other: "System") -> "System":
        """These columns, then those of another system on the same rows."""
        values = np.concatenate([self.values, other.values], axis=2)
        return replace(self, values=values, noise=np.concatenate([self.noise, other.noise], axis=2))
