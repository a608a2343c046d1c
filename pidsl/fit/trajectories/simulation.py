"""Integrate a fitted system from new initial values, with new inputs."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pidsl.fit.statement import balances_of, is_algebraic
from pidsl.fit.trajectories.first_order import FirstOrder, first_order
from pidsl.fit.trajectories.signals import Signal
from pidsl.model.errors import PidslError, suggest
from pidsl.model.numeric import evaluate
from pidsl.model.polynomial import Atom
from pidsl.model.units import Unit
from pidsl.results.fit import FitRecord, Start
from pidsl.shooting.equations import Evaluator
from pidsl.shooting.simulation import ascending, march

Input = Callable[[Any], Any]


def simulate(
    record: FitRecord, times: Any, given: Mapping[str, Any], run: str | None
) -> dict[str, np.ndarray]:
    """The axis, the states and the readings. All is in the declared units."""
    model, balances = record.model, balances_of(record.model, record.lines)
    if is_algebraic(balances) or len(model.axes) > 1:
        instead = "predict" if is_algebraic(balances) else "to_pde"
        raise PidslError("only equations over one axis can be simulated", hint=f"use `{instead}`")
    system, clock = first_order(model, balances), model.quantities[model.axes[0]].unit
    declared, start = ascending(times), _start(record, run)
    times = clock.to_si(declared)
    states = {system.label(state): state for state in system.rates}
    units = {label: model.unit_of(atom) for label, atom in states.items()}
    units |= {
        key: model.owners[key].unit
        for key in (*system.inputs, *start.params, *record.values(start.run))
    }
    for key in sorted(given.keys() - units.keys()):
        hint = suggest(key, units) or f"it takes: {', '.join(units)}"
        raise PidslError(f"the simulation has no use for {key}", hint=hint)
    inputs = {key: _input(key, given, declared, clock, units[key]) for key in system.inputs}
    numbers = {key: units[key].to_si(float(given[key])) for key in given.keys() - inputs.keys()}
    known = {**record.values(start.run), **start.params, **start.state, **numbers}
    if numbers.keys() & states.keys():
        origin = times[0]
    else:  # a given value may hold a param or an unknown that has been changed
        origin, conditions = start.at, (c for c in model.conditions if c.at == start.at)
        known |= {
            system.label(c.atom): evaluate(c.value, lambda a: known[a.name]) for c in conditions
        }
    at = lambda time, state: _evaluator(system, known, inputs, time, state)
    path = _path(
        system, at, times, origin, np.array([known[label] for label in states]), bool(inputs)
    )
    columns = {label: units[label].from_si(values) for label, values in zip(states, path)}
    for atom, reading in system.readings.items():
        columns[atom.name] = model.unit_of(atom).from_si(at(times, path)(reading) + 0 * times)
    return {model.axes[0]: declared, **columns}


def _start(record: FitRecord, run: str | None) -> Start:
    """With several runs and none named, the first, unless an unknown differs between them."""
    if run is None and len(record.runs) > 1 and any(c.run for c in record.constants):
        hint = f'name one, as in run="{record.runs[0]}"'
        raise PidslError("an unknown differs between the runs", hint=hint)
    if start := next((start for start in record.starts if run in (None, start.run)), None):
        return start
    raise PidslError(f"run {run} has no sample, so no trajectory was fitted to it")


def _input(key: str, given: Mapping[str, Any], times: np.ndarray, clock: Unit, unit: Unit) -> Input:
    if (value := given.get(key)) is None:
        raise PidslError(f"the simulation needs a value for the input {key}")
    if not callable(value) and np.shape(value) not in ((), times.shape):
        raise PidslError(f"{key} needs one value for each of the {len(times)} times")
    function = (
        np.vectorize(value, [float])
        if callable(value)
        else Signal.of(times, 0 * times + np.asarray(value, float))
    )
    return lambda time: unit.to_si(function(clock.from_si(np.asarray(time))))


def _evaluator(
    system: FirstOrder,
    known: Mapping[str, float],
    inputs: Mapping[str, Input],
    time: Any,
    state: np.ndarray,
) -> Evaluator:
    states = dict(zip(system.rates, state))

    def lookup(atom: Atom) -> Any:
        if atom.function:
            signal, delay = atom.arguments
            return inputs[next(signal.atoms()).name](time - evaluate(delay, lookup))
        if atom.orders:
            return states[atom] if atom in states else inputs[atom.name](time)
        return time if atom.axis >= 0 else known[atom.name]

    return Evaluator(lookup)


def _path(
    system: FirstOrder,
    at: Callable[[Any, np.ndarray], Evaluator],
    times: np.ndarray,
    origin: float,
    state: np.ndarray,
    driven: bool,
) -> np.ndarray:
    """(states, times), both ways from the origin. No step skips a sample of an input."""
    path = np.tile(state[:, None], len(times))
    longest = np.median(np.diff(times)) if driven else np.inf
    for sign in (1, -1) if len(state) else ():

        def rate(time: float, now: np.ndarray, sign: int = sign) -> list[float]:
            return [
                sign * value for value in map(at(origin + sign * time, now), system.rates.values())
            ]

        if len(own := np.flatnonzero(sign * (times - origin) > 0)[::sign]):
            with np.errstate(all="ignore"):
                path[:, own] = march(rate, np.r_[0, sign * (times[own] - origin)], state, longest)[
                    :, 1:
                ]
    return path
