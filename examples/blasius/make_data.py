"""Velocities in the laminar boundary layer of a flat plate, for many fluids and speeds."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.numerics import log_uniform
from examples.recording import save_csv, scattered, table


def profile(eta: np.ndarray) -> np.ndarray:
    """u/U = f'(eta), where 2 f''' + f f'' = 0, f(0) = f'(0) = 0 and f' tends to 1."""
    slopes = lambda _, f: (f[1], f[2], -f[0] * f[2] / 2)
    trial = solve_ivp(slopes, (0, 15), (0, 0, 1), rtol=1e-11, atol=1e-12, dense_output=True)
    # If f(eta) is a solution, so is f(eta/c)/c: one rescaling meets the far condition.
    far = trial.y[1, -1]
    return trial.sol(eta / np.sqrt(far))[1] / far


def make(*, size: int = 300, noise: float = 0, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x = log_uniform(rng, 0.05, 0.8, size)
    U = log_uniform(rng, 0.3, 3, size)
    nu = log_uniform(rng, 5e-6, 5e-5, size)
    eta = rng.uniform(0.1, 7, size)
    y, u = eta * np.sqrt(nu * x / U), scattered(U * profile(eta), noise, rng)
    return table(x=(x, "m"), y=(y, "m"), U=(U, "m/s"), nu=(nu, "m^2/s"), u=(u, "m/s"))


if __name__ == "__main__":
    save_csv(make(), Path(__file__).with_name("blasius.csv"))
