"""The values of a model's names, as a table or as runs on grids."""

from collections.abc import Callable, Iterable, Sequence
from functools import cmp_to_key
from typing import Any

import numpy as np

from pidsl.data.grids import ROUND_OFF, on_grid, row_coordinates
from pidsl.data.parts import Part, gather, split
from pidsl.data.records import Run, Runs, Table
from pidsl.data.store import listing
from pidsl.data.values import is_lazy
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.wording import counted

Values = dict[str, Any]


def load_table(
    model: Model, names: Iterable[str], data: Any = None, *, keep_gaps: bool = False
) -> Table:
    """Rows with a gap are dropped and counted, unless `keep_gaps` is set. Grids are flattened."""
    names = list(dict.fromkeys(names))
    groups = gather(model, names, data, grid=False)
    keep_whole = lambda part: len(groups) == 1 and not _needs_grid(part, names)
    blocks = _join([_runs(parts, keep_whole) for parts in groups], lambda p: _columns(p, names))
    blocks = [(label, _broadcast(label, values)) for label, values in blocks]
    columns = {name: _stack([values[name] for _, values in blocks]) for name in names}
    notes = _notes(groups)
    label = listing(dict.fromkeys(part.label for parts in groups for part in parts), 3)
    size = len(columns[names[0]])
    if not size:
        raise PidslError(f"{label} has no rows")
    gaps = {name: gap for name in names if (gap := np.isnan(columns[name])).any()}
    if keep_gaps or not gaps:
        return Table(columns, notes)
    keep = ~np.any(list(gaps.values()), axis=0)
    where = listing(f"{gap.sum()} in {name}" for name, gap in sorted(gaps.items()))
    if not keep.any():
        raise PidslError(f"{label}: every row has a gap ({where})")
    note = f"Dropped {size - keep.sum()} of {size} rows, which have gaps: {where}."
    return Table({name: column[keep] for name, column in columns.items()}, (*notes, note))


def load_runs(model: Model, names: Iterable[str], data: Any = None) -> Runs:
    """The fields and params among `names`, with the coordinates of all the model's axes."""
    names = sorted(set(names))
    fields, params = (_having(model, names, role) for role in (Role.FIELD, Role.PARAM))
    groups = gather(model, names, data, grid=True)
    runs = [
        Run(
            label,
            tuple(values[axis] for axis in model.axes),
            {name: values[name] for name in fields},
            {name: values[name] for name in params},
        )
        for label, values in _join([_runs(parts, lambda _: False) for parts in groups], _gridded)
    ]
    runs.sort(key=lambda run: (*run.params.values(), cmp_to_key(_compare)(run)))
    return Runs(tuple(runs), (*_notes(groups), *_gap_notes(runs, fields)))


def _having(model: Model, names: Iterable[str], role: Role) -> list[str]:
    return [name for name in names if model.owners[name].role == role]


def _runs(parts: list[Part], keep_whole: Callable[[Part], bool]) -> list[Part]:
    return [run for p in parts for run in ([p] if keep_whole(p) else split(p, len(parts) == 1))]


def _notes(groups: list[list[Part]]) -> tuple[str, ...]:
    binders = [part.binder for parts in groups for part in parts]
    return tuple(sorted({note for b in binders for note in (*b.store.notes, *b.notes)}))


def _needs_grid(part: Part, names: Sequence[str]) -> bool:
    fields = _having(part.binder.model, part.arrays, Role.FIELD)
    return any(len(part.arrays[n].dims) > 1 for n in fields) or any(map(part.binder.steps, names))


def _columns(part: Part, names: Sequence[str]) -> Values:
    """Vectors with one entry for each row, and scalars."""
    model = part.binder.model
    arrays = {name: part.arrays[name] for name in names if name in part.arrays}
    values = {name: array.values for name, array in arrays.items()}
    if _needs_grid(part, names) and part.flat:
        size = max((value.size for value in values.values()), default=1)
        return values | dict(zip(model.axes, row_coordinates(part, size)))
    if _needs_grid(part, names):
        # In a table, a param may vary from point to point.
        spread = [n for n, a in arrays.items() if n not in model.axes and a.dims]
        coordinates, fields = on_grid(part, spread)
        mesh = dict(zip(model.axes, np.meshgrid(*coordinates, indexing="ij", copy=False)))
        values |= fields | {axis: mesh[axis] for axis in model.axes if axis in names}
    elif not part.flat and all(all(array.dims) for array in arrays.values()):
        values = _by_dims(arrays)
    elif len({value.shape for value in values.values()} - {()}) > 1:
        shapes = listing(f"{a.variable} has {a.values.shape}" for a in arrays.values() if a.dims)
        raise PidslError(f"{part.label}: the shapes differ: {shapes}")
    return {name: np.ravel(value) if value.ndim else value for name, value in values.items()}


def _by_dims(arrays: dict[str, Any]) -> Values:
    ranked = sorted(arrays, key=lambda name: (-len(arrays[name].dims), name))
    dims = list(dict.fromkeys(dim for name in ranked for dim in arrays[name].dims))
    aligned = []
    for array in arrays.values():
        values = np.asarray(array.values).transpose(np.argsort([dims.index(d) for d in array.dims]))
        aligned.append(values[tuple(slice(None) if d in array.dims else None for d in dims)])
    return dict(zip(arrays, np.broadcast_arrays(*aligned)))


