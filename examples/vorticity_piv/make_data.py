"""Eddies in a layer of water, recorded as particle image velocimetry (PIV) would see them.

Only the velocities are kept, in part of the periodic box. Their errors are correlated between
neighbouring cells, as they are where interrogation windows overlap.
"""

import sys
from pathlib import Path

import numpy as np
import xarray as xr

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.numerics import Box, eddies
from examples.recording import grid, noisy, save_netcdf

NU = 1e-6
SIDE, INTERVAL = 0.06, 0.05


def make(
    *, size: int = 128, frames: int = 60, noise: float = 0.02, blur: float = 0.8, seed: int = 0
) -> xr.Dataset:
    """A window of a box of `size` points a side. `blur` is the errors' width, in cells."""
    box = Box((SIDE, SIDE), (size, size))
    flow = eddies(
        box, wavelength=SIDE / 2.5, speed=3e-3, nu=NU, interval=INTERVAL, frames=frames, seed=seed
    )
    (u, v), (x, y), t = box.values(flow), box.axes, INTERVAL * np.arange(frames)
    data = grid({"t": (t, "s"), "x": (x, "m"), "y": (y, "m")}, u=(u, "m/s"), v=(v, "m/s"))
    window = data.isel(x=slice(5 * size // 8), y=slice(size // 2))
    # The flow took this seed's numbers; the errors must not repeat them.
    return noisy(window, noise, seed + 1, blur)


if __name__ == "__main__":
    save_netcdf(make(), Path(__file__).with_name("vorticity_piv.nc"), bits=10)
