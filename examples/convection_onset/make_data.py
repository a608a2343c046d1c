"""Rolls that grow or die in a layer heated from below, from the Boussinesq equations.

The plates are free-slip and isothermal, and the box is one critical wavelength wide, so convection
starts at Ra = 27 pi^4/4 = 657.5. The layer and its mirror image fill a periodic box. The solver's
units are the depth H, the time H^2/kappa and the temperature difference.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.numerics import Box, log_uniform, march
from examples.recording import save_csv, scattered, table

PRANDTL, GRAVITY = 7.0, 9.81
CRITICAL = 27 * np.pi**4 / 4
BOX = Box((2 * np.sqrt(2), 2.0), (16, 16))


def roll_amplitude(rayleigh: float, start: float, tau: np.ndarray) -> np.ndarray:
    """The amplitude of the vertical velocity's first mode, at evenly spaced times."""
    x, z = BOX.points
    dx = BOX.d[0]

    def rates(state: np.ndarray) -> np.ndarray:
        vorticity, theta = state  # theta is the departure from the conducting profile
        velocity = BOX.velocity(vorticity)
        buoyancy = rayleigh * PRANDTL * dx * theta
        advection = [BOX.advection(velocity, field) for field in state]
        change = BOX.values(np.array([buoyancy, velocity[1]]) + advection)
        # Keeping the part that is odd in z, the sine series, imposes the plates.
        return BOX.spectrum(change - np.roll(change[..., ::-1], 1, axis=-1)) / 2

    w = BOX.spectrum(start * np.cos(np.pi * x / np.sqrt(2)) * np.sin(np.pi * z))
    decay = -BOX.lap[1, 1]
    state = np.array([-decay * w / dx[1, 1] ** 2 * dx, w / decay])  # the neutral roll
    linear = np.array([PRANDTL * BOX.lap, BOX.lap])
    # The fast modes settle before recording starts.
    state = march(state, linear, rates, interval=0.3, frames=2, max_step=0.01)[-1]
    history = march(state, linear, rates, interval=tau[1], frames=tau.size, max_step=0.01)
    return np.array([-4 * BOX.velocity(vorticity)[1, 1, 1].imag for vorticity, _ in history])


def make(*, size: int = 10, samples: int = 200, noise: float = 0, seed: int = 0) -> pd.DataFrame:
    """`size` fluids, alternately above and below onset. The noise is a share of each value."""
    rng = np.random.default_rng(seed)
    H = log_uniform(rng, 1.2e-3, 3e-3, size)
    alpha = log_uniform(rng, 2e-4, 1.2e-3, size)
    kappa = log_uniform(rng, 8e-8, 3e-7, size)
    nu = PRANDTL * kappa
    excess = np.linspace(0.01, 0.05, size) * (-1) ** np.arange(size)
    rayleigh = CRITICAL * (1 + excess)
    dT = rayleigh * nu * kappa / (GRAVITY * alpha * H**3)

    # Each run lasts long enough to saturate or to die away; both take longer near onset.
    tau = np.linspace(0, 0.5 / abs(excess), samples, axis=1)
    starts = np.where(excess > 0, 0.05, 1.5)
    q = np.array([roll_amplitude(*run) for run in zip(rayleigh, starts, tau)])
    return table(
        run=(np.arange(1, size + 1)[:, None], ""),
        H=(H[:, None], "m"),
        alpha=(alpha[:, None], "1/K"),
        dT=(dT[:, None], "K"),
        nu=(nu[:, None], "m^2/s"),
        kappa=(kappa[:, None], "m^2/s"),
        t=(tau * (H**2 / kappa)[:, None], "s"),
        q=(scattered(q, noise, rng), "1"),
    )


if __name__ == "__main__":
    save_csv(make(), Path(__file__).with_name("convection_onset.csv"), digits=9)
