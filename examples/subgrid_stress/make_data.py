"""One filtered snapshot of plane turbulence, with the stress of the scales that were removed."""

import sys
from pathlib import Path

import numpy as np
import xarray as xr

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.numerics import Box, eddies
from examples.recording import grid, noisy, save_netcdf

SIDE = 1.0
DELTA = 0.02  # the Gaussian filter has the variance DELTA^2/12, as a top hat of this width does


def make(*, size: int = 192, noise: float = 0, seed: int = 0) -> xr.Dataset:
    box = Box((SIDE, SIDE), (size, size))
    flow = eddies(box, wavelength=SIDE / 3, speed=1, nu=8e-4, interval=0.25, frames=2, seed=seed)
    u, v = box.values(flow[:, -1])
    smooth = lambda f: box.values(box.spectrum(f) * np.exp(DELTA**2 * box.lap / 24))
    stress = lambda f, g: (smooth(f * g) - smooth(f) * smooth(g), "m^2/s^2")
    x, y = box.axes
    data = grid(
        {"x": (x, "m"), "y": (y, "m")},
        u=(smooth(u), "m/s"),
        v=(smooth(v), "m/s"),
        tau11=stress(u, u),
        tau12=stress(u, v),
        tau22=stress(v, v),
    )
    # The flow took this seed's numbers; the errors must not repeat them.
    return noisy(data, noise, seed + 1)


if __name__ == "__main__":
    save_netcdf(make(), Path(__file__).with_name("subgrid_stress.nc"), bits=20)
