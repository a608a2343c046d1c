"""What a file holds, and what feeds each quantity of a model."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from pidsl.data import files
from pidsl.data.labels import heading, tidy
from pidsl.data.layout import Request
from pidsl.data.opening import open_sources
from pidsl.data.records import Entry, Reading
from pidsl.data.store import ROW, Array
from pidsl.data.values import is_lazy
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.sources import Source
from pidsl.model.units import is_unit


def describe(model: Model, data: Any = None) -> tuple[Reading, ...]:
    """A reading for each axis, field and param that a data line feeds, in declared order.

    A name that nothing feeds has none. Whether a question needs it shows when that is loaded.
    """
    names = [
        n
        for n, q in model.owners.items()
        if q.role not in (Role.CONST, Role.UNKNOWN, Role.FUNCTION)
    ]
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
    entries = []
    for label, variable in files.read(
        found, first, Request(Source(first, sheet=sheet))
    ).variables.items():
        values, table = variable.values, variable.dims == ROW
        if not hasattr(values, "dtype"):
            values = np.asarray(values, None if np.isscalar(values) else object)
        numeric = values.dtype.kind in "fiucmM"
        name, text = heading(label, table)
        if text and "[" not in label and not is_unit(text):
            name, text = tidy(label), None
        if numeric or table:
            dims = variable.dims or (None,) * len(values.shape)
            entries.append(Entry(name, variable.unit or text, dims, values.shape, numeric))
    return tuple(entries)
