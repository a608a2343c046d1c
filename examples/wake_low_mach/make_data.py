"""The cylinder's wake at Mach 0.2, where the flow is nearly incompressible."""

import sys
from pathlib import Path

import xarray as xr

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.recording import save_netcdf
from examples.wake import make_data as wake


def make(*, size: int = 256, frames: int = 40, noise: float = 0, seed: int = 0) -> xr.Dataset:
    return wake.make(mach=0.2, size=size, frames=frames, noise=noise, seed=seed)


if __name__ == "__main__":
    save_netcdf(make(), Path(__file__).with_name("wake_low_mach.nc"), bits=24)
