"""Starting values for the unknowns of a rate, and a first path for each."""

import numpy as np

from pidsl.fit.starts import draw_starts
from pidsl.fit.trajectories.course import Course
from pidsl.model.factored import whole
from pidsl.model.numeric import evaluate
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.shooting.start import bridged

DRAWS = 500
TIME = Atom(name="time scale")

Timed = tuple[np.ndarray, np.ndarray]  # times, and values at those


def drawn(
    course: Course, rng: np.random.Generator, series: Timed | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Values (draws, slots), and sizes of the states that no data shows (draws, those states).

    Every second draw gives each term of a rate a time scale of its own. Frequencies come from
    the spectrum of the `series`, by default the first response.
    """
    pooled, samples, hidden = course.slots.pooled, _samples(course), _hidden(course)
    if series is None:
        seen = course.nodes.seen[:, course.measured[0]]
        series = course.nodes.times[seen], course.nodes.samples[seen, course.measured[0]]
    model = course.system.model
    spectra = {model.atom(model.axes[0]): series} if np.ptp(series[0]) else {}
    halves = [
        draw_starts(_rules(course, apart), pooled, samples, DRAWS, rng, spectra, hidden)
        for apart in (True, False)
    ]
    values, levels = np.split(np.hstack(halves).reshape(2 * DRAWS, -1), [len(pooled)], axis=1)
    return course.slots.spread(values), levels


def _hidden(course: Course) -> list[Atom]:
    return [atom for atom, size in zip(course.system.rates, course.sizes) if np.isnan(size)]


def first_paths(course: Course, values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Straight lines between the samples. An unmeasured field stays at its given or drawn level."""
    nodes, hidden, names = course.nodes, _hidden(course), list(course.slots.places)
    paths = np.zeros((len(values), *nodes.samples.shape))
    for i in course.measured:
        paths[:, :, i] = bridged(nodes.samples[:, i], nodes.times, np.cumsum(nodes.fresh))
    for atom, level in zip(hidden, levels.T):
        paths[:, :, course.columns.index(atom)] = level[:, None] * (atom.orders == (0,))

    def lookup(atom: Atom) -> np.ndarray:
        if atom.name in names:
            return np.asarray(values[:, course.places[names.index(atom.name)]])
        return np.asarray(course.constant(atom.name)[nodes.runs])

    for condition in course.system.model.conditions:
        if condition.atom in hidden and condition.value:
            paths[:, :, course.columns.index(condition.atom)] = evaluate(condition.value, lookup)
    return paths


def _rules(course: Course, apart: bool) -> list[Polynomial]:
    """Sums whose terms should be about equally large."""
    system, time = course.system, Polynomial.of(TIME)
    change = lambda atom: Polynomial.of(
        atom._replace(name=f"change of {atom.name}") if atom in system.responses else atom
    )
    rules = [Polynomial.of(atom) - reading for atom, reading in system.readings.items()]
    rules += [Polynomial.of(c.atom) - c.value for c in system.model.conditions if c.value]
    rules += [time - whole(lag.arguments[1]) for lag in system.lags]
    for state, rate in system.rates.items():
        terms = [Polynomial({product: number}) for product, number in rate.key] if apart else [rate]
        rules += [change(state) - term * time for term in terms]
    return rules


def _samples(course: Course) -> dict[Atom, np.ndarray]:
    """Values of all that is known, from which the sizes of the unknowns follow."""
    system, nodes, model = course.system, course.nodes, course.system.model
    steps = nodes.steps[nodes.seen[:, course.measured].any(axis=1) & (nodes.steps > 0)]
    span = np.bincount(np.cumsum(nodes.fresh), nodes.steps).max()
    samples = {
        TIME: np.geomspace(np.quantile(steps, 0.1), span, 100),
        model.atom(model.axes[0]): nodes.times,
    }
    for i, atom in enumerate(course.columns[: len(system.parts)]):
        if i in course.measured:
            samples[atom] = nodes.samples[:, i]
            samples[atom._replace(name=f"change of {atom.name}")] = course.sizes[i : i + 1]
        elif np.isfinite(course.sizes[i]):
            samples[atom] = course.sizes[i : i + 1]
    for name, signals in course.signals.items():
        samples[model.atom(name)] = np.concatenate([signal.values for signal in signals])
    samples |= {lag: samples[next(lag.arguments[0].atoms())] for lag in system.lags}
    return samples | {Atom(name=n): course.constant(n) for n in (*course.params, *model.constants)}
