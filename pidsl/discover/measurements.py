"""The runs that a model's questions are asked of."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pidsl.data.deviations import load_measured_runs
from pidsl.data.records import Run, Runs
from pidsl.data.values import is_lazy
from pidsl.model.chart import Chart
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.numeric import evaluate
from pidsl.model.polynomial import Atom
from pidsl.model.quantity import Direction, Role
from pidsl.model.tasks import Discover
from pidsl.numerics.stencils import derivative
from pidsl.symbolic.library.givens import eliminated_fields, usable_givens


def load(model: Model, tasks: Sequence[Discover], derived: Collection[str], data: Any) -> Runs:
    """With the `derived` lets among the fields. A single body's runs have time alone."""
    names = _needed(model, tasks)
    try:
        loaded = load_measured_runs(model, names, data, scattered=True)
    except PidslError as error:
        if not (loaded := _of_a_body(model, tasks, names, data)):  # type: ignore[assignment]
            raise error from None
    return replace(loaded, runs=tuple(_with_lets(model, run, derived) for run in loaded.runs))


def _needed(model: Model, tasks: Sequence[Discover]) -> list[str]:
    """The data may lack a field that a given equation eliminates, or that no `from` names."""
    needed = {q.name for q in model.having(Role.PARAM)}
    for task in tasks:
        offered = {q.name for q in model.having(Role.FIELD) if not task.inputs}
        offered |= {model.owners[n].name if n in model.owners else n for n in task.inputs}
        needed |= offered - eliminated_fields(model, usable_givens(model, task)).keys()
        lets = (part for n in task.inputs if n in model.lets for part in model.lets[n].components)
        atoms = (*task.atoms(), *(atom for part in lets for atom in part.atoms()))
        needed |= {model.owners[atom.name].name for atom in atoms}
    quantities = (q for q in model.having(Role.FIELD, Role.PARAM) if not q.unmeasured)
    return [name for q in quantities if q.name in needed for name in q.components]


def _of_a_body(model: Model, tasks: Sequence[Discover], names: list[str], data: Any) -> Runs | None:
    """If the data has one value of each field at each time, space only gives the directions."""
    if not (model.space and model.time and all(task.target.rates for task in tasks)):
        return None
    scalars = {
        name: replace(q, name=name, direction=Direction(), components=(name,))
        for name, q in model.owners.items()
        if q.role in (Role.TIME, Role.FIELD, Role.PARAM)
    }
    try:
        in_time = replace(model, quantities=scalars, chart=Chart(), tasks=(), lets={})
        loaded = load_measured_runs(in_time, names, data, keep_repeats=True)
    except PidslError:
        return None
    return loaded if all((np.diff(run.coordinates[0]) > 0).all() for run in loaded.runs) else None


def _with_lets(model: Model, run: Any, derived: Collection[str]) -> Any:
    if not derived:
        return run
    if not isinstance(run, Run):
        raise PidslError("a let after `from` needs points on a grid")
    skipped = len(model.axes) - len(run.coordinates)

    def value(atom: Atom) -> Any:
        if atom.axis >= 0:
            return np.ix_(*run.coordinates)[atom.axis - skipped]
        if not atom.orders:
            return {**model.constants, **run.params}[atom.name]
        values = run.fields[atom.name]
        for axis in np.flatnonzero(atom.orders[skipped:]).tolist():
            if is_lazy(values):
                raise PidslError("a let after `from` cannot differentiate data that is streamed")
            values = derivative(run.coordinates[axis], values, atom.orders[skipped + axis], axis)
        return values

    with np.errstate(all="ignore"):
        lets = {name: evaluate(model.lets[name].components[0], value) for name in sorted(derived)}
    finite = {name: np.where(np.isfinite(values), values, np.nan) for name, values in lets.items()}
    return replace(run, fields={**run.fields, **finite})
