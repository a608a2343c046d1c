"""Integrate products of fields over the windows, block by block.

Windows are separable, so an integral is one small matrix product along each axis. Blocks are
small enough to stay in cache, and their sums add up; no candidate ever exists at full size.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from pidsl.data.values import is_lazy
from pidsl.model.polynomial import Atom
from pidsl.model.progress import stage, tracked, watched
from pidsl.numerics.stencils import differences
from pidsl.weak.grid.layout import GridLayout
from pidsl.weak.grid.windows import Windows
from pidsl.weak.recipe import Constants, Recipe, field_atoms, integrals, lookup_of, moved_orders

BLOCK_POINTS = 2**17
FAN_IN = 8
Region = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a block needs besides its values. It is small, so it can be sent to a worker."""

    recipe: Recipe
    columns: int
    windows: tuple[Windows, ...]
    across: int
    constants: Constants
    fillers: Mapping[str, float]  # stand in for gaps; the windows that see them are dropped
    halos: tuple[int, ...]  # the reach of the differences that the recipe needs
    margins: tuple[int, ...]  # how far beyond a window a gap counts as touching it
    orders: tuple[frozenset[int], ...]

    @property
    def sequence(self) -> list[int]:
        """The axes in the order of contraction: first the one that shrinks the block most."""
        cost = lambda a: (
            len(self.windows[a])
            / len(self.windows[a].grid)
            * len(self.orders[a])
            * (1 + (a == self.across))
        )
        return sorted(range(len(self.windows)), key=cost)


@dataclass(frozen=True, eq=False)
class Sums:
    """Integrals over some of the windows: (2, columns, *windows), the second being the twin."""

    where: Region
    values: np.ndarray
    gaps: np.ndarray  # of each window

    @classmethod
    def zeros(cls, plan: Plan, where: Region) -> "Sums":
        shape = [part.stop - part.start for part in where]
        return cls(where, np.zeros((2, plan.columns, *shape)), np.zeros(shape))

    def add(self, other: "Sums") -> None:
        inside = _within(other.where, self.where)
        self.values[:, :, *inside] += other.values
        self.gaps[inside] += other.gaps


def integrate(
    layout: GridLayout, recipe: Recipe, columns: int, constants: Constants, find_gaps: bool
) -> Sums:
    """With `find_gaps`, those of every field are counted, as far out as any difference reaches."""
    atoms, axes = field_atoms(recipe), range(len(layout.windows))
    names = sorted(layout.surveys if find_gaps else {atom.name for atom in atoms})
    halos = tuple(layout.windows[i].reach * any(a.orders[i] for a in atoms) for i in axes)
    plan = Plan(
        recipe,
        columns,
        layout.windows,
        layout.across,
        constants,
        fillers={name: layout.surveys[name].mean for name in names},
        halos=halos,
        margins=tuple(find_gaps * max(pair) for pair in zip(halos, layout.margins)),
        orders=moved_orders(recipe, len(axes)),
    )
    fields = {name: layout.run.fields[name] for name in names}
    whole = tuple(slice(0, len(w.grid)) for w in plan.windows)
    if not any(map(is_lazy, fields.values())):
        return _chunk(plan, fields, whole, whole)
    return _stream(plan, fields)


def _stream(plan: Plan, fields: Mapping[str, Any]) -> Sums:
    """One task for each chunk, on the active dask scheduler. Their small sums merge in a tree."""
    import dask

    chunks = next(field.chunks for field in fields.values() if is_lazy(field))
    edges = [np.cumsum([0, *sizes]).tolist() for sizes in chunks]
    shared, tasks = dask.delayed(plan, traverse=False), []
    for region in product(*(map(slice, e[:-1], e[1:]) for e in edges)):
        padded = _padded(plan, region)
        pieces = {name: field[padded] for name, field in fields.items()}
        tasks.append(dask.delayed(_chunk)(shared, pieces, padded, region))
    while len(tasks) > 1:
        batches = (tasks[i : i + FAN_IN] for i in range(0, len(tasks), FAN_IN))
        tasks = [dask.delayed(_merge)(shared, *batch) for batch in batches]
    return _computed(tasks[0])


