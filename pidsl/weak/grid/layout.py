"""Choose the windows of a run from its spectra and its gaps."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pidsl.data.records import Run
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.numerics.stencils import least_reach
from pidsl.weak.grid.cleaning import clean
from pidsl.weak.grid.survey import Spectrum, Survey, survey
from pidsl.weak.grid.windows import POWER, Windows

NOISE_WIDTH = 6.0  # half-width times cutoff: the window then passes little beyond the signal
FEWEST_ACROSS = 6  # half-widths along an axis, unless the noise asks for wider windows
FEWEST_IN_LINE = 16  # the same, where there is only one axis
NOISY = 1e-2  # of a field's deviation
SMOOTHING = 7.0  # reach times cutoff: a smoothing polynomial then passes the whole signal
MOST_REACH = 40
MOST_WINDOWS = 12_000  # of all runs together; beyond it, windows stand farther apart
MOST_POINTS = 30_000  # likewise, for the pointwise method
LEAST_WINDOWS = 8
LEAST_IN_LINE = 24  # samples that hold so many windows


@dataclass(frozen=True, eq=False)
class Layout:
    """A cleaned run, and where it is looked at."""

    run: Run
    surveys: Mapping[str, Survey]
    across: int  # the axis along which its noise is independent
    windows: tuple[Windows, ...]
    budget: int

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(windows) for windows in self.windows)

    @property
    def pointwise(self) -> bool:
        return not any(windows.half for windows in self.windows)

    def widened(self) -> "Layout":
        halves = [
            max(w.half, min(2 * w.half, _widest(len(w.grid), len(self.shape))))
            for w in self.windows
        ]
        halves = [half * bool(w.half) for half, w in zip(halves, self.windows)]
        reaches = [w.reach for w in self.windows]
        return replace(self, windows=_spread(self.run, halves, reaches, self.budget))

    def narrowed(self) -> "Layout":
        """With smaller windows, which fit between gaps."""
        halves = [min(w.half, max(4, int(0.7 * w.half))) for w in self.windows]
        reaches = [max(least_reach(2), int(0.7 * w.reach)) for w in self.windows]
        return replace(self, windows=_spread(self.run, halves, reaches, self.budget))


def least_samples(order: int) -> int:
    return 9 + order


def lay_out(
    model: Model, run: Run, orders: tuple[int, ...], pointwise: bool, runs: int, tally: Counter[str]
) -> Layout:
    """`orders` holds the highest derivative along each axis. One with none needs no window."""
    across = _independent_axis(model, run, orders)
    needed = [least_samples(n) if n or a == across else 1 for a, n in enumerate(orders)]
    if len(orders) == 1 and runs == 1:
        needed = [LEAST_IN_LINE]
    _check_size(model, run, needed)
    surveys = survey(run, across)
    for _ in range(0 if pointwise else 3):  # many spikes inflate the noise, and so hide others
        before = tally["spikes"]
        if (cleaned := clean(run, surveys, across, tally)) is run:
            break
        _check_size(model, cleaned, needed)
        run, surveys = cleaned, survey(cleaned, across)
        if tally["spikes"] - before < 5e-3 * np.prod([len(grid) for grid in run.coordinates]):
            break
    widths = [
        _widths(surveys, axis, len(grid), order)
        if (order or axis == across) and not pointwise
        else (0, least_reach(order))
        for axis, (grid, order) in enumerate(zip(run.coordinates, orders))
    ]
    halves, reaches = map(list, zip(*widths))
    budget = max(200, (MOST_POINTS if pointwise else MOST_WINDOWS) // runs)
    return Layout(run, surveys, across, _spread(run, halves, reaches, budget), budget)


def _independent_axis(model: Model, run: Run, orders: tuple[int, ...]) -> int:
    """Time, unless the law is steady: its frames may then be unrelated snapshots."""
    if model.time and (orders[-1] or not model.space):
        return len(orders) - 1
    return int(np.argmax([len(grid) for grid in run.coordinates[: len(model.space)]]))


def _widest(size: int, axes: int) -> int:
    """The half-width that still leaves enough windows."""
    if axes == 1:
        return max(4, (size - 1) // 8)
    return max(4, (size - 1) // 4, min(8, (size - 1) // 3))


def _check_size(model: Model, run: Run, needed: list[int]) -> None:
    for axis, grid, least in zip(model.axes, run.coordinates, needed):
        if len(grid) < least:
            cause = (
                f"{run.label} has {len(grid)} samples along {axis}, and at least {least} are needed"
            )
            raise PidslError(cause, hint="a lower `order` needs fewer" * (axis in model.space))


def _widths(surveys: Mapping[str, Survey], axis: int, size: int, order: int) -> tuple[int, int]:
    """The half-width of the windows, and the reach of the differences, in samples."""
    lively = [s for s in surveys.values() if s.spectra[axis].signal.any() and s.noise_share < 2]
    spectra = [survey.spectra[axis] for survey in lively]
    axes = len(next(iter(surveys.values())).spectra)
    widest = _widest(size, axes)
    if not spectra:
        return widest, least_reach(order)
    shares = [survey.noise_share + 1e-4 for survey in lively]  # the noisy fields decide
    mean = lambda values: float(np.exp(np.average(np.log(values), weights=shares)))
    cutoff, clearest = (
        mean([s.cutoff for s in spectra]),
        mean([_clearest(s, order) for s in spectra]),
    )
    wished = min(clearest, size / FEWEST_ACROSS)
    if axes == 1:
        # One axis holds few windows, and a fast start may be all that it shows: spend its
        # samples on width only as far as the noise asks.
        noise = max(s.noise_share for s in lively)
        wished = min(wished, size / FEWEST_IN_LINE) * min(1, noise / NOISY) ** (1 / 3)
    half = max(min(8 + order, 4 + 2 * order), NOISE_WIDTH / cutoff, wished)
    reach = min(SMOOTHING / max(s.cutoff for s in spectra), MOST_REACH, size / 4)
    return int(min(half, widest)), max(least_reach(order), int(reach))


def _clearest(spectrum: Spectrum, order: int) -> float:
    """The half-width at which windows learn most about derivatives up to this order.

    A wider window lets through less of the noise, which a derivative draws from high
    wavenumbers, but it also loses the signal there, and fewer of them fit.
    """
    halves = np.geomspace(4, 2 * len(spectrum.waves), 40)[:, None]
    squares = spectrum.waves**2
    usual = max(1, min(order, 1 + order / 2))  # a law seldom has the highest order on offer
    gains = squares**usual * np.exp(-squares * halves**2 / (2 * POWER + 3))
    noise = gains @ spectrum.colour + 1e-300
    room = 1 - halves[:, 0] / len(spectrum.waves) / 1.3
    return float(halves[(gains @ spectrum.signal / noise / halves[:, 0] * room).argmax(), 0])


def _spread(run: Run, halves: list[int], reaches: list[int], budget: int) -> tuple[Windows, ...]:
    """Windows a quarter of their width apart: closer ones would repeat one another."""
    insets = [
        0 if half or len(g) <= 4 * r else r * (not any(halves))
        for g, half, r in zip(run.coordinates, halves, reaches)
    ]
    rooms = [
        len(g) - 1 - 2 * (half + inset) for g, half, inset in zip(run.coordinates, halves, insets)
    ]
    counts = np.array([1 + np.ceil(room / max(1, half / 2)) for room, half in zip(rooms, halves)])
    while counts.prod() > budget:
        counts[counts.argmax()] = np.floor(counts.max() * 0.9)
    return tuple(
        Windows(grid, inset + np.linspace(0, room, int(count)).round().astype(int), half, reach)
        for grid, inset, room, count, half, reach in zip(
            run.coordinates, insets, rooms, counts, halves, reaches
        )
    )
