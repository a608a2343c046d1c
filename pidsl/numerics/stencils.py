"""Weights that differentiate, interpolate or filter samples on any ascending grid."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations
from math import factorial

import numpy as np


@dataclass(frozen=True, eq=False)
class Band:
    """A matrix whose row i holds `weights[i]` from column `starts[i]` on."""

    starts: np.ndarray
    weights: np.ndarray

    @property
    def columns(self) -> np.ndarray:
        return self.starts[:, None] + np.arange(self.weights.shape[1])

    def touching(self, span: slice) -> slice:
        """The rows that reach into these columns."""
        first = np.searchsorted(self.starts, span.start - self.weights.shape[1], side="right")
        return slice(int(first), int(np.searchsorted(self.starts, span.stop)))

    def dense(self, rows: slice, span: slice) -> np.ndarray:
        weights, size = self.weights[rows], span.stop - span.start
        columns = self.starts[rows, None] - span.start + np.arange(weights.shape[1])
        matrix = np.zeros((len(weights), size + 1))
        columns = np.where((columns >= 0) & (columns < size), columns, size)
        np.put_along_axis(matrix, columns, weights, axis=1)
        return matrix[:, :size]


def is_even(grid: np.ndarray) -> bool:
    """Evenly spaced, but for the rounding of coordinates that were saved with few digits."""
    even = np.linspace(grid[0], grid[-1], len(grid))
    return len(grid) < 3 or bool(np.abs(grid - even).max() < 2e-3 * (even[1] - even[0]))


def polynomial_weights(
    offsets: np.ndarray, order: int, degree: int, trust: np.ndarray | None = None
) -> np.ndarray:
    """For each row of offsets, the weights that give a derivative at 0 of a fitted polynomial."""
    reach = np.abs(offsets).max(axis=1, keepdims=True)
    root = np.sqrt(np.ones_like(offsets) if trust is None else trust)
    powers = (offsets / reach)[:, :, None] ** np.arange(degree + 1) * root[:, :, None]
    frame, triangle = np.linalg.qr(powers)
    wanted = np.zeros((len(offsets), degree + 1, 1))
    wanted[:, order] = factorial(order)
    weights = frame @ np.linalg.solve(triangle.transpose(0, 2, 1), wanted)
    return weights[:, :, 0] * root / reach**order


def nearest(grid: np.ndarray, centres: np.ndarray, width: int) -> np.ndarray:
    """The start of the `width` samples about each index, shifted to stay inside the grid."""
    return np.clip(centres - width // 2, 0, len(grid) - width)


def differences(grid: np.ndarray, order: int, reach: int) -> Band:
    """Eighth-order differences; with a longer `reach`, the derivative of a smoothing polynomial."""
    if is_even(grid):
        band = _even_differences(len(grid), order, reach)
        step = (grid[-1] - grid[0]) / (len(grid) - 1)
        return Band(band.starts, band.weights / step**order)
    return _differences(grid, np.arange(len(grid)), order, reach)


def derivative(grid: np.ndarray, values: np.ndarray, order: int, axis: int = 0) -> np.ndarray:
    """By `differences`, along one axis of an array."""
    band, lines = differences(grid, order, least_reach(order)), np.moveaxis(values, axis, -1)
    parts = (
        lines[..., places] * weights for places, weights in zip(band.columns.T, band.weights.T)
    )
    return np.moveaxis(sum(parts, np.zeros(lines.shape)), -1, axis)


def least_reach(order: int) -> int:
    return 3 + (order + 1) // 2


@lru_cache(maxsize=64)
def _even_differences(size: int, order: int, reach: int) -> Band:
    short = min(size, 2 * reach + 1)
    ends = _differences(np.arange(float(short)), np.arange(short), order, reach).weights
    points = np.arange(size)
    starts = nearest(points, points, short)
    return Band(starts, ends[points - starts])


def _differences(grid: np.ndarray, points: np.ndarray, order: int, reach: int) -> Band:
    width = min(len(grid), 2 * max(reach, least_reach(order)) + 1)
    starts = nearest(grid, points, width)
    offsets = grid[starts[:, None] + np.arange(width)] - grid[points, None]
    taper = np.broadcast_to(
        np.sin(np.pi * np.arange(1, width + 1) / (width + 1)) ** 2, offsets.shape
    )
    degree = min(width - 1, 2 * least_reach(order))
    if degree < order:
        return Band(starts, np.zeros_like(offsets))
    return Band(starts, polynomial_weights(offsets, order, degree, taper))


def roughness(grid: np.ndarray, order: int) -> np.ndarray:
    """For each order + 1 adjacent samples, unit weights that cancel every lower polynomial."""
    if is_even(grid):
        nodes = np.arange(order + 1.0)[None]
    else:
        nodes = np.lib.stride_tricks.sliding_window_view(grid, order + 1)
        nodes = np.subtract(nodes, nodes[:, :1], order="F")
        nodes /= nodes[:, -1:].copy()
    weights = np.ones(nodes.shape, order="F")
    for i, j in permutations(range(order + 1), 2):
        weights[:, i] /= nodes[:, i] - nodes[:, j]
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    return np.broadcast_to(weights, (len(grid) - order, order + 1))


def rough_part(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Apply `roughness` along the last axis: white noise keeps its variance, a signal goes."""
    windows = np.lib.stride_tricks.sliding_window_view(values, weights.shape[1], axis=-1)
    return np.einsum("...ij,ij->...i", windows, weights)
