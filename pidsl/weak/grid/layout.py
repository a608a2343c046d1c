"""Choose the windows of a run from its spectra and its gaps."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pidsl.data.records import Run
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.polynomial import Atom
from pidsl.model.quantity import Role
from pidsl.numerics.stencils import least_reach
from pidsl.weak.grid.cleaning import clean
from pidsl.weak.grid.survey import Spectrum, Survey, sample_lines, survey, whitest_axis
from pidsl.weak.grid.windows import POWER, Spans, Windows

NOISE_WIDTH = 6.0  # half-width times cutoff: the window then passes little beyond the signal
FEWEST_ACROSS = 6  # half-widths along an axis, unless the noise asks for wider windows
FEWEST_IN_LINE = 16  # the same, where there is only one axis
FEWEST_IN_FUNCTION = 12  # the same, along the argument of an unknown function
NOISY = 1e-2  # of a field's deviation
SMOOTHING = 7.0  # reach times cutoff: a smoothing polynomial then passes the whole signal
MOST_REACH = 40
MOST_WINDOWS = 12_000  # of all runs together; beyond it, windows stand farther apart
MOST_POINTS = 30_000  # likewise, for the pointwise method
LEAST_IN_LINE = 24  # samples that hold the fewest windows that will do
LEAST_SAMPLES = 5  # along an axis with derivatives, where another axis is long


@dataclass(frozen=True, eq=False)
class GridLayout:
    """A cleaned run, and where it is looked at."""

    run: Run
    surveys: Mapping[str, Survey]
    across: int  # the axis along which its noise is independent
    windows: tuple[Windows, ...]
    budget: int
    along: int  # the axis along which the record progresses: time, as a rule
    differenced: tuple[bool, ...]  # along which axes a product may keep a derivative

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(windows) for windows in self.windows)

    @property
    def pointwise(self) -> bool:
        return not any(windows.half for windows in self.windows)

    @property
    def margins(self) -> tuple[int, ...]:
        return tuple(w.reach * kept for w, kept in zip(self.windows, self.differenced))

    @property
    def bounds(self) -> list[tuple[float, float]]:
        return [(w.grid[0], w.grid[-1]) for w in self.windows]

    @property
    def widths(self) -> list[float]:
        """The half-width of the windows along each axis, in SI."""
        return [windows.width for windows in self.windows]

    @property
    def window_size(self) -> str:
        return " x ".join(str(w.support(0).weights.shape[1]) for w in self.windows) + " samples"

    def derivative_size(self, atom: Atom) -> float:
        """The root mean square of a field's derivative, or of its change, without its noise."""
        survey = self.surveys[atom.name]
        size = survey.deviation
        for windows, spectrum, order in zip(self.windows, survey.spectra, atom.orders):
            if order and size:
                power = np.mean(spectrum.signal * spectrum.waves ** (2 * order))
                per_step = max(
                    np.sqrt(power) / survey.deviation, len(windows.grid) ** -float(order)
                )
                size *= per_step / np.median(np.diff(windows.grid)) ** order
        return float(size)

    def narrowed(self) -> "GridLayout":
        """With smaller windows, which fit between gaps."""
        halves = [min(w.half, max(4, int(0.7 * w.half))) for w in self.windows]
        reaches = [max(least_reach(2), int(0.7 * w.reach)) for w in self.windows]
        return replace(self, windows=self._spread(halves, reaches))

    def _spread(self, halves: list[int], reaches: list[int]) -> tuple[Windows, ...]:
        fixed = [w if isinstance(w, Spans) else None for w in self.windows]
        return spread(self.run.coordinates, halves, reaches, self.budget, fixed)


def least_samples(order: int) -> int:
    """For smooth windows. A shorter axis gets `Spans`."""
    return 9 + order


