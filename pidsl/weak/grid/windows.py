"""The test functions of the weak form along one axis, as banded matrices."""

from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import legendre

from pidsl.numerics.stencils import Band, is_even, least_reach

POWER = 8  # the test function is (1 - s^2)^POWER on [-1, 1]
MOST_MOMENTS = 28
SPANS = 3  # windows along an axis of very few samples
LONG_STEP = 4.5  # times the steps around it: the record has a break there


@dataclass(frozen=True, eq=False)
class Windows:
    """Window i spans samples `starts[i]` to `starts[i] + 2*half`. With half 0 it is one sample."""

    grid: np.ndarray
    starts: np.ndarray
    half: int
    reach: int  # of the differences that stand in for derivatives which cannot be moved
    _made: dict[tuple[int, bool], Band] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def even(self) -> bool:
        return is_even(self.grid)

    @property
    def centres(self) -> np.ndarray:
        return np.asarray(self.grid[self.starts + self.half])

    @property
    def width(self) -> float:
        """The half-width, in SI."""
        return float(np.ptp(self.grid) / len(self.grid) * max(1, self.half) or 1)

    @property
    def overlap(self) -> bool:
        return len(self) > 1 and bool(np.diff(self.starts).min() < self.half)

    @cached_property
    def coordinates(self) -> np.ndarray:
        """The grid, with its ends a hair inside: no window weighs them, and 1/r stays finite."""
        grid = self.grid.astype(float)
        if self.half:
            grid[[0, -1]] += 1e-6 * (grid[[1, -2]] - grid[[0, -1]])
        return grid

    @property
    def whole(self) -> np.ndarray:
        """Whether each window is free of breaks in the record."""
        if not self.half or self.even:
            return np.ones(len(self), dtype=bool)
        steps = np.diff(self.grid[self.support(0).columns], axis=1)
        limit = np.maximum(LONG_STEP * np.median(steps, axis=1), steps.sum(axis=1) / 8)
        return steps.max(axis=1) <= limit

    def support(self, margin: int) -> Band:
        shape = len(self), 2 * (self.half + margin) + 1
        return Band(self.starts - margin, np.broadcast_to(1.0, shape))

    def band(self, order: int, twin: bool = False) -> Band:
        """Rows that give the windowed mean of a derivative, by parts.

        The twin's rows alternate in sign. They see no smooth signal, but noise just as the true
        rows do, and so give an independent sample of the noise in every integral.
        """
        if (order, twin) not in self._made:
            self._made[order, twin] = Band(self.starts, self._rows(order, twin))
        return self._made[order, twin]

    def _rows(self, order: int, twin: bool) -> np.ndarray:
        if not self.half:
            return np.full((len(self), 1), float(order == 0 and not twin))
        signs = (-1.0) ** (twin * self.starts[:, None])
        if self.even:
            radius = self.half * (self.grid[-1] - self.grid[0]) / (len(self.grid) - 1)
            return _even_rule(2 * self.half + 1, order, twin) * signs / radius**order
        places = self.grid[self.support(0).columns]
        radii = (places[:, -1:] - places[:, :1]) / 2
        count = max(order + 2, min(MOST_MOMENTS, self.half + 2))
        rule = _rule((places - places[:, :1]) / radii - 1, 0 * places, count, order, twin)
        return rule * signs / radii**order


@dataclass(frozen=True, eq=False)
class Spans(Windows):
    """Windows for an axis of very few samples, such as six frames.

    Each is the plain mean between two samples, so a rate becomes the change between them. A
    polynomial through all the samples gives the means. Window i spans samples i to i + `half`.
    """

    degree: int = 0

    @classmethod
    def over(cls, grid: np.ndarray, order: int) -> "Spans":
        starts, degree = np.zeros(SPANS, dtype=int), min(len(grid) - 1, order + 4)
        return cls(grid, starts, len(grid) - SPANS, least_reach(order), degree=degree)

    @property
    def centres(self) -> np.ndarray:
        return np.asarray(self.grid[:SPANS] + self.grid[self.half :]) / 2

    @cached_property
    def coordinates(self) -> np.ndarray:
        return self.grid

    @property
    def whole(self) -> np.ndarray:
        return np.ones(SPANS, dtype=bool)

    def support(self, margin: int) -> Band:
        return Band(self.starts, np.ones((SPANS, len(self.grid))))

    def _rows(self, order: int, twin: bool) -> np.ndarray:
        radius = (self.grid[-1] - self.grid[0]) / 2
        s = (self.grid - self.grid[0]) / radius - 1
        through = np.linalg.pinv(legendre.legvander(s, self.degree))  # a polynomial for each sample
        totals = legendre.legval(s, legendre.legint(legendre.legder(through, order))).T
        lengths = s[self.half :] - s[:SPANS]
        return np.asarray((totals[self.half :] - totals[:SPANS]) / lengths[:, None] / radius**order)


@cache
def _test_function(order: int) -> legendre.Legendre:
    """The derivative that integration by parts leaves, of a test function with integral 1."""
    bump = legendre.Legendre([2 / 3, 0, -2 / 3]) ** POWER
    return (-1) ** order * bump.deriv(order) / (2 * bump.coef[0])


@cache
def _even_rule(points: int, order: int, twin: bool) -> np.ndarray:
    """Evenly spaced samples of the test function are nearly exact, and need little mending."""
    s = np.linspace(-1, 1, points)[None]
    samples = _test_function(order)(s) * (np.abs(s) < 1) * 2 / (points - 1)
    return _rule(s, samples, min(order + 4, points - 4), order, twin)


def _rule(s: np.ndarray, guess: np.ndarray, count: int, order: int, twin: bool) -> np.ndarray:
    """For rows of points in [-1, 1], the weights nearest to `guess` that integrate the first
    `count` polynomials exactly.

    Otherwise a field's large mean would leak into its derivatives. With a guess of zero these are
    the least weights that will do, so close or missing samples amplify no noise.
    """
    taper = np.maximum(1 - s**2, 0) ** (POWER // 4)
    frame, triangle = np.linalg.qr(legendre.legvander(s, count - 1) * taper[:, :, None])
    coefficients = np.pad(_test_function(order).coef.astype(float), (0, count))[:count]
    moments = coefficients * 2 / (2 * np.arange(count) + 1)

    def mended(weights: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        lacking = wanted - (weights[:, None] @ legendre.legvander(s, count - 1))[:, 0]
        steps = np.linalg.solve(triangle.transpose(0, 2, 1), lacking[:, :, None])
        return weights + (frame @ steps)[:, :, 0] * taper

    rule = mended(guess, moments)
    if not twin:
        return rule
    blind = mended(rule * (-1.0) ** np.arange(s.shape[1]), 0 * moments)
    return blind * (np.linalg.norm(rule, axis=1) / np.linalg.norm(blind, axis=1))[:, None]
