"""Fit a smooth function of a few coordinates, as smooth as leave-one-out error asks."""

from dataclasses import dataclass

import numpy as np

from pidsl.collapse.sample import spaced
from pidsl.results.curve import RadialBasis

RIDGES = 10.0 ** np.arange(4, -13, -1.0)


def place_basis(points: np.ndarray, richness: float = 1) -> RadialBasis:
    """Half the centres follow the density of the points, half cover their extent."""
    rows, size = points.shape
    count = min(int(richness * 24 * min(size, 4)), rows // 2 - size)
    if count < 2:
        return RadialBasis(points[:0], np.zeros(0))
    points = points[spaced(rows, 1000)]
    by_first = np.argsort(points[:, 0], kind="stable")
    centres = points[by_first[spaced(len(points), count // 2)]]
    gaps = _squared_distances(points, centres).min(axis=1)
    farthest: list[np.ndarray] = []
    while len(centres) + len(farthest) < count and gaps.max() > 1e-12:
        farthest.append(points[gaps.argmax()])
        gaps = np.minimum(gaps, ((points - farthest[-1]) ** 2).sum(axis=1))
    centres = np.vstack([centres, *farthest])
    neighbours = np.sort(_squared_distances(centres, centres), axis=1)
    return RadialBasis(centres, 0.02 + 2 * np.sqrt(neighbours[:, min(2 + size, len(centres) - 1)]))


def _squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.maximum((a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T, 0)


@dataclass(frozen=True, eq=False)
class Smoother:
    """Ridge regression on a weighted design; its first `plain` columns are not penalised."""

    design: np.ndarray
    plain: int
    ridge: float

    def solve(self, values: np.ndarray) -> np.ndarray:
        gram = self.design.T @ self.design
        penalty = np.where(np.arange(len(gram)) < self.plain, 0, self.ridge)
        gram[np.diag_indices_from(gram)] += penalty + 1e-15 * np.trace(gram) / len(gram)
        return np.linalg.solve(gram, self.design.T @ values)

    def penalty(self, weights: np.ndarray) -> float:
        return self.ridge * float((weights[self.plain :] ** 2).sum())


def cross_validate(design: np.ndarray, plain: int, values: np.ndarray) -> tuple[float, np.ndarray]:
    """The best ridge, and each row's residual when that row is left out."""
    frame = np.linalg.qr(design[:, :plain])[0]
    bumps = design[:, plain:] - frame @ (frame.T @ design[:, plain:])
    values = values - frame @ (frame.T @ values)
    strengths, directions = np.linalg.eigh(bumps.T @ bumps)
    sound = strengths > 1e-15 * strengths.max(initial=0)
    modes = bumps @ (directions[:, sound] / np.sqrt(strengths[sound]))
    ridges = RIDGES * (design[:, 0] ** 2).sum()
    shrink = strengths[sound, None] / (strengths[sound, None] + ridges)
    leverage = (frame**2).sum(axis=1)[:, None] + modes**2 @ shrink
    fitted = np.tensordot(modes, shrink[:, :, None] * (modes.T @ values)[:, None, :], 1)
    left_out = (values[:, None, :] - fitted) / np.maximum(1 - leverage, 1e-4)[:, :, None]
    losses = (left_out**2).sum(axis=(0, 2))
    best = int(np.argmax(losses <= losses.min() * (1 + 1 / len(design))))
    return float(ridges[best]), left_out[:, best]