def _broadcast(label: str, values: Values) -> Values:
    sizes = {name: value.size for name, value in values.items() if value.size != 1}
    if len(set(sizes.values())) > 1:
        counts = listing(f"{name} has {size}" for name, size in sizes.items())
        raise PidslError(f"{label}: the numbers of rows differ: {counts}")
    size = next(iter(sizes.values()), 1)
    return {n: v if v.shape == (size,) else np.full(size, v, float) for n, v in values.items()}


def _stack(columns: list[Any]) -> np.ndarray:
    return np.asarray(columns[0] if len(columns) == 1 else np.concatenate(columns), float)


def _gridded(part: Part) -> Values:
    model = part.binder.model
    values: Values = {}
    fields = _having(model, part.arrays, Role.FIELD)
    if fields or all(axis in part.arrays for axis in model.axes):
        coordinates, values = on_grid(part, fields)
        values.update(zip(model.axes, coordinates))
    return values | {n: _constant(part, n) for n in _having(model, part.arrays, Role.PARAM)}


def _constant(part: Part, name: str) -> float:
    """A param may be written on one row of its run only."""
    values = part.arrays[name].values.ravel()
    if values.size and (values == values[0]).all():
        return float(values[0])
    values = values[~np.isnan(values)]
    if not values.size:
        raise PidslError(f"{part.label} has no value of {name}")
    low, high = float(values.min()), float(values.max())
    if high - low > ROUND_OFF * max(-low, high):
        low, high = map(part.binder.model.owners[name].unit.from_si, (low, high))
        cause = f"{part.label}: the param {name} varies within a run, from {low:.7g} to {high:.7g}"
        hint = f"declare {name} as a field, or tell the runs apart with `by` in the data line"
        raise PidslError(cause, hint=hint)
    return (low + high) / 2


def _join(groups: list[list[Part]], read: Callable[[Part], Values]) -> list[tuple[str, Values]]:
    """Complete each run with what other data lines say of it, or of all runs."""
    shaped = lambda part: any(a.values.size > 1 for a in part.arrays.values())
    fielded = lambda part: bool(_having(part.binder.model, part.arrays, Role.FIELD))
    rank = lambda ps: (fielded(ps[0]), any(map(shaped, ps)), len(ps))
    main, *others = sorted(groups, key=rank, reverse=True)
    joined = [(part.label, read(part)) for part in main]
    for parts in others:
        read_parts = [(part, read(part)) for part in parts]
        by_key = {key: item for item in read_parts for key in item[0].keys}
        for part, (label, values) in zip(main, joined):
            shared = len(parts) == 1 and (len(main) == 1 or not parts[0].binder.source.by)
            found = read_parts if shared else [by_key[k] for k in sorted(part.keys & by_key.keys())]
            if not found:
                store = parts[0].binder.store.label
                cause = f"{label} is not among the runs that give {listing(parts[0].arrays)}"
                raise PidslError(
                    cause, hint=f"give both data lines a `by`, and {store} a row for it"
                )
            _merge(label, values, *found[0])
    return joined


def _merge(label: str, values: Values, other: Part, more: Values) -> None:
    for name in sorted(values.keys() & more.keys()):
        a, b = np.asarray(values[name]), np.asarray(more[name])
        scale = ROUND_OFF * (np.ptp(np.nan_to_num(a)) or np.abs(a).max())
        if a.shape != b.shape or not np.allclose(a, b, rtol=0, atol=scale, equal_nan=True):
            lacking = listing(sorted(values.keys() ^ more.keys()))
            hint = (
                f"files are joined side by side unless all have the same names; one lacks {lacking}"
            )
            raise PidslError(f"{label} and {other.label} disagree on {name}", hint=hint)
    values.update(more | values)


def _compare(first: Run, second: Run) -> int:
    """Order by the first value that differs. Lazy fields are not read for this."""
    for a, b in zip(*((*run.coordinates, *run.fields.values()) for run in (first, second))):
        if a.shape != b.shape:
            return -1 if a.shape < b.shape else 1
        if not is_lazy(a) and not is_lazy(b):
            differ = (a != b) & ((a == a) | (b == b))
            at = np.unravel_index(differ.argmax(), a.shape)
            if differ[at]:
                return -1 if a[at] < b[at] or np.isnan(b[at]) else 1
    return (first.label > second.label) - (first.label < second.label)


def _gap_notes(runs: list[Run], names: list[str]) -> Iterable[str]:
    for name in names:
        arrays = [run.fields[name] for run in runs if not is_lazy(run.fields[name])]
        gaps = sum(int(np.isnan(array).sum()) for array in arrays if np.isnan(array.min()))
        size = sum(array.size for array in arrays)
        if gaps and gaps == size and len(arrays) == len(runs):
            raise PidslError(f"{runs[0].label} has no value of {name}")
        if gaps:
            yield f"{name} has {counted(gaps, 'gap')} among {size} points."
