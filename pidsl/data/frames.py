"""Stack the files of a data line with `along`, each of which is one frame."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pidsl.data.alignment import aligned, as_rows
from pidsl.data.parts import Part
from pidsl.data.stamps import DAY, past_midnight
from pidsl.data.store import ROW, Array
from pidsl.model.quantity import Role


def stacked(parts: list[Part]) -> list[Part]:
    """One part for the frames of each run. Parts of other data lines stay as they are."""
    runs: dict[object, list[Part]] = {}
    for number, part in enumerate(parts):
        source = part.binder.source
        runs.setdefault((id(source), part.key) if source.along else number, []).append(part)
    return [
        _stack(frames) if frames[0].binder.source.along else frames[0] for frames in runs.values()
    ]


def _stack(frames: list[Part]) -> Part:
    frames = sorted(frames, key=lambda frame: frame.binder.origin.index)
    frames = [frame for frame in frames if not frame.excluded] or frames[:1]
    first, binder = frames[0], frames[0].binder
    axis = str(binder.source.along)
    label = first.label.replace(binder.store.label, binder.origin.series or binder.store.label, 1)
    if first.excluded:
        return replace(first, label=label)
    tables = [aligned(frame).arrays for frame in frames]
    dims = {table[axis].dims if axis in table else () for table in tables}
    dim = None if len(dims) > 1 or (first.flat and dims != {()}) else (*dims.pop(), axis)[0]
    if dim is None or len({_form(table, dim) for table in tables}) > 1:
        tables, dim = [as_rows(table) for table in tables], ROW[0]
    arrays = {}
    for name in tables[0]:
        shared = name != axis and binder.model.owners[name].role != Role.FIELD
        arrays[name] = _joined([table[name] for table in tables], dim, shared)
    if (clock := arrays.get(axis)) and clock.of_day and clock.values.ndim == 1:
        arrays[axis] = replace(clock, values=past_midnight(clock.values % DAY))
    sizes = [next(iter(table.values())).values.size for table in tables] if dim == ROW[0] else []
    return replace(first, arrays=arrays, label=label, rows=None, frames=tuple(zip(frames, sizes)))


def _form(table: dict[str, Array], dim: str) -> tuple[object, ...]:
    """The shapes of a frame's arrays, apart from their length along `dim`."""
    sizes = lambda array: tuple(
        pair for pair in zip(array.dims, array.values.shape) if pair[0] != dim
    )
    return tuple((name, array.dims, sizes(array)) for name, array in sorted(table.items()))


def _joined(arrays: Sequence[Array], dim: str, shared: bool) -> Array:
    """What is `shared`, and the same in all frames, is kept once."""
    first, values = arrays[0], [array.values for array in arrays]
    epochs = [array.epoch for array in arrays if array.epoch is not None]
    if len(epochs) == len(arrays):
        first = replace(first, epoch=min(epochs))
        values = [own + (epoch - min(epochs)) for own, epoch in zip(values, epochs)]
    if dim in first.dims:
        return replace(first, values=np.concatenate(values, first.dims.index(dim)))
    if shared and all(v is values[0] or np.array_equal(v, values[0]) for v in values):
        return first
    return replace(first, values=np.stack(values), dims=(dim, *first.dims))
