"""What a file holds, and what feeds each quantity of a model."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from pidsl.data import files
from pidsl.data.labels import heading, tidy
from pidsl.data.layout import Request
from pidsl.data.opening import open_sources
from pidsl.data.records import Entry, Reading
from pidsl.data.stamps import read_clock
from pidsl.data.store import NODE, ROW, Array, Store
from pidsl.data.values import is_lazy
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.sources import Source
from pidsl.model.units import is_unit


def measured_names(model: Model) -> list[str]:
    """The scalar names that data may feed, in declared order."""
    roles = (Role.SPACE, Role.TIME, Role.FIELD, Role.PARAM)
    return [name for name, q in model.owners.items() if q.role in roles and not q.unmeasured]


def describe(model: Model, data: Any = None) -> tuple[Reading, ...]:
    """A reading for each axis, field and param that a data line feeds, in declared order.

    A name that nothing feeds has none. Whether a question needs it shows when that is loaded.
    """
    names = measured_names(model)
    readings = []
    for binders in open_sources(model, data):
        found: dict[tuple[Any, ...], list[tuple[str, Array]]] = {}
        for binder in binders:
            for name, array in binder.bind(names).items():
                key = name, array.variable, array.unit
                found.setdefault(key, []).append((binder.store.label, array))
        readings += [_reading(model, key[0], arrays) for key, arrays in found.items()]
        for name in names:
            if steps := binders[0].steps(name):
                told = f"{steps.start:g} step {steps.step:g}"
                unit = model.owners[name].unit.explain()
                readings.append(
                    Reading(name, model.file, told, None, unit, math.nan, math.nan, 0, 0)
                )
    return tuple(sorted(readings, key=lambda reading: names.index(reading.name)))


def _reading(model: Model, name: str, found: list[tuple[str, Array]]) -> Reading:
    (file, first), declared = found[0], model.owners[name].unit
    arrays = [a.values for _, a in found if not is_lazy(a.values) and a.values.size]
    low, high = (
        float(declared.from_si(pick.reduce([math.nan, *(pick.reduce(a, None) for a in arrays)])))
        for pick in (np.fmin, np.fmax)
    )
    return Reading(
        name,
        f"{file} and {len(found) - 1} more" if found[1:] else file,
        first.variable,
        first.unit.text if first.unit else None,
        (first.unit or declared).explain(),
        low,
        high,
        sum(array.values.size for _, array in found),
        sum(int(np.isnan(array).sum()) for array in arrays),
    )


def survey(path: str | Path, sheet: str | int | None = None) -> tuple[Entry, ...]:
    """The columns or numeric variables of a file, or of the first file of a pattern."""
    first, found = next(iter(files.find(str(path), Path()).items()))
    store = files.read(found, first, Request(Source(first, sheet=sheet), name_columns=True))
    entries = (_entry(store, label) for label in store.variables)
    return tuple(entry for entry in entries if entry.numeric or entry.dims == ROW)


def _entry(store: Store, label: str) -> Entry:
    variable = store.variables[label]
    values, unit = variable.values, variable.unit
    if not hasattr(values, "dtype"):
        values = np.asarray(values, None if np.isscalar(values) else object)
    name, text = heading(label, variable.dims == ROW)
    if text and "[" not in label and not is_unit(text):
        name, text = tidy(label), None
    rises = falls = 0
    if variable.dims in (ROW, NODE):
        values = np.asarray(values)
        with suppress(PidslError):  # `check` explains stamps that cannot be read
            if values.dtype.kind in "OM" and (clock := read_clock(values, text or "", str)):
                values, unit = clock[0], "s"
        if values.dtype.kind in "fiu":
            rises, falls = (
                int(np.sum(values[1:] > values[:-1])),
                int(np.sum(values[1:] < values[:-1])),
            )
        else:
            falls = int(np.sum(values[1:].astype(str) != values[:-1].astype(str)))
    dims = variable.dims or (None,) * len(values.shape)
    numeric, named = (
        values.dtype.kind in "fiucmM",
        not (dims == ROW and variable.attrs.get("nameless")),
    )
    return Entry(name, unit or text, dims, values.shape, numeric, rises, falls, named)
