"""Integrate discovered ordinary differential equations."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from pidsl.model.errors import PidslError
from pidsl.model.numeric import evaluate
from pidsl.model.polynomial import Atom
from pidsl.model.quantity import Role
from pidsl.results.discovery import Law, Trace

RUNAWAY = 1e100
PATIENCE = 1_000  # adaptive steps that must advance by a tenth of a fixed one
FIXED_STEPS = 5_000
Rate = Callable[[float, np.ndarray], list[float]]
Input = Callable[[float], float]


class Simulator:
    """Laws in time alone, solved for their highest derivatives. All values are in SI."""

    def __init__(self, laws: Sequence[Law]) -> None:
        self.model = laws[0].model
        self.equations = [(a - b, law.values) for law in laws for a, b in law.written_out().sides()]
        if not self.model.time or any(
            any(a.orders[:-1]) for r, _ in self.equations for a in r.atoms()
        ):
            raise PidslError("only an equation in time alone can be simulated")
        rate = lambda name, order: self.model.atom(name).derived(len(self.model.space), order)
        self.orders: dict[str, int] = {}
        for atom in (a for law in laws for part in law.target.components for a in part.atoms()):
            if atom.orders and atom.orders[-1]:
                self.orders[atom.name] = max(atom.orders[-1], self.orders.get(atom.name, 0))
        if len(self.orders) != len(self.equations):
            raise PidslError("a simulation needs one equation for each field that evolves")
        self.highest = [rate(name, order) for name, order in self.orders.items()]
        self.state = [rate(n, i) for n, top in self.orders.items() for i in range(top)]
        self.inertia = [[r.partial(top) for top in self.highest] for r, _ in self.equations]
        owners = self.model.owners
        names = sorted({a.name for r, _ in self.equations for a in r.atoms() if a.name in owners})
        self.params = [name for name in names if owners[name].role == Role.PARAM]
        self.inputs = [n for n in names if owners[n].role == Role.FIELD and n not in self.orders]

    def integrate(
        self,
        times: np.ndarray,
        start: Sequence[float],
        params: Mapping[str, float],
        inputs: Mapping[str, Input],
    ) -> dict[Atom, np.ndarray]:
        """The state at each time; NaN from where the solution runs away."""
        nudge = 1e-4 * np.diff(times).min()

        def rate(time: float, state: np.ndarray) -> list[float]:
            now = dict(zip(self.state, state)) | dict.fromkeys(self.highest, 0.0)

            def lookup(atom: Atom, constants: Mapping[str, float]) -> float:
                if atom.name in inputs:
                    return _derivative(inputs[atom.name], time, atom.orders[-1], nudge)
                if atom.orders:
                    return now[atom]
                return time if atom.axis >= 0 else {**constants, **params}[atom.name]

            rows = [
                [evaluate(part, lambda atom, c=constants: lookup(atom, c)) for part in (r, *row)]  # type: ignore[misc]
                for (r, constants), row in zip(self.equations, self.inertia)
            ]
            matrix = np.array(rows)
            now |= zip(self.highest, np.linalg.solve(matrix[:, 1:], -matrix[:, 0]))
            return [now[atom.derived(len(self.model.space))] for atom in self.state]

        with np.errstate(all="ignore"):
            states = march(rate, times, np.array(start, dtype=float))
        return dict(zip(self.state, states))

    def replay(self, trace: Trace) -> dict[str, np.ndarray]:
        """Simulate a measured run from its own first samples, with its own inputs."""
        known = {name: np.isfinite(values) for name, values in trace.fields.items()}
        series = {n: (trace.times[k], trace.fields[n][k]) for n, k in known.items()}
        start = [_initial(*series[a.name], trace.times[0], a.orders[-1]) for a in self.state]
        inputs = {name: interpolated(*series[name]) for name in self.inputs}
        states = self.integrate(trace.times, start, trace.params, inputs)
        return {atom.name: values for atom, values in states.items() if not any(atom.orders)}


def ascending(times: Any) -> np.ndarray:
    times = np.asarray(times, dtype=float)
    if times.ndim != 1 or len(times) < 2 or not (np.diff(times) > 0).all():
        raise PidslError("the times must be two or more, in ascending order")
    return np.asarray(times)


def march(rate: Rate, times: np.ndarray, start: np.ndarray, longest: float = np.inf) -> np.ndarray:
    """Adaptive steps, until they stall, as they do where dry friction holds a body still."""
    from scipy.integrate import LSODA

    states = np.full((len(start), len(times)), np.nan)
    states[:, 0], step = start, np.ptp(times) / FIXED_STEPS
    tolerance = 1e-10 * (np.abs(start).max() or 1e-6)
    solver, mark = (
        LSODA(rate, times[0], start, times[-1], rtol=1e-8, atol=tolerance, max_step=longest),
        times[0],
    )
    for taken in count(1):
        if solver.status != "running" or solver.step() or not np.abs(solver.y).max() < RUNAWAY:
            return states
        passed = (times > solver.t_old) & (times <= solver.t)
        states[:, passed] = solver.dense_output()(times[passed])
        if taken % PATIENCE == 0:
            if solver.t - mark < step / 10:
                break
            mark = solver.t
    now, state = solver.t, solver.y
    for i in np.flatnonzero(times > now):
        for then in np.linspace(now, times[i], 2 + int((times[i] - now) / step))[1:]:
            half = state + (then - now) / 2 * np.array(rate(now, state))
            now, state = then, state + (then - now) * np.array(rate((now + then) / 2, half))
        states[:, i] = state
    return states


def interpolated(times: np.ndarray, values: np.ndarray) -> Input:
    from scipy.interpolate import CubicSpline

    return CubicSpline(times, values)  # type: ignore[no-any-return]


def _derivative(function: Input, time: float, order: int, step: float) -> float:
    if not order:
        return float(function(time))
    ahead, behind = (_derivative(function, time + s, order - 1, step) for s in (step, -step))
    return (ahead - behind) / (2 * step)


def _initial(times: np.ndarray, values: np.ndarray, at: float, order: int) -> float:
    """From a polynomial through the first twentieth of a run, which averages out its noise."""
    count = min(len(times), max(7, len(times) // 20))
    fitted = np.polynomial.Polynomial.fit(times[:count], values[:count], min(4, count - 1))
    return float(fitted.deriv(order)(at))
