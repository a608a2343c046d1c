"""Pressure loss of turbulent flow in rough pipes, from Colebrook's equation."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.numerics import log_uniform
from examples.recording import save_csv, scattered, table


def friction_factor(reynolds: np.ndarray, roughness: np.ndarray) -> np.ndarray:
    """Darcy's f, by iteration on 1/sqrt(f); each pass gains about a digit."""
    inverse_root = np.full_like(reynolds, 7.0)
    for _ in range(25):
        inverse_root = -2 * np.log10(roughness / 3.7 + 2.51 * inverse_root / reynolds)
    return inverse_root**-2


def make(*, size: int = 600, noise: float = 0.005, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    D = log_uniform(rng, 0.05, 0.5, size)
    rho = log_uniform(rng, 700, 1400, size)
    mu = log_uniform(rng, 3e-4, 1.5e-3, size)
    # The groups are drawn, not the speed and the grain, so that every row is turbulent.
    reynolds = log_uniform(rng, 5e3, 5e5, size)
    roughness = log_uniform(rng, 5e-5, 0.02, size)
    U = reynolds * mu / (rho * D)
    G = scattered(friction_factor(reynolds, roughness) * rho * U**2 / (2 * D), noise, rng)
    return table(
        D=(D, "m"),
        eps=(roughness * D, "m"),
        U=(U, "m/s"),
        rho=(rho, "kg/m^3"),
        mu=(mu, "Pa*s"),
        G=(G, "Pa/m"),
    )


if __name__ == "__main__":
    save_csv(make(), Path(__file__).with_name("rough_pipe.csv"))
