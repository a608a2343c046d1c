"""Discover 3-D Burgers' equation from a store that is larger than a local cluster's memory.

python -m benchmarks.cluster [--cap MB] [--times N] [--write]
"""

import argparse
import logging
import math
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp
import zarr
from distributed import Client, LocalCluster

import pidsl
from benchmarks import page
from benchmarks.measure import MB, command, duration, peak_memory, size, table
from benchmarks.scoring import Score, compare, summary, terms

NU, LENGTH, DURATION = 0.03, 2.0, 1.5
WORKERS = 2
CHUNKS = (12, 54, 54, 54)  # t, x, y, z
MODEL = """space x, y, z [m]
time t [s]
field V = (u, v, w) [m/s]
unknown nu [m^2/s]
data "flow.zarr"
discover dt(V)
"""
# What a user would write, with a client of their own.
SCRIPT = """import sys, distributed, pidsl, xarray
with distributed.Client(sys.argv[1]):
    [result] = pidsl.load(sys.argv[2]).run(data=xarray.open_zarr(sys.argv[3], consolidated=False))
print(result.to_json())"""


def velocity(t: np.ndarray, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> list[np.ndarray]:
    """V = -2 nu grad(log(theta)) obeys Burgers' equation if theta obeys the heat equation."""
    waves = np.random.default_rng(3).normal(scale=3, size=(8, 3))  # each pair makes a front
    points = np.stack(np.meshgrid(x, y, z, indexing="ij"), axis=-1) - LENGTH / 2
    in_space, in_time = np.exp(points @ waves.T), np.exp(NU * np.outer(t, (waves**2).sum(axis=1)))
    theta = np.inner(in_time, in_space)
    return [-2 * NU * np.inner(in_time * k, in_space) / theta for k in waves.T]


def write_store(path: Path, side: int, chunks: tuple[int, ...] = CHUNKS) -> None:
    group = zarr.open_group(path, mode="w")
    axes = {a: np.linspace(0, DURATION if a == "t" else LENGTH, side) for a in "txyz"}
    for name, grid in axes.items():
        group.create_array(name, data=grid, dimension_names=[name])
    layout = {"shape": (side,) * 4, "chunks": chunks, "dimension_names": list(axes)}
    fields = [group.create_array(n, dtype=float, compressors=None, **layout) for n in "uvw"]
    for region in product(*([slice(i, i + n) for i in range(0, side, n)] for n in chunks)):
        for field, values in zip(fields, velocity(*(g[r] for g, r in zip(axes.values(), region)))):
            field[region] = values


def score(result: Any) -> Score | None:
    """The flow has a potential, so forms of the law that differ by curl(V) are the same law."""
    if not result.found:
        return None
    equation = result.substituted()[0]
    *space, t = equation.lhs.expr.args
    potential = sp.Function("p")(*space, t)
    V = [potential.diff(axis) for axis in space]
    truth = sum(NU * V[0].diff(axis, 2) - v * V[0].diff(axis) for v, axis in zip(V, space))
    found = equation.rhs.subs({sp.Function(n)(*space, t): v for n, v in zip("uvw", V)}).doit()
    return compare(terms(found), terms(truth))


class Watch(threading.Thread):
    """Keeps each worker's peak memory and spill. It kills one after `kill_after` seconds."""

    def __init__(self, client: Client, kill_after: float) -> None:
        super().__init__(daemon=True)
        self.client, self.deadline = client, time.monotonic() + kill_after
        self.finished = threading.Event()
        self.peaks: dict[int, int] = {}
        self.spilled = self.killed = 0

    def run(self) -> None:
        report = lambda dask_worker: (
            os.getpid(),
            peak_memory(),
            dask_worker.data.spilled_total.memory,
            dask_worker.state.executing_count,
        )
        while not self.finished.wait(0.5):
            for pid, peak, spilled, busy in self.client.run(report, on_error="ignore").values():
                self.peaks[pid], self.spilled = peak, max(self.spilled, spilled)
                if busy and not self.killed and time.monotonic() > self.deadline:
                    os.kill(pid, signal.SIGKILL)
                    self.killed = 1


def trial(folder: Path, cap: int, way: str, kill_after: float = math.inf) -> tuple[float, list]:
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    # Without this, the scheduler serves its health pages on a fixed port of every interface.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=cap,
            local_directory=str(folder),
            **options,
        ) as cluster,
        Client(cluster) as client,
    ):
        address, model = cluster.scheduler_address, folder / "flow.pi"
        watch = Watch(client, kill_after)
        watch.start()
        if way == "Python":
            driver = command("-c", SCRIPT, address, model, folder / "flow.zarr")
        else:
            driver = command("-m", "pidsl", "run", model, "--scheduler", address, "--json")
        watch.finished.set()
        watch.join()
    [(status, output)] = driver.answers
    (folder / "result.json").write_text(output, "utf-8")
    failed = status not in (0, 3)
    scores = [] if failed else [score(r) for r in pidsl.load_results(folder / "result.json")]
    return driver.seconds, [
        way,
        f"{watch.killed} killed, {len(watch.peaks) - WORKERS} restarted",
        f"exit status {status}" if failed else summary(scores),
        duration(driver.seconds),
        *map(size, (max(watch.peaks.values()), watch.spilled, driver.memory)),
    ]


def trials(folder: Path, cap: int) -> Iterator[list]:
    yield trial(folder, cap, "Python")[1]
    seconds, row = trial(folder, cap, "`pidsl run --scheduler`")
    yield row
    yield trial(folder, cap, "`pidsl run --scheduler`", kill_after=seconds / 2)[1]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cluster", description=__doc__)
    parser.add_argument("--cap", type=int, default=500, help="each worker's memory, in MB")
    parser.add_argument("--times", type=float, default=3, help="the data over the workers' memory")
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    args = parser.parse_args()
    side = math.ceil((args.times * WORKERS * args.cap * MB / 24) ** 0.25)
    on_disk = 24 * math.prod(n * math.ceil(side / n) for n in CHUNKS)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if shutil.disk_usage(folder).free < 2 * on_disk:
            sys.exit(f"{folder} needs {size(2 * on_disk)} of free space; set TMPDIR to move it")
        write_store(folder / "flow.zarr", side)
        (folder / "flow.pi").write_text(MODEL)
        text = table(
            f"{side}⁴ points, {size(24 * side**4)}, on {WORKERS} workers of {args.cap} MB",
            "through | workers | right, error | time | a worker's peak | spilled | driver's peak",
            trials(folder, args.cap * MB),
        )
    print(text)
    if args.write:
        page.write("cluster", f"{page.machine()}\n{text}")


if __name__ == "__main__":
    main()
