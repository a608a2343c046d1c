"""The columns to choose from: each field term times each of its carriers, over all the runs."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from pidsl.model.dimension import Exact
from pidsl.numerics.linear import triangle
from pidsl.numerics.system import System
from pidsl.symbolic.library.carriers import Carriers

Subset = tuple[int, ...]
PRECISION = 3e-7  # relative residuals below this are not told apart


@dataclass(frozen=True, eq=False)
class Block:
    """Terms that share their carriers. `values` is (runs, carriers)."""

    terms: list[int]
    carriers: Carriers
    fresh: bool  # whether a constant of its own multiplies each carrier
    picks: np.ndarray  # the carriers that are columns here
    values: np.ndarray
    costs: np.ndarray
    abridged: bool = False  # whether less simple carriers were left out


class Dictionary:
    """Holds each run's triangular factor, so its size does not depend on the data's.

    Columns are scaled to length 1, as is the target, which is the last column of the rows.
    """

    def __init__(
        self,
        rows: Sequence[System],
        weights: Sequence[np.ndarray],
        blocks: Sequence[Block],
        term_costs: np.ndarray,
        numbers: np.ndarray,
    ) -> None:
        """`numbers` holds how many numbers each term has to be fitted."""
        self.rows, self.weights, self.term_costs, self.numbers = rows, weights, term_costs, numbers
        weighted = lambda part, w: (part * w[:, :, None]).reshape(w.size, -1)
        self.factors = _triangles([weighted(r.values, w) for r, w in zip(rows, weights)])
        self.noise = _triangles([weighted(r.noise, w) for r, w in zip(rows, weights)])
        self.scale = float(np.linalg.norm(self.factors[:, :, -1])) or 1.0
        self.target = self.factors[:, :, -1].ravel() / self.scale
        self.independent = sum(r.independent for r in rows)
        self.target_noise = self.noise[:, :, -1].ravel() / self.scale
        self.target_noise_square = float(self.target_noise @ self.target_noise)
        finest = sum(r.resolution**2 * np.vdot(w, w) for r, w in zip(rows, weights))
        self.precision = PRECISION**2 + float(finest) / self.scale**2
        self._index(blocks)

    @classmethod
    def of_columns(cls, rows: Sequence[System], weights: Sequence[np.ndarray]) -> "Dictionary":
        """The systems' own columns, with no carriers."""
        places, zero = np.arange(rows[0].values.shape[2] - 1), np.zeros(1, int)
        none = Carriers((), np.zeros((1, 0)), zero)
        block = Block(places.tolist(), none, False, zero, np.ones((len(rows), 1)), zero)
        return cls(rows, weights, [block], places, np.ones_like(places))

    def over(self, blocks: Sequence[Block]) -> "Dictionary":
        """The same rows with other carriers."""
        other = copy(self)
        other._index(blocks)
        return other

    def narrowed(self, subset: Subset, weights: Sequence[np.ndarray]) -> "Dictionary":
        """Only these columns, under other weights."""
        terms, blocks = self.term[list(subset)].tolist(), []
        for i, column in enumerate(subset):
            picks, values = self.pick[[column]], self._values[:, self._place[[column]]]
            own = replace(self.block_of(column), picks=picks, values=values, costs=np.zeros(1))
            blocks.append(replace(own, terms=[i]))
        rows = [run.taking([*terms, -1]) for run in self.rows]
        return Dictionary(rows, weights, blocks, self.term_costs[terms], self.numbers[terms])

    def is_abridged(self, term: int) -> bool:
        return any(block.abridged and term in block.terms for block in self.blocks)

    def _index(self, blocks: Sequence[Block]) -> None:
        """For each column: its block, its term, its carrier, its cost and its length."""
        self.blocks, squares = blocks, (self.factors**2).sum(axis=1)
        starts = np.cumsum([0, *(len(block.picks) for block in blocks)])
        self.block = _joined(np.full(len(b.terms) * len(b.picks), i) for i, b in enumerate(blocks))
        self.term = _joined(np.repeat(b.terms, len(b.picks)) for b in blocks)
        self.pick = _joined(np.tile(b.picks, len(b.terms)) for b in blocks)
        self.cost = _joined(np.add.outer(self.term_costs[b.terms], b.costs) for b in blocks)
        self.norm = np.sqrt(_joined(squares[:, b.terms].T @ b.values**2 for b in blocks))
        self.usable = np.isfinite(self.norm) & (self.norm > 0)
        self.norm[~self.usable] = 1
        self._values = np.hstack([np.zeros((len(self.rows), 0)), *(b.values for b in blocks)])
        places = (np.arange(start, end) for start, end in pairwise(starts))
        self._place = _joined(np.tile(p, len(b.terms)) for p, b in zip(places, blocks))

    def __len__(self) -> int:
        return len(self.term)

    @property
    def varied(self) -> bool:
        """Whether any term has a choice of carriers."""
        return any(len(block.picks) > 1 for block in self.blocks)

    def columns_of(self, term: int) -> np.ndarray:
        """The cheapest first."""
        own = np.flatnonzero((self.term == term) & self.usable)
        return own[np.argsort(self.cost[own], kind="stable")]

    def block_of(self, column: int) -> Block:
        return self.blocks[int(self.block[column])]

    def powers(self, column: int) -> dict[str, Exact]:
        """Of a column's carrier."""
        return self.block_of(column).carriers.powers(self.pick[column])

    def multipliers(self, chosen: np.ndarray) -> np.ndarray:
        """What multiplies a term's rows in each run to give these columns: (runs, *chosen)."""
        return self._values[:, self._place[chosen]] / self.norm[chosen]

    def columns(self, chosen: np.ndarray, noise: bool = False) -> np.ndarray:
        """For subsets (sets, size), their columns as (sets, rows, size)."""
        factors = self.noise if noise else self.factors
        columns = factors[:, :, self.term[chosen]] * self.multipliers(chosen)[:, None]
        return columns.reshape(len(self.target), *chosen.shape).transpose(1, 0, 2)

    def correlate(self, vectors: np.ndarray) -> np.ndarray:
        """The products of vectors (count, rows) with every column, without forming the columns."""
        by_run = vectors.reshape(len(vectors), len(self.factors), -1).transpose(1, 0, 2)
        with_terms = (by_run @ self.factors).transpose(1, 2, 0)
        parts = [
            with_terms[:, b.terms].reshape(-1, len(self.factors)) @ b.values for b in self.blocks
        ]
        return np.hstack([part.reshape(len(vectors), -1) for part in parts]) / self.norm

    def design(self, run: int, subset: Subset, noise: bool = False) -> np.ndarray:
        """One run's unweighted rows for these columns and the target, scaled as the columns are."""
        chosen, rows = np.array(subset, dtype=int), self.rows[run]
        scales = np.r_[self.multipliers(chosen)[run], 1 / self.scale]
        return (rows.noise if noise else rows.values)[..., [*self.term[chosen], -1]] * scales


def _joined(parts: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros(0, dtype=int), *(part.ravel() for part in parts)])


def _triangles(matrices: list[np.ndarray]) -> np.ndarray:
    height = min(max(map(len, matrices)), matrices[0].shape[1])
    stacked = np.zeros((len(matrices), height, matrices[0].shape[1]))
    for place, matrix in zip(stacked, matrices):
        used = matrix.any(axis=0)
        factor = triangle(matrix[:, used]) if len(matrix) > height else matrix[:, used]
        place[: len(factor), used] = factor
    return stacked
