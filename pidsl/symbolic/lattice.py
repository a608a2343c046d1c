"""List the simple products of powers that have a given dimension."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pidsl.model import limits
from pidsl.model.dimension import BASE_UNITS, Dimension
from pidsl.model.tasks import Powers

MOST_POINTS = 60_000  # with many quantities, only the simplest products are listed


def complexity(exponents: np.ndarray) -> np.ndarray:
    """1 for each plain factor, and more for squares, cubes and roots.

    This is a price in a fit, so it is steeper than `nullspace.complexity`, which only breaks ties.
    """
    size = np.abs(exponents)
    return np.where(size > 0, (1 + np.maximum(size, 1)) / 2 + (size != np.floor(size)), 0).sum(
        axis=-1
    )


def dimension_matrix(dimensions: Sequence[Dimension]) -> np.ndarray:
    """A column for each quantity."""
    return np.array([d.exponents for d in dimensions], dtype=float).reshape(-1, len(BASE_UNITS)).T


class Lattice:
    """One linear solve gives a product; any dimensionless product may multiply it."""

    def __init__(self, dimensions: Sequence[Dimension], powers: Powers, most: int = MOST_POINTS):
        self.low, self.high, self.step = map(float, (powers.low, powers.high, powers.step))
        matrix = dimension_matrix(dimensions)
        self.pivots: list[int] = []
        for column in range(len(dimensions)):
            if np.linalg.matrix_rank(matrix[:, [*self.pivots, column]]) > len(self.pivots):
                self.pivots.append(column)
        self.basis = matrix[:, self.pivots]
        self.inverse = np.linalg.pinv(self.basis) if self.pivots else self.basis.T
        free = [column for column in range(len(dimensions)) if column not in self.pivots]
        points = _points(len(free), powers, most)
        self.groups = np.zeros((len(points), len(dimensions)))
        self.groups[:, free] = points
        self.groups[:, self.pivots] = -points @ (self.inverse @ matrix[:, free]).T
        self._pivot_powers = self.groups[:, self.pivots]
        self._products: dict[Dimension, np.ndarray] = {}

    def products(self, dimension: Dimension) -> np.ndarray:
        """A row of exponents for each product."""
        if dimension not in self._products:
            self._products[dimension] = self.solve(dimension)
        return self._products[dimension]

    def solve(self, dimension: Dimension) -> np.ndarray:
        """As `products`, but the rows are not kept."""
        wanted = np.array(dimension.exponents, dtype=float)
        solution = self.inverse @ wanted
        if np.abs(self.basis @ solution - wanted).max() > 1e-9:
            return self.groups[:0]
        exact = self._pivot_powers + solution
        near = np.round(exact / self.step) * self.step
        allowed = (np.abs(exact - near) < 1e-9) & (near >= self.low) & (near <= self.high)
        rows = self.groups[fits := allowed.all(axis=1)]
        rows[:, self.pivots] = near[fits]
        limits.spend(20 + exact.size // 100 + rows.size // 50)
        return rows


@lru_cache(maxsize=32)
def _points(size: int, powers: Powers, most: int) -> np.ndarray:
    """Vectors of `size` allowed exponents: all of them, or the simplest if they are too many."""
    values = np.arange(float(powers.low), float(powers.high) + 0.1, float(powers.step))
    costs = complexity(values[:, None])
    points, cost = np.zeros((1, 0)), np.zeros(1)
    for _ in range(size):
        grown = (cost[:, None] + costs).ravel()
        budget = np.partition(grown, most)[most] if len(grown) > most else np.inf
        kept = np.flatnonzero(grown < budget)
        points = np.column_stack([points[kept // len(values)], values[kept % len(values)]])
        cost = grown[kept]
    return points
