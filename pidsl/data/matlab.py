"""MATLAB files. Structs, cells and tables become variables with dotted names."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pidsl.data.objects import with_attributes
from pidsl.data.store import CLOCK, Store, Variable


def read_matlab(path: Path, label: str) -> Store:
    with path.open("rb") as file:
        header = file.read(128)
    # scipy loads far sooner than mat-io, but reads neither HDF5 nor the objects at a file's end.
    plain = header[124:] == b"\0\1IM" and not header[116:124].strip(b" \0")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about unknown objects, which matter only if they are used
        if plain:
            from scipy.io import loadmat

            content = loadmat(path)
        else:
            from matio import load_from_mat

            content = load_from_mat(path, add_table_attrs=True)
    named = ((name, value) for name, value in content.items() if not name.startswith("__"))
    return with_attributes(label, dict(leaf for item in named for leaf in _leaves(*item)), {})


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Variable]]:
    if hasattr(value, "iterrows"):
        yield from _columns(name, value)
    elif hasattr(value, "toarray"):  # sparse
        yield name, Variable(value.toarray().squeeze())
    elif not isinstance(value, np.ndarray):
        yield (
            name,
            Variable(np.asarray(value) if hasattr(value, "categories") else "a MATLAB object"),
        )
    elif value.dtype.names:
        for field in value.dtype.names:
            yield from _leaves(f"{name}.{field}", value[field])
    elif value.dtype == object:
        yield from _cells(name, value)
    else:
        yield name, Variable(value.squeeze())


def _columns(name: str, table: Any) -> Iterator[tuple[str, Variable]]:
    units = table.attrs.get("VariableUnits")
    units = list(np.ravel(units)) if units is not None and len(units) == table.shape[1] else []
    if table.index.dtype.kind in "mM":  # a timetable
        yield f"{name}.{table.index.name or 'Time'}", Variable(table.index, (name,), None, CLOCK)
    for slot, (column, values) in enumerate(table.items()):
        yield (
            f"{name}.{column}",
            Variable(values, (name,), str(units[slot]) or None if units else None),
        )


def _cells(name: str, cells: np.ndarray) -> Iterator[tuple[str, Variable]]:
    """Elements of a cell or struct array are stacked if they are alike. An empty one is a gap."""
    if cells.size == 1:
        cell = cells.item()
        yield from _leaves(name, np.array(cell) if isinstance(cell, str) else cell)
        return
    is_text = lambda cell: np.asarray(cell).dtype.kind in "UT" and np.size(cell) == 1
    if cells.ndim == 2 and min(cells.shape) > 1 and all(map(is_text, cells[0])):
        for column in cells.T:  # as readcell gives a table
            yield from _cells(f"{name}.{np.ravel(column[0])[0]}", column[1:])
        return
    items = [np.squeeze(np.asarray(c)) if np.size(c) else np.array(np.nan) for c in cells.flat]
    if len({item.shape for item in items}) == 1 and all(i.dtype.kind not in "OV" for i in items):
        kind = object if any(map(is_text, items)) else None
        stack = np.stack([item.astype(kind or item.dtype) for item in items])
        yield name, Variable(stack.reshape(cells.shape + items[0].shape).squeeze())
    else:
        for number, cell in enumerate(cells.ravel("F"), 1):
            yield from _leaves(f"{name}{{{number}}}", cell)
