"""The values of a model's names, as a table or as runs."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cmp_to_key
from typing import Any

import numpy as np

from pidsl.data import zeros
from pidsl.data.alignment import as_rows
from pidsl.data.frames import stacked
from pidsl.data.grids import ROUND_OFF, on_grid
from pidsl.data.joining import joined
from pidsl.data.parts import TESTED, Part, gather
from pidsl.data.points import FRAMES, Values, over_nodes, placed, row_coordinates
from pidsl.data.records import Cloud, Run, Runs, Table
from pidsl.data.selection import selected, with_tested
from pidsl.data.splitting import require_key, row_keys, split
from pidsl.data.store import listing
from pidsl.data.values import is_lazy
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.progress import stage
from pidsl.model.quantity import Role
from pidsl.model.wording import counted, harmless


@stage("reading the data")
def load_table(
    model: Model, names: Iterable[str], data: Any = None, *, keep_gaps: bool = False
) -> Table:
    """Rows with a gap are dropped and counted. Grids are flattened.

    With `keep_gaps`, as for a prediction, every row stays in its place: `where` does not apply.
    """
    names = list(dict.fromkeys(names))
    groups = gather(model, names, data, grid=False, every_row=keep_gaps)
    whole = lambda part: len(groups) == 1 and _is_whole(part, names, keep_gaps)
    runs = [_runs(parts, whole) for parts in groups]
    blocks = joined(runs, lambda part: _columns(part, names, len(groups) > 1))
    blocks = [(part, _broadcast(part.label, values)) for part, values in blocks]
    columns = {name: _stack([values[name] for _, values in blocks]) for name in names}
    keys, run = _runs_of_rows([(part, len(values[names[0]])) for part, values in blocks], whole)
    if not keep_gaps and blocks[0][0].binder.source.guesses_markers:
        columns |= (masked := zeros.masked_columns(columns, zeros.explained(model)))
        blocks[0][0].binder.notes.extend(map(zeros.note, masked))
    notes, size = _notes(groups), len(run)
    label = listing(dict.fromkeys(part.label for parts in groups for part in parts), 3)
    if not size:
        raise PidslError(f"{label} has no rows")
    gaps = {name: gap for name in names if (gap := np.isnan(columns[name])).any()}
    if keep_gaps or not gaps:
        return Table(columns, notes, keys=keys, run=run)
    keep = ~np.any(list(gaps.values()), axis=0)
    where = listing(f"{gap.sum()} in {name}" for name, gap in sorted(gaps.items()))
    if not keep.any():
        raise PidslError(f"{label}: every row has a gap ({where})")
    note = f"Dropped {size - keep.sum()} of {size} rows, which have gaps: {where}."
    left, run = np.unique(run[keep], return_inverse=True)
    columns = {name: column[keep] for name, column in columns.items()}
    return Table(columns, (*notes, note), keys=tuple(keys[i] for i in left), run=run)


@stage("reading the data")
def load_runs(
    model: Model,
    names: Iterable[str],
    data: Any = None,
    *,
    scattered: bool = False,
    keep_repeats: bool = False,
) -> Runs:
    """The fields and params among `names`, with the coordinates of all the model's axes.

    Points that form no grid are refused unless the caller takes `scattered` ones. Rows with the
    same time are averaged, unless `keep_repeats` is set and the model has no space.
    """
    names = sorted(set(names))
    groups = gather(model, names, data, grid=True)
    parts = [_runs(parts, lambda _: False) for parts in groups]
    explained = zeros.explained(model)
    read = joined(parts, lambda part: _run_values(part, keep_repeats, explained))
    read = [(part, values) for part, values in read if values[model.axes[0]].size]
    if not read:
        raise PidslError(f"{parts[0][0].label} has no row with {listing(model.axes)}")
    keys = _unique_keys([(part, part.key) for part, _ in read])
    runs = [_record(part, key, values, names) for key, (part, values) in zip(keys, read)]
    if not scattered and (cloud := next((r for r in runs if isinstance(r, Cloud)), None)):
        cause = f"{cloud.label}: the points are scattered, or their grid is curved"
        raise PidslError(cause, hint="this question needs points on a grid")
    runs.sort(key=lambda run: (*run.params.values(), cmp_to_key(_compare)(run)))
    return Runs(tuple(runs), (*_notes(groups), *_gap_notes(runs)))


def _runs(parts: list[Part], whole: Callable[[Part], bool]) -> list[Part]:
    """The stores of one group, cut into runs, narrowed by `where` and stacked by `along`."""
    runs = []
    for part in parts:
        tested = with_tested(part)
        for run in map(selected, [tested] if whole(part) else split(tested, len(parts) == 1)):
            if not run.excluded:
                require_key(run)
            runs.append(run.without(TESTED))
    return stacked(runs)


def _notes(groups: list[list[Part]]) -> tuple[str, ...]:
    binders = [part.binder for parts in groups for part in parts]
    return tuple(sorted({harmless(note) for b in binders for note in (*b.store.notes, *b.notes)}))


def _unique_keys(runs: Sequence[tuple[Part, str]]) -> list[str]:
    """Where two files use the same key, the file's own tells them apart."""
    keys = [key for _, key in runs]
    for prefix in (lambda part: part.binder.origin.key, lambda part: part.label):
        if max(Counter(keys).values()) > 1:
            keys = [f"{prefix(part)}, {key}".strip(", ") for part, key in runs]
    return keys


