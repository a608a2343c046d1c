"""Systems with known laws, solved without pidsl, and a comparison of laws term by term."""

from functools import cache

import numpy as np
import pandas as pd
import sympy as sp
import xarray as xr
from scipy.integrate import solve_ivp
from sympy.core.function import AppliedUndef

import pidsl

LINE = "space x [m]\ntime t [s]\n"
PLANE = "space x, y [m]\ntime t [s]\n"


def discover(text, data):
    [result] = pidsl.parse(text).run(data=data)
    return result


def terms_of(result, component=0):
    """The right side's coefficients in SI, by products written like "u*u_x"."""
    right = result.substituted()[component].rhs
    jet = lambda d: sp.Symbol(f"{d.expr.name}_{''.join(map(str, d.variables))}")
    right = right.xreplace({d: jet(d) for d in right.atoms(sp.Derivative)})
    right = right.xreplace({f: sp.Symbol(f.name) for f in right.atoms(AppliedUndef)})
    return {term: float(c) for term, c in sp.expand(right).as_coefficients_dict().items() if c}


def worst_error(result, truth, component=0):
    """The largest relative error of a coefficient; infinite unless the terms are the true ones."""
    if not result.found:
        return np.inf
    names = {name: sp.Symbol(name) for name in ("S", "I", "E", "N", "beta", "gamma")}
    wanted = sp.expand(sp.parse_expr(truth, names)).as_coefficients_dict()
    found = terms_of(result, component)
    if found.keys() != wanted.keys():
        return np.inf
    return max(abs(found[term] / float(wanted[term]) - 1) for term in wanted)


def notes(result):
    return " ".join(result.notes)


def noisy(data, level, seed=0, names=None):
    rng, data = np.random.default_rng(seed), data.copy(deep=True)
    for name in names or data.data_vars:
        data[name] = data[name] + level * float(data[name].std()) * rng.standard_normal(
            data[name].shape
        )
    return data


def motion(rate, start, times, names):
    solution = solve_ivp(rate, times[[0, -1]], start, "DOP853", times, rtol=1e-10, atol=1e-12)
    return pd.DataFrame({"t": times} | dict(zip(names, solution.y)))


def on_a_ring(rate, start, names, length, duration, points=128, frames=100):
    """`rate(d, *fields)` gives the time derivatives, with `d(f, n)` a Fourier derivative."""
    x = np.arange(points) * length / points
    waves = 2j * np.pi * np.fft.rfftfreq(points, length / points)
    d = lambda f, n=1: np.fft.irfft(waves**n * np.fft.rfft(f), points)
    state, t = np.array(start(2 * np.pi * x / length)), np.linspace(0, duration, frames)
    flat = lambda _, s: np.ravel(rate(d, *s.reshape(state.shape)))
    solved = solve_ivp(flat, (0, duration), state.ravel(), "DOP853", t, rtol=1e-9, atol=1e-11)
    fields = solved.y.reshape(*state.shape, frames)
    return xr.Dataset({n: (("x", "t"), f) for n, f in zip(names, fields)}, {"x": x, "t": t})


def bumps(s):
    return np.sin(s) + 0.6 * np.cos(2 * s + 1) + 0.4 * np.sin(3 * s + 2) + 0.2 * np.cos(5 * s)


@cache
def burgers():
    rate = lambda d, u: [-u * d(u) + 0.15 * d(u, 2)]
    return on_a_ring(rate, lambda s: [bumps(s)], "u", 10, 4, 192, 120)


@cache
def shallow_water():
    rate = lambda d, h, u: [-d(h * u), -u * d(u) - 9.81 * d(h)]
    return on_a_ring(rate, lambda s: [1 + 0.12 * bumps(s), 0.4 * bumps(s + 2)], "hu", 20, 1.6)


@cache
def sine_gordon():
    rate = lambda d, phi, v: [v, 4 * d(phi, 2) - 3 * np.sin(phi)]
    return on_a_ring(rate, lambda s: [1.5 * bumps(s), bumps(s + 1)], ["phi"], 30, 8)


@cache
def cahn_hilliard():
    rate = lambda d, c: [d(c**3 - c - 0.6 * d(c, 2), 2)]
    return on_a_ring(rate, lambda s: [0.5 * bumps(s)], "c", 30, 12, 64, 80)


@cache
def fisher():
    rate = lambda d, n: [0.3 * d(n, 2) + 1.2 * n * (1 - n)]
    return on_a_ring(rate, lambda s: [0.02 * np.exp(2 * bumps(s))], "n", 20, 4)


@cache
def lorenz():
    rate = lambda _, s: [10 * (s[1] - s[0]), s[0] * (28 - s[2]) - s[1], s[0] * s[1] - 8 / 3 * s[2]]
    return motion(rate, [-7, 6, 25], np.linspace(0, 20, 4000), "abc")


def filmed_spring(seed=0, distortion=0.03):
    """30 frames a period, a tenth of them lost, through a lens and a drifting tracker."""
    rng = np.random.default_rng(seed)
    table = motion(lambda _, s: [s[1], -40 * s[0] - 0.5 * s[1]], [0.1, 0], np.arange(330) / 30, "z")
    drift = np.sin(0.9 * table.t + seed) + np.sin(2.3 * table.t + 2 * seed)
    seen = table.z * (1 + distortion * (table.z / 0.1) ** 2 + distortion / 2 * drift)
    table["z"] = np.round(seen / 4e-4 + 0.4 * rng.standard_normal(len(table))) * 4e-4
    return table[rng.random(len(table)) > 0.1]


def heat(axes, diffusivity=1e-2, drift=0.0, seed=0):
    """A sum of plane waves, exact on any grid. `axes` maps names to coordinates, time last."""
    rng = np.random.default_rng(seed)
    *space, t = np.meshgrid(*axes.values(), indexing="ij", sparse=True)
    space[0], total = space[0] - drift * t, 290.0
    for *waves, phase in rng.uniform(-9, 9, (10, len(space) + 1)):
        decay = np.exp(-diffusivity * np.dot(waves, waves) * t)
        total = total + decay * np.cos(sum(k * x for k, x in zip(waves, space)) + phase)
    return xr.Dataset({"T": (tuple(axes), total)}, dict(axes))


def falling_balls(runs=12, seed=0):
    rng, tables = np.random.default_rng(seed), []
    for m, area, rho in rng.uniform([0.05, 2e-3, 0.6], [0.4, 2e-2, 1.4], (runs, 3)):
        rate = lambda _, v, k=0.24 * rho * area / m: -9.81 - k * np.abs(v) * v
        table = motion(rate, [rng.uniform(10, 40)], np.linspace(0, 6, rng.integers(200, 300)), "v")
        tables.append(table.assign(m=m, A=area, rho=rho))
    return tables
