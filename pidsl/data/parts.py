"""The arrays that each store of a model gives, grouped by the names that they supply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pidsl.data.binding import Binder
from pidsl.data.opening import open_sources
from pidsl.data.store import Array
from pidsl.model.errors import PidslError, suggest
from pidsl.model.model import Model
from pidsl.model.quantity import Role

TESTED = "?"  # starts the name of an array that only `where` looks at


@dataclass(frozen=True)
class Part:
    """The arrays of one store, or of one run in it."""

    binder: Binder
    arrays: dict[str, Array]
    label: str
    aliases: frozenset[str] = frozenset()  # by which another data line may refer to this run
    by: tuple[str, ...] = ()  # its value in each `by` column
    rows: np.ndarray | None = field(default=None, repr=False)  # of the store's table
    picked: Mapping[str, int] = field(default_factory=dict)  # its place along dimensions of runs
    frames: tuple[tuple["Part", int], ...] = ()  # the files of a stacked table, and their lengths
    excluded: str = ""  # the criterion that left nothing of it

    @property
    def flat(self) -> bool:
        """Whether the arrays are the columns of one table."""
        kinds = {(a.values.shape, a.dims) for a in self.arrays.values() if a.dims}
        shapes, dims = {shape for shape, _ in kinds}, {d for _, d in kinds if d != (None,)}
        return len(shapes) < 2 and len(dims) < 2 and all(len(shape) == 1 for shape in shapes)

    @property
    def size(self) -> int:
        return max((array.values.size for array in self.arrays.values() if array.dims), default=1)

    @property
    def dims(self) -> set[str | None]:
        return {dim for array in self.arrays.values() for dim in array.dims}

    @property
    def key(self) -> str:
        origin = self.binder.origin
        words = (origin.key, *self.by) if origin.series or not self.by else self.by
        return ", ".join(filter(None, words))

    def having(self, role: Role) -> list[str]:
        return [name for name in self.arrays if self.binder.model.owners[name].role == role]

    def without(self, prefix: str) -> "Part":
        arrays = {name: a for name, a in self.arrays.items() if not name.startswith(prefix)}
        return replace(self, arrays=arrays) if len(arrays) < len(self.arrays) else self

    def place(self, row: int) -> str:
        for frame, size in self.frames:
            if row < size:
                return frame.place(row)
            row -= size
        return self.binder.store.place(row if self.rows is None else int(self.rows[row]))

    def drop(self, rows: np.ndarray, reason: str) -> None:
        self.binder.dropped.append((rows if self.rows is None else self.rows[rows], reason))

    def shown(self, axis: str, value: float) -> str:
        return f"{axis} = {self.binder.model.owners[axis].unit.from_si(value):.6g}"


def gather(
    model: Model, names: Sequence[str], data: Any, grid: bool, every_row: bool = False
) -> list[list[Part]]:
    """Groups of parts. The parts of a group supply the same names, and groups complete each other.

    Fields get their coordinates if `grid` is set, or if they are not columns.
    """
    stores = open_sources(model, data, every_row)
    lines = [_parts(binders, names, grid) for binders in stores]
    groups: dict[frozenset[str], list[Part]] = {}
    for parts in lines:
        supplied = _require_alike(parts)
        key = frozenset(supplied - {*model.axes} if set(names) - {*model.axes} else supplied)
        if key:
            groups.setdefault(key, []).extend(_with_axes(p, names, lines, grid) for p in parts)
    for parts in groups.values():
        _require_alike(parts)
        if len(groups) > 1 and model.time and all(p.binder.label(model.time) for p in parts):
            # Loggers are joined by their clocks, even if the question leaves time out.
            timed = lambda p: p.flat and p.having(Role.FIELD) and not model.space
            parts[:] = [_part(p.binder, [*p.arrays], True) if timed(p) else p for p in parts]
    firsts = [parts[0] for parts in groups.values()]
    _require(firsts or [lines[0][0]], {*names, *(model.axes if grid else ())})
    return list(groups.values())


def _parts(binders: list[Binder], names: Sequence[str], grid: bool) -> list[Part]:
    """Frames share their coordinates, if those are the same."""
    parts = [_part(binders[0], names, grid)]
    for part in (_part(binder, names, grid) for binder in binders[1:]):
        for axis in part.binder.model.space if part.binder.source.along else ():
            own, first = part.arrays.get(axis), parts[0].arrays.get(axis)
            if own and first and np.array_equal(own.values, first.values):
                part.arrays[axis] = replace(own, values=first.values)
        parts.append(part)
    return parts


def _part(binder: Binder, names: Sequence[str], grid: bool) -> Part:
    axes = binder.model.axes if grid else filter(None, [binder.source.along])
    arrays = binder.bind(dict.fromkeys([*names, *axes]))
    return Part(binder, arrays, binder.store.label, binder.origin.aliases)


def _with_axes(part: Part, names: Sequence[str], lines: list[list[Part]], grid: bool) -> Part:
    """Fields whose store lacks a coordinate take it from a data line of one file that has it."""
    model = part.binder.model
    fields = [a for n, a in part.arrays.items() if model.owners[n].role == Role.FIELD]
    only_axes = set(names) <= {*model.axes}
    stepped = part.binder.source.along or any(part.binder.steps(name) for name in names)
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
