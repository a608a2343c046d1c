"""Pi bases beside pint's, the largest library, and `collapse` beside the papers' methods."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from itertools import cycle
from statistics import mean
from typing import Any

import numpy as np
import pint

import pidsl
from benchmarks import peers
from benchmarks.equations import COSTS, FIRST_SEED
from benchmarks.measure import measure, table
from benchmarks.scoring import PLAIN, ask, example, score_groups, summary
from examples.blasius import make_data as blasius
from examples.hoop_curves import make_data as hoop_curves
from examples.pendulum import make_data as pendulum

UNITS = """N m m/s kg/m^3 Pa*s m/s^2 N/m W/(m*K) J/(kg*K) K
Pa 1/s m^2/s W/m^2 V A ohm*m T mol/m^3 J/mol"""
GAS = """space x, y, z [m]
time t [s]
field rho [kg/m^3]
field V = (u, v, w) [m/s]
field T [K]
const mu = 1.85e-5 [Pa*s]
const k = 0.0263 [W/(m*K)]
const Cv = 718 [J/(kg*K)]
"""
ETA = [{"y": 2, "U": 1, "nu": -1, "x": -1}]
SWING = [{"g": 1, "t": 2, "L": -1}]
HOOP = [{"R": 1, "omega": 2, "g": -1}, {"m": 2, "g": 1, "R": 1, "b": -2}]


def pidsl_groups(units: dict[str, str]) -> Any:
    return pidsl.parse("".join(f"param {n} [{unit}]\n" for n, unit in units.items())).pi_basis()


def exponents(basis: Any) -> list[dict[str, float]]:
    powers = lambda group: {str(s): float(p) for s, p in group.as_powers_dict().items()}
    return basis if isinstance(basis, list) else [powers(group) for group in basis.values()]


def valid_groups(groups: list[dict[str, float]], units: dict[str, str]) -> int:
    """How many of them are independent and, by pint's dimensions, dimensionless."""
    dimensions = [pint.Unit(unit).dimensionality for unit in units.values()]
    matrix = np.array([[float(d[base]) for base in set().union(*dimensions)] for d in dimensions])
    rows = np.array([[group.get(name, 0) for name in units] for group in groups], dtype=float)
    return int(np.linalg.matrix_rank(rows[np.abs(rows @ matrix).max(axis=1) < 1e-9]))


def energy_library(options: dict[str, Any]) -> Any:
    return pidsl.parse(GAS).library("dt(rho*Cv*T)", **options)


def symbolic(quick: bool) -> Iterator[str]:
    rows = []
    for count in (40,) if quick else (5, 12, 40):
        units = {f"q{i}": unit for i, unit in zip(range(count), cycle(UNITS.split()))}
        for tool, job in {"pidsl": pidsl_groups, "pint": peers.pint_groups}.items():
            run = measure(job, [units], exponents)
            [groups] = run.answers
            valid = f"{valid_groups(groups, units)}/{len(groups)}"
            simplicity = f"{mean(map(len, groups)):.1f}"
            rows.append([count, tool, *run.cells, valid, simplicity])
    header = "quantities | tool | time | memory | valid groups | quantities in a group"
    yield table("Pi bases", header, rows)
    rows = []
    for symmetry in ("rotation",) if quick else ("rotation", "permutation", "none"):
        run = measure(energy_library, [{"symmetry": symmetry}], len)
        rows.append([f"`{symmetry}`", *run.cells, *run.answers])
    yield table("The library of a gas's energy in 3-D", "symmetry | time | memory | terms", rows)


def curves(size: int, seed: int) -> list:
    return [run for _, run in hoop_curves.make(size=size, samples=25, seed=seed).groupby("run")]


def collapse(quick: bool) -> Iterator[str]:
    cases = {
        "Blasius, 100 rows": ("blasius", "u/U", partial(blasius.make, size=100), ETA, 10),
        "Blasius, 400 rows, 2% noise": (
            *("blasius", "u/U", partial(blasius.make, size=400, noise=0.02), ETA, 5),
        ),
        "pendulum, 3000 rows": ("pendulum", "alpha", partial(pendulum.make, size=3000), SWING, 3),
        "hoop, 3000 curves": ("hoop_curves", "phi", partial(curves, 3000), HOOP, 1),
    }
    methods = ["projection", "kernel"] + ["buckinet"] * bool(find_spec("torch") and not quick)
    rows = []
    for label, (name, target, make, groups, seeds) in list(cases.items())[: 1 if quick else None]:
        inputs = [make(seed=FIRST_SEED + seed) for seed in range(2 if quick else seeds)]
        for method in methods:
            question = f"collapse {target} with method = {method}"
            question += f", groups = {len(groups)}" * (method != "projection")
            question += ", constrained = false" * (method == "buckinet" and name == "pendulum")
            job = partial(ask, example(f"{name}/{name}", question))
            run = measure(
                job, inputs[: 2 if method == "buckinet" else None], partial(score_groups, groups)
            )
            rows.append([label, f"`{method}`", *run.cells, summary(run.answers, PLAIN)])
    yield table("Finding groups", f"data | method | {COSTS} | right, exponent error", rows)
