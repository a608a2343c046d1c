"""Lay measured runs on nodes: fewer where samples are dense, and more where they are sparse."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from pidsl.data.records import Run
from pidsl.fit.objective import Slots
from pidsl.fit.trajectories.course import Course
from pidsl.fit.trajectories.first_order import FirstOrder
from pidsl.fit.trajectories.signals import Signal
from pidsl.model.errors import PidslError
from pidsl.shooting.nodes import Nodes
from pidsl.shooting.stretches import Stretch, as_nodes, thinned

PIECES = 8
FEWEST_STEPS = 24  # of a stretch
LADDER = 3.0 ** -np.arange(1, 5)  # of the first step: nodes for a fast start that nobody measured
FORGOTTEN = 10  # times the time in which the samples change: no path crosses a longer gap
INSTANT = 1e-7  # of a step


def lay(system: FirstOrder, slots: Slots, runs: Sequence[Run], equal: bool, most: int) -> Course:
    """Of more than `most` samples after averaging, pieces from all over the record stand for it."""
    stretches, signals = _averaged(system, runs, equal)
    steps = np.concatenate([[], *(np.diff(stretch.times) for stretch in stretches)])
    if not steps.any():
        raise PidslError(f"no run has samples at two values of {system.model.axes[0]}")
    step, memory = float(np.median(steps[steps > 0])), _memory(stretches)
    pieces = _some_of([p for s in stretches for p in _unbroken(s, FORGOTTEN * memory)], most)
    full: list[Stretch] = []
    for run, of_run in groupby(pieces, lambda piece: piece.run):
        # A delayed switch is a ramp instead, since the fit moves it.
        switches = [each[run].switches for each in signals.values() if not system.lags]
        sides = np.concatenate([[], *switches, *(times - INSTANT * step for times in switches)])
        full += _completed(system, list(of_run), sides)
    responses = system.responses
    columns = [
        responses.index(a) if a in responses else None for a in (*system.rates, *system.readings)
    ]
    nodes = as_nodes(full, [*columns, *range(len(responses), full[0].samples.shape[1])])
    params = {name: np.array([run.params[name] for run in runs]) for name in runs[0].params}
    course = Course(system, slots, _filled(nodes), params, signals, np.empty(0), step)
    return replace(course, sizes=_sizes(course, memory))


def _averaged(
    system: FirstOrder, runs: Sequence[Run], equal: bool
) -> tuple[list[Stretch], dict[str, list[Signal]]]:
    """The responses of each run that has any, and the inputs. Smooth ones are averaged alike."""
    names, count = [atom.name for atom in system.responses], len(system.responses)
    signals = {name: [_signal(run, name) for run in runs] for name in system.inputs}
    smooth = [name for name, each in signals.items() if not all(s.switched for s in each)]
    thin = thinned([_stretch(i, run, [*names, *smooth], equal) for i, run in enumerate(runs)])
    for place, name in enumerate(smooth, count):
        signals[name] = [Signal.of(stretch.times, stretch.samples[:, place]) for stretch in thin]
    stretches = []
    for stretch in thin:
        own = replace(stretch, samples=stretch.samples[:, :count], stated=stretch.stated[:, :count])
        if len(seen := np.flatnonzero(np.isfinite(own.samples).any(axis=1))):
            stretches.append(own[seen[0] : seen[-1] + 1])
    return stretches, signals


def _signal(run: Run, name: str) -> Signal:
    signal = Signal.of(run.coordinates[0], np.asarray(run.fields[name]))
    if not len(signal.times):
        raise PidslError(f"{run.label} has no value of the input {name}")
    return signal


def _stretch(number: int, run: Run, names: list[str], equal: bool) -> Stretch:
    [times] = run.coordinates
    samples = np.column_stack([np.asarray(run.fields[name]) for name in names])
    stated = np.full(samples.shape, np.nan)
    for i, name in enumerate(names):
        if name in run.deviations and not equal:
            stated[:, i] = np.asarray(run.deviations[name]) ** 2
            samples[np.isnan(stated[:, i]), i] = np.nan
    return Stretch(number, times, samples, stated)


def _memory(stretches: Sequence[Stretch]) -> float:
    """The time in which the samples of the longest stretch change by their own deviation."""
    longest = max(stretches, key=len)
    times, samples = longest.times, longest.samples
    variances = np.nanvar(samples, axis=0) if np.isfinite(samples).any(axis=0).all() else np.nan
    for lag in np.unique(np.geomspace(1, max(1, len(times) - 1), 30).astype(int)):
        changes = (samples[lag:] - samples[:-lag]) ** 2
        means = np.nansum(changes, axis=0) / np.maximum(np.isfinite(changes).sum(axis=0), 1)
        if np.mean(means / (variances + 1e-300)) > 1 and (
            span := np.median(times[lag:] - times[:-lag])
        ):
            return float(span)
    return float(max(np.ptp(s.times) for s in stretches))


def _unbroken(stretch: Stretch, longest: float) -> list[Stretch]:
    """A gap parts two stretches if each is long enough to fix a start of its own."""
    cuts = [0]
    for cut in 1 + np.flatnonzero(np.diff(stretch.times) > longest):
        cuts += [int(cut)] * int(min(cut - cuts[-1], len(stretch) - cut) >= 2 * FEWEST_STEPS)
    return [stretch[start:end] for start, end in zip(cuts, [*cuts[1:], len(stretch)])]


def _some_of(stretches: list[Stretch], most: int) -> list[Stretch]:
    """About so many samples, in pieces from all over the stretches and from the start of each."""
    share = most / sum(map(len, stretches))
    if share >= 1:
        return stretches
    pieces = []
    for stretch in stretches:
        kept = max(FEWEST_STEPS, int(share * len(stretch)))
        count = max(1, round(PIECES * kept / most))
        starts = np.linspace(0, len(stretch) - kept // count, count).astype(int).clip(0)
        pieces += [stretch[start : start + kept // count] for start in starts]
    return pieces


def _completed(
    system: FirstOrder, pieces: list[Stretch], switches: np.ndarray
) -> Iterator[Stretch]:
    """The pieces of one run, with nodes at the switches. Each given value goes to the nearest."""
    points = np.array([condition.at for condition in system.model.conditions])
    distances = [np.maximum(piece.times[0] - points, points - piece.times[-1]) for piece in pieces]
    for i, piece in enumerate(pieces):
        givens = np.where(np.argmin(distances, axis=0) == i, points, np.nan)
        times = np.union1d(piece.times, givens[np.isfinite(givens)])
        times = np.union1d(times, switches[(times[0] < switches) & (switches <= times[-1])])
        if i == 0 and len(times) > 1 and len(system.responses) < len(system.parts):
            times = np.r_[times, times[0] + (times[1] - times[0]) * LADDER]
        yield _with_nodes(piece, times, givens)


def _with_nodes(stretch: Stretch, times: np.ndarray, givens: np.ndarray) -> Stretch:
    """With a column for each given value, whose miss is sampled as 0 at its time."""
    times = np.r_[stretch.times, np.setdiff1d(times, stretch.times)]
    rows, count = stretch.samples.shape
    samples, stated = np.full((2, len(times), count + len(givens)), np.nan)
    samples[:rows, :count], stated[:rows, :count] = stretch.samples, stretch.stated
    for column, at in enumerate(givens, count):
        samples[np.flatnonzero(times == at)[:1], column] = 0
    return Stretch(stretch.run, times, samples, stated)[np.argsort(times, kind="stable")]


def _filled(nodes: Nodes) -> Nodes:
    """No step is much longer than those around it, nor a large part of its stretch."""
    stretch = np.cumsum(nodes.fresh) - 1
    spans = np.bincount(stretch, nodes.steps)[stretch]
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(nodes.steps, 3, "edge"), 7)
    around = np.maximum(3 * np.sort(windows, axis=1)[:, -3], spans / 1000)
    fewest = np.clip(2000 / nodes.fresh.sum(), 4, FEWEST_STEPS)
    longest = np.minimum(around, spans / fewest) + 1e-300
    return nodes.split(np.maximum(1, np.ceil(nodes.steps / longest - 1e-6)).astype(int))[0]


def _sizes(course: Course, memory: float) -> np.ndarray:
    """A derivative of a measured field is as large as that changes within its memory."""
    samples = course.nodes.samples
    of_field = {}
    for i in course.measured:
        values = samples[course.nodes.seen[:, i], i]
        if not len(values):
            raise PidslError(f"the data has no value of {course.columns[i].name}")
        of_field[course.columns[i].name] = values.std() or abs(values[0]) or 1.0
    return np.array([of_field.get(a.name, np.nan) / memory ** a.orders[0] for a in course.columns])
