"""What ten times the data costs."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.equations import (
    BEAD,
    FIRST_SEED,
    LINE,
    LINES,
    WAKE,
    hoop_runs,
    resampled_wake,
    truth,
)
from benchmarks.measure import measure, table
from benchmarks.scoring import PERCENT, ask, example, score_groups, score_law, summary
from examples.burgers import make_data as burgers
from examples.rough_pipe import make_data as pipe

PIPE = [{"rho": 1, "U": 1, "D": 1, "mu": -1}, {"eps": 1, "D": -1}]


def growth(quick: bool) -> Iterator[str]:
    cases = {
        "rough pipe, rows": (
            example("rough_pipe/rough_pipe"),
            lambda rows: pipe.make(size=rows, seed=FIRST_SEED),
            partial(score_groups, PIPE),
            [(1000,), (10**4,), (10**5,), (10**6,)],
        ),
        "hoop at 1% noise, runs": (
            example("hoop/hoop"),
            lambda count: hoop_runs(count, 0.01, FIRST_SEED),
            partial(score_law, truth(BEAD)),
            [(10,), (100,), (1000,)],
        ),
        "Burgers at 5% noise, grid": (
            LINE + "rotation",
            lambda x, t: burgers.make(size=x, frames=t, noise=0.05, seed=FIRST_SEED),
            partial(score_law, truth(LINES["Burgers"][-1])),
            [(400, 200), (1265, 632), (4000, 2000)],
        ),
        "wake, grid": (
            example("wake/wake", "discover dt(rho*V)"),
            resampled_wake,
            partial(score_law, truth(WAKE)),
            [(93, 62, 70), (200, 134, 151)],
        ),
    }
    yield _table("Ten times the data", cases, quick)


def long_series(quick: bool) -> Iterator[str]:
    text = "time t [s]\nfield x [m]\nunknown any\ndiscover diff(x, t, 2)"
    judge = partial(score_law, truth("-4.0025*x - 0.1*x_t"))
    cases = {"a damped spring, samples": (text, _spring, judge, [(10**4,), (10**5,), (10**6,)])}
    yield _table("A long series at 1% noise, with one sample missing", cases, quick)


def _spring(samples: int) -> dict[str, np.ndarray]:
    t = np.linspace(0, 40, samples)
    x = np.exp(-0.05 * t) * np.cos(2 * t)
    x += 0.01 * x.std() * np.random.default_rng(FIRST_SEED).standard_normal(samples)
    x[samples // 3] = np.nan
    return {"t": t, "x": x}


def _table(title: str, cases: dict[str, tuple], quick: bool) -> str:
    rows = []
    for label, (text, make, judge, sizes) in cases.items():
        before = None
        for shape in sizes[: len(sizes) // 2 if quick else None]:
            run = measure(partial(ask, text), [make(*shape)], judge)
            ratio = f"{run.seconds / before.seconds:.1f}×" if before else ""
            right = summary(run.answers, "" if "rows" in label else PERCENT)
            rows.append([label, " × ".join(f"{n:,}" for n in shape), *run.cells, ratio, right])
            before = run
    header = "data | size | time | memory | of the time above | right, error"
    return table(title, header, rows)
