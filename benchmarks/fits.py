"""`fit` beside scipy: on hard regressions, on trajectories, and by its intervals."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit, differential_evolution, least_squares
from scipy.signal import lfilter

from benchmarks.measure import duration, measure, table
from benchmarks.regressions import FORMS
from benchmarks.scoring import ask

FIRST_SEED = 100
REACHED = 1 + 1e-4  # of the least sum of squares
ROUND_OFF = 1e-22  # a sum of squares below this is the least, whatever the reference found


def ours(case: tuple[str, int]) -> list[float]:
    form = FORMS[case[0]]
    return list(ask(form.model, form.data(case[1])).unknowns.values())


def from_ones(case: tuple[str, int]) -> list[float]:
    """curve_fit's default start, with enough steps to finish."""
    form, ones = FORMS[case[0]], np.ones(len(FORMS[case[0]].truth))
    try:
        return list(curve_fit(form, *form.data(case[1]).values(), ones, maxfev=20_000)[0])
    except RuntimeError:
        return list(ones)


def evolved(case: tuple[str, int]) -> list[float]:
    """It is told each sign, and a box that reaches to ten times the true value."""
    form, data = FORMS[case[0]], FORMS[case[0]].data(case[1])
    box = [sorted((0, 10 * value)) for value in form.truth]
    squares = lambda values: np.nan_to_num(form.squares(data, values), nan=1e300)
    return list(differential_evolution(squares, box, seed=0).x)


def _timed(tool, case: tuple[str, int]) -> tuple[list[float], float]:
    start = time.process_time()
    return tool(case), time.process_time() - start


def regressions(quick: bool) -> Iterator[str]:
    cases = [(name, FIRST_SEED) for name in FORMS][: 2 if quick else None]
    tools = {"pidsl": ours, "`curve_fit`": from_ones, "`differential_evolution`": evolved}
    rows = []
    for label, tool in tools.items():
        values, seconds = zip(*measure(partial(_timed, tool), cases, tuple).answers)
        rows.append([label, sum(map(_reached, cases, values)), duration(sum(seconds))])
    header = f"tool | minima reached, of {len(cases)} | processor time for all"
    yield table("Hard regressions, with no starting values", header, rows)


def _reached(case: tuple[str, int], values: list[float]) -> bool:
    form, data = FORMS[case[0]], FORMS[case[0]].data(case[1])
    return bool(form.squares(data, values) < max(REACHED * form.least(data), ROUND_OFF))


PREY = """time t [year]
field H, L [1]
unknown a, b, c, d [1/year]
fit dt(H) = a*H - b*H*L
fit dt(L) = d*H*L - c*L"""
EPIDEMIC = """time t [day]
field I [1]
field S [1] unmeasured
unknown b, g [1/day]
given S = 9990 at t = 0
fit dt(I) = b*S*I/10000 - g*I
fit dt(S) = -b*S*I/10000"""
SPRING = "time t [s]\nfield x [m]\nunknown c, w [1/s]\nfit diff(x, t, 2) = -w^2*x - c*dt(x)"
DECAY = "param t, y [1]\nunknown a, k [1]\nfit y = a*exp(-k*t)"


def prey(_, state, a, b, c, d):
    return [(a - b * state[1]) * state[0], (d * state[0] - c) * state[1]]


def epidemic(_, state, b, g):
    return [(b * state[1] / 1e4 - g) * state[0], -b * state[1] * state[0] / 1e4]


def spring(_, state, c, w):
    return [state[1], -w * w * state[0] - c * state[1]]


SYSTEMS = {  # the model, the rates, their constants, the start, the measured names, and the times
    "predator and prey, 21 years": (PREY, prey, (0.6, 0.03, 0.8, 0.02), (30, 6), "HL", (20, 21)),
    "epidemic, one state of two": (EPIDEMIC, epidemic, (0.5, 0.2), (10, 9990), "I", (60, 21)),
    "spring, a million samples": (SPRING, spring, (0.1, 3), (1, 0), "x", (50, 10**6)),
}


def _path(name: str, times: np.ndarray, constants, start) -> np.ndarray:
    found = solve_ivp(
        SYSTEMS[name][1], times[[0, -1]], start, t_eval=times, args=constants, rtol=1e-7, atol=1e-9
    )
    return found.y[: len(SYSTEMS[name][4])]


def _samples(name: str, seed: int) -> dict[str, np.ndarray]:
    _, _, truth, start, names, (span, count) = SYSTEMS[name]
    path = _path(name, times := np.linspace(0, span, count), truth, start)
    noise = np.random.default_rng(seed).normal(0, 0.05 * path.std(axis=1)[:, None], path.shape)
    return {"t": times, **dict(zip(names, path + noise))}


