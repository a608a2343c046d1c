"""The frames of a cloud, in a form that depends on neither units nor the order of the points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pidsl.data.records import Cloud
from pidsl.data.values import is_lazy

PILOT_FRAMES = 4


@dataclass(frozen=True, eq=False)
class Points:
    """Shuffled, so that the first of any selection are a fair sample of it."""

    places: np.ndarray  # (points, axes), within the unit cube
    source: np.ndarray  # where each stands in the data
    signs: np.ndarray  # a random one for each

    @classmethod
    def of(cls, places: np.ndarray, bounds: np.ndarray, seed: int) -> "Points":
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

    points: Points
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


def bounds_of(cloud: Cloud) -> np.ndarray:
    """(axes, 2)"""
    sets = [points for points in cloud.points[: 1 if cloud.fixed else None] if len(points)]
    low, high = np.min([p.min(axis=0) for p in sets], 0), np.max([p.max(axis=0) for p in sets], 0)
    return np.column_stack([low, high])


def moving_frames(cloud: Cloud, bounds: np.ndarray, chosen: Sequence[int]) -> Iterator[Frames]:
    for k in chosen:
        fields = [np.asarray(cloud.fields[name][k])[None] for name in sorted(cloud.fields)]
        yield Frames(Points.of(cloud.points[k], bounds, k), fields)


def pilot_frames(cloud: Cloud, bounds: np.ndarray) -> list[Frames]:
    """A few frames from all through the record, on which the tiles are chosen."""
    counts = np.array([len(points) for points in cloud.points])
    full = np.flatnonzero(counts >= np.median(counts))
    chosen = np.unique(full[(2 * np.arange(PILOT_FRAMES) + 1) * len(full) // (2 * PILOT_FRAMES)])
    if not cloud.fixed:
        return list(moving_frames(cloud, bounds, chosen.tolist()))
    fields = [cloud.fields[name][chosen] for name in sorted(cloud.fields)]
    if any(map(is_lazy, fields)):
        import dask

        fields = dask.compute(*fields)
    return [Frames(Points.of(cloud.points[0], bounds, 0), fields)]
