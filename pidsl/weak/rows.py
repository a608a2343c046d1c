"""Where the rows of a run lie."""

from dataclasses import dataclass

import numpy as np

from pidsl.numerics.system import Neighbours, System

OVERLAP = 1.3  # neighbouring windows along an axis are worth this much less than independent ones
LEAST_WINDOWS = 8


@dataclass(frozen=True, eq=False)
class Rows:
    """One row for each window that touches no gap."""

    label: str
    centres: np.ndarray  # (rows, axes), in SI
    independent: float
    neighbours: Neighbours
    progress: np.ndarray
    dropped: int

    def __len__(self) -> int:
        return len(self.centres)

    def system(self, values: np.ndarray) -> System:
        """From values (2, components, rows, columns), of which the second half are the twins."""
        worth = self.independent * values.shape[1]
        return System(
            self.label, values[0], values[1], worth, self.neighbours, self.progress, self.dropped
        )
