"""Choose how the noise grows with the signal, by the description length of the residuals."""

import math
from dataclasses import dataclass

import numpy as np

RUNGS = 8  # the sizes of signal at which mixed noise may turn from constant to proportional


@dataclass(frozen=True)
class NoiseModel:
    """A value v has the standard deviation hypot(floor, share * v)."""

    floor: float
    share: float
    length: float = 0.0  # of the residuals and of this choice, in nats

    @property
    def kind(self) -> str:
        return (
            "mixed" if self.floor and self.share else "proportional" if self.share else "constant"
        )

    def deviations(self, fitted: np.ndarray) -> np.ndarray:
        if not self.share:
            return np.full(np.shape(fitted), self.floor)
        return np.asarray(np.hypot(self.floor, self.share * _sizes(fitted)))


def description_length(residuals: np.ndarray, deviations: np.ndarray | float) -> float:
    """Minus the log-likelihood of normal residuals, in nats."""
    terms = (residuals / deviations) ** 2 / 2 + np.log(deviations) + math.log(2 * math.pi) / 2
    return float(terms.sum())


def noise_models(residuals: np.ndarray, fitted: np.ndarray, least: float = 0.0) -> list[NoiseModel]:
    """The likeliest constant, proportional and mixed noise, in that order.

    The residuals count as no smaller than `least` times the fitted values, their resolution.
    Each step away from constant noise costs as much as a fitted constant does.
    """
    sizes, count = _sizes(fitted), len(residuals)
    squares = np.maximum(residuals**2, (max(least, np.finfo(float).eps) * sizes) ** 2)

    def likeliest(floor: float, share: float, steps: int) -> NoiseModel:
        shape = floor**2 + (share * sizes) ** 2
        variance = float(np.mean(squares / shape))
        length = count * math.log(2 * math.pi * math.e * variance) + float(np.log(shape).sum())
        size = math.sqrt(variance)
        return NoiseModel(size * floor, size * share, (length + steps * math.log(count)) / 2)

    turns = np.geomspace(sizes.min(), sizes.max(), RUNGS + 1)[1:]
    mixed = min((likeliest(float(turn), 1, 2) for turn in turns), key=lambda noise: noise.length)
    return [likeliest(1, 0, 0), likeliest(0, 1, 1), mixed]


def likeliest_noise(residuals: np.ndarray, fitted: np.ndarray, least: float = 0.0) -> NoiseModel:
    return min(noise_models(residuals, fitted, least), key=lambda noise: noise.length)


def _sizes(fitted: np.ndarray) -> np.ndarray:
    """A value of exactly 0 counts as the next smallest, or it would have no noise at all."""
    sizes = np.abs(fitted)
    seen = sizes > 1e-100 * sizes.max(initial=0)
    return np.asarray(np.maximum(sizes, sizes[seen].min() if seen.any() else 1.0))
