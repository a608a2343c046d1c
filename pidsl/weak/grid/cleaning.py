"""Replace spikes and fill short gaps, either of which would spoil every window that holds it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pidsl.data.records import Run
from pidsl.data.values import is_lazy
from pidsl.numerics.stencils import polynomial_weights, roughness
from pidsl.weak.grid.survey import Survey

REACH = 4  # samples on each side that an interpolation may use
SPIKE = 5.5  # standard deviations of the noise
LEAST_SPIKE = 0.02  # of the field's deviation
SLAB = 2**20


def clean(run: Run, surveys: Mapping[str, Survey], across: int, tally: Counter[str]) -> Run:
    """The run itself if nothing needed mending. `tally` counts "frames", "spikes" and "gaps"."""
    kept = _without_empty_frames(run, across)
    tally["frames"] += len(run.coordinates[across]) - len(kept.coordinates[across])
    fields = {
        name: _clean(field, kept.coordinates, surveys[name], across, tally)
        for name, field in kept.fields.items()
    }
    untouched = kept is run and all(fields[name] is run.fields[name] for name in fields)
    return run if untouched else replace(kept, fields=fields)


def _without_empty_frames(run: Run, across: int) -> Run:
    """A frame in which a field has no value is a dropped frame: the steps are then uneven."""
    empty = np.zeros(len(run.coordinates[across]), dtype=bool)
    for field in (f for f in run.fields.values() if not is_lazy(f)):
        frames = np.moveaxis(field, across, 0)
        suspects = np.flatnonzero(np.isnan(frames[(slice(None), *[0] * (field.ndim - 1))]))
        empty[[i for i in suspects if np.isnan(frames[i]).all()]] = True
    if not empty.any() or empty.all():
        return run
    grids = tuple(g[~empty] if a == across else g for a, g in enumerate(run.coordinates))
    fields = {n: f[(slice(None),) * across + (~empty,)] for n, f in run.fields.items()}
    return replace(run, coordinates=grids, fields=fields)


def _clean(
    field: Any, grids: tuple[np.ndarray, ...], survey: Survey, across: int, tally: Counter[str]
) -> Any:
    if len(grids[across]) <= 2 * REACH:
        return field
    if is_lazy(field):
        return _clean_lazily(field, grids[across], survey, across, tally)
    frames, mended = np.moveaxis(field, across, -1), None
    step = max(1, SLAB * len(frames) // frames.size) if field.ndim > 1 else len(frames)
    for start in range(0, len(frames), step):
        slab = frames[start : start + step]
        if (better := _mend(slab, grids[across], survey, tally)) is not slab:
            mended = frames.copy() if mended is None else mended
            mended[start : start + step] = better
    if mended is None:
        return field
    mended = np.moveaxis(mended, -1, across)
    for axis in (a for a in range(field.ndim) if a != across and len(grids[a]) > 2 * REACH):
        tally["gaps"] += _fill(
            np.moveaxis(mended, axis, -1), grids[axis], 1, _isolated(mended, across, axis)
        )
    return mended


def _isolated(values: np.ndarray, across: int, axis: int) -> np.ndarray:
    """Dead pixels: gaps with no neighbour in space. A body's rim or a thin plate has some."""
    gaps = np.isnan(values)
    alone = gaps.copy()
    for other in (a for a in range(values.ndim) if a != across):
        alone &= ~np.roll(gaps, 1, other) & ~np.roll(gaps, -1, other)
    return np.moveaxis(alone, axis, -1)


def _clean_lazily(
    field: Any, grid: np.ndarray, survey: Survey, across: int, tally: Counter[str]
) -> Any:
    """Only if the surveyed lines need it, since overlapping the chunks costs memory."""
    found: Counter[str] = Counter()
    if len(survey.samples) % len(grid) == 0:
        _mend(survey.samples.reshape(-1, len(grid)), grid, survey, found)
    if not found.total():
        return field
    tally["streamed"] += 1

    def mend(block: np.ndarray, times: np.ndarray) -> np.ndarray:
        frames = _mend(np.moveaxis(block, across, -1), times.ravel(), survey, Counter())
        return np.moveaxis(frames, -1, across)

    import dask.array as da

    times = da.from_array(grid.reshape([-1 if a == across else 1 for a in range(field.ndim)]))
    return da.map_overlap(
        mend, field, times, depth={across: 2 * REACH}, boundary="none", dtype=field.dtype
    )


