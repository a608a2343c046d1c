"""Cut the arrays of one store into runs."""

from dataclasses import replace

import numpy as np

from pidsl.data.parts import TESTED, Part
from pidsl.data.store import ROW, Array, run_key
from pidsl.model.errors import PidslError
from pidsl.model.wording import counted


def split(part: Part, alone: bool) -> list[Part]:
    """One part for each run. `alone` says that the store is the only one of its data line."""
    if not part.binder.source.by:
        return _along(part, "run", "run", None) if "run" in part.dims and not part.flat else [part]
    parts = [part]
    for by in part.binder.source.by:
        label = part.binder.label(by)
        keys = np.asarray(part.binder.fetch(label)[0]).ravel() if label else None
        if keys is None and by not in part.dims and part.binder.strict and alone:
            raise part.binder.lacks(by, "`by` names the column or dimension that tells runs apart")
        parts = [run for whole in parts for run in _by(whole, by, label, keys, part.flat)]
    return parts


def row_keys(part: Part) -> tuple[list[str], np.ndarray]:
    """The keys of the runs in a table that is kept whole, and the run of each row."""
    keys, index = [part.by], np.zeros(part.size, int)
    for label in filter(None, map(part.binder.label, part.binder.source.by)):
        cells = np.asarray(part.binder.fetch(label)[0]).ravel()
        own, codes = _codes(cells if part.rows is None or cells.size == 1 else cells[part.rows])
        if codes.size in (1, part.size):
            pairs, index = np.unique(index * len(own) + codes, return_inverse=True)
            keys = [(*keys[pair // len(own)], own[pair % len(own)]) for pair in pairs]
    return [replace(part, by=key).key for key in keys], index


def _by(part: Part, by: str, label: str | None, keys: np.ndarray | None, flat: bool) -> list[Part]:
    if label is None or keys is None:
        return _along(part, by, by, None) if by in part.dims else [part]
    if keys.size == 1:
        key = (*part.by, run_key(keys[0]))
        return [replace(part, by=key, aliases=part.aliases | {", ".join(key)})]
    if flat:
        return _by_rows(part, by, keys if part.rows is None else keys[part.rows])
    dim = (part.binder.store.variables[label].dims or (None,))[0] or by
    if dim in part.picked:  # an earlier `by` lies along the same dimension
        return [_run(part, by, keys[part.picked[dim]], part.arrays)]
    return _along(part, by, dim, keys)


def _run(part: Part, by: str, cell: object, arrays: dict[str, Array]) -> Part:
    key = (*part.by, run_key(cell))
    label = f"{part.label}, {by} {key[-1]}".removeprefix("the data, ")
    return replace(part, arrays=arrays, label=label, by=key, aliases=frozenset([", ".join(key)]))


def _codes(cells: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The different keys, and the place of each cell among them."""
    if cells.dtype.kind in "fiu":
        values, index = np.unique(cells, return_inverse=True)
        return [run_key(value) for value in values], index
    codes: dict[str, int] = {}
    index = np.array([codes.setdefault(key, len(codes)) for key in map(str, cells.tolist())], int)
    keys, merged = np.unique([run_key(key) for key in codes], return_inverse=True)
    return keys.tolist(), merged[index]


def _by_rows(part: Part, by: str, cells: np.ndarray) -> list[Part]:
    if any(a.values.shape not in ((), cells.shape) for a in part.arrays.values()):
        raise PidslError(f"{part.label}: {by} has {counted(cells.size, 'value')}, unlike the rest")
    keys, index = _codes(cells)
    columns = {n: replace(a, dims=ROW) if a.dims else a for n, a in part.arrays.items()}
    order, runs = np.argsort(index, kind="stable"), []
    for key, rows in zip(keys, np.split(order, np.cumsum(np.bincount(index))[:-1])):
        run = _run(part, by, key, {name: a.taken(ROW[0], rows) for name, a in columns.items()})
        runs.append(replace(run, rows=rows if part.rows is None else part.rows[rows]))
    return runs


def require_key(part: Part) -> None:
    if "" in part.by:
        hint = "fill in the run on every row, also under a merged cell"
        names = " or ".join(part.binder.source.by)
        raise PidslError(f"{part.place(0)}: {names} is empty", hint=hint)


def _along(part: Part, by: str, dim: str, keys: np.ndarray | None) -> list[Part]:
    model = part.binder.model
    sizes = [a.values.shape[a.dims.index(dim)] for a in part.arrays.values() if dim in a.dims]
    labels = np.arange(sizes[0]) if keys is None else keys
    slots = {}
    for name, array in part.arrays.items():
        found = [i for i, d in enumerate(array.dims) if d == dim]
        if not found and not (name.removeprefix(TESTED) in model.axes and len(array.dims) == 1):
            shape = array.values.shape
            found = [i for i, d in enumerate(array.dims) if d is None and shape[i] == len(labels)]
        if len(found) > 1 or (found and array.values.shape[found[0]] != len(labels)):
            cause = f"{part.label}: cannot tell which axis of {array.variable} holds the runs"
            raise PidslError(cause, hint=f"name them, as in axes ({', '.join((dim, *model.axes))})")
        slots.update({name: found[0]} if found else {})
    runs = []
    for number, key in enumerate(labels):
        arrays = dict(part.arrays)
        for name, slot in slots.items():
            array = arrays[name]
            values = array.values[(*[slice(None)] * slot, number, ...)]
            dims = array.dims[:slot] + array.dims[slot + 1 :]
            arrays[name] = replace(array, values=values, dims=dims)
        if keys is None:
            arrays[TESTED + dim] = Array(np.array(number), (), dim)
        runs.append(replace(_run(part, by, key, arrays), picked={**part.picked, dim: number}))
    return runs
