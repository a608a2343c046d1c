"""Load values together with the standard deviations that their `error` traits state."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pidsl.data.load import load_runs, load_table
from pidsl.data.records import Run, Runs, Table
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.quantity import Quantity, Role


def load_measured_table(model: Model, names: Iterable[str], data: Any = None, **how: Any) -> Table:
    """`load_table`, with `deviations` filled in."""
    names = list(names)
    wider, extra = _with_error_columns(model, names)
    table = load_table(wider, [*names, *extra], data, **how)
    columns = {name: table.columns[name] for name in names}
    return replace(table, columns=columns, deviations=_deviations(model, names, table.columns))


def load_measured_runs(model: Model, names: Iterable[str], data: Any = None, **how: Any) -> Runs:
    """`load_runs`, with the `deviations` of fields filled in."""
    names = list(names)
    fields = [name for name in names if model.owners[name].role == Role.FIELD]
    wider, extra = _with_error_columns(model, fields)

    def measured(run: Run) -> Run:
        kept = {name: values for name, values in run.fields.items() if name in names}
        return replace(run, fields=kept, deviations=_deviations(model, fields, run.fields))

    runs = load_runs(wider, [*names, *extra], data, **how)
    return replace(runs, runs=tuple(map(measured, runs.runs)))


def _with_error_columns(model: Model, names: list[str]) -> tuple[Model, list[str]]:
    """Each column of errors is declared under its own name, so it is read as any other is."""
    quantities, extra = dict(model.quantities), []
    for owner in (model.owners[name] for name in names):
        if owner.error and (column := owner.error.column):
            temperature = owner.unit.temperature and "difference"
            unit = replace(owner.unit, offset=0.0, temperature=temperature)
            own = Quantity(column, owner.role, unit, components=(column,))
            found = model.owners.get(column) or quantities.setdefault(column, own)
            if (found.dimension, found.role, found.unit.offset) != (own.dimension, own.role, 0):
                cause = f'"{column}" cannot be the error of {owner.name}'
                raise PidslError(cause, owner.span, f"it must be a {own.role} in [{unit.text}]")
            extra.append(column)
    return replace(model, quantities=quantities), extra


def _deviations(model: Model, names: list[str], values: Mapping[str, Any]) -> dict[str, Any]:
    found = {}
    for name in names:
        if not (error := model.owners[name].error):
            continue
        if error.column:
            found[name] = values[error.column]
            if (found[name] <= 0).any():
                cause = f'every error in "{error.column}" must be above 0'
                raise PidslError(cause, model.owners[name].span, "leave the cell empty to skip it")
        elif error.share:
            sizes = np.abs(np.asarray(values[name]) - model.owners[name].unit.offset)
            least = sizes[sizes > 0].min(initial=np.inf)  # a reading of 0 is not exact
            found[name] = error.share * np.maximum(sizes, least)
        else:
            found[name] = np.broadcast_to(error.size, values[name].shape)
    return found
