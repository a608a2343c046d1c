"""Lay measured runs on nodes: fewer where samples are dense, and more where they are sparse."""

from collections.abc import Sequence
from dataclasses import replace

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
    responses = [atom.name for atom in system.responses]
    signals = {name: [_signal(run, name) for run in runs] for name in system.inputs}
    smooth = [name for name, each in signals.items() if not all(s.switched for s in each)]
    raw = [_stretch(i, run, [*responses, *smooth], equal) for i, run in enumerate(runs)]
    stretches = thinned(raw)
    for place, name in enumerate(smooth, len(responses)):
        signals[name] = [Signal.of(s.times, s.samples[:, place]) for s in stretches]
    stretches = [
        replace(s, samples=s.samples[:, : len(responses)], stated=s.stated[:, : len(responses)])
        for s in stretches
    ]
    stretches = [
        s[np.flatnonzero(np.isfinite(s.samples).any(axis=1))[0] :] if not signals else s
        for s in stretches
        if np.isfinite(s.samples).any()
    ]
    steps = np.concatenate([np.diff(s.times) for s in stretches])
    if not (steps > 0).any():
        raise PidslError(
            f"every run has one value of {system.model.axes[0]}, and needs at least two"
        )
    step, memory = float(np.median(steps[steps > 0])), _memory(stretches)
    pieces = [piece for s in stretches for piece in _unbroken(s, FORGOTTEN * memory)]
    pieces = some_of(pieces, most)
    firsts = {piece.run: piece for piece in reversed(pieces)}
    switches = lambda run: np.concatenate([[], *(each[run].switches for each in signals.values())])
    full = [
        _completed(system, p, p is firsts[p.run], pieces, switches(p.run), step) for p in pieces
    ]
    atoms = [*system.rates, *system.readings]
    columns = [responses.index(a.name) if a in system.responses else None for a in atoms]
    nodes = as_nodes(full, [*columns, *range(len(responses), full[0].samples.shape[1])])
    params = {name: np.array([run.params[name] for run in runs]) for name in runs[0].params}
    course = Course(system, slots, _filled(nodes), params, signals, np.empty(0), step)
    return replace(course, sizes=_sizes(course, memory))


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


def some_of(stretches: list[Stretch], most: int) -> list[Stretch]:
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
    system: FirstOrder,
    stretch: Stretch,
    is_first: bool,
    all_pieces: list[Stretch],
    switches: np.ndarray,
    step: float,
) -> Stretch:
    """With a node and a column for each given value, and nodes on both sides of each switch."""
    distance = lambda s, at: max(s.times[0] - at, at - s.times[-1], 0)
    own = [s for s in all_pieces if s.run == stretch.run] if system.model.conditions else []
    nearest = lambda at: min(own, key=lambda s: distance(s, at))
    givens = [c.at if nearest(c.at) is stretch else np.nan for c in system.model.conditions]
    times = np.unique([*stretch.times[[0, -1]], *(at for at in givens if at == at)])
    inside = (
        switches[(times[0] < switches) & (switches <= times[-1])]
        if not system.lags
        else np.empty(0)
    )
    times = np.union1d(np.union1d(times, stretch.times), np.r_[inside, inside - INSTANT * step])
    if is_first and len(times) > 1 and len(system.responses) < len(system.parts):
        times = np.r_[times, times[0] + (times[1] - times[0]) * LADDER]
    times = np.r_[stretch.times, np.setdiff1d(times, stretch.times)]
    order = np.argsort(times, kind="stable")
    samples, stated = np.full((2, len(times), stretch.samples.shape[1] + len(givens)), np.nan)
    samples[: len(stretch), : stretch.samples.shape[1]] = stretch.samples
    stated[: len(stretch), : stretch.samples.shape[1]] = stretch.stated
    for column, at in enumerate(givens, stretch.samples.shape[1]):
        samples[np.flatnonzero(times == at)[:1], column] = 0
    return Stretch(stretch.run, times[order], samples[order], stated[order])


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
