"""Rows and nodes, each with its own coordinates: on a grid if they form one, or else as a cloud."""

import math
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from pidsl.data.alignment import aligned, as_rows, sizes_of, spread
from pidsl.data.grids import ROUND_OFF, ascending, by_position, on_grid, spare_hint
from pidsl.data.parts import Part
from pidsl.data.repeats import merged_repeats, note_replicates
from pidsl.data.store import Array, listing
from pidsl.model.errors import PidslError
from pidsl.model.wording import counted

LEAST_FILL = 0.1  # points that fill less of their grid than this are scattered
# The values of a cloud have this entry: the size of each frame, or nothing if the nodes are fixed.
FRAMES = "#frames"

Values = dict[str, Any]
Line = tuple[np.ndarray, np.ndarray]  # the values of a coordinate, and each point's place in them


def placed(part: Part, names: list[str], keep_repeats: bool = False) -> Values:
    """The coordinates of all axes, and the fields `names` at them."""
    if not part.binder.model.axes:
        raise PidslError("fields need an axis", hint="declare one: space x [m], or time t [s]")
    _require_all_axes(part)
    if part.flat:
        return _from_rows(part, names, keep_repeats)
    if nodes := over_nodes(part):
        return _from_nodes(nodes, names)
    coordinates, fields = on_grid(part, names)
    return fields | dict(zip(part.binder.model.axes, coordinates))


def _require_all_axes(part: Part) -> None:
    """A solid mesh must not pass for a plane one. One that is a single cell thick may."""
    binder, used = part.binder, {array.variable for array in part.arrays.values()}
    tested = {binder.label(name) for test in binder.criteria for name in test.names()}
    lines = {
        a: binder.fetch(a)[0] for a, v in binder.store.variables.items() if "of_mesh" in v.attrs
    }
    for axis in sorted(lines.keys() - used - tested):
        line, slack = lines[axis], ROUND_OFF * max(map(np.ptp, lines.values()))
        if ((line > line.min() + slack) & (line < line.max() - slack)).any():
            hint = f"declare it with `space`, or pick a layer: where {axis} = ..."
            raise PidslError(f"{part.label}: the mesh extends along {axis} too", hint=hint)


def over_nodes(part: Part) -> Part | None:
    """The aligned part, if coordinates share a dimension or one varies along several."""
    model, arrays = part.binder.model, by_position(part)
    lines = {axis: _varying(arrays[axis]) for axis in model.axes if axis in arrays}
    largest = max((array.values.shape for array in arrays.values()), key=len)

    def share(a: Array, b: Array) -> bool:
        if a.dims == b.dims == (None,):
            return a.values.size == b.values.size and largest.count(a.values.size) == 1
        return a.dims == b.dims != ()

    curved = any(len(line.dims) > 1 for line in lines.values())
    if not curved and not any(share(*pair) for pair in combinations(lines.values(), 2)):
        return None
    part = aligned(part)
    lines = {axis: _varying(part.arrays[axis]) for axis in model.axes if axis in part.arrays}
    return replace(part, arrays=part.arrays | lines)


def _varying(array: Array) -> Array:
    """Without the axes along which a meshgrid repeats itself."""
    if len(array.dims) < 2:
        return array
    spreads = np.array([np.ptp(array.values, axis=i).max() for i in range(len(array.dims))])
    flat = spreads <= ROUND_OFF * spreads.max()
    values = array.values[(*(0 if same else slice(None) for same in flat), ...)]
    return replace(array, values=values, dims=tuple(d for d, f in zip(array.dims, flat) if not f))


def _from_nodes(part: Part, names: list[str]) -> Values:
    model, arrays = part.binder.model, part.arrays
    sizes = sizes_of(arrays[name] for name in (*names, *model.axes) if name in arrays)
    covered = sizes_of(arrays[axis] for axis in model.axes if axis in arrays)
    if (spare := [dim for dim in sizes if dim not in covered]) or {*model.axes} - {*arrays}:
        shown = listing(f"{dim}: {size}".lstrip("#") for dim, size in sizes.items())
        cause = f"{part.label}: the coordinates do not match the axes of the fields ({shown})"
        raise PidslError(cause, hint=spare_hint(spare))
    nodes = sizes_of(arrays[axis] for axis in model.space)
    clock = arrays[model.time] if model.time else Array(np.zeros(()), ())
    if len(clock.dims) > 1 or nodes.keys() & set(clock.dims):
        rows = as_rows({name: arrays[name] for name in (*names, *model.axes)})
        return _from_rows(replace(part, arrays=rows, rows=None), names, False)
    times = np.asarray(clock.values, float).reshape(-1)
    dims, shape = [*(clock.dims or [None]), *nodes], (len(times), *nodes.values())
    fields = {
        n: np.broadcast_to(spread(arrays[n], dims), shape).reshape(len(times), -1) for n in names
    }
    if (order := ascending(part, str(model.time), times)) is not None:
        times, fields = times[order], {name: field[order] for name, field in fields.items()}
    points = [c.values for c in as_rows({axis: arrays[axis] for axis in model.space}).values()]
    known = _with_coordinates(part, points, "node")
    points, fields = [p[known] for p in points], {n: f[:, known] for n, f in fields.items()}
    return _fixed(part, points, fields) | ({model.time: times} if model.time else {})


def _fixed(part: Part, points: list[np.ndarray], fields: Values) -> Values:
    """Fields of the shape (frames, nodes)."""
    model, lines = part.binder.model, _lines(points)
    cells = _cells(lines)
    if cells is None or np.bincount(cells).max() > 1:
        return fields | dict(zip(model.space, points)) | {FRAMES: np.zeros(0, int)}
    shape = [len(line) for line, _ in lines]
    nodes = np.full(math.prod(shape), -1)
    nodes[cells] = np.arange(len(cells))
    for name, field in fields.items():
        field = (
            field[:, nodes] if nodes.min() >= 0 else np.where(nodes < 0, np.nan, field[:, nodes])
        )
        field = np.moveaxis(field.reshape(-1, *shape), 0, -1)
        fields[name] = field if model.time else field[..., 0]
    return fields | {axis: line for axis, (line, _) in zip(model.space, lines)}