def _is_whole(part: Part, names: Sequence[str], keep_gaps: bool) -> bool:
    """Whether the rows stay in the order of the source, and are not cut into runs."""
    source = part.binder.source
    uncut = part.flat or keep_gaps or not source.by
    return uncut and not source.along and not _needs_grid(part, names)


def _needs_grid(part: Part, names: Sequence[str]) -> bool:
    fields = part.having(Role.FIELD)
    stepped = [name for name in names if part.binder.steps(name) and name not in part.arrays]
    return any(len(part.arrays[name].dims) > 1 for name in fields) or bool(stepped)


def _runs_of_rows(
    blocks: list[tuple[Part, int]], whole: Callable[[Part], bool]
) -> tuple[tuple[str, ...], np.ndarray]:
    runs: list[tuple[Part, str]] = []
    indices = []
    for part, size in blocks:
        uncut = whole(part) and part.flat and not part.by and part.size == size
        keys, index = row_keys(part) if uncut else ([part.key], np.zeros(size, int))
        indices.append(index + len(runs))
        runs += [(part, key) for key in keys]
    unique, places = np.unique(_unique_keys(runs) if runs else [], return_inverse=True)
    return tuple(unique.tolist()), places[np.concatenate(indices)]


def _columns(part: Part, names: Sequence[str], side_by_side: bool) -> Values:
    """Vectors with one entry for each row, and scalars."""
    model = part.binder.model
    arrays = {name: part.arrays[name] for name in names if name in part.arrays}
    values = {name: array.values for name, array in arrays.items()}
    # In a table, a param may vary from point to point.
    varying = [name for name, array in arrays.items() if name not in model.axes and array.dims]
    if side_by_side and part.flat and not model.space and model.time in part.arrays:
        return values | placed(part, varying, keep_repeats=True)
    if _needs_grid(part, names) and part.flat:
        return values | dict(zip(model.axes, row_coordinates(part)))
    if _needs_grid(part, names) and (nodes := over_nodes(part)):
        values = {name: array.values for name, array in as_rows(nodes.arrays).items()}
    elif _needs_grid(part, names):
        coordinates, fields = on_grid(part, varying)
        mesh = dict(zip(model.axes, np.meshgrid(*coordinates, indexing="ij", copy=False)))
        values |= fields | {axis: mesh[axis] for axis in model.axes if axis in names}
    elif not part.flat and all(all(array.dims) for array in arrays.values()):
        values = {name: array.values for name, array in as_rows(arrays).items()}
    elif len({value.shape for value in values.values()} - {()}) > 1:
        shapes = listing(f"{a.variable} has {a.values.shape}" for a in arrays.values() if a.dims)
        raise PidslError(f"{part.label}: the shapes differ: {shapes}")
    return {name: np.ravel(value) if value.ndim else value for name, value in values.items()}


