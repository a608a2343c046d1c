"""Put the fields of one run on a grid whose axes ascend in the model's order."""

import math
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np

from pidsl.data.binding import Array
from pidsl.data.parts import Part
from pidsl.data.store import listing
from pidsl.model.errors import PidslError
from pidsl.model.wording import counted

ROUND_OFF = 1e-6  # coordinates that differ by this share of their range are the same
LEAST_FILL = 0.1  # rows that fill less of their grid than this are scattered points

Grid = tuple[list[np.ndarray], dict[str, Any]]


def on_grid(part: Part, names: list[str]) -> Grid:
    """The coordinates of all axes, and the fields `names` on them."""
    if not part.binder.model.axes:
        raise PidslError("fields need an axis", hint="declare one: space x [m], or time t [s]")
    return _from_rows(part, names) if part.flat else _from_arrays(part, names)


def _shown(part: Part, axis: str, value: float) -> str:
    return f"{axis} = {part.binder.model.owners[axis].unit.from_si(value):.6g}"


def _stepped(part: Part, axis: str, size: int) -> np.ndarray:
    steps = part.binder.steps(axis)
    assert steps
    return part.binder.model.owners[axis].unit.to_si(steps.start + steps.step * np.arange(size))


def row_coordinates(part: Part, size: int) -> list[np.ndarray]:
    axes = part.binder.model.axes
    stepped = [axis for axis in axes if axis not in part.arrays]
    if (
        stepped
        and any(part.arrays[axis].dims for axis in axes if axis in part.arrays)
        or stepped[1:]
    ):
        cause = f"{part.label} is a table over several axes, so it needs a column {stepped[0]}"
        raise PidslError(cause, part.binder.source.span)
    columns = [_stepped(part, a, size) if a in stepped else part.arrays[a].values for a in axes]
    return [np.asarray(c, float) if c.shape else np.full(size, float(c)) for c in columns]


def _from_rows(part: Part, names: list[str]) -> Grid:
    size = max(array.values.size for array in part.arrays.values())
    points = row_coordinates(part, size)
    fields = {name: part.arrays[name].values for name in names}
    fields = {name: f if f.shape else np.full(size, f) for name, f in fields.items()}
    if len(points) == 1 and size > 1 and (points[0][1:] > points[0][:-1]).all():
        return points, fields
    rows = np.flatnonzero(np.isfinite(points).all(axis=0))
    if not rows.size:
        raise PidslError(f"{part.label} has no row with {listing(part.binder.model.axes)}")
    if rows.size < size:
        dropped = counted(size - rows.size, "row")
        part.binder.notes.append(f"{part.label}: dropped {dropped} with no coordinate.")
        points = [column[rows] for column in points]
    axes = [np.unique(column, return_inverse=True) for column in points]
    if math.prod(len(line) for line, _ in axes) > rows.size:
        axes = [_merge_round_off(*axis) for axis in axes]
    shape = tuple(len(line) for line, _ in axes)
    if rows.size < LEAST_FILL * math.prod(shape):
        values = listing(f"{n} values of {a}" for n, a in zip(shape, part.binder.model.axes))
        cause = f"{part.label}: the points are scattered: {rows.size} rows hold {values}"
        raise PidslError(cause, hint="interpolate them to a grid, or round the coordinates")
    cells = np.ravel_multi_index([index for _, index in axes], shape)
    counts = np.bincount(cells)
    if counts.max() > 1:
        raise _repeated(part, points, rows, np.flatnonzero(cells == cells[counts[cells].argmax()]))
    for name, column in fields.items():
        grid = np.full(math.prod(shape), np.nan, column.dtype)
        grid[cells] = np.asarray(column)[rows]
        fields[name] = grid.reshape(shape)
    return [line for line, _ in axes], fields


