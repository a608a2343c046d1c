"""Whole curves of beads on spinning hoops, all released alike, over the time tau = t m g/b."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.hoop.make_data import draw_hoops, swing
from examples.recording import save_csv, table

RELEASE = 1.0  # radians


def make(*, size: int = 600, samples: int = 31, noise: float = 0, seed: int = 0) -> pd.DataFrame:
    """`size` runs in one long table. The noise is a share of the deviation of all angles."""
    rng = np.random.default_rng(seed)
    hoops = draw_hoops(size, rng)
    tau = np.linspace(0, 12, samples)
    phi = swing(hoops, np.full(size, RELEASE), tau)
    phi += noise * phi.std() * rng.normal(size=phi.shape)
    return table(**hoops, tau=(tau, "1"), phi=(phi, "rad"))


if __name__ == "__main__":
    save_csv(make(), Path(__file__).with_name("hoop_curves.csv"))
