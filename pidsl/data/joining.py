"""Complete each run with what other data lines say of it, or of all runs."""

from collections.abc import Callable

import numpy as np

from pidsl.data.grids import ROUND_OFF
from pidsl.data.parts import Part
from pidsl.data.points import FRAMES, Values
from pidsl.data.store import listing
from pidsl.model.errors import PidslError
from pidsl.model.quantity import Role

LONGEST_BRIDGE = 3.0  # usual steps of a logger; nothing is interpolated over a longer pause


def joined(groups: list[list[Part]], read: Callable[[Part], Values]) -> list[tuple[Part, Values]]:
    """The runs are those of the group that has fields, or else rows."""
    shaped = lambda part: any(a.values.size > 1 for a in part.arrays.values())
    rank = lambda ps: (
        bool(ps[0].having(Role.FIELD)),
        any(map(shaped, ps)),
        len(ps),
        sorted(ps[0].arrays),
    )
    main, *others = sorted(groups, key=rank, reverse=True)
    runs = [[part] for part in main if not part.excluded]
    for parts in others:
        by_alias = {alias: part for part in parts for alias in part.aliases}
        shared = len(parts) == 1 and (len(main) == 1 or not parts[0].binder.source.by)
        for run in runs:
            found = parts if shared else [by_alias[k] for k in sorted(run[0].aliases & {*by_alias})]
            if not found:
                cause = f"{run[0].label} is not among the runs that give {listing(parts[0].arrays)}"
                store = parts[0].binder.store.label
                hint = f"give both data lines a `by`, and {store} a row for it"
                raise PidslError(cause, hint=hint)
            run.append(found[0])
    runs = [run for run in runs if not any(part.excluded for part in run)]
    if not runs:
        part = next(part for parts in groups for part in parts if part.excluded)
        raise PidslError(f"nothing in {part.label} meets {part.excluded}", part.binder.source.span)
    values = {key: read(part) for key, part in {id(p): p for run in runs for p in run}.items()}
    return [(run[0], _merged(run, [values[id(part)] for part in run])) for run in runs]


def _merged(parts: list[Part], read: list[Values]) -> Values:
    values, *others = _on_one_clock(parts, read) if parts[1:] else read
    for other, more in zip(parts[1:], others):
        for name in sorted(values.keys() & more.keys()):
            if not _same(values[name], more[name]):
                lacking = listing(sorted(values.keys() ^ more.keys()))
                hint = "files are joined side by side unless all have the same names"
                cause = f"{parts[0].label} and {other.label} disagree on {name}"
                raise PidslError(cause, hint=f"{hint}; one lacks {lacking}")
        values = more | values
    return values


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    a, b = np.asarray(first), np.asarray(second)
    if a.shape != b.shape or not a.size:
        return a.shape == b.shape
    scale = ROUND_OFF * (np.ptp(np.nan_to_num(a)) or np.abs(a).max())
    return np.allclose(a, b, rtol=0, atol=scale, equal_nan=True)


def _in_step(a: np.ndarray, b: np.ndarray) -> bool:
    """Over a long record, round-off of its whole span would pass for a sample's shift."""
    return _same(a, b) and (len(a) < 2 or not np.nanmax(abs(a - b)) > np.ptp(a) / len(a) / 10)


def _on_one_clock(parts: list[Part], read: list[Values]) -> list[Values]:
    """Loggers are read at the times of the slowest one, for as long as all of them ran."""
    time = parts[0].binder.model.time or ""
    timed = [i for i, v in enumerate(read) if np.ndim(v.get(time, 0)) == 1 and FRAMES not in v]
    epochs = [parts[i].arrays[time].epoch if time in parts[i].arrays else None for i in timed]
    dated = [epoch for epoch in epochs if epoch is not None]
    shifts = [epoch - min(dated) for epoch in dated] if dated == epochs else [0.0] * len(timed)
    clocks = {i: read[i][time] + shift for i, shift in zip(timed, shifts)}
    if all(_in_step(clocks[timed[0]], clock) for clock in clocks.values()):
        return read
    names = " and ".join(parts[i].label for i in timed)
    if dated and dated != epochs:
        hint = "give dates in both or in neither"
        raise PidslError(f"{names} have different times, and only some have dates", hint=hint)
    if not all(len(clock) > 1 and (np.diff(clock) >= 0).all() for clock in clocks.values()):
        return read
    start, end = max(c[0] for c in clocks.values()), min(c[-1] for c in clocks.values())
    within = [clock[(clock >= start) & (clock <= end)] for clock in clocks.values()]
    if len(times := min(within, key=len)) < 2:
        raise PidslError(f"{names} are joined by {time}, but their times do not overlap")
    span = f"{parts[0].shown(time, times[0])} to {parts[0].shown(time, times[-1])}"
    parts[0].binder.notes.append(f"{names} were joined at {len(times)} times, from {span}.")
    return [
        _resampled(parts[i], values, clocks[i], times) | {time: times} if i in clocks else values
        for i, values in enumerate(read)
    ]


def _resampled(part: Part, values: Values, clock: np.ndarray, times: np.ndarray) -> Values:
    """Linear interpolation along the last axis. A time of the logger's own keeps its value."""
    steps = np.diff(clock)
    slack = ROUND_OFF * np.median(steps)
    before = np.searchsorted(clock, times + slack) - 1
    after = np.maximum(np.searchsorted(clock, times - slack), before)
    span = clock[after] - clock[before]
    share = (times - clock[before]) / np.where(span > 0, span, np.inf)
    share[span > LONGEST_BRIDGE * np.median(steps)] = np.nan
    axes = part.binder.model.axes
    return {
        name: v[..., before] * (1 - share) + v[..., after] * share
        if name not in axes and np.shape(v)[-1:] == clock.shape
        else v
        for name, v in values.items()
    }