def _mend(frames: np.ndarray, grid: np.ndarray, survey: Survey, tally: Counter[str]) -> np.ndarray:
    """Mend along the last axis, in a copy if there is anything to mend."""
    for attempt in range(3):  # a spike beside another, or beside a gap, shows only later
        spikes = _spikes(frames, grid, survey)
        gaps = np.isnan(frames) if attempt == 0 and np.isnan(frames.sum()) else None
        if not len(spikes[0]) and gaps is None:
            break
        frames = frames.copy() if attempt == 0 else frames
        frames[spikes] = np.nan
        tally["spikes"] += len(spikes[0])
        filled = _fill(frames, grid, 3, np.isnan(frames))
        tally["gaps"] += max(0, filled - len(spikes[0]))
    return frames


def _spikes(frames: np.ndarray, grid: np.ndarray, survey: Survey) -> tuple[np.ndarray, ...]:
    """Single samples that their neighbours contradict. A steep front or a narrow pulse is kept."""
    weights, size = roughness(grid, 4), frames.shape[-1]
    misses = frames[..., 2:-2].astype(float)
    for i in (0, 1, 3, 4):
        misses += frames[..., i : size - 4 + i] * (weights[:, i] / weights[:, 2])
    limit = np.maximum(SPIKE * survey.noise / np.abs(weights[:, 2]), LEAST_SPIKE * survey.deviation)
    *others, at = np.nonzero(np.abs(misses) > limit)
    near = lambda values, centre, steps: np.stack(
        [values[(*others, np.clip(centre + s, 0, values.shape[-1] - 1))] for s in steps], axis=1
    )
    miss = misses[(*others, at)]
    echoes = near(misses, at, (-1, 1, -3, 3)) / miss[:, None]
    lone = ((echoes[:, :2] < -0.35) & (echoes[:, :2] > -1)).all(axis=1)
    lone &= (np.abs(echoes[:, 2:]) < 0.1 + limit[at, None] / np.abs(miss[:, None]) / 2).all(axis=1)
    around = near(frames, at + 2, (-3, -2, -1, 1, 2, 3))
    middle = np.median(around, axis=1)
    spread = np.median(np.abs(around - middle[:, None]), axis=1)
    far = np.abs(frames[(*others, at + 2)] - middle) > 4 * spread + limit[at]
    chosen = (lone | far) & (np.abs(frames[(*others, at + 2)] - middle) > 3 * survey.noise)
    return (*(index[chosen] for index in others), at[chosen] + 2)


def _fill(frames: np.ndarray, grid: np.ndarray, longest: int, gaps: np.ndarray) -> int:
    """Interpolate in place, along the last axis, the gaps with a value nearby on both sides."""
    known, sides = ~np.isnan(frames), []
    for sign in (1, -1):
        side = np.zeros_like(known)
        for step in range(1, longest + 1):
            side[..., ::sign][..., step:] |= known[..., ::sign][..., :-step]
        sides.append(side)
    *others, at = np.nonzero(gaps & ~known & sides[0] & sides[1])
    columns = np.clip(at - REACH, 0, len(grid) - 2 * REACH - 1)[:, None] + np.arange(2 * REACH + 1)
    values = frames[(*(index[:, None] for index in others), columns)]
    trust = ~np.isnan(values) / (0.1 + (columns - at[:, None]) ** 4.0)
    enough = (trust > 0).sum(axis=1) >= 4
    if enough.any():
        weights = polynomial_weights((grid[columns] - grid[at, None])[enough], 0, 3, trust[enough])
        frames[(*(i[enough] for i in others), at[enough])] = (
            weights * np.nan_to_num(values[enough])
        ).sum(axis=1)
    return int(enough.sum())
