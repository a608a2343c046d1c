"""`discover` beside PySINDy's weak form and the papers' thresholded least squares."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import sympy as sp
import xarray as xr
from scipy.interpolate import make_interp_spline

from benchmarks import peers
from benchmarks.measure import MEMORY_CAP, ROOT, duration, measure, size, table
from benchmarks.scoring import Terms, ask, example, score_law, summary, terms
from examples.burgers import make_data as burgers
from examples.hoop import make_data as hoop
from examples.kdv import make_data as kdv
from examples.kuramoto_sivashinsky import make_data as kuramoto
from examples.recording import noisy
from examples.wake import make_data as air

LINE = (
    "space x [m]\ntime t [s]\nfield u [m/s] along x\nunknown any\ndiscover dt(u) with symmetry = "
)
LINES = {
    "Burgers": (burgers, 320, 121, "rotation", f"-u*u_x + {burgers.NU}*u_xx"),
    "KdV": (kdv, 576, 181, "none", f"-u*u_x - {kdv.BETA}*u_xxx"),
    "KS": (kuramoto, 1080, 231, "rotation", f"-u*u_x - {kuramoto.A}*u_xx - {kuramoto.B}*u_xxxx"),
}
NOISES = (0.05, 0.2, 0.5, 1.0)
MOMENTUM = (
    "-rho_x*u**2 - 2*rho*u*u_x - rho_y*u*v - rho*v*u_y - rho*u*v_y"
    " - {gas}*(rho*T_x + T*rho_x) + {mu}*(4*u_xx/3 + u_yy + v_xy/3)"
)
GAS_CONSTANT = (air.GAMMA - 1) * air.CV
WAKE = MOMENTUM.format(gas=GAS_CONSTANT, mu=air.MU)
BEAD = "-b/(m*R)*phi_t - g/R*sin(phi) + omega**2*sin(phi)*cos(phi)"
COSTS = "time | memory"
FIRST_SEED = 100


def truth(formula: str) -> Terms:
    return terms(sp.parse_expr(formula))


def one_dimension(quick: bool) -> Iterator[str]:
    seeds, rows = range(FIRST_SEED, FIRST_SEED + (2 if quick else 10)), []
    for name, (module, points, frames, symmetry, law) in list(LINES.items())[: 1 if quick else 3]:
        clean, text = module.make(size=points, frames=frames), LINE + symmetry
        inputs = [noisy(clean, noise, seed) for noise in NOISES for seed in seeds]
        ours, theirs = partial(score_law, truth(law)), partial(peers.score_settings, truth(law))
        jobs = {
            "pidsl": (partial(ask, text), ours, list),
            "PySINDy": (peers.weak_sindy, theirs, peers.best_setting),
            "`stls`": (partial(ask, text + ", method = stls"), ours, list),
        }
        done = {tool: measure(job, inputs, judge) for tool, (job, judge, _) in jobs.items()}
        for tool, (_, _, choose) in jobs.items():
            run, count = done[tool], len(seeds)
            scores = [choose(run.answers[i : i + count]) for i in range(0, len(inputs), count)]
            speed = f"{done['PySINDy'].seconds / run.seconds:.1f}×"
            rows.append(
                [f"{name}, {points} × {frames}", tool, *run.cells, speed, *map(summary, scores)]
            )
    levels = " | ".join(f"{noise:.0%} noise" for noise in NOISES)
    yield table("Equations in one dimension", f"data | tool | {COSTS} | speed | {levels}", rows)


def resampled_wake(*shape: int) -> xr.Dataset:
    """The example's wake on a grid of x, y and t, by splines of the ninth degree."""
    data = xr.load_dataset(ROOT / "examples/wake/wake.nc").transpose("x", "y", "t")
    grids = {a: np.linspace(*data[a].values[[0, -1]], n) for a, n in zip("xyt", shape)}

    def resampled(values: np.ndarray) -> np.ndarray:
        for axis, (name, grid) in enumerate(grids.items()):
            values = make_interp_spline(data[name].values, values, 9, axis=axis)(grid)
        return np.ascontiguousarray(values)

    return xr.Dataset({n: (f.dims, resampled(f.values)) for n, f in data.items()}, grids)