def supported_order(samples: int) -> int:
    """The highest derivative along an axis of so many samples."""
    return max(samples - least_samples(0), (samples - 1) // 2)


def lay_out(
    model: Model, run: Run, orders: tuple[int, ...], pointwise: bool, runs: int, tally: Counter[str]
) -> GridLayout:
    """`orders` holds the highest derivative along each axis. One with none needs no window."""
    along = _progressing_axis(model, run, orders)
    across, *others = _twin_axes(model, run, orders, along)
    needed = [max(LEAST_SAMPLES, 2 * n + 1) if n else 1 for n in orders]
    needed[across] = LEAST_IN_LINE if len(orders) == runs == 1 else least_samples(orders[across])
    _check_size(model, run, needed)
    surveys = survey(run, across, lines := sample_lines(run, across))
    for _ in range(0 if pointwise else 3):  # many spikes inflate the noise, and so hide others
        before = tally["spikes"]
        if (cleaned := clean(run, surveys, across, tally)) is run:
            break
        _check_size(model, cleaned, needed)
        run, surveys = cleaned, survey(cleaned, across, lines := sample_lines(cleaned, across))
        if tally["spikes"] - before < 5e-3 * np.prod([len(grid) for grid in run.coordinates]):
            break
    if others and (whitest := whitest_axis(run, lines, surveys, [across, *others])) != across:
        across, surveys = whitest, survey(run, whitest, sample_lines(run, whitest))
    budget = max(200, (MOST_POINTS if pointwise else MOST_WINDOWS) // runs)
    windowed = [
        bool(order or axis == across) and not pointwise for axis, order in enumerate(orders)
    ]
    windows = choose_windows(run.coordinates, surveys, orders, windowed, budget, learnt_axes(model))
    differenced = tuple(n > (axis >= len(model.space)) for axis, n in enumerate(orders))
    return GridLayout(run, surveys, across, windows, budget, along, differenced)


def choose_windows(
    grids: Sequence[np.ndarray],
    surveys: Mapping[str, Survey],
    orders: Sequence[int],
    windowed: Sequence[bool],
    budget: int,
    fine: Container[int],
) -> tuple[Windows, ...]:
    """Along the `fine` axes, windows are narrow enough to follow an unknown function."""
    halves, reaches, fixed = [], [], []
    for axis, (grid, order, wanted) in enumerate(zip(grids, orders, windowed)):
        short = wanted and len(grid) < least_samples(order)
        half, reach = (
            _widths(surveys, axis, len(grid), order) if wanted else (0, least_reach(order))
        )
        narrow = max(_narrowest(min(order, 2)), len(grid) // FEWEST_IN_FUNCTION)
        halves.append(min(half, narrow) if axis in fine else half)
        reaches.append(reach)
        fixed.append(Spans.over(grid, order) if short else None)
    return spread(grids, halves, reaches, budget, fixed)


def _progressing_axis(model: Model, run: Run, orders: tuple[int, ...]) -> int:
    """Time, unless the law is steady or the frames are few; otherwise the longest axis."""
    frames = len(run.coordinates[-1])
    if model.time and (not model.space or (orders[-1] and frames >= least_samples(orders[-1]))):
        return len(orders) - 1
    return int(np.argmax([len(grid) for grid in run.coordinates[: len(model.space)]]))


def _twin_axes(model: Model, run: Run, orders: tuple[int, ...], along: int) -> list[int]:
    """The axes along which the noise could be measured."""
    long = (a for a in range(len(model.space)) if len(run.coordinates[a]) >= LEAST_IN_LINE)
    return [along, *(axis for axis in long if orders[axis] and axis != along)]


def learnt_axes(model: Model) -> set[int]:
    """Those of which some unknown is a function."""
    arguments = {name for function in model.having(Role.FUNCTION) for name in function.arguments}
    return {axis for axis, name in enumerate(model.axes) if name in arguments}


def _narrowest(order: int) -> int:
    """The half-width at which a window's derivatives are still sampled well."""
    return min(8 + order, 4 + 2 * order)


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
            lower = axis in model.space and len(grid) >= LEAST_SAMPLES
            raise PidslError(cause, hint="a lower `order` needs fewer" * lower)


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
    half = max(_narrowest(order), NOISE_WIDTH / cutoff, wished)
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


def spread(
    grids: Sequence[np.ndarray],
    halves: list[int],
    reaches: list[int],
    budget: int,
    fixed: Sequence[Windows | None],
) -> tuple[Windows, ...]:
    """Windows a quarter of their width apart: closer ones would repeat one another."""
    insets = [
        0 if half or len(g) <= 4 * r else r * (not any(halves))
        for g, half, r in zip(grids, halves, reaches)
    ]
    rooms = [len(g) - 1 - 2 * (half + inset) for g, half, inset in zip(grids, halves, insets)]
    counts = np.array([1 + np.ceil(room / max(1, half / 2)) for room, half in zip(rooms, halves)])
    counts = np.array([len(own) if own else count for own, count in zip(fixed, counts)])
    while counts.prod() > budget:
        counts[counts.argmax()] = np.floor(counts.max() * 0.9)
    return tuple(
        own or Windows(grid, inset + np.linspace(0, room, int(count)).round().astype(int), half, r)
        for own, grid, inset, room, count, half, r in zip(
            fixed, grids, insets, rooms, counts, halves, reaches
        )
    )
