"""Gray-Scott patterns in a gel that is fed with A, where A + 2B -> 3B and B decays.

a_t = D_a lap(a) - k a b^2 - r_a a + s
b_t = D_b lap(b) + k a b^2 - r_b b
"""

import sys
from pathlib import Path

import numpy as np
import xarray as xr

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.numerics import Box, march
from examples.recording import grid, noisy, save_netcdf

D_A, D_B = 1e-9, 5e-10
K = 2e-3
R_A, R_B = 6e-3, 1.6e-2
SUPPLY = 0.06
SIDE, INTERVAL = 6e-3, 5.0


def make(*, size: int = 64, frames: int = 60, noise: float = 0, seed: int = 0) -> xr.Dataset:
    """The seed sets the noise only: every record starts from the same patches."""
    # A coarse record is sampled from a grid that resolves the fronts.
    stride = int(np.ceil(128 / size))
    box = Box((SIDE, SIDE), (stride * size,) * 2)
    x, y = (2 * np.pi * axis / SIDE for axis in box.points)
    patch = lambda x0, y0, tightness: np.exp(tightness * (np.cos(x - x0) + np.cos(y - y0) - 2))
    start_a = SUPPLY / R_A * (1 - 0.5 * patch(2, 2.5, 1.5) - 0.3 * patch(4.5, 5, 2))
    start_b = 3 * patch(1.6, 2, 4) + 2.5 * patch(4.6, 4.4, 3) + 2 * patch(1.5, 5, 5)

    def reactions(state: np.ndarray) -> np.ndarray:
        a, b = box.values(state)
        return box.spectrum(np.array([SUPPLY - K * a * b**2, K * a * b**2]))

    linear = np.array([D_A * box.lap - R_A, D_B * box.lap - R_B])
    state = box.spectrum(np.array([start_a, start_b]))
    spectra = march(state, linear, reactions, interval=INTERVAL, frames=frames, max_step=1)
    a, b = box.values(spectra).swapaxes(0, 1)
    axes = {
        "t": (INTERVAL * np.arange(frames), "s"),
        "x": (box.axes[0], "m"),
        "y": (box.axes[1], "m"),
    }
    data = grid(axes, a=(a, "mol/m^3"), b=(b, "mol/m^3"))
    return noisy(data.thin(x=stride, y=stride), noise, seed)


if __name__ == "__main__":
    save_netcdf(make(), Path(__file__).with_name("reaction_diffusion.nc"), bits=20)
