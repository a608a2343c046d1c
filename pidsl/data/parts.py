"""Read what a model or a caller supplies, and cut it into runs."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from pidsl.data import files
from pidsl.data.binding import Array, Binder
from pidsl.data.objects import from_object
from pidsl.data.store import ROW, as_text
from pidsl.model.errors import PidslError, located, suggest
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.sources import Source
from pidsl.model.wording import counted


@dataclass(frozen=True)
class Part:
    """The arrays of one store, or of one run in it."""

    binder: Binder
    arrays: dict[str, Array]
    label: str
    keys: frozenset[str] = frozenset()  # by which another data line may refer to this run
    rows: np.ndarray | None = field(default=None, repr=False)  # of the store's table

    @property
    def flat(self) -> bool:
        """Whether the arrays are the columns of one table."""
        kinds = {(a.values.shape, a.dims) for a in self.arrays.values() if a.dims}
        shapes, dims = {shape for shape, _ in kinds}, {d for _, d in kinds if d != (None,)}
        return len(shapes) < 2 and len(dims) < 2 and all(len(shape) == 1 for shape in shapes)

    def place(self, row: int) -> str:
        return self.binder.store.place(row if self.rows is None else int(self.rows[row]))


def open_sources(model: Model, data: Any) -> list[list[Binder]]:
    """The stores of each data line, or those that the caller passed."""
    if data is not None:
        return [list(_passed(model, data))]
    if not model.sources:
        hint = 'add a line such as data "table.csv", or pass the data from Python'
        raise PidslError(f"{model.file} names no data", hint=hint)
    lines = []
    for source in model.sources:
        with located(source.span):
            paths = files.find(source.path, model.folder)
        lines.append([_open(model, source, *item, strict=True) for item in paths.items()])
    return lines


def _passed(model: Model, data: Any) -> Iterator[Binder]:
    source = Source("")
    for line in model.sources:
        source = replace(
            source,
            by=source.by or line.by,
            axes=source.axes or line.axes,
            sheet=source.sheet or line.sheet,
            bindings=line.bindings + source.bindings,
        )
    many = isinstance(data, list | tuple)
    if many and not data:
        raise PidslError("the list of data is empty")
    for number, item in enumerate(data if many else [data]):
        if isinstance(item, str | os.PathLike):
            for label, path in files.find(os.fspath(item), Path()).items():
                yield _open(model, source, label, path, strict=False)
        else:
            store = from_object(item, f"data[{number}]" if many else "the data")
            yield Binder(model, source, store, strict=False)


def _open(model: Model, source: Source, label: str, path: Path, strict: bool) -> Binder:
    wanted = [*model.owners, *(w for _, w in source.bindings if isinstance(w, str))]
    wanted += source.by
    try:
        return Binder(model, source, files.read(path, label, source, wanted), strict)
    except PidslError:
        # A file that replaces the model's own needs its `columns` only if it has no header.
        columns = next((s.columns for s in model.sources if s.columns), ())
        if strict or not columns:
            raise
        store = files.read(path, label, replace(source, columns=columns), wanted)
        return Binder(model, source, store, strict)


def gather(model: Model, names: Sequence[str], data: Any, grid: bool) -> list[list[Part]]:
    """Groups of parts. The parts of a group supply the same names, and groups complete each other.

    Fields get their coordinates if `grid` is set, or if they are not columns.
    """
    lines = [[_part(b, names, grid) for b in binders] for binders in open_sources(model, data)]
    groups: dict[frozenset[str], list[Part]] = {}
    for parts in lines:
        supplied = _require_alike(parts)
        key = frozenset(supplied - {*model.axes} if set(names) - {*model.axes} else supplied)
        if key:
            groups.setdefault(key, []).extend(_with_axes(p, names, lines, grid) for p in parts)
    for parts in groups.values():
        _require_alike(parts)
    firsts = [parts[0] for parts in groups.values()]
    _require(firsts or [lines[0][0]], {*names, *(model.axes if grid else ())})
    return list(groups.values())


def _part(binder: Binder, names: Sequence[str], grid: bool) -> Part:
    label = binder.store.label
    keys = {label, Path(label).name, Path(label).stem} if binder.strict else set()
    if wild := re.fullmatch(re.escape(binder.source.path).replace(r"\*", "(.*)"), label):
        keys.update(wild.groups())
    arrays = binder.bind(dict.fromkeys([*names, *(binder.model.axes if grid else ())]))
    return Part(binder, arrays, label, frozenset(map(run_key, keys)))


def _with_axes(part: Part, names: Sequence[str], lines: list[list[Part]], grid: bool) -> Part:
    """Fields whose store lacks a coordinate take it from a data line of one file that has it."""
    model = part.binder.model
    fields = [a for n, a in part.arrays.items() if model.owners[n].role == Role.FIELD]
    only_axes = set(names) <= {*model.axes}
    stepped = any(part.binder.steps(name) for name in names)
    if not (fields or only_axes) or not (grid or stepped or any(len(a.dims) > 1 for a in fields)):
        return part
    arrays = dict(part.arrays)
    for binder in (part.binder, *(parts[0].binder for parts in lines if len(parts) == 1)):
        arrays |= binder.bind(a for a in model.axes if a not in arrays and not part.binder.steps(a))
    part = replace(part, arrays=arrays)
    _require([part], model.axes)
    return part


def _require_alike(parts: list[Part]) -> set[str]:
    """What one of these parts supplies, all must."""
    supplied = {name for part in parts for name in part.arrays}
    for part in parts:
        _require([part], supplied)
    return supplied


def _require(parts: list[Part], names: Any) -> None:
    for name in sorted(names):
        if not any(name in part.arrays or part.binder.steps(name) for part in parts):
            binder = parts[0].binder
            used = {array.variable for array in parts[0].arrays.values()}
            free = [label for label in binder.labels if label not in used]
            near = suggest(name, free).removeprefix("did you mean ")[:-1] or "..."
            hint = f'name it in the data line: with {name} = "{near}"'
            if name in binder.model.axes:
                hint += f", or give a start and a step: with {name} = 0 step 0.1"
            error = binder.lacks(name, hint)
            others = [p.binder.lacks(name, "").problems[0] for p in parts[1:]]
            raise PidslError.of([*error.problems, *others])


def run_key(cell: Any) -> str:
    """One spelling for the label of a run, so that 7, 7.0 and 007 are the same."""
    text = as_text(cell)
    try:
        return f"{float(text):.15g}"
    except ValueError:
        return text


def split(part: Part, alone: bool) -> list[Part]:
    """One part for each run. `alone` says that the store is the only one of its data line."""
    binder, by = part.binder, next(iter(part.binder.source.by), None)
    dims = {dim for array in part.arrays.values() for dim in array.dims}
    if by is None:
        return _along(part, "run", None) if "run" in dims and not part.flat else [part]
    label = binder.label(by)
    if label is None:
        if by in dims:
            return _along(part, by, None)
        if binder.strict and alone:
            raise binder.lacks(by, "`by` names the column or dimension that tells runs apart")
        return [part]
    keys = np.asarray(binder.fetch(label)[0]).ravel()
    if keys.size == 1:
        return [replace(part, keys=part.keys | {run_key(keys[0])})]
    if part.flat:
        return _by_rows(part, by, keys)
    return _along(part, (binder.store.variables[label].dims or (None,))[0] or by, keys)


def _run(part: Part, by: str, key: Any, arrays: dict[str, Array], rows: Any = None) -> Part:
    label = (
        f"{by} {run_key(key)}" if part.label == "the data" else f"{part.label}, {by} {run_key(key)}"
    )
    return Part(part.binder, arrays, label, frozenset([run_key(key)]), rows)


def _by_rows(part: Part, by: str, keys: np.ndarray) -> list[Part]:
    if any(a.values.shape not in ((), keys.shape) for a in part.arrays.values()):
        raise PidslError(f"{part.label}: {by} has {counted(keys.size, 'value')}, unlike the rest")
    codes: dict[Any, int] = {}
    if keys.dtype.kind in "fiu":
        labels, index = np.unique(keys, return_inverse=True)
    else:
        index = np.array([codes.setdefault(key, len(codes)) for key in map(str, keys.tolist())])
        labels, merged = np.unique([run_key(key) for key in codes], return_inverse=True)
        index = merged[index]
    order = np.argsort(index, kind="stable")
    runs = []
    for key, rows in zip(labels, np.split(order, np.cumsum(np.bincount(index))[:-1])):
        if run_key(key) in ("nan", "", "None", "<NA>"):
            hint = "fill in the run on every row, also under a merged cell"
            raise PidslError(f"{part.place(rows[0])}: {by} is empty", hint=hint)
        take = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows
        arrays = {
            name: Array(a.values[take], ROW, a.variable, a.unit) if a.dims else a
            for name, a in part.arrays.items()
        }
        runs.append(_run(part, by, key, arrays, rows))
    return runs


def _along(part: Part, dim: str, keys: np.ndarray | None) -> list[Part]:
    model = part.binder.model
    sizes = [a.values.shape[a.dims.index(dim)] for a in part.arrays.values() if dim in a.dims]
    labels = np.arange(sizes[0]) if keys is None else keys
    slots = {}
    for name, array in part.arrays.items():
        found = [i for i, d in enumerate(array.dims) if d == dim]
        if not found and not (name in model.axes and len(array.dims) == 1):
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
            arrays[name] = replace(
                array, values=values, dims=array.dims[:slot] + array.dims[slot + 1 :]
            )
        runs.append(_run(part, dim, key, arrays))
    return runs
