"""The frames of a cloud, in a form that depends on neither units nor the order of the points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pidsl.data.records import Cloud
from pidsl.data.values import is_lazy

PILOT_FRAMES = 4


@dataclass(frozen=True, eq=False)
class Sites:
    """Shuffled, so that the first of any selection are a fair sample of it."""

    places: np.ndarray  # (points, axes), within the unit cube
    source: np.ndarray  # where each stands in the data
    signs: np.ndarray  # a random one for each

    @classmethod
    def of(cls, places: np.ndarray, bounds: np.ndarray, seed: int) -> "Sites":
        generator = np.random.default_rng(seed)
        source = generator.permutation(np.lexsort(places.T))
        scaled = (places[source] - bounds[:, 0]) / (bounds[:, 1] - bounds[:, 0])
        return cls(np.asfortranarray(scaled), source, generator.choice([-1.0, 1.0], len(places)))

    def within(self, low: np.ndarray, high: np.ndarray, among: Any = slice(None)) -> np.ndarray:
        """A point on the edge of the box counts, however the rounding fell."""
        inside = np.True_
        for along, a, b in zip(self.places.T, low - 1e-9, high + 1e-9):
            inside = inside & (a <= (along := along[among])) & (along <= b)
        return np.flatnonzero(inside) if isinstance(among, slice) else among[inside]


@dataclass(frozen=True, eq=False)
class Frames:
    """Frames that share their points."""

    points: Sites
    fields: Sequence[np.ndarray]  # each (frames, points), in the order of the data

    def values(self, chosen: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """(fields * frames, chosen), in deviations from the mean. `levels` holds those two."""
        at = self.points.source[chosen]
        return np.concatenate(
            [(f.take(at, axis=1) - mean) / size for f, (mean, size) in zip(self.fields, levels)],
            dtype=float,
        )


def pooled(cloud: Cloud) -> Cloud:
    """As one frame, in which time is a further coordinate of each point."""
    times = np.repeat(cloud.times, [len(points) for points in cloud.points])
    points = np.column_stack([np.concatenate(cloud.points), times])
    fields = {name: np.concatenate(frames)[None] for name, frames in cloud.fields.items()}
    return Cloud(cloud.label, cloud.times[:1], (points,), fields, cloud.params)


def without_dead_points(cloud: Cloud) -> Cloud:
    """A point at which some field has no value, as inside a body, is part of a hole."""
    if not cloud.fixed:
        alive = [np.isfinite(list(frame)).all(axis=0) for frame in zip(*cloud.fields.values())]
        if all(kept.all() for kept in alive):
            return cloud
        taken = lambda frames: tuple(frame[kept] for frame, kept in zip(frames, alive))
        fields = {name: taken(frames) for name, frames in cloud.fields.items()}
        return replace(cloud, points=taken(cloud.points), fields=fields)
    some = [np.isfinite(field).any(axis=0) for field in _pilot_fields(cloud)]
    if (kept := np.all(some, axis=0)).all() or not kept.any():
        return cloud
    fields = {name: field[:, kept] for name, field in cloud.fields.items()}
    return replace(cloud, points=(cloud.points[0][kept],) * len(cloud.times), fields=fields)


def bounds_of(cloud: Cloud) -> np.ndarray:
    """(axes, 2)"""
    sets = [points for points in cloud.points[: 1 if cloud.fixed else None] if len(points)]
    low, high = np.min([p.min(axis=0) for p in sets], 0), np.max([p.max(axis=0) for p in sets], 0)
    return np.column_stack([low, high])


def moving_frames(cloud: Cloud, bounds: np.ndarray, chosen: Sequence[int]) -> Iterator[Frames]:
    for k in chosen:
        fields = [np.asarray(cloud.fields[name][k])[None] for name in sorted(cloud.fields)]
        yield Frames(Sites.of(cloud.points[k], bounds, k), fields)


def pilot_frames(cloud: Cloud, bounds: np.ndarray) -> list[Frames]:
    """A few frames from all through the record, on which the tiles are chosen."""
    if cloud.fixed:
        return [Frames(Sites.of(cloud.points[0], bounds, 0), _pilot_fields(cloud))]
    return list(moving_frames(cloud, bounds, _among_fullest(list(map(len, cloud.points)))))


def _pilot_fields(cloud: Cloud) -> Sequence[np.ndarray]:
    fields = [cloud.fields[name] for name in sorted(cloud.fields)]
    if not any(map(is_lazy, fields)):
        live = np.all([~np.isnan(np.fmax.reduce(field, axis=1)) for field in fields], axis=0)
        return [field[_among_fullest(live)] for field in fields]
    import dask

    return list(dask.compute(*(field[_among_fullest(cloud.times * 0)] for field in fields)))


def _among_fullest(counts: Any) -> list[int]:
    full = np.flatnonzero(counts >= np.median(counts))
    middles = (2 * np.arange(PILOT_FRAMES) + 1) * len(full) // (2 * PILOT_FRAMES)
    return sorted(set(full[middles].tolist()))
