"""Fit every frame of a cloud on its tiles, and choose the windows in time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pidsl.data.records import Cloud, Run
from pidsl.data.values import is_lazy
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.polynomial import Atom
from pidsl.model.progress import tracked
from pidsl.numerics.stencils import differences
from pidsl.weak.grid import survey as lines
from pidsl.weak.grid.layout import LEAST_SAMPLES, MOST_WINDOWS, choose_windows, learnt_axes
from pidsl.weak.grid.survey import Survey
from pidsl.weak.grid.windows import Windows
from pidsl.weak.scattered import polynomials
from pidsl.weak.scattered.points import (
    Frames,
    bounds_of,
    moving_frames,
    pilot_frames,
    pooled,
    without_dead_points,
)
from pidsl.weak.scattered.survey import survey
from pidsl.weak.scattered.tiles import (
    DEGREES,
    LOOSE,
    PILOT_POINTS,
    SPAN,
    UNRESOLVED,
    WINDOWS,
    Tile,
    Tiler,
    centre_basis,
    least_points,
    probe_basis,
    unit_windows,
    window_means,
)

MOST_POINTS = 2**15  # that one polynomial is fitted to
MOST_SETS = 64  # frames times fields that are fitted at once
TASK_VALUES = 2**24  # a task takes several frames, since it must set up the fits anew


@dataclass(frozen=True, eq=False)
class Tiling:
    """A cloud as polynomials. If its frames hold few points each, time is an axis of the tiles."""

    run: Cloud
    surveys: Mapping[str, Survey]
    bounds: np.ndarray  # (axes of the model, 2)
    middles: np.ndarray  # (tiles, axes of the tiles), in SI
    radii: np.ndarray
    degrees: np.ndarray
    series: Mapping[str, np.ndarray]  # (polynomials, frames, 2, tiles): the fit, then its error
    sound: np.ndarray  # (frames, tiles, windows): whether the points hold the fit there
    frames: Windows | None  # along time
    differenced: bool  # whether a product may keep a derivative in time
    pointwise = False

    @property
    def axes(self) -> int:
        return int(self.radii.shape[1])

    @property
    def widths(self) -> list[float]:
        """The half-width of the typical window along each axis, in SI."""
        in_time = [self.frames.width] if self.frames else []
        return [*(np.median(self.radii, axis=0) * 2 / SPAN).tolist(), *in_time]

    @property
    def window_size(self) -> str:
        return f"about {least_points(self.axes, self.degrees.max()) // self.axes} points"

    def sampled(self, atom: Atom, line: np.ndarray, frames: slice, tiles: slice) -> np.ndarray:
        """A derivative of a field on a lattice in each tile: (*lattice, frames, 2, tiles)."""
        series, degree = self.series[atom.name][..., tiles], DEGREES[self.axes]
        if self.frames and atom.orders[-1]:
            band = differences(self.frames.grid, atom.orders[-1], self.frames.reach)
            steps = zip(band.columns[frames].T, band.weights[frames].T)
            series = np.sum([series[:, at] * by[:, None, None] for at, by in steps], axis=0)
        else:
            series = series[:, frames]
        values = np.zeros((degree + 1,) * self.axes + series.shape[1:])
        stretch = (self.radii[tiles] ** atom.orders[: self.axes]).prod(axis=1)
        values[*polynomials.exponents(self.axes, degree).T] = series / stretch
        for axis, order in enumerate(atom.orders[: self.axes]):
            matrix = polynomials.line_basis(line, degree, order).T
            values = matrix @ values.reshape(len(line) ** axis, degree + 1, -1)
        return values.reshape((len(line),) * self.axes + series.shape[1:])

    def derivative_size(self, atom: Atom) -> float:
        """The root mean square of a field's derivative, or of its change, without its noise."""
        if not any(atom.orders):
            return self.surveys[atom.name].deviation
        frames = slice(None, None, 1 + len(self.sound) // 8)
        values = self.sampled(atom, unit_windows(self.axes).centres, frames, slice(None))
        by_window = values.reshape(-1, *values.shape[-3:]).transpose(2, 1, 3, 0)
        fitted, error = (by_window[:, self.sound[frames]] ** 2).mean(axis=1)
        return float(np.sqrt(max(fitted - error, fitted / 100)))


def tile(model: Model, run: Cloud, orders: tuple[int, ...], runs: int) -> Tiling:
    """`orders` holds the highest derivative along each axis."""
    rate, axes = orders[-1] if model.time else 0, len(model.space)
    sparse = bool(rate) and not run.fixed and _is_sparse(run, axes)
    cloud = without_dead_points(pooled(run) if sparse else run)
    framed = bool(model.time) and not sparse
    _check_size(model, cloud, bounds := bounds_of(cloud), rate * framed)
    pilots, names = pilot_frames(cloud, bounds), sorted(cloud.fields)
    surveys = survey(pilots)
    levels = np.array([(s.mean, s.deviation or 1) for s in surveys])
    budget = max(200, MOST_WINDOWS // runs)
    # Tiles are as many as the rows allow, if a window in time spans about a fifth of the record.
    most = budget // WINDOWS ** len(bounds) // min(len(cloud.times), 8)
    tiler = Tiler(pilots, levels, np.array([s.noise_share for s in surveys]))
    alone = len(bounds) == len(cloud.times) == 1  # a line gives few windows unless it is cut finer
    fine = learnt_axes(model)
    halvings = [1 + (alone or axis in fine) for axis in range(len(bounds))]
    tiles = _usable(cloud, tiler.tiles(halvings, max(2 ** sum(halvings), most)), len(bounds))
    fitted, sound = _fit_all(cloud, bounds, pilots[0], tiles, levels)
    left = np.sqrt(np.median([tile.variances for tile in tiles], axis=0)) * levels[:, 1]
    surveys = [replace(s, noise=min(s.noise, bound or s.noise)) for s, bound in zip(surveys, left)]
    live = sound.any(axis=(1, 2))  # a frame that holds nothing is a dropped frame
    series = {name: fitted[i][:, live] * levels[i, 1] for i, name in enumerate(names)}
    frames = None
    if framed:
        _check_frames(model, cloud.label, int(live.sum()), rate)
        most = max(3, budget // max(1, sound.any(axis=0).sum()))
        times = cloud.times[live]
        histories = _histories(times, series, sound[live], len(bounds)) if rate else {}
        wanted = (0, rate), (False, rate > 0), most, {1} if len(bounds) in fine else ()
        frames = choose_windows((times[:1], times), histories, *wanted)[1]
    for name, (mean, _) in zip(names, levels):
        series[name][0, :, 0] += mean
    low, high = bounds[:, 0] + np.array([t.box.ends for t in tiles]).swapaxes(0, 1) * np.ptp(
        bounds, axis=1
    )
    return Tiling(
        run=run,
        surveys=dict(zip(names, surveys)),
        bounds=np.vstack([bounds, *[cloud.times[[0, -1]]] * framed]),
        middles=(low + high) / 2,
        radii=(high - low) / 2,
        degrees=np.array([t.degree for t in tiles]),
        series=series,
        sound=sound[live],
        frames=frames,
        differenced=rate > 1,
    )


def _is_sparse(cloud: Cloud, axes: int) -> bool:
    """Whether a frame's few points say more together with those of its neighbours."""
    count, long = np.median(list(map(len, cloud.points))), len(cloud.times) > 3 * DEGREES[axes + 1]
    return bool(count < (2 * least_points(axes, DEGREES[axes]) if long else least_points(axes)))


def _check_size(model: Model, cloud: Cloud, bounds: np.ndarray, rate: int) -> None:
    for axis, (low, high) in zip(model.axes, bounds):
        if not high > low:
            hint = f"leave {axis} out of the model" if axis in model.space else ""
            raise PidslError(f"all points of {cloud.label} have the same {axis}", hint=hint)
    count, least = int(np.median(list(map(len, cloud.points)))), least_points(len(bounds))
    if count < least:
        where = " in a frame" * (len(cloud.times) > 1)
        cause = f"{cloud.label} has {count} points{where}, and at least {least} are needed"
        raise PidslError(cause, hint="that will do for fields of one or two wavelengths")
    _check_frames(model, cloud.label, len(cloud.times), rate)


def _check_frames(model: Model, label: str, count: int, rate: int) -> None:
    if count < (least := max(LEAST_SAMPLES, 2 * rate + 1) if rate else 1):
        cause = f"{label} has {count} samples along {model.time}, and at least {least} are needed"
        raise PidslError(cause)


def _usable(cloud: Cloud, tiles: Sequence[Tile], axes: int) -> list[Tile]:
    if usable := [tile for tile in tiles if tile.usable]:
        return usable
    count = int(np.median(list(map(len, cloud.points))))
    if not tiles:
        cause = f"the {count} points of {cloud.label} leave gaps or lack values everywhere"
        hint = f"at least {least_points(axes)} must fill some region; a curve or a sheet is none"
        raise PidslError(cause, hint=hint)
    # What a polynomial misses falls by about the same factor with each further degree.
    missed = min(0.5, float(np.median([tile.missed for tile in tiles])))
    needed = count * (np.log(UNRESOLVED / 10) / np.log(missed)) ** axes
    cause = f"the {count} points of {cloud.label} are too few for the detail of its fields"
    raise PidslError(cause, hint=f"about {float(f'{needed:.1g}'):.0f} would do")


def _fit_all(
    cloud: Cloud, bounds: np.ndarray, pilot: Frames, tiles: Sequence[Tile], levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The series of all fields, and where they are sound. Lazy frames are fitted chunk by chunk."""
    count, points = len(cloud.times), len(pilot.points.source)
    most = int(np.clip(points // len(tiles), PILOT_POINTS, MOST_POINTS))  # each point about once
    if cloud.fixed:
        members = [tile.members[0][:most] for tile in tiles]
        fit_frames: Any = partial(_fit_fixed, pilot.points, tiles, members, levels)
        fields = [cloud.fields[name] for name in sorted(cloud.fields)]
        step = max(1, MOST_SETS // len(fields))
        if lazy := [field for field in fields if is_lazy(field)]:
            held = min(step, TASK_VALUES // points // len(fields))
            parts = _streamed(fit_frames, fields, max(1, held, lazy[0].chunks[0][0]))
        else:
            starts = tracked(range(0, count, step), "blocks of frames")
            parts = [fit_frames([field[k : k + step] for field in fields]) for k in starts]
    else:
        parts = [
            _fit(frames, tiles, [frames.points.within(*t.box.ends)[:most] for t in tiles], levels)
            for frames in tracked(moving_frames(cloud, bounds, range(count)), "frames", count)
        ]
    return np.concatenate([a for a, _ in parts], axis=2), np.concatenate([b for _, b in parts])


def _streamed(fit_frames: Any, fields: Sequence[Any], step: int) -> Any:
    """One task for each run of frames, on the active dask scheduler."""
    import dask

    shared, starts = dask.delayed(fit_frames, traverse=False), range(0, len(fields[0]), step)
    return dask.compute(*(shared([field[k : k + step] for field in fields]) for k in starts))


def _fit_fixed(points: Any, tiles: Any, members: Any, levels: np.ndarray, fields: Any) -> Any:
    return _fit(Frames(points, fields), tiles, members, levels)


def _fit(
    frames: Frames, tiles: Sequence[Tile], members: Sequence[np.ndarray], levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(fields, polynomials, frames, 2, tiles), and (frames, tiles, windows)."""
    points, shape = frames.points, (len(levels), len(frames.fields[0]))
    axes = points.places.shape[1]
    step = unit_windows(axes).half // 2  # the probes lie as far apart as the windows
    series = np.zeros((shape[0], polynomials.size(axes, DEGREES[axes]), shape[1], 2, len(tiles)))
    sound = np.zeros((shape[1], len(tiles), WINDOWS**axes), dtype=bool)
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
    return series, sound


def _histories(
    times: np.ndarray, series: Mapping[str, np.ndarray], sound: np.ndarray, axes: int
) -> dict[str, Survey]:
    """Survey the fitted fields at the centres of some windows, as if those were a grid's line."""
    best = np.argsort(-sound.sum(axis=0).ravel(), kind="stable")[: sound.any(axis=0).sum()]
    chosen = np.resize(best[:: 1 + len(best) // lines.LINES], lines.LINES)
    tiles, places = np.divmod(chosen, sound.shape[2])
    probes, known = centre_basis(axes, DEGREES[axes])[:, places], sound[:, tiles, places].T
    fields = {
        name: np.where(known, np.einsum("mfp,mp->pf", own[:, :, 0, tiles], probes), np.nan)
        for name, own in series.items()
    }
    run = Run("", (np.arange(float(lines.LINES)), times), fields, {})
    return lines.survey(run, 1, lines.sample_lines(run, 1))
