"""The space of products of the inputs, in coordinates where the data is a round cloud."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import combinations, islice

import numpy as np

from pidsl.model.dimension import Dimension, Exact, exact
from pidsl.model.tasks import Powers
from pidsl.numerics.greedy import first_independent
from pidsl.symbolic import steady
from pidsl.symbolic.group import Exponents
from pidsl.symbolic.lattice import Lattice, dimension_matrix
from pidsl.symbolic.nullspace import null_space

HALVES = Powers(Fraction(-4), Fraction(4), Fraction(1, 2))


class Space:
    """`points` holds the rows in whitened logarithms of the groups that varied.

    Distances there measure how differently two products behave on this data, in any units.
    """

    def __init__(self, names: Sequence[str], dimensions: Sequence[Dimension], logs: np.ndarray):
        self.names, self.dimensions = tuple(names), tuple(dimensions)
        self.logs = logs - logs.mean(axis=0)
        self.varied = self.logs.std(axis=0) > 1e-9
        self.null = np.array(null_space(dimensions), dtype=float)
        self.null = self.null.reshape(len(self.null), len(names))
        frame = np.linalg.qr(self.null.T)[0]
        covariance = frame.T @ (self.logs.T @ self.logs / len(logs)) @ frame
        variances, directions = np.linalg.eigh(covariance)
        self.least = steady.least_variation(self.logs)
        kept = np.flatnonzero(variances > self.least**2)[::-1]
        self.to_exponents = frame @ directions[:, kept] / np.sqrt(variances[kept])
        self.to_exponents *= np.sign(np.cos(np.arange(len(names)) ** 2) @ self.to_exponents + 1e-12)
        self.points = self.logs @ self.to_exponents
        self.to_whitened = self.logs.T @ self.points / len(logs)

    @property
    def size(self) -> int:
        return int(self.points.shape[1])

    def vector(self, powers: Exponents) -> np.ndarray:
        return np.array([float(powers.get(name, 0)) for name in self.names])

    def vectors(self, products: Iterable[Exponents]) -> np.ndarray:
        rows = [self.vector(powers) for powers in products]
        return np.array(rows).reshape(len(rows), len(self.names))

    def powers(self, vector: np.ndarray) -> dict[str, Exact]:
        fractions = (exact(Fraction(entry).limit_denominator(10**5)) for entry in vector)
        return {name: power for name, power in zip(self.names, fractions) if power}

    def whiten(self, vectors: np.ndarray) -> np.ndarray:
        return vectors @ self.to_whitened

    def steady(self, vectors: np.ndarray) -> np.ndarray:
        return steady.is_steady(vectors, self.logs)

    @cached_property
    def simple_groups(self) -> np.ndarray:
        return steady.simple_groups(self.dimensions)

    @cached_property
    def steady_groups(self) -> np.ndarray:
        """A simple basis of the groups that never varied."""
        return steady.steady_basis(self.simple_groups, self.logs)

    def entangled(self) -> list[str]:
        """The inputs of products that never varied, though none of simple powers is to blame."""
        plain = orthonormal(np.hstack([self.to_exponents, self.steady_groups.T]))
        rest = orthonormal(np.hstack([plain, self.null.T]))[:, plain.shape[1] :]
        involved = (np.linalg.norm(rest, axis=1) > 0.05) & self.varied
        return [name for name, tied in zip(self.names, involved) if tied]

    def products(self, dimension: Dimension) -> np.ndarray:
        """Simple products of a dimension: in halves, or of inputs that admit only one."""
        rows = [Lattice(self.dimensions, HALVES, steady.CANDIDATES).products(dimension)]
        matrix, wanted = dimension_matrix(self.dimensions), dimension_matrix([dimension])[:, 0]
        rank = len(self.names) - len(self.null)
        for subset in map(list, islice(combinations(range(len(self.names)), rank), 300)):
            solution, _, found, _ = np.linalg.lstsq(matrix[:, subset], wanted)
            if found == rank:
                rows.append(np.zeros((1, len(self.names))))
                rows[-1][0, subset] = solution.round(12)
        return steady.by_simplicity(np.vstack(rows))


def independent(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The earliest rows whose points are independent."""
    return rows[first_independent(points, points.shape[1], 1e-3)]


def orthonormal(columns: np.ndarray) -> np.ndarray:
    """An orthonormal frame that follows the columns in order, skipping dependent ones."""
    leading = columns[:, : len(columns)]
    frame, triangle = np.linalg.qr(leading)
    if not (triangle.diagonal() ** 2 > 1e-14 * (leading**2).sum(axis=0)).all():
        frame, triangle = np.linalg.qr(columns[:, first_independent(columns.T, len(columns), 1e-7)])
    return frame * np.sign(triangle.diagonal())


def complement(frame: np.ndarray) -> np.ndarray:
    return orthonormal(np.hstack([frame, np.eye(len(frame))]))[:, frame.shape[1] :]
