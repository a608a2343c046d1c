"""A file for each frame, beside the same rows in one long table."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import measure, table
from pidsl.data.load import load_runs
from pidsl.data.records import Runs
from pidsl.language.build import build_model

FLOW = "space x, y [mm]\ntime t [s]\nfield V = (u, v) [m/s]\n"
SIDE = 32
HEADERS = {"csv": "x,y,u,v\n", "dat": f"VARIABLES=x,y,u,v\nZONE I={SIDE}, J={SIDE}, F=POINT\n"}


def reading(quick: bool) -> Iterator[str]:
    frames, rng = 50 if quick else 2000, np.random.default_rng(0)
    points = zip(np.ndindex(SIDE, SIDE), rng.random((SIDE**2, 2)))
    lines = [f"{x},{y},{u:.5f},{v:.5f}\n" for (x, y), (u, v) in points]
    with TemporaryDirectory() as folder:
        with Path(folder, "long.csv").open("w") as file:
            file.write("t," + HEADERS["csv"])
            for frame in range(frames):
                file.writelines(f"{frame},{line}" for line in lines)
                for suffix, header in HEADERS.items():
                    Path(folder, f"B{frame}.{suffix}").write_text(header + "".join(lines))
        sources = {
            "one CSV": f'"{folder}/long.csv"',
            "a CSV for each frame": f'"{folder}/B*.csv" along t',
            "a Tecplot file for each frame": f'"{folder}/B*.dat" along t',
        }
        runs = {label: measure(_load, [source], _shape) for label, source in sources.items()}
    rows = [[label, *run.cells, run.answers[0]] for label, run in runs.items()]
    yield table(f"Reading {frames:,} frames", "stored as | time | memory | grid", rows)


def _load(source: str) -> Runs:
    return load_runs(build_model(f"{FLOW}data {source}"), ["u", "v"])


def _shape(loaded: Runs) -> str:
    return " × ".join(f"{size:,}" for size in loaded.runs[0].fields["u"].shape)
