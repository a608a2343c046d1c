"""Put arrays over separate axes on a grid whose axes ascend in the model's order."""

from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np

from pidsl.data.parts import Part
from pidsl.data.store import Array, listing
from pidsl.model.errors import PidslError
from pidsl.model.wording import counted

ROUND_OFF = 1e-6  # coordinates that differ by this share of their range are the same

Grid = tuple[list[np.ndarray], dict[str, Any]]


def on_grid(part: Part, names: list[str]) -> Grid:
    """The coordinates of all axes, and the fields `names` on them."""
    axes, arrays, stepped = part.binder.model.axes, by_position(part), part.binder.stepped
    lines = {axis: _line(part, arrays[axis]) for axis in axes if axis in arrays}
    fields = {}
    for name in sorted(names, key=lambda name: -len(arrays[name].dims)):
        array = arrays[name]
        order = _axes_of(part, array, lines)
        for axis, size in zip(order, array.values.shape):
            if axis not in lines:
                lines[axis] = Array(stepped(axis, size), (None,), axis)
        values = array.values.transpose([order.index(axis) for axis in axes if axis in order])
        fields[name] = values[tuple(slice(None) if axis in order else None for axis in axes)]
    coordinates = [lines[a].values if a in lines else stepped(a, 1) for a in axes]
    shape = tuple(map(len, coordinates))
    fields = {n: f if f.shape == shape else np.broadcast_to(f, shape) for n, f in fields.items()}
    for slot, axis in enumerate(axes):
        if (order := ascending(part, axis, coordinates[slot])) is not None:
            coordinates[slot] = coordinates[slot][order]
            fields = {n: f[(*[slice(None)] * slot, order)] for n, f in fields.items()}
    return coordinates, fields


def by_position(part: Part) -> dict[str, Array]:
    """An array of a meshgrid's shape has the meshgrid's axes, whatever their lengths."""
    meshes = {part.arrays[a].values.shape for a in part.binder.model.axes if a in part.arrays}
    arrays = dict(part.arrays)
    for name, array in arrays.items():
        if len(shape := array.values.shape) > 1 and shape in meshes and not any(array.dims):
            arrays[name] = replace(array, dims=tuple(f"#{shape}{i}" for i in range(len(shape))))
    return arrays


def _line(part: Part, array: Array) -> Array:
    """The vector of a coordinate, which may be given as a meshgrid."""
    values = np.asarray(array.values, float)
    if not values.size or not np.isfinite(values).all():
        raise PidslError(f"{part.label}: the coordinate {array.variable} has gaps")
    if values.ndim < 2:
        return replace(array, values=values.reshape(-1))
    spreads = [np.ptp(values, axis=i).max() for i in range(values.ndim)]
    slot = int(np.argmax(spreads))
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
    hint = spare_hint([dim for dim in array.dims if dim not in named])
    lengths = listing(f"{axis} has {counted(len(a.values), 'value')}" for axis, a in lines.items())
    raise PidslError(f"{cause}, but {lengths or 'the axes are ' + listing(axes)}", hint=hint)


def spare_hint(dims: list[Any]) -> str:
    dim = next((dim for dim in dims if dim and dim[0] != "#"), None)
    return f"add `by {dim}` if it counts runs, or pick one: where {dim} = ..." if dim else ""


def ascending(part: Part, axis: str, line: np.ndarray) -> Any:
    """The index that sorts a coordinate, if it needs one. A slice costs no copy."""
    if np.isnan(line).any():
        raise PidslError(f"{part.label}: the coordinate {axis} has gaps")
    steps = np.diff(line)
    if (steps > 0).all():
        return None
    if (steps < 0).all():
        return slice(None, None, -1)
    order = np.argsort(line)
    if (twice := line[order][1:][np.diff(line[order]) == 0]).size:
        cause = f"{part.label}: {part.shown(axis, twice[0])} is repeated"
        raise PidslError(cause, hint="remove the repeated points or frames")
    return order
