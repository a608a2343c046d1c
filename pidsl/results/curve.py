"""The smooth curve, or surface, on which a table collapses."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class RadialBasis:
    """A constant, the coordinates, and multiquadrics. Far from the data it continues linearly."""

    centres: np.ndarray  # (centres, coordinates)
    widths: np.ndarray

    def bumps(self, points: np.ndarray) -> np.ndarray:
        squares = (points**2).sum(axis=1)[:, None] + (self.centres**2).sum(axis=1)
        squares -= 2 * points @ self.centres.T
        squares += self.widths**2
        return np.sqrt(squares, out=squares)

    def design(self, points: np.ndarray) -> np.ndarray:
        return np.hstack([np.ones((len(points), 1)), points, self.bumps(points)])

    def slopes(self, points: np.ndarray, design: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The gradient of `design @ weights`, as (points, outputs, coordinates)."""
        size = points.shape[1]
        inverse, own = 1 / design[:, 1 + size :], weights[1 + size :]
        pulls = np.tensordot(inverse, own[:, :, None] * self.centres[:, None, :], 1)
        return weights[1 : 1 + size].T + (inverse @ own)[:, :, None] * points[:, None, :] - pulls


def flatten(groups: np.ndarray, knees: np.ndarray) -> np.ndarray:
    """Logarithms of the groups; asinh(group/knee) for one that is zero or negative somewhere."""
    with np.errstate(all="ignore"):
        logs = np.log(np.clip(groups, 1e-300, 1e300))
        return np.where(knees > 0, np.arcsinh(groups / np.where(knees > 0, knees, 1)), logs)


def untransform(values: np.ndarray, power: float) -> np.ndarray:
    if power == 0:
        return np.exp(values)
    return values if power == 1 else np.maximum(power * values, 0) ** (1 / power)


@dataclass(frozen=True, eq=False)
class Curve:
    """output = exp(level + trend·z) * g⁻¹(basis(z) @ weights), z the whitened, flattened groups.

    g is the logarithm for `power` 0, and x^power/power otherwise.
    """

    knees: np.ndarray
    centre: np.ndarray
    whitening: np.ndarray
    basis: RadialBasis
    weights: np.ndarray  # (basis functions, columns of the output)
    power: float
    level: float
    trend: np.ndarray

    def __call__(self, groups: np.ndarray) -> np.ndarray:
        """The output for each row of `groups`, as (rows, columns)."""
        pieces = np.array_split(groups, 1 + len(groups) // 20_000)
        return np.concatenate([self._at(piece) for piece in pieces])

    def _at(self, groups: np.ndarray) -> np.ndarray:
        points = (flatten(groups, self.knees) - self.centre) @ self.whitening
        with np.errstate(over="ignore", invalid="ignore"):
            values = untransform(self.basis.design(points) @ self.weights, self.power)
            return np.exp(self.level + points @ self.trend)[:, None] * values
