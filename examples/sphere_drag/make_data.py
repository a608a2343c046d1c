"""Drag on spheres towed through liquids, by the fit Cd = 24/Re + 4/sqrt(Re) + 0.4."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.numerics import log_uniform
from examples.recording import save_csv, scattered, table


def make(*, size: int = 300, noise: float = 0.01, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    D = log_uniform(rng, 2e-3, 0.08, size)
    U = log_uniform(rng, 0.01, 1.5, size)
    rho = log_uniform(rng, 700, 1600, size)
    mu = log_uniform(rng, 1e-3, 1, size)
    reynolds = rho * U * D / mu
    drag_coefficient = 24 / reynolds + 4 / np.sqrt(reynolds) + 0.4
    F = scattered(drag_coefficient * rho * U**2 * np.pi * D**2 / 8, noise, rng)
    return table(D=(D, "m"), U=(U, "m/s"), rho=(rho, "kg/m^3"), mu=(mu, "Pa*s"), F=(F, "N"))


if __name__ == "__main__":
    save_csv(make(), Path(__file__).with_name("sphere_drag.csv"))
