"""Heat transfer to turbulent flow in a tube, by Dittus-Boelter: Nu = 0.023 Re^0.8 Pr^0.4."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.numerics import log_uniform
from examples.recording import save_csv, scattered, table


def make(*, size: int = 200, noise: float = 0.02, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    D = log_uniform(rng, 0.01, 0.1, size)
    rho = log_uniform(rng, 700, 1400, size)
    mu = log_uniform(rng, 3e-4, 4e-3, size)
    k = log_uniform(rng, 0.12, 0.68, size)
    cp = log_uniform(rng, 1700, 4200, size)
    reynolds = log_uniform(rng, 1e4, 1.2e5, size)
    nusselt = 0.023 * reynolds**0.8 * (mu * cp / k) ** 0.4
    return table(
        D=(D, "m"),
        U=(reynolds * mu / (rho * D), "m/s"),
        rho=(rho, "kg/m^3"),
        mu=(mu, "Pa*s"),
        k=(k, "W/(m*K)"),
        cp=(cp, "J/(kg*K)"),
        h=(scattered(nusselt * k / D, noise, rng), "W/(m^2*K)"),
    )


if __name__ == "__main__":
    save_csv(make(), Path(__file__).with_name("tube_heat_transfer.csv"))