def without_units(data: xr.Dataset) -> tuple[xr.Dataset, Terms]:
    """The wake and its law in numbers of order 1, which PySINDy's plain thresholds need."""
    rho, speed, T = (float(data[name].mean()) for name in ("rho", "u", "T"))
    scaled = data / xr.Dataset({"rho": rho, "u": speed, "v": speed, "T": T})
    scales = {"x": air.DIAMETER, "y": air.DIAMETER, "t": air.DIAMETER / speed}
    law = MOMENTUM.format(gas=GAS_CONSTANT * T / speed**2, mu=air.MU / (rho * speed * air.DIAMETER))
    return scaled.assign_coords({a: data[a] / scale for a, scale in scales.items()}), truth(law)


def wake(quick: bool) -> Iterator[str]:
    question, rows = example("wake/wake", "discover dt(rho*V)"), []
    published = " with method = stls, symmetry = permutation, order = 2, powers = 0..3"
    peer = partial(peers.weak_sindy, target="rho*u", degree=3, order=2)
    for shape in [(64, 48, 48)] if quick else [(96, 61, 60), (200, 100, 200)]:
        data, ours = resampled_wake(*shape), partial(score_law, truth(WAKE))
        scaled, law = without_units(data)
        jobs = {
            "pidsl": (partial(ask, question), data, ours, list),
            "`stls`": (partial(ask, question + published), data, ours, list),
            "PySINDy": (peer, scaled, partial(peers.score_settings, law), peers.best_setting),
        }
        for tool, (job, clean, judge, choose) in jobs.items():
            row = [f"{' × '.join(map(str, shape))}, {size(clean.nbytes)}", tool]
            try:
                run = measure(job, [clean, noisy(clean, 0.01, FIRST_SEED)], judge)
            except MemoryError:
                rows.append([*row, "–", f"over {size(MEMORY_CAP)}", "–", "–", "–"])
                continue
            scores = (summary(choose([answer])) for answer in run.answers)
            rows.append([*row, *run.cells, f"{run.memory / clean.nbytes:.1f}×", *scores])
    header = f"data | tool | {COSTS} | of the data | clean | 1% noise"
    yield table("The wake's momentum equation", header, rows)


def runs(quick: bool) -> Iterator[str]:
    """PySINDy has no fit across parameters, so its fit of Burgers' equation is the yardstick."""
    yardstick = measure(peers.weak_sindy, [burgers.make(noise=0.05)]).seconds
    seeds, rows = range(FIRST_SEED, FIRST_SEED + (1 if quick else 10)), []
    inputs = [hoop_runs(20, noise, seed) for noise in (0, 0.01, 0.1) for seed in seeds]
    for tool, option in {"pidsl": "", "`stls`": ", method = stls, degree = 2"}.items():
        question = "discover diff(phi, t, 2) with functions = (sin, cos)" + option
        job, count = partial(ask, example("hoop/hoop", question)), len(seeds)
        run = measure(job, inputs, partial(score_law, truth(BEAD)))
        scores = (summary(run.answers[i : i + count]) for i in range(0, len(inputs), count))
        rows.append([tool, *run.cells, f"{run.seconds / yardstick:.1f}×", *scores])
    header = f"tool | {COSTS} | of PySINDy's Burgers fit ({duration(yardstick)})"
    yield table("Twenty runs of the hoop", header + " | clean | 1% noise | 10% noise", rows)


def hoop_runs(count: int, noise: float, seed: int) -> list:
    table = hoop.make(size=count, samples=450, noise=noise, seed=seed)
    return [run for _, run in table.groupby("run")]
