"""Find the trajectories that fit best, with no starting values."""

from dataclasses import replace

import numpy as np

from pidsl.fit.starts import PERIODIC
from pidsl.fit.statement import functions_in
from pidsl.fit.trajectories.course import Course
from pidsl.fit.trajectories.descent import Effort, Trials, descended
from pidsl.fit.trajectories.draws import Timed, drawn, first_paths
from pidsl.fit.trajectories.mesh import refined, step_errors
from pidsl.fit.trajectories.sweep import Sweep, Weights

FIRST_NOISE = 0.03  # of a response's size
FIELD, FEWEST = 16, 6  # trials for each unknown; and in all, however long the record
NODE_BUDGET = 6_000  # of all the trials together
FINALISTS = 4
SIGN_PRICE = 4  # as a chi-square, for each negative value
STIFF = 300  # the fastest rate times a step, beyond which the steps stay crude
STIFF_LEAN = 0.55  # nearly the trapezoidal rule, but what is fast dies away
LEG = 5  # sweeps, after which the worse half is dropped


def _first_weights(course: Course, typical: np.ndarray) -> Weights:
    stated = course.nodes.stated
    return Weights(np.where(np.isnan(stated), FIRST_NOISE * course.sizes, np.sqrt(stated)), typical)


def raced(course: Course, seed: int, misfit: Timed | None = None) -> tuple[Course, Weights, Trials]:
    """The law is first allowed to err within a step, and then ever less.

    So a path stays near the samples while the values are poor, and no trial loses its phase. An
    odd seed starts on backward Euler's steps, and leaves them unless the law proves very stiff.
    The `misfit` of an earlier race shows which frequencies that lacked.
    """
    trials, typical = _field(course, np.random.default_rng(seed), misfit)
    weights, count = replace(_first_weights(course, typical), lean=seed % 2), len(trials.values)
    trials = _with_amplitudes(course, replace(weights, horizon=1), trials)
    for leg, horizon in enumerate([1, *_horizons(course)]):
        if weights.lean and leg == 2:
            weights = replace(weights, lean=STIFF_LEAN * _is_stiff(course, weights, trials))
        weights, effort = (
            replace(weights, horizon=horizon),
            Effort(LEG + (leg == 0), 1e-3, leg == 0),
        )
        trials = descended(course, weights, trials, course.slots.bounds, effort)
        if not np.isfinite(trials.squares).any():
            break
        count = max(FINALISTS, count // 2)
        trials = _distinct(ranked(course, weights, trials))[:count]
        if leg and weights.lean < 1:
            course, weights, trials = refined(course, weights, trials, FIRST_NOISE / 3) or (
                course,
                weights,
                trials,
            )
    return course, weights, replace(trials, signed=np.zeros(len(trials.values), bool))


def _field(
    course: Course, rng: np.random.Generator, misfit: Timed | None
) -> tuple[Trials, np.ndarray]:
    """The trials of a race, of which half are positive and stay so, and a size for each slot."""
    most = FIELD * max(1, len(course.slots.places))
    count = int(np.clip(NODE_BUDGET / len(course.nodes), FEWEST, most))
    values, levels = drawn(course, rng, misfit)
    typical, signed, values = (
        np.median(np.abs(values), axis=0),
        np.arange(count) % 4 < 2,
        values[:count],
    )
    values = np.where(
        signed[:, None] & (np.abs(values) <= course.slots.high), np.abs(values), values
    )
    paths = first_paths(course, values, levels[:count])
    return Trials(values, paths, np.full(count, np.inf), signed), typical


def _with_amplitudes(course: Course, weights: Weights, trials: Trials) -> Trials:
    """Fit all but the frequencies first: under too small an amplitude, they would only wander."""
    waves = [wave.inner for part in course.system.parts for wave in functions_in(part, *PERIODIC)]
    held = np.isin(course.slots.names, [atom.name for wave in waves for atom in wave.atoms()])
    if not held.any():
        return trials
    low, high = (np.where(held, trials.values, end) for end in course.slots.bounds)
    return descended(course, weights, trials, (low, high), Effort(LEG + 1, 1e-3, idle=1))


def _horizons(course: Course) -> list[float]:
    longest = np.bincount(np.cumsum(course.nodes.fresh)).max()
    return [*np.geomspace(1, 10 * longest, 4), np.inf]


def annealed(course: Course, weights: Weights, trials: Trials) -> Trials:
    """The legs of a race, for trials that are all to finish."""
    for horizon in _horizons(course):
        now = replace(weights, horizon=horizon)
        trials = descended(
            course, now, trials, course.slots.bounds, Effort(2 * LEG, 1e-2, horizon == 1)
        )
    return trials


def followed(
    course: Course, weights: Weights, values: np.ndarray
) -> tuple[Course, Weights, Trials]:
    """A solution for all the samples, from the values that some of them gave."""
    levels = np.median(drawn(course, np.random.default_rng(0))[1], axis=0, keepdims=True)
    paths = first_paths(course, values[None], levels)
    start = Trials(values[None], paths, np.full(1, np.inf), np.zeros(1, bool))
    weights = replace(_first_weights(course, weights.typical), lean=weights.lean)
    return course, weights, annealed(course, weights, start)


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