def _single_shooting(name: str, data: dict[str, np.ndarray]) -> list[float]:
    """scipy needs a start, and gets one that is 10% off."""
    _, _, truth, start, names, _ = SYSTEMS[name]
    measured, count = np.array([data[key] for key in names]), len(truth)
    fixed = start[1:] if name.startswith("epidemic") else ()
    first = np.r_[truth, start[: len(start) - len(fixed)]] * 1.1
    misfit = lambda v: (_path(name, data["t"], v[:count], [*v[count:], *fixed]) - measured).ravel()
    return list(least_squares(misfit, first, x_scale="jac").x[:count])


def _fitted(text: str, data: dict[str, np.ndarray]) -> list[float]:
    return list(ask(text, data).unknowns.values())


def trajectories(quick: bool) -> Iterator[str]:
    rows = []
    for name, (text, _, truth, *_) in list(SYSTEMS.items())[: 1 if quick else None]:
        inputs = [_samples(name, FIRST_SEED + seed) for seed in range(1 if quick else 5)]
        tools = {"pidsl": partial(_fitted, text), "scipy": partial(_single_shooting, name)}
        for label, tool in tools.items():
            run = measure(tool, inputs, list)
            errors = np.abs(np.array(run.answers) / truth - 1).max(axis=1)
            rows.append([name, label, *run.cells, f"{np.median(errors):.2%}, {errors.max():.2%}"])
    times = np.linspace(0, 5, 10**4 if quick else 10**6)
    data = {"t": times, "y": np.random.default_rng(FIRST_SEED).normal(2 * np.exp(-times), 0.1)}
    for label, tool in {"pidsl": partial(_fitted, DECAY), "scipy": _decay_by_scipy}.items():
        run = measure(tool, [data], list)
        error = np.abs(np.array(run.answers) / [2, 1] - 1).max()
        rows.append([f"algebraic decay, {len(times):,} rows", label, *run.cells, f"{error:.2%}"])
    header = "data | tool | time | memory | error of the worst constant: median, largest"
    yield table("Trajectories and long tables", header, rows)


def _decay_by_scipy(data: dict[str, np.ndarray]) -> list[float]:
    return list(curve_fit(lambda t, a, k: a * np.exp(-k * t), *data.values(), [2.2, 1.1])[0])


def _correlated(rng: np.random.Generator, count: int, decay: float) -> np.ndarray:
    return lfilter([(1 - decay**2) ** 0.5], [1, -decay], rng.standard_normal(2 * count))[count:]


NOISES = {  # the number of samples, and their noise
    "5 samples": (5, lambda y, rng: rng.normal(0, 0.2, len(y))),
    "8 samples, proportional noise": (8, lambda y, rng: rng.normal(0, 0.1 * y)),
    "30 samples, mixed noise": (30, lambda y, rng: rng.normal(0, np.hypot(0.05, 0.08 * y))),
    "60 samples, neighbours correlated by 0.8": (
        60,
        lambda y, rng: 0.1 * _correlated(rng, 60, 0.8),
    ),
    "300 samples, a slow drift under white noise": (
        300,
        lambda y, rng: 0.1 * _correlated(rng, 300, 0.93) + rng.normal(0, 0.15, 300),
    ),
}


def coverage(quick: bool) -> Iterator[str]:
    from scipy.stats import t as student

    rows, trials = [], 5 if quick else 300
    for label, (count, noise) in NOISES.items():
        times, rng, held = np.linspace(0, 3, count), np.random.default_rng(FIRST_SEED), []
        for _ in range(trials):
            y = (y := 5 * np.exp(-times)) + noise(y, rng)
            low, high = np.array(list(ask(DECAY, {"t": times, "y": y}).intervals.values())).T
            values, covariance = curve_fit(lambda t, a, k: a * np.exp(-k * t), times, y, [5, 1])
            margins = student.ppf(0.975, count - 2) * np.sqrt(np.diag(covariance))
            held.append([(low < [5, 1]) & (high > [5, 1]), np.abs(values - [5, 1]) < margins])
        rows.append([label, *(f"{a:.0%}, {k:.0%}" for a, k in np.mean(held, axis=0))])
    title = f"How often a 95% interval of y = a exp(−k t) holds a, and k, in {trials} trials"
    yield table(title, "data | pidsl | `curve_fit` with Student's t", rows)


def fits(quick: bool) -> Iterator[str]:
    for part in (regressions, trajectories, coverage):
        yield from part(quick)