def row_coordinates(part: Part) -> list[np.ndarray]:
    axes, arrays = part.binder.model.axes, part.arrays
    stepped = [axis for axis in axes if axis not in arrays]
    if stepped and (stepped[1:] or any(arrays[axis].dims for axis in axes if axis in arrays)):
        cause = f"{part.label} is a table over several axes, so it needs a column {stepped[0]}"
        raise PidslError(cause, part.binder.source.span)
    columns = [
        part.binder.stepped(a, part.size) if a in stepped else arrays[a].values for a in axes
    ]
    return [np.broadcast_to(np.asarray(column, float), part.size) for column in columns]


def _with_coordinates(part: Part, points: list[np.ndarray], noun: str) -> Any:
    """The index of the points that have all their coordinates."""
    known = np.all([np.isfinite(column) for column in points], axis=0)
    if known.all():
        return slice(None)
    dropped = counted(int((~known).sum()), noun)
    part.binder.notes.append(f"{part.label}: dropped {dropped} with no coordinate.")
    return known


def _from_rows(part: Part, names: list[str], keep_repeats: bool) -> Values:
    model, points = part.binder.model, row_coordinates(part)
    fields = {name: part.arrays[name].values for name in names}
    fields = {name: f if f.shape else np.full(part.size, f) for name, f in fields.items()}
    if len(points) == 1 and (np.diff(points[0], prepend=-np.inf) > 0).all():
        return fields | {model.axes[0]: points[0]}
    rows = np.arange(part.size)[_with_coordinates(part, points, "row")]
    if not rows.size:
        return {name: np.zeros(0) for name in (*names, *model.axes)}
    if rows.size < part.size:
        points, fields = [p[rows] for p in points], {n: f[rows] for n, f in fields.items()}
    fields = {name: np.asarray(field) for name, field in fields.items()}
    if keep_repeats and not model.space:
        note_replicates(part, rows, points[0])
        order = np.lexsort([*fields.values(), points[0]])
        return {n: column[order] for n, column in (fields | {model.axes[0]: points[0]}).items()}
    lines = _lines(points)
    cells = _cells(lines)
    ranks = _ranks([index for _, index in lines]) if cells is None else cells
    kept, fields = merged_repeats(part, rows, points, ranks, fields)
    if cells is None:
        return _cloud(part, [(line, index[kept]) for line, index in lines], fields)
    shape = [len(line) for line, _ in lines]
    grids = {name: _filled(field, cells[kept], shape) for name, field in fields.items()}
    return grids | {axis: line for axis, (line, _) in zip(model.axes, lines)}


def _cloud(part: Part, lines: list[Line], fields: Values) -> Values:
    """Nodes are fixed if most of them are in most frames. Points are sorted by their position."""
    model = part.binder.model
    times, frames = lines[-1] if model.time else (np.zeros(1), np.zeros_like(lines[0][1]))
    space = dict(zip(model.space, lines))
    nodes = _ranks([index for _, index in space.values()])
    shape = [len(times), nodes.max() + 1]
    clock = {model.time: times} if model.time else {}
    if 2 * len(nodes) > math.prod(shape):
        fields = {n: _filled(f, frames * shape[1] + nodes, shape) for n, f in fields.items()}
        points = {a: _filled(line[index], nodes, shape[1:]) for a, (line, index) in space.items()}
        return fields | points | clock | {FRAMES: np.zeros(0, int)}
    order = np.argsort(frames * shape[1] + nodes)
    columns = fields | {axis: line[index] for axis, (line, index) in space.items()}
    return (
        {n: column[order] for n, column in columns.items()} | clock | {FRAMES: np.bincount(frames)}
    )


def _filled(values: np.ndarray, cells: np.ndarray, shape: list[int]) -> np.ndarray:
    grid = np.full(math.prod(shape), np.nan, values.dtype)
    grid[cells] = values
    return grid.reshape(shape)


def _ranks(indices: list[np.ndarray]) -> np.ndarray:
    """The place of each point among the different ones."""
    ranks = indices[0]
    for index in indices[1:]:
        ranks = np.unique(ranks * (index.max() + 1) + index, return_inverse=True)[1]
    return ranks


def _lines(points: list[np.ndarray]) -> list[Line]:
    """Values that differ by round-off are merged, if that makes a grid."""
    lines = [np.unique(column, return_inverse=True) for column in points]
    if math.prod(len(line) for line, _ in lines) <= len(points[0]):
        return lines
    merged = []
    for line, index in lines:
        new = np.r_[True, np.diff(line) > ROUND_OFF * (line[-1] - line[0])]
        merged.append((line[new], (np.cumsum(new) - 1)[index]))
    return lines if _cells(merged) is None else merged


def _cells(lines: list[Line]) -> np.ndarray | None:
    """Each point's cell, if they form a grid: most have a neighbour along every axis."""
    shape = [len(line) for line, _ in lines]
    if len(lines[0][1]) < LEAST_FILL * math.prod(shape):
        return None
    cells = np.ravel_multi_index([index for _, index in lines], shape)
    full = np.zeros(shape, bool)
    full.flat[cells] = True
    for slot in (slot for slot, size in enumerate(shape) if size > 1):
        along = np.moveaxis(full, slot, 0)
        if np.count_nonzero(along[1:] & along[:-1]) < np.count_nonzero(full) / 3:
            return None
    return cells
