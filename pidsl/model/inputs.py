"""Inputs of a `collapse` that no column holds: lets, and constants that are to be fitted."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from pidsl.model.model import Model
from pidsl.model.numeric import evaluate
from pidsl.model.quantity import Quantity, Role
from pidsl.model.units import Unit
from pidsl.model.units.unit import si_unit


def with_inputs(
    model: Model, names: Iterable[str], constants: Mapping[str, tuple[float, Unit]]
) -> Model:
    """The model in which the lets among these names are params, and these are consts, in SI."""
    new = {
        name: Quantity(name, Role.PARAM, si_unit(model.lets[name].dimension), components=(name,))
        for name in names
        if name in model.lets
    }
    for name, (value, unit) in constants.items():
        new[name] = Quantity(name, Role.CONST, unit, components=(name,), values=(value,))
    lets = {name: let for name, let in model.lets.items() if name not in new}
    return replace(model, quantities={**model.quantities, **new}, lets=lets)


def measured(model: Model, names: Iterable[str]) -> list[str]:
    """The columns from which these names are read or, if they are lets, computed."""
    atoms = lambda name: sorted(atom.name for atom in model.lets[name].components[0].atoms())
    parts = (part for name in names for part in (atoms(name) if name in model.lets else [name]))
    varying = lambda part: model.owners[part].role not in (Role.CONST, Role.UNKNOWN)
    return [part for part in dict.fromkeys(parts) if part in model.owners and varying(part)]


def computed(
    model: Model, names: Iterable[str], columns: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """The values of the lets among these names; NaN where one is undefined."""
    known, rows = {**model.constants, **columns}, len(next(iter(columns.values())))
    with np.errstate(all="ignore"):
        lets = {
            name: np.zeros(rows) + evaluate(model.lets[name].components[0], lambda a: known[a.name])
            for name in names
            if name in model.lets
        }
    return {name: np.where(np.isfinite(v), v, np.nan) for name, v in lets.items()}
