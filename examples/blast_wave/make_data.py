"""Radii of strong blast waves, from the Sedov-Taylor solution R = xi (E t^2/rho)^(1/5)."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.numerics import log_uniform
from examples.recording import save_csv, scattered, table

XI = 1.033  # for a ratio of specific heats of 1.4
GAS_CONSTANT = 287.0


def make(*, size: int = 60, noise: float = 0.02, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    E = log_uniform(rng, 1e11, 1e14, size)
    rho = log_uniform(rng, 0.1, 1.3, size)
    p0 = rho * GAS_CONSTANT * log_uniform(rng, 210, 310, size)
    # Early enough for every shock to be strong, so that the ambient pressure plays no part.
    t = log_uniform(rng, 5e-5, 5e-3, size)
    R = scattered(XI * (E * t**2 / rho) ** 0.2, noise, rng)
    return table(t=(t, "s"), E=(E, "J"), rho=(rho, "kg/m^3"), p0=(p0, "Pa"), R=(R, "m"))


if __name__ == "__main__":
    save_csv(make(), Path(__file__).with_name("blast_wave.csv"))
