"""Turn a cloud into polynomials on tiles, with windows along time."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pidsl.data.records import Cloud, Run
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.polynomial import Atom
from pidsl.numerics.stencils import differences
from pidsl.weak.grid import survey as lines
from pidsl.weak.grid.layout import LEAST_SAMPLES, MOST_WINDOWS, choose_windows, learnt_axes
from pidsl.weak.grid.survey import Survey
from pidsl.weak.grid.windows import SPANS, Windows
from pidsl.weak.scattered import polynomials
from pidsl.weak.scattered.fitting import fit_frames
from pidsl.weak.scattered.points import (
    bounds_of,
    pilot_frames,
    pooled,
    without_dead_points,
)
from pidsl.weak.scattered.survey import survey
from pidsl.weak.scattered.tiles import (
    DEGREES,
    SPAN,
    UNRESOLVED,
    WINDOWS,
    Tile,
    Tiler,
    centre_basis,
    least_points,
    unit_windows,
)

TIME_WINDOWS = 8  # for which the tiles leave room among the rows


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


def tile(
    model: Model, run: Cloud, orders: tuple[int, ...], runs: int, tally: Counter[str]
) -> Tiling:
    """`orders` holds the highest derivative along each axis. `tally` counts what was left out."""
    rate, axes = orders[-1] if model.time else 0, len(model.space)
    sparse = bool(rate) and not run.fixed and _is_sparse(run, axes)
    cloud = without_dead_points(pooled(run) if sparse else run)
    framed = bool(model.time) and not sparse
    _check_size(model, cloud, bounds := bounds_of(cloud), rate * framed)
    pilots, names = pilot_frames(cloud, bounds), sorted(cloud.fields)
    surveys = survey(pilots)
    levels = np.array([(s.mean, s.deviation or 1) for s in surveys])
    budget = max(200, MOST_WINDOWS // runs)
    tiler = Tiler(pilots, levels, np.array([s.noise_share for s in surveys]))
    tiles = _tiles(model, cloud, tiler, budget, tally)
    fitted, sound, spiky = fit_frames(cloud, bounds, pilots[0], tiles, levels)
    tally["spiky_clouds"] += spiky
    left = np.sqrt(np.median([tile.variances for tile in tiles], axis=0)) * levels[:, 1]
    surveys = [replace(s, noise=min(s.noise, bound or s.noise)) for s, bound in zip(surveys, left)]
    live = sound.any(axis=(1, 2))  # a frame that holds nothing is a dropped frame
    _check_frames(model, cloud.label, int(live.sum()), rate * framed)
    series = {name: fitted[i][:, live] * levels[i, 1] for i, name in enumerate(names)}
    for name, (mean, _) in zip(names, levels):
        series[name][0, :, 0] += mean
    frames = (
        _in_time(model, cloud.times[live], series, sound[live], rate, budget) if framed else None
    )
    ends = np.array([tile.box.ends for tile in tiles]).swapaxes(0, 1)
    low, high = bounds[:, 0] + ends * (bounds[:, 1] - bounds[:, 0])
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


def _tiles(
    model: Model, cloud: Cloud, tiler: Tiler, budget: int, tally: Counter[str]
) -> list[Tile]:
    """No more than the rows allow. A lone line, and the argument of a function, are cut finer."""
    axes, fine = tiler.axes, learnt_axes(model)
    halvings = [1 + (axes == len(cloud.times) == 1 or axis in fine) for axis in range(axes)]
    most = budget // WINDOWS**axes // min(len(cloud.times), TIME_WINDOWS)
    tiles = tiler.tiles(halvings, max(2 ** sum(halvings), most))
    if usable := [tile for tile in tiles if tile.usable]:
        tally["tiles"] += sum(bool(tile.degree) and not tile.usable for tile in tiles)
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


def _in_time(
    model: Model,
    times: np.ndarray,
    series: Mapping[str, np.ndarray],
    sound: np.ndarray,
    rate: int,
    budget: int,
) -> Windows:
    """Chosen as on a grid, whose first axis here has one sample."""
    axes = len(model.space)
    surveys = _histories(times, series, sound, axes) if rate else {}
    most = max(SPANS, budget // max(1, sound.any(axis=0).sum()))
    fine = {1} if axes in learnt_axes(model) else ()
    return choose_windows((times[:1], times), surveys, (0, rate), (False, rate > 0), most, fine)[1]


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
