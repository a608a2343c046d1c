"""Apply a `where` clause: keep rows, crop axes, pick a level, or mask points."""

from dataclasses import replace
from typing import Any

import numpy as np

from pidsl.data.alignment import aligned, sizes_of, spread
from pidsl.data.criteria import holds, operands
from pidsl.data.parts import TESTED, Part
from pidsl.data.store import Array, listing, run_key
from pidsl.data.values import is_lazy
from pidsl.model.errors import located
from pidsl.model.sources import Criterion


def with_tested(part: Part) -> Part:
    """With the arrays that `where` looks at, so that they are cut into runs like the rest."""
    binder = part.binder
    names = {name for test in binder.criteria for name in operands(binder.model, test)}
    found = {name: part.arrays.get(name) or binder.tested(name) for name in sorted(names)}
    tested = {TESTED + name: array for name, array in found.items() if array}
    return replace(part, arrays=part.arrays | tested) if tested else part


def selected(part: Part) -> Part:
    """What the clause keeps of one run. If that is nothing, the part is marked `excluded`."""
    if not part.binder.criteria:
        return part
    part = aligned(part)
    with located(part.binder.source.span):
        # Crops come first, since they leave less to mask.
        for test in sorted(part.binder.criteria, key=lambda t: len(_dims(_operands(part, t)))):
            part = part if part.excluded else _applied(part, test)
    if part.flat:
        return part
    return replace(part, arrays={name: array.squeezed() for name, array in part.arrays.items()})


def _operands(part: Part, test: Criterion) -> dict[str, Array]:
    arrays, sizes = {}, sizes_of(part.arrays.values())
    for name in operands(part.binder.model, test):
        array = part.arrays.get(TESTED + name) or part.arrays.get(name)
        if array is None and name in sizes:  # a dimension with no coordinate counts from 0
            array = Array(np.arange(sizes[name]), (name,), name)
        if array is None:
            hint = f'if it is a text to compare with, put it in quotes: "{name}"'
            raise part.binder.lacks(name, hint if name not in part.binder.model.owners else "")
        arrays[name] = array
    return arrays


def _dims(arrays: dict[str, Array]) -> list[Any]:
    return list(sizes_of(arrays.values()))


def _applied(part: Part, test: Criterion) -> Part:
    arrays = _operands(part, test)
    dims = _dims(arrays)
    views = {name: replace(array, values=spread(array, dims)) for name, array in arrays.items()}
    mask = holds(part.binder.model, test, views)
    if is_lazy(mask) and len(dims) > 1:
        return _masked(part, Array(mask, tuple(dims)))
    mask = np.asarray(mask)
    if part.flat and not mask.all():
        part.drop(np.flatnonzero(~np.broadcast_to(mask, part.size)), f"fails {test}")
    if not mask.any():
        shown = [f"{name} is {_summary(part, name, array)}" for name, array in arrays.items()]
        return replace(part, excluded=f"{test}: " + "; ".join(shown))
    for slot, dim in enumerate(dims):
        keep = mask.any(tuple(other for other in range(len(dims)) if other != slot))
        if not keep.all():
            part, mask = _cropped(part, dim, np.flatnonzero(keep)), mask.compress(keep, slot)
    return part if mask.all() else _masked(part, Array(mask, tuple(dims)))


def _summary(part: Part, name: str, array: Array) -> str:
    values, owner = np.ravel(array.values), part.binder.model.owners.get(name)
    if values.dtype.kind != "f" or np.isnan(values).all():
        return listing(sorted({run_key(cell) or "empty" for cell in values[:10_000]}), 8)
    values = owner.unit.from_si(values) if owner else values
    return " to ".join(dict.fromkeys(f"{pick(values):.6g}" for pick in (np.nanmin, np.nanmax)))


def _cropped(part: Part, dim: str, index: np.ndarray) -> Part:
    arrays = {name: array.taken(dim, index) for name, array in part.arrays.items()}
    rows = index if part.rows is None else part.rows[index]
    return replace(part, arrays=arrays, rows=rows if part.flat else None)


def _masked(part: Part, mask: Array) -> Part:
    """Measured values become gaps. Coordinates stay, and so does what other tests look at."""
    arrays = dict(part.arrays)
    for name, array in arrays.items():
        measured = name not in part.binder.model.axes and not name.startswith(TESTED)
        if measured and set(mask.dims) <= set(array.dims):
            values = np.where(spread(mask, array.dims), array.values, np.nan)
            arrays[name] = replace(array, values=values)
    return replace(part, arrays=arrays)
