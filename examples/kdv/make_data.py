"""Two humps that break into solitons under Korteweg-de Vries, u_t = -u u_x - beta u_xxx."""

import sys
from pathlib import Path

import numpy as np
import xarray as xr

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.numerics import self_advected
from examples.recording import grid, noisy, rounded

BETA = 0.008
LENGTH, DURATION = 16.0, 20.0


def start(x: np.ndarray) -> np.ndarray:
    # Several solitons are needed: for a single one, u_t is simply proportional to u_x.
    return 0.6 * np.exp(-(((x - 4) / 0.8) ** 2)) + 0.3 * np.exp(-(((x - 8) / 0.9) ** 2))


def make(*, size: int = 512, frames: int = 201, noise: float = 0, seed: int = 0) -> xr.Dataset:
    t = np.linspace(0, DURATION, frames)
    x, u = self_advected(start, {3: -BETA}, LENGTH, size, t)
    return noisy(grid({"t": (t, "s"), "x": (x, "m")}, u=(u, "m/s")), noise, seed)


if __name__ == "__main__":
    data = make()
    path = Path(__file__).with_name("kdv.npz")
    np.savez_compressed(path, t=data.t, x=data.x, u=rounded(data.u.values, bits=30))
