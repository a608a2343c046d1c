"""Fit polynomials to values at points of the cube [-1, 1]^d, with a sample of the fit's error."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from math import comb
from typing import Any

import numpy as np
from numpy.polynomial import legendre

RIDGE = 1e-11  # of the mean weight of a polynomial: it tames those that live in a hole
SPIKE = 5.5  # standard deviations of the residuals
HUGE = 1e30  # unlike infinity, it may be given a weight of zero
PASSES = 6
NEIGHBOURS = 12
LEAST_SPIKE = 0.02  # of the field's deviation, which is 1 here


def size(axes: int, degree: int) -> int:
    return comb(axes + degree, axes)


@cache
def exponents(axes: int, degree: int) -> np.ndarray:
    """The degree of each basis polynomial along each axis. Lower total degrees come first."""
    chosen = (e for e in product(range(degree + 1), repeat=axes) if sum(e) <= degree)
    return np.array(sorted(chosen, key=sum))


def line_basis(s: np.ndarray, degree: int, order: int = 0) -> np.ndarray:
    """Legendre's polynomials, of mean square 1, or their derivatives: (degree + 1, points)."""
    scales = np.sqrt(2 * np.arange(degree + 1) + 1)
    if order:
        return np.asarray(legendre.legval(s, legendre.legder(np.diag(scales), order)))
    return np.asarray(legendre.legvander(s, degree).T * scales[:, None])


def basis(points: np.ndarray, degree: int) -> np.ndarray:
    """(polynomials, points)"""
    lines, powers = line_basis(points.T.ravel(), degree), exponents(points.shape[1], degree)
    lines = lines.reshape(degree + 1, *points.T.shape)
    values = lines[powers[:, 0], 0]
    for axis in range(1, points.shape[1]):
        values *= lines[powers[:, axis], axis]
    return values


@dataclass(frozen=True, eq=False)
class LocalFit:
    """Each array has a row for each set of values. A set with too few values has NaN."""

    coefficients: np.ndarray
    error: np.ndarray  # coefficients that are distributed as their errors are
    parts: np.ndarray  # what each polynomial adds to those before it; noise adds its variance
    variance: np.ndarray  # of the residuals
    leverage: np.ndarray  # the fit's variance at the probes over a value's, up to each degree
    spiky: bool  # whether any value was left out as a spike


def fit(
    points: np.ndarray,
    values: np.ndarray,
    signs: np.ndarray,
    degree: int,
    probes: np.ndarray,
) -> LocalFit:
    """`values` is (sets, points), with NaN in its gaps. `probes` is a `basis` at some points.

    The error is the fit of the residuals under random `signs` (the wild bootstrap), and a guess
    at the degrees that were left out.
    """
    design = basis(points, degree)
    gram, known = design @ design.T, np.isfinite(values)
    gram.flat[:: len(gram) + 1] += RIDGE * np.trace(gram) / len(gram)
    find_spikes = _Spikes(points, design)
    for attempt in range(PASSES + 1):  # large spikes inflate the residuals, and so hide others
        factors = _factors(design, gram, known)
        filled = values if known.all() else np.where(known, values, 0)
        parts = _solved(factors, filled @ design.T)
        coefficients = _solved(factors, parts, back=True)
        residuals = (filled - coefficients @ design) * known
        if attempt == PASSES or not (spikes := find_spikes(residuals, factors)).any():
            break
        known &= ~spikes
    counts = known.sum(axis=1)
    freedom = np.maximum(counts - len(design), 1)
    error = _solved(factors, (residuals * signs) @ design.T) * np.sqrt(counts / freedom)[:, None]
    ends = [size(points.shape[1], n) - 1 for n in range(degree + 1)]
    leverage = np.full((len(values), degree + 1, probes.shape[1]), HUGE)
    for sets, factor in factors:
        leverage[sets] = np.cumsum(_triangular(factor, probes) ** 2, axis=0)[ends]
    variance = np.einsum("ij,ij->i", residuals, residuals) / freedom
    error += _truncated(parts, variance, points.shape[1], degree)
    error = _solved(factors, error, back=True)
    return LocalFit(coefficients, error, parts, variance, leverage, spiky=attempt > 0)


