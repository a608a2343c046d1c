"""A bead on a spinning hoop: m R phi'' = -b phi' - m g sin(phi) + m R omega^2 sin(phi) cos(phi)."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.numerics import log_uniform
from examples.recording import Quantity, save_csv, table


def draw_hoops(size: int, rng: np.random.Generator) -> dict[str, Quantity]:
    """Each run's label and parameters. Some hoops spin fast enough to lift the bead."""
    columns = {
        "run": (np.arange(1, size + 1), ""),
        "m": (log_uniform(rng, 0.04, 0.08, size), "kg"),
        "R": (log_uniform(rng, 0.15, 0.3, size), "m"),
        "b": (log_uniform(rng, 0.04, 0.08, size), "kg*m/s"),
        "g": (log_uniform(rng, 7, 13, size), "m/s^2"),
        "omega": (log_uniform(rng, 4, 8.5, size), "rad/s"),
    }
    return {name: (values[:, None], unit) for name, (values, unit) in columns.items()}


def swing(hoops: dict[str, Quantity], release: np.ndarray, tau: np.ndarray) -> np.ndarray:
    """phi (run, sample) of beads released from rest, at the times tau = t m g/b."""
    m, R, b, g, omega = (hoops[name][0].ravel() for name in ("m", "R", "b", "g", "omega"))
    gamma, epsilon = R * omega**2 / g, m**2 * g * R / b**2

    def slopes(_: float, state: np.ndarray) -> np.ndarray:
        phi, rate = state.reshape(2, -1)
        return np.append(rate, (np.sin(phi) * (gamma * np.cos(phi) - 1) - rate) / epsilon)

    start = np.append(release, np.zeros_like(release))
    solution = solve_ivp(slopes, (0, tau[-1]), start, "DOP853", tau, rtol=1e-11, atol=1e-12)
    return solution.y[: release.size]


def make(*, size: int = 20, samples: int = 400, noise: float = 0, seed: int = 0) -> pd.DataFrame:
    """`size` runs in one long table. The noise is a share of each run's deviation."""
    rng = np.random.default_rng(seed)
    hoops = draw_hoops(size, rng)
    tau = np.linspace(0, 25, samples)
    phi = swing(hoops, rng.choice([-1, 1], size) * rng.uniform(1.1, 1.5, size), tau)
    phi += noise * phi.std(axis=1, keepdims=True) * rng.normal(size=phi.shape)
    t = tau * hoops["b"][0] / (hoops["m"][0] * hoops["g"][0])
    return table(**hoops, t=(t, "s"), phi=(phi, "rad"))


if __name__ == "__main__":
    save_csv(make(), Path(__file__).with_name("hoop.csv"), digits=9)