def _merge_round_off(line: np.ndarray, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    new = np.r_[True, np.diff(line) > ROUND_OFF * (line[-1] - line[0])]
    return line[new], (np.cumsum(new) - 1)[index]


def _repeated(part: Part, points: list[np.ndarray], rows: Any, same: np.ndarray) -> PidslError:
    """Suggest the column that tells the repeated rows apart with the fewest values."""
    binder = part.binder
    where = ", ".join(_shown(part, a, p[same[0]]) for a, p in zip(binder.model.axes, points))
    first = part.place(rows[same[0]]).rpartition(", ")[2]
    cause = f"{part.place(rows[same[1]])}: {where} is repeated from {first}"
    within = rows if part.rows is None else part.rows[rows]
    size = max(a.values.size for a in part.arrays.values()) if part.rows is None else 0
    declared = {array.variable for array in part.arrays.values()}
    choices = []
    for label in binder.labels:
        column = np.asarray(binder.fetch(label)[0])
        if column.ndim == 1 and len(column) > within.max() and size in (0, len(column)):
            kinds = len(set(map(str, column[within].tolist())))
            if len(set(map(str, column[within[same]]))) == len(same) and 2 * kinds <= len(rows):
                choices.append((label in declared, kinds, label))
    if not choices:
        return PidslError(cause, hint="remove or average the repeated rows")
    label = min(choices)[2]
    clause = label if label.isidentifier() else f'"{label}"'
    hint = f"if the rows belong to several runs, add to the data line: by {clause}"
    return PidslError(cause, hint=hint + ("" if binder.strict else ", or pass a list of runs"))


def _from_arrays(part: Part, names: list[str]) -> Grid:
    axes = part.binder.model.axes
    meshes = {part.arrays[a].values.shape for a in axes if a in part.arrays}
    arrays = {name: _by_position(array, meshes) for name, array in part.arrays.items()}
    lines = {axis: _line(part, arrays[axis]) for axis in axes if axis in arrays}
    fields = {}
    for name in sorted(names, key=lambda name: -len(arrays[name].dims)):
        array = arrays[name]
        order = _axes_of(part, array, lines)
        for axis, size in zip(order, array.values.shape):
            if axis not in lines:
                lines[axis] = Array(_stepped(part, axis, size), (None,), axis)
        values = array.values.transpose([order.index(axis) for axis in axes if axis in order])
        fields[name] = values[tuple(slice(None) if axis in order else None for axis in axes)]
    coordinates = [lines[a].values if a in lines else _stepped(part, a, 1) for a in axes]
    shape = tuple(map(len, coordinates))
    fields = {n: f if f.shape == shape else np.broadcast_to(f, shape) for n, f in fields.items()}
    for slot, axis in enumerate(axes):
        if (order := _ascending(part, axis, coordinates[slot])) is not None:
            coordinates[slot] = coordinates[slot][order]
            fields = {n: f[(*[slice(None)] * slot, order)] for n, f in fields.items()}
    return coordinates, fields


def _by_position(array: Array, meshes: set[tuple[int, ...]]) -> Array:
    """An array of a meshgrid's shape has the meshgrid's axes, whatever their lengths."""
    shape = array.values.shape
    if len(shape) < 2 or shape not in meshes or any(array.dims):
        return array
    return replace(array, dims=tuple(f"#{shape}{i}" for i in range(len(shape))))


def _line(part: Part, array: Array) -> Array:
    """The vector of a coordinate, which may be given as a meshgrid."""
    values = np.asarray(array.values, float)
    if not values.size or not np.isfinite(values).all():
        raise PidslError(f"{part.label}: the coordinate {array.variable} has gaps")
    if values.ndim < 2:
        return replace(array, values=values.reshape(-1))
    spreads = [np.ptp(values, axis=i).max() for i in range(values.ndim)]
    slot = int(np.argmax(spreads))
    if sorted(spreads)[-2] > ROUND_OFF * spreads[slot]:
        cause = f"{part.label}: {array.variable} varies along more than one axis of its array"
        raise PidslError(cause, hint="interpolate a curved or turned grid to a Cartesian one")
    line = values[tuple(slice(None) if i == slot else 0 for i in range(values.ndim))]
    return replace(array, values=line if spreads[slot] else line[:1], dims=(array.dims[slot],))


def _axes_of(part: Part, array: Array, lines: dict[str, Array]) -> Any:
    """The model's axis for each axis of an array: by name, or by a length that leaves no choice."""
    axes, shape = part.binder.model.axes, array.values.shape
    own = {axis: lines[axis].dims if axis in lines else () for axis in axes}
    named = {dim: axis for axis in axes for dim in (axis, *own[axis]) if dim}

    def fits(axis: str, dim: str | None, size: int) -> bool:
        if axis in lines and len(lines[axis].values) != size:
            return False
        if dim in named:
            return named[dim] == axis
        anonymous = [d is None or d.startswith("#") for d in (dim, *own[axis])]
        return any(anonymous) or axis not in lines

    orders = [o for o in permutations(axes, len(shape)) if all(map(fits, o, array.dims, shape))]
    if len(orders) == 1:
        return orders[0]
    sizes = zip(array.dims, shape)
    shown = ", ".join(f"{d}: {n}" if d and d[0] != "#" else str(n) for d, n in sizes)
    cause = f"{part.label}: {array.variable} has the shape ({shown})"
    if orders:
        choices = " or ".join(f"axes ({', '.join(order)})" for order in orders[:2])
        hint = f"add their order to the data line: {choices}"
        raise PidslError(f"{cause}, which does not tell its axes apart", hint=hint)
    extra = [dim for dim in array.dims if dim and dim not in named and dim[0] != "#"]
    hint = f"if {extra[0]} counts runs, add to the data line: by {extra[0]}" if extra else ""
    lengths = listing(f"{axis} has {counted(len(a.values), 'value')}" for axis, a in lines.items())
    raise PidslError(f"{cause}, but {lengths or 'the axes are ' + listing(axes)}", hint=hint)


def _ascending(part: Part, axis: str, line: np.ndarray) -> Any:
    """The index that sorts a coordinate, if it needs one. A slice costs no copy."""
    steps = np.diff(line)
    if (steps > 0).all():
        return None
    if (steps < 0).all():
        return slice(None, None, -1)
    order = np.argsort(line)
    if (twice := line[order][1:][np.diff(line[order]) == 0]).size:
        cause = f"{part.label}: {_shown(part, axis, twice[0])} is repeated"
        raise PidslError(cause, hint="remove the repeated points or frames")
    return order
