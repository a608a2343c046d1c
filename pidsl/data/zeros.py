"""Exact zeros that stand for failed readings become gaps."""

from collections.abc import Collection

import numpy as np

from pidsl.data.markers import zeros_are_failures, zeros_are_gaps
from pidsl.data.points import FRAMES, Values
from pidsl.data.values import is_lazy
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.tasks import Collapse, Discover, Fit


def explained(model: Model) -> set[str]:
    """What the model's questions explain. Any other name may be an input that is switched off.

    A field that is given as 0 at some time is left out too.
    """
    names = {o.name for task in model.tasks if isinstance(task, Collapse) for o in task.outputs}
    sides = [task.target for task in model.tasks if isinstance(task, Discover)]
    sides += [line.left for task in model.tasks if isinstance(task, Fit) for line in task.equations]
    names |= {atom.name for side in sides for part in side.components for atom in part.atoms()}
    return names - {condition.atom.name for condition in model.conditions if not condition.value}


def note(name: str) -> str:
    return f"In {name}, exact zeros break off from the other values, and were taken for gaps."


def masked_fields(model: Model, values: Values, outputs: Collection[str]) -> Values:
    """The fields of a run that change. A vector is masked where all its components are zero."""
    masked: Values = {}
    for quantity in model.having(Role.FIELD) if FRAMES not in values else ():
        fields = {name: values[name] for name in quantity.components if name in values}
        if (
            not fields
            or any(map(is_lazy, fields.values()))
            or any(f.all() for f in fields.values())
        ):
            continue
        if model.space or fields.keys() & {*outputs}:
            zeros = np.logical_and.reduce([field == 0 for field in fields.values()])
            if not model.space:  # a series may well start from nothing, and rise at once
                zeros &= ~np.logical_and.accumulate(zeros)
            if any(zeros_are_gaps(field, zeros) for field in fields.values()):
                masked |= {name: np.where(zeros, np.nan, field) for name, field in fields.items()}
    return masked


def masked_columns(columns: Values, outputs: Collection[str]) -> Values:
    """The columns of a table that change."""
    masked = {}
    for name in (name for name in columns if name in outputs and not columns[name].all()):
        whole = ~np.any([np.isnan(column) for column in columns.values()], axis=0)
        others = [column[whole] for key, column in sorted(columns.items()) if key not in outputs]
        if zeros_are_failures(columns[name][whole], others):
            masked[name] = np.where(columns[name] == 0, np.nan, columns[name])
    return masked
