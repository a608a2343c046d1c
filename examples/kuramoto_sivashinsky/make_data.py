"""Chaos under the Kuramoto-Sivashinsky equation, u_t = -u u_x - a u_xx - b u_xxxx."""

import sys
from pathlib import Path

import numpy as np
import xarray as xr

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.numerics import self_advected
from examples.recording import grid, noisy, save_netcdf

A, B = 0.5, 0.08
LENGTH, DURATION = 40.0, 20.0


def start(x: np.ndarray) -> np.ndarray:
    phase = 2 * np.pi * x / LENGTH
    return np.sin(3 * phase) + 0.6 * np.cos(7 * phase + 1) + 0.4 * np.sin(10 * phase + 2)


def make(*, size: int = 1024, frames: int = 251, noise: float = 0, seed: int = 0) -> xr.Dataset:
    t = np.linspace(0, DURATION, frames)
    x, u = self_advected(start, {2: -A, 4: -B}, LENGTH, size, t)
    return noisy(grid({"t": (t, "s"), "x": (x, "m")}, u=(u, "m/s")), noise, seed)


if __name__ == "__main__":
    # A fourth derivative on this fine grid magnifies rounding, so keep more digits than usual.
    save_netcdf(make(), Path(__file__).with_name("kuramoto_sivashinsky.nc"), bits=38)
