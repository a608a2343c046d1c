"""The times at which a path is held, and what was measured there."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Points:
    """Where rates are evaluated."""

    times: np.ndarray
    runs: np.ndarray  # the number of each one's run


@dataclass(frozen=True, eq=False)
class Nodes:
    """All runs, end to end. Step k leads from node k - 1 to node k."""

    times: np.ndarray
    runs: np.ndarray
    fresh: np.ndarray  # whether the path starts anew here, as it does at each run's first node
    samples: np.ndarray  # (nodes, states + sensors), NaN where there is none
    stated: np.ndarray  # the samples' variances, NaN where they are to be learnt

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def steps(self) -> np.ndarray:
        return np.where(self.fresh, 0, self.times - before(self.times))

    @cached_property
    def seen(self) -> np.ndarray:
        return np.isfinite(self.samples)

    @cached_property
    def ends(self) -> Points:
        return Points(self.times, self.runs)

    @cached_property
    def middles(self) -> Points:
        return Points(self.times - self.steps / 2, self.runs)

    def split(self, parts: np.ndarray) -> tuple["Nodes", np.ndarray, np.ndarray]:
        """With each step cut into so many parts. Also each new node's old step, and how far along
        that it lies."""
        step = np.repeat(np.arange(len(self)), parts)
        along = 1 - (np.cumsum(parts)[step] - 1 - np.arange(len(step))) / parts[step]
        measured = lambda values: np.where(along[:, None] == 1, values[step], np.nan)
        times = self.times[step] - (1 - along) * self.steps[step]
        samples, stated = measured(self.samples), measured(self.stated)
        return Nodes(times, self.runs[step], self.fresh[step], samples, stated), step, along


def before(values: np.ndarray) -> np.ndarray:
    """The value at the previous node, along the first axis. The first node is its own."""
    return np.concatenate([values[:1], values[:-1]])
