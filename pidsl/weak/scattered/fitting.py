"""Fit every frame of a cloud on its tiles."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pidsl.data.records import Cloud
from pidsl.data.values import is_lazy
from pidsl.model.progress import tracked
from pidsl.weak.scattered import polynomials
from pidsl.weak.scattered.points import Frames, Sites, moving_frames
from pidsl.weak.scattered.tiles import (
    DEGREES,
    LOOSE,
    PILOT_POINTS,
    WINDOWS,
    Tile,
    probe_basis,
    unit_windows,
    window_means,
)

MOST_POINTS = 2**15  # that one polynomial is fitted to
MOST_SETS = 64  # frames times fields that are fitted at once
TASK_VALUES = 2**24  # a task takes several frames, since it must set up the fits anew


class Fitted(NamedTuple):
    series: np.ndarray  # (fields, polynomials, frames, 2, tiles)
    sound: np.ndarray  # (frames, tiles, windows)
    spiky: bool  # whether any value was left out as a spike


def fit_frames(
    cloud: Cloud, bounds: np.ndarray, pilot: Frames, tiles: Sequence[Tile], levels: np.ndarray
) -> Fitted:
    """Lazy frames are fitted chunk by chunk."""
    count, points = len(cloud.times), len(pilot.points.source)
    most = int(np.clip(points // len(tiles), PILOT_POINTS, MOST_POINTS))  # each point about once
    if cloud.fixed:
        members = [tile.members[0][:most] for tile in tiles]
        fit = partial(_fit_fixed, pilot.points, tiles, members, levels)
        fields = [cloud.fields[name] for name in sorted(cloud.fields)]
        step = max(1, MOST_SETS // len(fields))
        if lazy := [field for field in fields if is_lazy(field)]:
            held = min(step, TASK_VALUES // points // len(fields))
            parts = _streamed(fit, fields, max(1, held, lazy[0].chunks[0][0]))
        else:
            starts = tracked(range(0, count, step), "blocks of frames")
            parts = [fit([field[k : k + step] for field in fields]) for k in starts]
    else:
        parts = [
            _fit(frames, tiles, [frames.points.within(*t.box.ends)[:most] for t in tiles], levels)
            for frames in tracked(moving_frames(cloud, bounds, range(count)), "frames", count)
        ]
    series, sound, spiky = zip(*parts)
    return Fitted(np.concatenate(series, axis=2), np.concatenate(sound), any(spiky))


def _streamed(fit: Callable[..., Fitted], fields: Sequence[Any], step: int) -> list[Fitted]:
    """One task for each run of frames, on the active dask scheduler."""
    import dask

    shared, starts = dask.delayed(fit, traverse=False), range(0, len(fields[0]), step)
    return list(dask.compute(*(shared([f[k : k + step] for f in fields]) for k in starts)))


def _fit_fixed(
    points: Sites,
    tiles: Sequence[Tile],
    members: Sequence[np.ndarray],
    levels: np.ndarray,
    fields: Sequence[np.ndarray],
) -> Fitted:
    return _fit(Frames(points, fields), tiles, members, levels)


def _fit(
    frames: Frames, tiles: Sequence[Tile], members: Sequence[np.ndarray], levels: np.ndarray
) -> Fitted:
    points, shape = frames.points, (len(levels), len(frames.fields[0]))
    axes = points.places.shape[1]
    step = unit_windows(axes).half // 2  # the probes lie as far apart as the windows
    series = np.zeros((shape[0], polynomials.size(axes, DEGREES[axes]), shape[1], 2, len(tiles)))
    sound = np.zeros((shape[1], len(tiles), WINDOWS**axes), dtype=bool)
    spiky = False
    for i, (tile, chosen) in enumerate(zip(tiles, members)):
        size = polynomials.size(axes, tile.degree)
        if len(chosen) > size:
            fit = polynomials.fit(
                tile.box.local(points.places[chosen]),
                frames.values(chosen, levels),
                points.signs[chosen],
                tile.degree,
                probe_basis(axes, tile.degree, step),
            )
            both = np.nan_to_num([fit.coefficients, fit.error]).reshape(2, *shape, size)
            series[:, :size, :, :, i] = both.transpose(1, 3, 2, 0)
            gains = window_means(fit.leverage[:, -1].T, axes, step, order=2)
            held = (gains < LOOSE).reshape(*shape, -1).all(axis=0)
            sound[:, i] = held & tile.covered
            spiky |= fit.spiky
    return Fitted(series, sound, spiky)