def _computed(task: Any) -> Sums:
    """Progress is in dask's tasks, and not in their blocks. A cluster has its dashboard for it."""
    from dask.callbacks import Callback

    def count(key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
        tasks.done = len(state["finished"])
        tasks.total = tasks.done + sum(len(state[k]) for k in ("waiting", "ready", "running"))

    with stage("dask tasks") as tasks, watched(), Callback(posttask=count):
        total: Sums = task.compute()
    return total


def _merge(plan: Plan, *parts: Sums) -> Sums:
    ranges = zip(*(part.where for part in parts))
    total = Sums.zeros(
        plan, tuple(slice(min(s.start for s in r), max(s.stop for s in r)) for r in ranges)
    )
    for part in parts:
        total.add(part)
    return total


def _chunk(plan: Plan, fields: Mapping[str, np.ndarray], held: Region, region: Region) -> Sums:
    """`fields` holds the region `held`, which is `region` with its halo."""
    total = Sums.zeros(plan, _reached(plan, region))
    for block in tracked(list(_blocks(plan, region)), "blocks"):
        padded = _padded(plan, block)
        if all(part.stop > part.start for part in _reached(plan, block)):
            pieces = {name: field[_within(padded, held)] for name, field in fields.items()}
            with np.errstate(all="ignore"):
                total.add(_Block(plan, pieces, padded, block).sums())
    return total


def _blocks(plan: Plan, region: Region) -> Iterator[Region]:
    sizes = np.array([part.stop - part.start for part in region])
    longest = 1024 if len(sizes) == 1 else 256
    counts = np.ceil(sizes / longest)
    while np.ceil(sizes / counts).prod() > BLOCK_POINTS:
        counts[(sizes / counts / (1 + np.array(plan.halos) / 2)).argmax()] += 1
    edges = [
        np.linspace(p.start, p.stop, int(n) + 1).astype(int).tolist()
        for p, n in zip(region, counts)
    ]
    return product(*(map(slice, e[:-1], e[1:]) for e in edges))


def _padded(plan: Plan, region: Region) -> Region:
    """With room for the differences, which are one-sided at the ends of the grid."""
    return tuple(
        slice(
            max(0, min(part.start - halo, len(w.grid) - 2 * halo - 1) if halo else part.start),
            min(len(w.grid), max(part.stop + halo, 2 * halo + 1) if halo else part.stop),
        )
        for part, halo, w in zip(region, plan.halos, plan.windows)
    )


def _reached(plan: Plan, region: Region) -> Region:
    return tuple(
        w.support(h).touching(part) for w, h, part in zip(plan.windows, plan.margins, region)
    )


def _within(part: Region, whole: Region) -> Region:
    return tuple(slice(p.start - w.start, p.stop - w.start) for p, w in zip(part, whole))


class _Block:
    """Its arrays have their axes in the plan's sequence."""

    def __init__(
        self, plan: Plan, fields: Mapping[str, np.ndarray], padded: Region, region: Region
    ):
        self.plan, self.padded, self.region, self.sequence = plan, padded, region, plan.sequence
        self.where = _reached(plan, region)
        self.inner = tuple(_within(region, padded)[axis] for axis in self.sequence)
        self.gaps: np.ndarray | None = None
        self.fields = {name: self._filled(name, values) for name, values in fields.items()}
        self.matrices = [{n: self._matrix(a, n) for n in plan.orders[a]} for a in self.sequence]
        self._differences: dict[tuple[int, int], np.ndarray] = {}

    def _filled(self, name: str, values: np.ndarray) -> np.ndarray:
        values = np.ascontiguousarray(values.transpose(self.sequence), dtype=float)
        if np.isfinite(values.sum()):
            return values
        gaps = ~np.isfinite(values)
        self.gaps = gaps[self.inner] if self.gaps is None else self.gaps | gaps[self.inner]
        return np.where(gaps, self.plan.fillers[name], values)

    def _matrix(self, axis: int, order: int) -> np.ndarray:
        twins = (False, True) if axis == self.plan.across else (False,)
        bands = (self.plan.windows[axis].band(order, twin) for twin in twins)
        return np.vstack([band.dense(self.where[axis], self.region[axis]) for band in bands]).T

    def _sampled(self, atom: Atom) -> Any:
        if atom.axis >= 0:
            grid = self.plan.windows[atom.axis].coordinates[self.region[atom.axis]]
            return grid.reshape([-1 if axis == atom.axis else 1 for axis in self.sequence])
        crop = [slice(None) if atom.orders[a] else s for a, s in zip(self.sequence, self.inner)]
        values = self.fields[atom.name][tuple(crop)]
        for place, axis in enumerate(self.sequence):
            if atom.orders[axis]:
                matrix, shape = self._difference(axis, atom.orders[axis]), values.shape
                if place == len(shape) - 1:
                    values = values @ matrix.T
                else:
                    values = matrix @ values.reshape(*shape[: place + 1], -1)
                    values = values.reshape(*shape[:place], -1, *shape[place + 1 :])
        return np.ascontiguousarray(values)

    def _difference(self, axis: int, order: int) -> np.ndarray:
        if (axis, order) not in self._differences:
            windows, padded = self.plan.windows[axis], self.padded[axis]
            band = differences(windows.grid[padded], order, windows.reach)
            rows = _within(self.region, self.padded)[axis]
            self._differences[axis, order] = band.dense(rows, slice(0, padded.stop - padded.start))
        return self._differences[axis, order]

    def sums(self) -> Sums:
        shape = tuple(part.stop - part.start for part in self.inner)
        sizes = [matrices[0].shape[1] for matrices in self.matrices]
        total = np.zeros((self.plan.columns, int(np.prod(sizes))))
        recipe, lookup = self.plan.recipe, lookup_of(self._sampled, self.plan.constants)
        for columns, times, _, sums in integrals(
            recipe, lookup, shape, self.sequence, self.matrices
        ):
            total[columns] += np.outer(times, sums)
        place = 1 + self.sequence.index(self.plan.across)
        halves = np.stack(np.split(total.reshape(-1, *sizes), 2, axis=place))
        restore = np.argsort(self.sequence)
        return Sums(
            self.where, halves.transpose(0, 1, *(2 + restore)), self._gaps_seen().transpose(restore)
        )

    def _gaps_seen(self) -> np.ndarray:
        shape = [self.where[axis].stop - self.where[axis].start for axis in self.sequence]
        if self.gaps is None:
            return np.zeros(shape)
        seen = self.gaps.astype(float)
        for axis in self.sequence:
            windows = self.plan.windows[axis]
            band = windows.support(self.plan.margins[axis])
            matrix = band.dense(self.where[axis], self.region[axis]).T
            seen = seen.reshape(len(matrix), -1).T @ matrix
        return seen.reshape(shape)
