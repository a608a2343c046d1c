"""A case is a system and a flaw of its measurement. Its name seeds its data."""

import hashlib
import os
import tempfile
import zlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from benchmarks.corpus import fields, series, systems
from benchmarks.corpus.flaws import FLAWS, Flaw, proportional
from benchmarks.corpus.systems import Arrays, System
from examples import numerics

ROUNDS = {"fields": 3, "series": 2}  # the flaws that each system meets
RATE_NOISE = (0, 0.01, 0.05)


@dataclass(frozen=True)
class Case:
    group: str  # cases of one group are tallied together
    system: System
    flaw: Flaw
    held_out: bool

    @property
    def name(self) -> str:
        return f"{self.system.name}/{self.flaw.name}"

    def make(self) -> tuple[list[Any], Arrays]:
        """The measured runs, and the states on which a law is judged."""
        system, rng = self.system, np.random.default_rng(zlib.crc32(self.name.encode()))
        exact, axes = _solved(system, self.flaw.coarse, self.flaw.narrow), ["t", *system.space]
        runs = [
            xr.Dataset(
                {name: (axes, self.flaw(run[name], rng)) for name in system.measured}
                | {name: run[name] for name in system.params},
                {axis: run[axis] for axis in axes},
            )
            for run in exact
        ]
        probes = fields.beyond(system, exact[0], rng) if system.space else series.beyond(exact, rng)
        return runs, probes


def suite(name: str, noise: float | None = None) -> list[Case]:
    """Every third system is held out, with all its cases. `noise` replaces each case's level."""
    listed = list(enumerate(systems.load(name)))
    if name == "rates":
        levels = RATE_NOISE if noise is None else [noise]
        flaws = [Flaw(f"{100 * level:g}%", level, proportional) for level in levels]
        return [Case(f"rates {f.name}", s, f, i % 3 == 2) for f in flaws for i, s in listed]
    flaws = FLAWS if noise is None else [replace(flaw, level=noise) for flaw in FLAWS]
    return [
        Case(name, system, flaws[(i + 5 * turn) % len(flaws)], i % 3 == 2)
        for turn in range(ROUNDS[name])
        for i, system in listed
    ]


def _solved(system: System, coarse: bool, narrow: bool) -> list[Arrays]:
    """The runs before they are measured, kept in the temporary folder."""
    key = hashlib.sha256(_solvers() + repr((system, coarse, narrow)).encode()).hexdigest()
    path = Path(tempfile.gettempdir(), "pidsl-corpus", f"{system.name}-{key[:16]}.npz")
    if not path.exists():
        rng = np.random.default_rng(zlib.crc32(system.name.encode()))
        runs = (fields if system.space else series).solve(system, rng, coarse, narrow)
        path.parent.mkdir(exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(draft, **{name: [run[name] for run in runs] for name in runs[0]})
        draft.replace(path)
    with np.load(path) as saved:
        return [dict(zip(saved, run)) for run in zip(*saved.values())]


@cache
def _solvers() -> bytes:
    return b"".join(Path(m.__file__).read_bytes() for m in (systems, series, fields, numerics))