def _broadcast(label: str, values: Values) -> Values:
    sizes = {name: value.size for name, value in values.items() if value.size != 1}
    if len(set(sizes.values())) > 1:
        counts = listing(f"{name} has {size}" for name, size in sizes.items())
        raise PidslError(f"{label}: the numbers of rows differ: {counts}")
    size = next(iter(sizes.values()), 1)
    return {n: v if v.shape == (size,) else np.full(size, v, float) for n, v in values.items()}


def _stack(columns: list[Any]) -> np.ndarray:
    return np.asarray(columns[0] if len(columns) == 1 else np.concatenate(columns), float)


def _run_values(part: Part, keep_repeats: bool, outputs: Collection[str]) -> Values:
    fields = part.having(Role.FIELD)
    located = fields or all(axis in part.arrays for axis in part.binder.model.axes)
    values = placed(part, fields, keep_repeats) if located else {}
    if part.binder.source.guesses_markers:
        values |= (masked := zeros.masked_fields(part.binder.model, values, outputs))
        part.binder.notes.extend(map(zeros.note, masked))
    return values | {name: _constant(part, name) for name in part.having(Role.PARAM)}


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


def _record(part: Part, key: str, values: Values, names: list[str]) -> Run | Cloud:
    model = part.binder.model
    fields, params = (
        {name: values[name] for name in names if model.owners[name].role == role}
        for role in (Role.FIELD, Role.PARAM)
    )
    if FRAMES not in values:
        return Run(part.label, tuple(values[a] for a in model.axes), fields, params, key=key)
    times = values[model.time] if model.time else np.zeros(1)
    points = np.stack([values[axis] for axis in model.space], axis=1, dtype=float)
    if not values[FRAMES].size:
        return Cloud(part.label, times, (points,) * len(times), fields, params, key=key)
    by_frame = lambda rows: tuple(np.split(rows, np.cumsum(values[FRAMES])[:-1]))
    fields = {name: by_frame(field) for name, field in fields.items()}
    return Cloud(part.label, times, by_frame(points), fields, params, key=key)


def _arrays(values: Any) -> Sequence[Any]:
    """A field of moving points is one array for each frame."""
    return values if isinstance(values, tuple) else [values]


def _contents(run: Run | Cloud) -> Iterator[Any]:
    yield from run.coordinates if isinstance(run, Run) else (run.times, run.points[0])
    yield from (array for field in run.fields.values() for array in _arrays(field))


def _compare(first: Run | Cloud, second: Run | Cloud) -> int:
    """Order by the first value that differs. Lazy fields are not read for this."""
    for a, b in zip(_contents(first), _contents(second)):
        if a.shape != b.shape:
            return -1 if a.shape < b.shape else 1
        if not is_lazy(a) and not is_lazy(b):
            differ = (a != b) & ((a == a) | (b == b))
            at = np.unravel_index(differ.argmax(), a.shape)
            if differ[at]:
                return -1 if a[at] < b[at] or np.isnan(b[at]) else 1
    return (first.label > second.label) - (first.label < second.label)


def _gap_notes(runs: Sequence[Run | Cloud]) -> Iterable[str]:
    for name in runs[0].fields:
        every = [array for run in runs for array in _arrays(run.fields[name])]
        arrays = [array for array in every if not is_lazy(array)]
        gaps = sum(int(np.isnan(array).sum()) for array in arrays if np.isnan(array.min()))
        size = sum(array.size for array in arrays)
        if gaps and gaps == size and len(arrays) == len(every):
            raise PidslError(f"{runs[0].label} has no value of {name}")
        if gaps:
            yield f"{name} has {counted(gaps, 'gap')} among {size} points."
