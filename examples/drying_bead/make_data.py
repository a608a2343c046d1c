"""Moisture in a drying bead, whose diffusivity grows with it, by finite volumes in the radius."""

import sys
from pathlib import Path

import numpy as np
import xarray as xr
from scipy.integrate import solve_ivp

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.recording import grid, noisy, save_netcdf

RADIUS, DURATION = 3e-3, 2400.0
TRANSFER = 8e-7  # the flux through the surface over the moisture there, in m/s
REFINED = 5  # cells for each one that is recorded


def diffusivity(c: np.ndarray) -> np.ndarray:
    return 1.5e-10 * np.exp(2.5 * c)


def make(*, size: int = 80, frames: int = 90, noise: float = 0.005, seed: int = 0) -> xr.Dataset:
    faces = np.linspace(0, RADIUS, REFINED * size + 1)
    r, t = (faces[1:] + faces[:-1]) / 2, np.linspace(0, DURATION, frames)

    def rate(_: float, c: np.ndarray) -> np.ndarray:
        inner = -diffusivity((c[1:] + c[:-1]) / 2) * np.diff(c) / faces[1]
        return -np.diff(faces**2 * np.r_[0, inner, TRANSFER * c[-1]]) / np.diff(faces**3 / 3)

    start = 0.9 - 0.3 * (r / RADIUS) ** 6
    options = {"rtol": 1e-8, "atol": 1e-10, "lband": 1, "uband": 1}
    c = solve_ivp(rate, (0, DURATION), start, "LSODA", t, **options).y.T
    kept = slice(REFINED // 2, None, REFINED)
    return noisy(grid({"t": (t, "s"), "r": (r[kept], "m")}, c=(c[:, kept], "1")), noise, seed)


if __name__ == "__main__":
    save_netcdf(make(), Path(__file__).with_name("drying_bead.nc"), bits=12)