def _truncated(parts: np.ndarray, variance: np.ndarray, axes: int, degree: int) -> np.ndarray:
    """What exceeds noise in the last two degrees, shrunk as they shrink from the two before."""
    first, second = (size(axes, degree - n) for n in (4, 2))
    before, last = (np.mean(p**2, axis=1) + 1e-300 for p in np.split(parts, [first, second], 1)[1:])
    share = np.maximum(0, 1 - variance / last) * np.sqrt(np.minimum(1, last / before))
    return np.asarray(parts * share[:, None] * (np.arange(parts.shape[1]) >= second))


Factors = list[tuple[list[int], np.ndarray]]  # sets with the same gaps, and their Cholesky factor


def _factors(design: np.ndarray, gram: np.ndarray, known: np.ndarray) -> Factors:
    alike: dict[bytes, list[int]] = {}
    for i, row in enumerate(known):
        alike.setdefault(b"" if row.all() else np.packbits(row).tobytes(), []).append(i)
    factors = []
    for sets in alike.values():
        if known[sets[0]].sum() >= 1.25 * len(design):  # or the residuals tell nothing of the noise
            lacking = design[:, ~known[sets[0]]]
            own = gram - lacking @ lacking.T if lacking.size else gram
            factors.append((sets, np.linalg.cholesky(own)))
    return factors


def _triangular(factor: np.ndarray, right: np.ndarray, back: bool = False) -> np.ndarray:
    """BLAS's own routine, since the checks around it would take longer than it does."""
    from scipy.linalg.blas import dtrsm

    return np.asarray(dtrsm(1.0, factor.T, right, trans_a=not back))


def _solved(factors: Factors, right: np.ndarray, back: bool = False) -> np.ndarray:
    solution = np.full(right.shape, np.nan)
    for sets, factor in factors:
        solution[sets] = _triangular(factor, right[sets].T, back).T
    return solution


class _Spikes:
    """Finds the values that lie far from a fit while their neighbours do not.

    A fit bends to a spike, most of all at its rim, so residuals are weighed by their leverage.
    """

    def __init__(self, points: np.ndarray, design: np.ndarray) -> None:
        self.points, self.design = points, design

    def __call__(self, residuals: np.ndarray, factors: Factors) -> np.ndarray:
        sizes = np.abs(residuals)
        some = np.sort(sizes[:, :: 1 + sizes.shape[1] // 512], axis=1)
        deviations = some[:, some.shape[1] // 2, None] / 0.6745
        suspects = sizes > np.maximum(SPIKE * deviations, LEAST_SPIKE / 10)
        spikes = np.zeros_like(suspects)
        for i, factor in ((i, f) for sets, f in factors for i in sets if suspects[i].any()):
            spikes[i, self._culprits(residuals[i], np.flatnonzero(suspects[i]), factor)] = True
        return spikes

    def _culprits(self, residuals: np.ndarray, suspects: np.ndarray, factor: np.ndarray) -> Any:
        """About each suspect, the point that stands out most, if it stands alone."""
        near = self._tree.query(self.points[suspects], NEIGHBOURS)[1]
        each, back = np.unique(near, return_inverse=True)
        leverage = (_triangular(factor, self.design[:, each]) ** 2).sum(axis=0)
        left = np.maximum(1 - leverage, 1e-6)  # the share of a spike that stays in its residual
        sizes = np.abs(residuals[each]) / np.sqrt(left)
        largest = np.unique(back[np.arange(len(near)), sizes[back].argmax(axis=1)])
        chosen = each[largest[sizes[largest] / np.sqrt(left[largest]) > LEAST_SPIKE]]
        beside = residuals[self._tree.query(self.points[chosen], [2, 3])[1]]
        return chosen[(beside / residuals[chosen, None]).min(axis=1) < 0.3]

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.points, balanced_tree=False)
