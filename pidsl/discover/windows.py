"""The test functions of the weak form along one axis, as banded matrices."""

from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import Polynomial

from pidsl.discover.stencils import Band, interpolation, is_even, roughness

POWER = 8  # the test function is (1 - s^2)^POWER
LONG_STEP = 4.5  # times the steps around it: the record has a break there


@cache
def _derivative(order: int, power: int) -> Polynomial:
    """The polynomial that multiplies (1 - s^2)^(power - order) in the derivative."""
    if not order:
        return Polynomial([1])
    last = _derivative(order - 1, power)
    return last.deriv() * Polynomial([1, 0, -1]) - last * Polynomial([0, 2 * (power - order + 1)])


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
    def whole(self) -> np.ndarray:
        """Whether each window is free of breaks in the record."""
        steps = np.diff(self.grid)
        if not self.half or self.even:
            return np.ones(len(self), dtype=bool)
        inside = steps[self.starts[:, None] + np.arange(2 * self.half)]
        limit = np.maximum(LONG_STEP * np.median(inside, axis=1), inside.sum(axis=1) / 8)
        return inside.max(axis=1) <= limit

    def margin(self, halo: int) -> int:
        """How far beyond a window the samples reach that its integrals use."""
        return max(halo, 5 if self.half and not self.even else 0)

    def support(self, margin: int) -> Band:
        return Band(self.starts - margin, np.ones((len(self), 2 * (self.half + margin) + 1)))

    def band(self, order: int, twin: bool = False) -> Band:
        """Rows that give the windowed mean of a derivative, by parts.

        The twin's rows alternate in sign. They see no smooth signal, but noise just as the true
        rows do, and so give an independent sample of the noise in every integral.
        """
        if (order, twin) not in self._made:
            uneven = self._uneven_twin if twin else self._uneven
            self._made[order, twin] = (
                self._even(order, twin) if self.even or not self.half else uneven(order)
            )
        return self._made[order, twin]

    def _even(self, order: int, twin: bool) -> Band:
        if not self.half:
            return Band(self.starts, np.full((len(self), 1), float(order == 0 and not twin)))
        radius = self.half * (self.grid[-1] - self.grid[0]) / (len(self.grid) - 1)
        row = _shape(2 * self.half + 1, order, twin) / radius**order
        return Band(self.starts, row * (-1.0) ** (twin * self.starts[:, None]))

    def _uneven(self, order: int) -> Band:
        """Interpolate to a finer, even grid in each window, and integrate there."""
        low, high = self.grid[self.starts], self.grid[self.starts + 2 * self.half]
        fine = np.linspace(low, high, 4 * self.half + 1, axis=1)
        values = _shape(fine.shape[1], order, False) / ((high - low)[:, None] / 2) ** order
        pieces = interpolation(self.grid, fine.ravel())
        weights = pieces.weights.reshape(*fine.shape, -1) * values[:, :, None]
        return _gathered(self.starts, pieces.columns.reshape(weights.shape), weights)

    def _uneven_twin(self, order: int) -> Band:
        """On uneven steps alternation alone lets the signal through, so cancel that first."""
        band, rough = self.band(order), roughness(self.grid, 4)
        firsts = np.clip(band.columns - 2, 0, len(rough) - 1)
        weights = rough[firsts] * (band.weights * (-1.0) ** band.columns)[:, :, None]
        twin = _gathered(band.starts, firsts[:, :, None] + np.arange(5), weights)
        sizes = [np.linalg.norm(b.weights, axis=1, keepdims=True) for b in (band, twin)]
        return Band(twin.starts, twin.weights * sizes[0] / sizes[1])


def _gathered(anchors: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> Band:
    """Sum scattered weights, (rows, ...), into a band that keeps a fixed place beside `anchors`."""
    offsets = columns.reshape(len(anchors), -1) - anchors[:, None]
    first, width = offsets.min(), np.ptp(offsets) + 1
    places = offsets - first + width * np.arange(len(anchors))[:, None]
    summed = np.bincount(places.ravel(), weights.ravel(), width * len(anchors))
    return Band(anchors + first, summed.reshape(-1, width))


@cache
def _shape(points: int, order: int, twin: bool) -> np.ndarray:
    """Quadrature weights on [-1, 1] that give the windowed mean of a derivative."""
    s = np.linspace(-1, 1, points)
    bump = (1 - s**2) ** POWER
    row = (-1) ** order * _derivative(order, POWER)(s) * (1 - s**2) ** max(POWER - order, 0)
    row *= (-1.0) ** (twin * np.arange(points)) / bump.sum()
    # Make the rule exact for low powers, or a field's large mean would leak into its derivatives.
    count = min(order + 4, points - 4)
    powers = np.vander(s, count, increasing=True)
    exact = np.array([Polynomial.basis(n).deriv(order)(s) @ bump for n in range(count)]) * (
        not twin
    )
    room = powers * np.sqrt(bump)[:, None]
    return row + room @ np.linalg.solve(powers.T @ room, exact / bump.sum() - row @ powers)
