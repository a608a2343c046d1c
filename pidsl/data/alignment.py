"""Name every axis of a part's arrays, so that they can be cropped, stacked and broadcast."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np

from pidsl.data.parts import TESTED, Part
from pidsl.data.store import ROW, Array, Dims
from pidsl.model.errors import PidslError


def aligned(part: Part) -> Part:
    """An axis with no name takes that of the largest array's axis of the same length."""
    arrays = part.arrays
    if not all(all(array.dims) for array in arrays.values()):
        rank = lambda array: (len(array.dims), array.values.size, all(array.dims), array.variable)
        largest = max(arrays.values(), key=rank)
        names = tuple(dim or f"#{i}" for i, dim in enumerate(largest.dims))
        arrays = {
            name: replace(array, dims=_dims(part, name, largest, names))
            for name, array in arrays.items()
        }
    return replace(part, arrays=arrays | _stepped(part, arrays))


def _dims(part: Part, name: str, largest: Array, names: tuple[str, ...]) -> Dims:
    array, word = part.arrays[name], name.removeprefix(TESTED)
    shape, sizes = array.values.shape, largest.values.shape
    if all(array.dims):
        return array.dims
    fit = lambda slot, dim, size: sizes[slot] == size and dim in (None, largest.dims[slot] or dim)
    ways = [
        w
        for w in permutations(range(len(sizes)), len(shape))
        if all(map(fit, w, array.dims, shape))
    ]
    ways = [way for way in ways if [names[slot] for slot in way] == [word]] or ways
    ways = [way for way in ways if list(way) == sorted(way)] or ways
    if len(ways) > 1:
        cause = f"{part.label}: cannot tell along which axis of {largest.variable} {word} runs"
        raise PidslError(cause, hint="give the order of its axes in the data line: axes (...)")
    if not ways:
        return tuple(dim or f"#{word}{i}" for i, dim in enumerate(array.dims))
    return tuple(names[slot] for slot in ways[0])


def _stepped(part: Part, arrays: dict[str, Array]) -> dict[str, Array]:
    """A coordinate with a start and a step runs along the axis of its name, or the spare one."""
    model, sizes = part.binder.model, sizes_of(arrays.values())
    axes = [axis for axis in model.axes if axis not in arrays and part.binder.steps(axis)]
    taken = {dim for axis in model.axes if axis in arrays for dim in arrays[axis].dims}
    picked = {dim for a in arrays.values() if len(a.dims) == 1 < len(sizes) for dim in a.dims}
    free = [dim for dim in sizes if dim not in {*taken, *model.axes}]
    free = [dim for dim in free if dim not in picked] or free
    lone = len(free) == 1 == len(set(axes) - set(sizes))
    dims = {axis: axis if axis in sizes else free[0] for axis in axes if axis in sizes or lone}
    return {a: Array(part.binder.stepped(a, sizes[dim]), (dim,), a) for a, dim in dims.items()}


def sizes_of(arrays: Iterable[Array]) -> dict[Any, int]:
    """The length of each axis, in the order of the array that has the most."""
    ranked = sorted(arrays, key=lambda array: (-len(array.dims), array.variable))
    return {dim: size for array in ranked for dim, size in zip(array.dims, array.values.shape)}


def spread(array: Array, dims: Sequence[Any]) -> Any:
    """A view with these axes, of length 1 where the array lacks one."""
    values = array.values.transpose([array.dims.index(dim) for dim in dims if dim in array.dims])
    return values[(*(slice(None) if dim in array.dims else None for dim in dims), ...)]


def as_rows(arrays: dict[str, Array]) -> dict[str, Array]:
    """A row for each combination of the axes."""
    sizes = sizes_of(arrays.values())
    whole = lambda a: np.broadcast_to(np.asarray(spread(a, list(sizes))), tuple(sizes.values()))
    return {name: replace(a, values=whole(a).ravel(), dims=ROW) for name, a in arrays.items()}
