"""Find the trajectories that fit best, with no starting values."""

from dataclasses import replace

import numpy as np

from pidsl.fit.objective import SHARED
from pidsl.fit.starts import draw_starts
from pidsl.fit.trajectories.course import Course
from pidsl.fit.trajectories.ensemble import Sweep, Trials, Weights, descended
from pidsl.fit.trajectories.mesh import refined, step_errors
from pidsl.model.factored import whole
from pidsl.model.numeric import evaluate
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.shooting.start import bridged

FIRST_NOISE = 0.03  # of a response's size
FIELD, FEWEST = 16, 6  # trials for each unknown; and in all, however long the record
NODE_BUDGET = 6_000  # of all the trials together
FINALISTS = 4
SIGN_PRICE = 4  # as a chi-square, for each negative value
STIFF = 300  # the fastest rate times a step, beyond which the steps stay crude
STIFF_LEAN = 0.55  # nearly the trapezoidal rule, but what is fast dies away
DRAWS = NODE_BUDGET // 10
LEG = 5  # sweeps, after which the worse half is dropped
TIME = Atom(name="time scale")


def first_weights(course: Course, typical: np.ndarray) -> Weights:
    stated = course.nodes.stated
    return Weights(np.where(np.isnan(stated), FIRST_NOISE * course.sizes, np.sqrt(stated)), typical)


def raced(course: Course, seed: int) -> tuple[Course, Weights, Trials]:
    """The law is first allowed to err within a step, and then ever less.

    So a path stays near the samples while the values are poor, and no trial loses its phase.
    """
    unknowns = max(1, len(course.slots.places))
    count = int(np.clip(NODE_BUDGET / len(course.nodes), FEWEST, FIELD * unknowns))
    trials, typical = drawn(course, count, np.random.default_rng(seed))
    weights = first_weights(course, typical)
    for leg, horizon in enumerate([1, *_horizons(course)]):
        lean = weights.lean if leg else seed % 2
        if lean and leg == 2:
            lean = STIFF_LEAN * _is_stiff(course, weights, trials)
        weights = replace(weights, horizon=horizon, lean=lean)
        trials = descended(
            course, weights, trials, course.slots.bounds, LEG + (leg == 0), 1e-3, leg == 0
        )
        if not np.isfinite(trials.squares).any():
            break
        count = max(FINALISTS, count // 2)
        trials = _distinct(ranked(course, weights, trials))[:count]
        if (
            leg
            and weights.lean < 1
            and (finer := refined(course, weights, trials, FIRST_NOISE / 3))
        ):
            course, weights, trials = finer
    return course, weights, replace(trials, signed=np.zeros(len(trials.values), bool))


def _horizons(course: Course) -> list[float]:
    longest = np.bincount(np.cumsum(course.nodes.fresh)).max()
    return [*np.geomspace(1, 10 * longest, 4), np.inf]


def annealed(course: Course, weights: Weights, trials: Trials) -> Trials:
    """The legs of a race, for trials that are all to finish."""
    for horizon in _horizons(course):
        now = replace(weights, horizon=horizon)
        trials = descended(course, now, trials, course.slots.bounds, 2 * LEG, 1e-2, horizon == 1)
    return trials


def followed(
    course: Course, weights: Weights, values: np.ndarray
) -> tuple[Course, Weights, Trials]:
    """A solution for all the samples, from the values that some of them gave."""
    start = drawn(course, 1, np.random.default_rng(0), values)[0]
    weights = replace(first_weights(course, weights.typical), lean=weights.lean)
    return course, weights, annealed(course, weights, replace(start, signed=np.zeros(1, bool)))


def _is_stiff(course: Course, weights: Weights, trials: Trials) -> bool:
    """Whether a backward step of the first trial all but wipes out some change."""
    count = len(course.system.rates)
    steps = Sweep(course, weights, trials.values[:1], trials.paths[:1]).steps
    kept = np.abs(np.linalg.eigvals(steps.transitions[~course.nodes.fresh, :count, :count]))
    return bool(kept.min(initial=1) < 1 / STIFF)


def ranked(course: Course, weights: Weights, trials: Trials) -> Trials:
    """Over too long a step a fast decay looks like a slow one, so such steps count as misfit.

    A negative value must fit clearly better, since a law run backwards may fit nearly as well.
    """
    trials = trials[np.isfinite(trials.squares)]
    if not weights.lean:
        errors = step_errors(Sweep(course, weights, trials.values, trials.paths), trials)
        doubt = np.minimum(errors, 1).mean(axis=1) / FIRST_NOISE
        trials = replace(trials, squares=trials.squares * (1 + doubt**2))
    price = np.exp(SIGN_PRICE * (trials.values < 0).sum(axis=1) / course.nodes.seen.sum())
    trials = replace(trials, squares=trials.squares * price)
    return trials[np.argsort(trials.squares, kind="stable")]


def _distinct(trials: Trials) -> Trials:
    """Without the trials that have met a better one."""
    apart = np.abs(trials.values[:, None] - trials.values) > 0.01 * np.abs(trials.values)
    unlike = apart.any(axis=2) | (trials.squares[:, None] > 1.1 * trials.squares)
    return trials[~np.tril(~unlike, -1).any(axis=1)]


def drawn(
    course: Course, count: int, rng: np.random.Generator, given: np.ndarray | None = None
) -> tuple[Trials, np.ndarray]:
    """Half of the draws give each term of a rate a time scale of its own, and half are positive.

    Also a typical size for each slot.
    """
    slots, names = course.slots, list(course.slots.places)
    shared = slots.taking(np.array([places[0] for places in slots.places.values()], int))
    hidden = [atom for atom, size in zip(course.system.rates, course.sizes) if np.isnan(size)]
    shared, samples = replace(shared, runs=(SHARED,) * len(names)), _samples(course)
    halves = [
        draw_starts(_rules(course, apart), shared, samples, DRAWS, rng, also=hidden)
        for apart in (True, False)
    ]
    values, levels = np.split(np.hstack(halves).reshape(2 * DRAWS, -1), [len(names)], axis=1)
    values, levels = values[:, [names.index(name) for name in slots.names]], levels[:count]
    typical, signed = np.median(np.abs(values), axis=0), np.arange(count) % 4 < 2
    values = np.where(
        signed[:, None] & (np.abs(values[:count]) <= slots.high),
        np.abs(values[:count]),
        values[:count],
    )
    values = values if given is None else given[None]
    paths = np.tile(_first_path(course), (count, 1, 1))
    for atom, level in zip(hidden, levels.T):
        paths[:, :, course.columns.index(atom)] = level[:, None] * (atom.orders == (0,))

    def lookup(atom: Atom) -> np.ndarray:
        if atom.name in names:
            return np.asarray(values[:, course.places[names.index(atom.name)]])
        return np.asarray(course.constant(atom.name)[course.nodes.runs])

    for condition in course.system.model.conditions:
        if condition.atom in hidden and condition.value:
            paths[:, :, course.columns.index(condition.atom)] = evaluate(condition.value, lookup)
    return Trials(values, paths, np.full(count, np.inf), signed), typical


def _first_path(course: Course) -> np.ndarray:
    nodes, path = course.nodes, np.zeros(course.nodes.samples.shape)
    for i in course.measured:
        path[:, i] = bridged(nodes.samples[:, i], nodes.times, np.cumsum(nodes.fresh))
    return path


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
