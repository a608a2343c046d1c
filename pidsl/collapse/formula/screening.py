"""Find the few parts of a stock that best explain a target, by linear regression in a beam."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pidsl.collapse.formula.pool import FormulaPool
from pidsl.collapse.formula.stock import Shelf, Stock
from pidsl.numerics.linear import solve_normal

FEW = 10_000  # candidates


class Pick(NamedTuple):
    score: float  # its bits, and those of what it leaves
    bits: float
    parts: tuple[tuple[int, int], ...]  # a place on each of the two shelves
    step: np.ndarray  # the coefficients of the fixed columns, and then of the parts


class _Branch(NamedTuple):
    score: float
    bits: float
    parts: tuple[tuple[int, int], ...]
    basis: np.ndarray  # orthonormal rows that span the fixed columns and the parts
    residual: np.ndarray
    lengths: np.ndarray  # of every candidate, squared, outside all but the last row of the basis


@dataclass(frozen=True, eq=False)
class Screen:
    """A candidate is `weights` times a part of `left` times one of `right`. None is ever formed."""

    target: np.ndarray
    fixed: np.ndarray  # rows: the columns that are always in
    weights: np.ndarray
    left: Shelf
    right: Shelf
    misfit: Callable[[np.ndarray], np.ndarray]  # the bits of a sum of squares

    @classmethod
    def of(
        cls,
        target: np.ndarray,
        fixed: np.ndarray,
        weights: np.ndarray,
        shelves: tuple[Shelf, Shelf],
        stock: Stock,
        pool: FormulaPool,
    ) -> "Screen":
        """On the rows that the stock holds."""
        rows, share = stock.rows, len(stock.rows) / len(target)
        noise = float(pool.noise[rows] @ pool.noise[rows])
        misfit = lambda squares: pool.misfit((squares - noise) / share + pool.noise_squares)
        return cls(target[rows], np.nan_to_num(fixed[:, rows]), weights[rows], *shelves, misfit)

    @cached_property
    def precision(self) -> type:
        """Single is twice as fast, but cannot rank parts that are very nearly power laws."""
        return np.float64 if len(self.left.bits) * len(self.right.bits) < FEW else np.float32

    def picks(
        self, width: int, depth: int, price: float, count: int, blind: int = 0
    ) -> Iterator[list[Pick]]:
        """The best `count` picks of one part, then of two, and so on. Each part has that price.

        The `blind` shortest parts start branches too, since a true one may explain little alone.
        """
        left = self.left.values * self.weights
        left = (left / (abs(left).max(axis=1, keepdims=True) + 1e-300)).astype(self.precision)
        right: np.ndarray = self.right.values.astype(self.precision, copy=False)
        whole = left**2 @ (right**2).T
        least = whole * (1e-10 if self.precision is np.float64 else 3e-6)
        basis = _orthonormal(self.fixed)
        lengths = whole + least - (self._overlaps(left, basis[:-1]) ** 2).sum(axis=0)
        beam = [_Branch(0, 0, (), basis, self.target - basis @ self.target @ basis, lengths)]
        costs = (self.left.bits[:, None] + self.right.bits + price).astype(np.float32)
        for level in range(depth):
            grown = sorted(self._grown(beam, left, costs, least, max(width, count)), key=_score)
            best = _distinct(grown)
            yield [self._pick(branch) for branch in self._varied(best, count)]
            if level + 1 < depth:
                shortest = np.argsort(costs, axis=None, kind="stable")[: blind * (not level)]
                lengths = best[0].lengths if best else lengths
                starts = (self._child(beam[0], costs, k, lengths) for k in shortest)
                beam = _distinct([*best[:width], *filter(None, starts)])
            if not beam:
                return

    def _overlaps(self, left: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        stacked = (vectors.astype(self.precision)[:, None] * left).reshape(-1, left.shape[1])
        return (stacked @ self.right.values.T).reshape(
            len(vectors), len(left), len(self.right.bits)
        )

    def _grown(
        self,
        beam: list[_Branch],
        left: np.ndarray,
        costs: np.ndarray,
        least: np.ndarray,
        width: int,
    ) -> Iterator[_Branch]:
        squares = np.array([branch.residual @ branch.residual + 1e-300 for branch in beam])
        units = np.array([branch.residual for branch in beam]) / np.sqrt(squares)[:, None]
        latest = np.array([branch.basis[-1:].sum(axis=0) for branch in beam])
        along, across = np.split(self._overlaps(left, np.vstack([units, latest])), 2)
        offers = []
        for branch, total, gain, overlap in zip(beam, squares, along, across):
            lengths = branch.lengths - overlap * overlap
            shares = np.maximum(
                1 - gain * gain / np.maximum(lengths, least),
                1e-10 if self.precision is np.float64 else 1e-5,
            )
            scores = np.fmin(costs + self.misfit(shares * float(total)), np.inf)
            chosen = _least(scores.ravel(), width if len(beam) == 1 else 3)
            if len(beam) == 1:  # near neighbours must not crowd out a function that is a little off
                columns = scores.min(axis=0)
                for kind in np.unique(self.right.kinds):
                    j = np.where(self.right.kinds == kind, columns, np.inf).argmin()
                    chosen.append(scores[:, j].argmin() * len(columns) + j)
            offers += [(scores.flat[k] + branch.bits, k, branch, lengths) for k in chosen]
        for _, k, branch, lengths in sorted(offers, key=_score)[: 2 * width + 12]:
            if child := self._child(branch, costs, k, lengths):
                yield child

    def _column(self, i: int, j: int) -> np.ndarray:
        return self.weights * self.left.values[i] * self.right.values[j]

    def _child(
        self, branch: _Branch, costs: np.ndarray, place: int, lengths: np.ndarray
    ) -> _Branch | None:
        part = divmod(int(place), costs.shape[1])
        column = self._column(*part)
        fresh = column - branch.basis @ column @ branch.basis
        if not fresh @ fresh > 1e-11 * (column @ column):
            return None
        fresh /= np.sqrt(fresh @ fresh)
        residual, bits = (
            branch.residual - fresh @ branch.residual * fresh,
            costs[part] + branch.bits,
        )
        score = bits + float(self.misfit(residual @ residual))
        basis = np.vstack([branch.basis, fresh])
        return _Branch(score, bits, (*branch.parts, part), basis, residual, lengths)

    def _varied(self, branches: list[_Branch], count: int) -> list[_Branch]:
        """The best, and then the best of each other choice of functions."""
        firsts: dict[tuple, _Branch] = {}
        for branch in branches:
            firsts.setdefault(tuple(sorted(self.right.kinds[j] for _, j in branch.parts)), branch)
        ordered = {b.parts: b for b in (*branches[: (count + 1) // 2], *firsts.values(), *branches)}
        return list(ordered.values())[:count]

    def _pick(self, branch: _Branch) -> Pick:
        columns = np.vstack([self.fixed, *(self._column(*part) for part in branch.parts)])
        step = solve_normal(columns @ columns.T, columns @ self.target, 1e-12)
        return Pick(branch.score, branch.bits, branch.parts, step)


def _score(entry: tuple) -> float:
    return float(entry[0])


def _least(scores: np.ndarray, count: int) -> list[int]:
    return np.argpartition(scores, min(count, len(scores) - 1))[:count].tolist()


def _distinct(branches: list[_Branch]) -> list[_Branch]:
    """Parts that leave the same residual are the same formula."""
    firsts: dict[str, _Branch] = {}
    for branch in branches:
        firsts.setdefault(f"{branch.residual @ branch.residual:.4e}", branch)
    return list(firsts.values())


def _orthonormal(rows: np.ndarray) -> np.ndarray:
    if not len(rows):
        return rows
    rows = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300)
    strengths, mixtures = np.linalg.eigh(rows @ rows.T)
    kept = strengths > 1e-10
    return np.asarray((mixtures[:, kept] / np.sqrt(strengths[kept])).T @ rows)
