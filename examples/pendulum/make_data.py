"""Angles of pendulums released from rest, for small swings: alpha = alpha_0 cos(t sqrt(g/L))."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.numerics import log_uniform
from examples.recording import save_csv, table

RELEASE = 0.1  # alpha_0, in radians


def make(*, size: int = 2000, noise: float = 0, seed: int = 0) -> pd.DataFrame:
    """The noise is a share of the release angle."""
    rng = np.random.default_rng(seed)
    L = log_uniform(rng, 0.6, 2.4, size)
    m = log_uniform(rng, 0.2, 2, size)
    g = log_uniform(rng, 3.7, 11, size)
    t = log_uniform(rng, 0.2, 1.5, size)
    alpha = RELEASE * (np.cos(t * np.sqrt(g / L)) + noise * rng.normal(size=size))
    return table(L=(L, "m"), m=(m, "kg"), g=(g, "m/s^2"), t=(t, "s"), alpha=(alpha, "rad"))


if __name__ == "__main__":
    save_csv(make(), Path(__file__).with_name("pendulum.csv"))
