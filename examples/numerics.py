"""What the examples' solvers share: a periodic Fourier box, a time stepper and a plane flow."""

from collections.abc import Callable

import numpy as np
from scipy import fft

Array = np.ndarray


class Box:
    """A periodic grid. Transforms act on the last axes, so several fields go through at once."""

    def __init__(self, lengths: tuple[float, ...], shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.axes = [length * np.arange(n) / n for length, n in zip(lengths, shape)]
        self.points = np.meshgrid(*self.axes, indexing="ij", sparse=True)
        counts = [fft.fftfreq(n, 1 / n) for n in shape[:-1]] + [np.arange(shape[-1] // 2 + 1)]
        modes = np.meshgrid(*counts, indexing="ij")
        # Spectral multipliers: d[i] differentiates along axis i, lap is the Laplacian.
        self.d = np.array([2j * np.pi * m / length for m, length in zip(modes, lengths)])
        self.lap = np.sum(self.d**2, axis=0).real
        # 0 for the mean, 1 for the shortest wave that an axis can hold.
        self.fineness = np.sqrt(sum((2 * m / n) ** 2 for m, n in zip(modes, shape)))

    def spectrum(self, values: Array) -> Array:
        return fft.rfftn(values, self.shape, norm="forward")

    def values(self, spectrum: Array) -> Array:
        return fft.irfftn(spectrum, self.shape, norm="forward")

    def random_field(self, wavelength: float, rng: np.random.Generator) -> Array:
        """Smooth values of mean 0 and deviation 1, with most energy near the wavelength."""
        scaled = -self.lap * (wavelength / (2 * np.pi)) ** 2
        field = self.values(self.spectrum(rng.normal(size=self.shape)) * scaled * np.exp(-scaled))
        return field / field.std()

    def velocity(self, vorticity: Array) -> Array:
        """The spectrum of the divergence-free plane flow that has this spectrum of vorticity."""
        stream = -vorticity / np.where(self.lap == 0, np.inf, self.lap)
        return np.array([self.d[1] * stream, -self.d[0] * stream])

    def advection(self, velocity: Array, scalar: Array) -> Array:
        """The spectrum of -div(velocity * scalar), from their spectra, free of aliases."""
        flux = self.spectrum(self.values(velocity) * self.values(scalar))
        return -np.sum(self.d * flux, axis=0) * (self.fineness < 2 / 3)


def march(
    state: Array,
    linear: Array | float,
    nonlinear: Callable[[Array], Array],
    *,
    interval: float,
    frames: int,
    max_step: float,
) -> Array:
    """Solve d(state)/dt = linear*state + nonlinear(state); the first frame is the given state.

    The scheme is the exponential Runge-Kutta method of Cox and Matthews, which treats the stiff
    linear part exactly and becomes the classical fourth-order method when that part is zero.
    """
    substeps = int(np.ceil(interval / max_step))
    step = interval / substeps
    whole, half = np.exp(step * linear), np.exp(step * linear / 2)
    midway, first, middle, last = step * _weights(np.asarray(step * linear))
    history = [state]
    for _ in range(frames - 1):
        for _ in range(substeps):
            slope = nonlinear(state)
            a = half * state + midway * slope
            slope_a = nonlinear(a)
            slope_b = nonlinear(half * state + midway * slope_a)
            slope_c = nonlinear(half * a + midway * (2 * slope_b - slope))
            state = whole * state + first * slope + middle * (slope_a + slope_b) + last * slope_c
        history.append(state)
    return np.array(history)


def _weights(exponent: Array) -> Array:
    # The formulas cancel badly near 0, so take their mean over a circle in the complex plane.
    z = exponent[..., None] + np.exp(2j * np.pi * (np.arange(32) + 0.5) / 32)
    growth = np.exp(z)
    formulas = [
        (np.exp(z / 2) - 1) / z,
        (growth * (4 - 3 * z + z**2) - 4 - z) / z**3,
        2 * (growth * (z - 2) + 2 + z) / z**3,
        (growth * (4 - z) - 4 - 3 * z - z**2) / z**3,
    ]
    return np.mean(formulas, axis=-1)


def self_advected(
    start: Callable[[Array], Array], linear: dict[int, float], length: float, size: int, t: Array
) -> tuple[Array, Array]:
    """x and u(t, x) on a periodic line, where u_t = -u u_x + the sum of linear[n] * d^n u/dx^n."""
    # A coarse record is sampled from a grid that resolves the fronts.
    stride = int(np.ceil(1024 / size))
    box = Box((length,), (stride * size,))
    [x], [dx] = box.axes, box.d
    spectra = march(
        box.spectrum(start(x)),
        sum(coefficient * dx**order for order, coefficient in linear.items()),
        lambda u: -dx * box.spectrum(box.values(u) ** 2) / 2,
        interval=t[1],
        frames=t.size,
        max_step=1e-3,
    )
    return x[::stride], box.values(spectra)[:, ::stride]


def eddies(
    box: Box, *, wavelength: float, speed: float, nu: float, interval: float, frames: int, seed: int
) -> Array:
    """Velocity spectra (component, frame, ...) of random eddies under plane Navier-Stokes."""
    vorticity = box.spectrum(box.random_field(wavelength, np.random.default_rng(seed)))
    vorticity *= speed / box.values(box.velocity(vorticity)).std()
    spectra = march(
        vorticity,
        nu * box.lap,
        lambda w: box.advection(box.velocity(w), w),
        interval=interval,
        frames=frames,
        max_step=0.1 * box.axes[0][1] / speed,
    )
    return np.stack([box.velocity(w) for w in spectra], axis=1)


def log_uniform(rng: np.random.Generator, low: float, high: float, size: int) -> Array:
    """Values spread evenly over decades, cut to the four digits that a CSV file keeps exactly."""
    return np.array([float(f"{v:.4g}") for v in low * (high / low) ** rng.random(size)])
