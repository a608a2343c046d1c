"""What ten times the data costs."""

from collections.abc import Iterator
from functools import partial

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
    yield table("Ten times the data", header, rows)
