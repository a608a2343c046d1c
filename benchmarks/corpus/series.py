"""Exact runs of an ordinary differential equation, and states somewhat beyond them."""

from collections.abc import Callable

import numpy as np
from scipy.integrate import solve_ivp

from benchmarks.corpus.systems import Arrays, System, compiled, widened

RUNS = 8  # where parameters vary
EULER_STEPS = 8  # of the coarse solver, between two samples
PROBES = 2000

Rate = Callable[[float, np.ndarray], list[float]]


def solve(system: System, rng: np.random.Generator, coarse: bool, narrow: bool) -> list[Arrays]:
    """A narrow record is half as long, and has one run unless parameters vary."""
    times = np.linspace(0, system.duration / (2 if narrow else 1), system.samples)
    count = RUNS if system.params else 1 if narrow else len(system.starts)
    rates = compiled(list(system.rates.values()))

    def run(start: np.ndarray) -> Arrays:
        params = {name: np.exp(rng.uniform(*np.log(ends))) for name, ends in system.params.items()}
        rate = lambda t, state: rates({"t": t, **params, **dict(zip(system.rates, state))}.get)
        path = (_euler if coarse else _exact)(rate, start, times)
        return {"t": times, **params, **dict(zip(system.rates, path))}

    return [run(np.array(system.starts[i % len(system.starts)], float)) for i in range(count)]


def _exact(rate: Rate, start: np.ndarray, times: np.ndarray) -> np.ndarray:
    return solve_ivp(rate, times[[0, -1]], start, "DOP853", times, rtol=1e-10, atol=1e-12).y


def _euler(rate: Rate, start: np.ndarray, times: np.ndarray) -> np.ndarray:
    step, path = times[1] / EULER_STEPS, [start]
    for i in range(EULER_STEPS * (len(times) - 1)):
        path.append(path[-1] + step * np.array(rate(i * step, path[-1])))
    return np.array(path[::EULER_STEPS]).T


def beyond(runs: list[Arrays], rng: np.random.Generator) -> Arrays:
    """Points of a box half as wide again as the runs, in states, parameters and time."""
    seen = {name: np.hstack([run[name] for run in runs]) for name in runs[0]}
    return {name: rng.uniform(*widened(values), PROBES) for name, values in seen.items()}
