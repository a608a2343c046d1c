"""Add nodes where the error of a step would show beside the noise."""

from dataclasses import replace

import numpy as np

from pidsl.fit.trajectories.course import Course
from pidsl.fit.trajectories.descent import Trials
from pidsl.fit.trajectories.sweep import Sweep, Weights
from pidsl.shooting.collocation import interpolated
from pidsl.shooting.nodes import Points, before

MOST_NODES = 4_000  # or four for each sample
FINEST = 1e-7  # of a state's size: no step need be more exact
MOST_PARTS = 6


def refined(
    course: Course, weights: Weights, trials: Trials, tolerance: float
) -> tuple[Course, Weights, Trials] | None:
    """On nodes where the first trial's steps err by about this share of a size. None if they do."""
    sweep = Sweep(course, weights, trials.values, trials.paths)
    samples = course.nodes.seen[:, course.measured].any(axis=1).sum()
    errors = step_errors(sweep, trials)[0] / max(tolerance, FINEST)
    wished = np.clip(np.ceil(errors ** (0.5 if weights.lean else 0.25) - 0.2), 1, MOST_PARTS) - 1
    room = (max(MOST_NODES, 4 * samples) - len(wished)) / max(1, wished.sum())
    parts = 1 + (wished * np.clip(room, 0, 1)).astype(int)
    if parts.max() < 2 or sweep.blown[0]:
        return None
    nodes, step, _ = course.nodes.split(parts)
    _, steps, along = sweep.steps.nodes.split(np.tile(parts, len(trials.paths)))
    paths = between_nodes(sweep, steps, along)
    finer = replace(trials, paths=paths.reshape(len(trials.paths), len(nodes), -1))
    return course.on(nodes), replace(weights, deviations=weights.deviations[step]), finer


def between_nodes(sweep: Sweep, step: np.ndarray, along: np.ndarray) -> np.ndarray:
    """The paths, end to end, part of the way along some steps. A stiff law's rates are no guide."""
    path = np.concatenate(sweep.paths)
    if not sweep.weights.lean:
        return interpolated(sweep.steps, path, step, along)
    return np.asarray(path[step] - (1 - along[:, None]) * (path - before(path))[step])


def tolerance_of(course: Course, weights: Weights) -> float:
    """The errors of a stretch's steps add up, while its samples average their noise away."""
    samples = course.nodes.seen[:, course.measured].any(axis=1).sum()
    return weights.noise_share(course) / max(30, samples / course.nodes.fresh.sum())


def step_errors(sweep: Sweep, trials: Trials) -> np.ndarray:
    """By how much each step's cubic misses the rates at a quarter of the step, in sizes.

    At the ends and the middle it meets them by construction. The shape is (trials, nodes).
    """
    steps, nodes, equations = sweep.steps, sweep.steps.nodes, sweep.equations
    count, quarters = len(equations.states), np.full(len(nodes), 0.25)
    states = between_nodes(sweep, np.arange(len(nodes)), quarters)
    points = Points(nodes.times - 0.75 * nodes.steps, nodes.runs)
    evaluate = equations.at(points, states.T[:count, None], np.zeros((1, len(steps.slopes))))
    rates = np.empty((count, 1, len(nodes)))
    for place, rate in zip(rates, equations.rates):
        place[...] = evaluate(rate)
    # The slope of the cubic there is that of the parabola through the three rates.
    slope = 0.75 * before(steps.rates) + 0.25 * steps.rates - 0.375 * steps.curvature
    off = (
        (sweep.weights.lean - 0.45) * (steps.rates - before(steps.rates))
        if sweep.weights.lean
        else rates[:, 0].T - slope
    )
    misses = np.einsum("kij,kj->ki", steps.gains[:, :count], nodes.steps[:, None] * off)
    shares = np.abs(misses).reshape(*trials.paths.shape[:2], count) / sweep.sizes[:, :, :count]
    return np.asarray(np.nan_to_num(shares).max(axis=2, initial=0))
