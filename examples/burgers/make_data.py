"""Two pulses that steepen and merge under Burgers' equation, u_t = -u u_x + nu u_xx."""

import sys
from pathlib import Path

import numpy as np
import xarray as xr

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.numerics import self_advected
from examples.recording import grid, noisy, save_netcdf

NU = 0.02
LENGTH, DURATION = 4.0, 2.0


def start(x: np.ndarray) -> np.ndarray:
    return 0.8 * np.exp(-(((x - 1.5) / 0.3) ** 2)) - 0.4 * np.exp(-(((x - 2.6) / 0.3) ** 2))


def make(*, size: int = 256, frames: int = 101, noise: float = 0, seed: int = 0) -> xr.Dataset:
    t = np.linspace(0, DURATION, frames)
    x, u = self_advected(start, {2: NU}, LENGTH, size, t)
    return noisy(grid({"t": (t, "s"), "x": (x, "m")}, u=(u, "m/s")), noise, seed)


if __name__ == "__main__":
    save_netcdf(make(), Path(__file__).with_name("burgers.nc"))
