"""What measuring does to a field. Time is the first axis of its values.

The systematic errors are of about a percent, far below the tolerance of the judge.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.interpolate import CubicSpline
from scipy.signal import lfilter

Array = np.ndarray


def white(values: Array, rng: Generator) -> Array:
    return values.std() * rng.normal(size=values.shape)


def proportional(values: Array, rng: Generator) -> Array:
    return values * rng.normal(size=values.shape)


def correlated(values: Array, rng: Generator) -> Array:
    """As behind a sensor's filter: it fades over five samples."""
    memory = 0.8
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], white(values, rng), axis=0)


def gain(values: Array, rng: Generator) -> Array:
    """A gain that is off by a percent and drifts, and differs a little from pixel to pixel."""
    drift = np.linspace(-1, 1, len(values)).reshape(-1, *[1] * (values.ndim - 1))
    error = 0.01 * rng.normal() + 0.005 * drift + 0.003 * rng.normal(size=values.shape[1:])
    return values + error * (values - values.mean())


def lens(values: Array, rng: Generator) -> Array:
    """A barrel distortion of 1% at the edge: of the grid, or of a series' filmed coordinate."""
    barrel = lambda centred: centred * (1 - 0.01 * (centred / np.abs(centred).max()) ** 2)
    if values.ndim == 1:
        return values.mean() + barrel(values - values.mean())
    for axis in range(1, values.ndim):
        grid = np.linspace(-1, 1, values.shape[axis])
        values = CubicSpline(grid, values, axis)(barrel(grid))
    return values


def clipped(values: Array, rng: Generator) -> Array:
    return np.minimum(values, np.quantile(values, 0.985))


def quantised(values: Array, rng: Generator) -> Array:
    """To six bits over the range."""
    step = np.ptp(values) / 64
    return np.round(values / step) * step


def offset(values: Array, rng: Generator) -> Array:
    return values + 0.01 * values.std() * rng.choice([-1, 1])


def jitter(values: Array, rng: Generator) -> Array:
    """Each frame is taken a twentieth of a step early or late."""
    frames = np.arange(len(values))
    return CubicSpline(frames, values)(frames + 0.05 * rng.normal(size=len(values)))


@dataclass(frozen=True)
class Flaw:
    name: str
    level: float  # of the noise
    noise: Callable[[Array, Generator], Array] = white
    distortion: Callable[[Array, Generator], Array] = lambda values, rng: values
    coarse: bool = False  # the data comes from a solver of low order
    narrow: bool = False  # it covers few states or wavelengths

    def __call__(self, values: Array, rng: Generator) -> Array:
        return self.distortion(values + self.level * self.noise(values, rng), rng)


FLAWS = [
    Flaw("clean", 0),
    Flaw("gain", 0.002, distortion=gain),
    Flaw("white", 0.01),
    Flaw("lens", 0.001, distortion=lens),
    Flaw("correlated", 0.02, correlated),
    Flaw("coarse", 0, coarse=True),
    Flaw("clipped", 0.005, distortion=clipped),
    Flaw("loud", 0.05),
    Flaw("offset", 0.001, distortion=offset),
    Flaw("narrow", 0.01, narrow=True),
    Flaw("quantised", 0.001, distortion=quantised),
    Flaw("proportional", 0.01, proportional),
    Flaw("jitter", 0.002, distortion=jitter),
]
