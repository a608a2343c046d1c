"""Fit ordinary differential equations to runs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pidsl.data.deviations import load_measured_runs
from pidsl.data.records import Run
from pidsl.fit.appraisal import Appraisal
from pidsl.fit.correlation import SUSPECT, drift_of
from pidsl.fit.objective import SHARED, Observed, Slots, check_size, polish
from pidsl.fit.signs import plainest
from pidsl.fit.statement import Balance, names_in
from pidsl.fit.trajectories.course import Course
from pidsl.fit.trajectories.curves import on_all_samples, portraits_of
from pidsl.fit.trajectories.first_order import FirstOrder, first_order
from pidsl.fit.trajectories.laying import FEWEST_STEPS, lay
from pidsl.fit.trajectories.mending import mend_of
from pidsl.fit.trajectories.mesh import refined, tolerance_of
from pidsl.fit.trajectories.search import followed, raced, ranked
from pidsl.fit.trajectories.shooting import Shooting
from pidsl.fit.verdict import SURE, TOLERATED, error_of
from pidsl.fit.weighting import Optimum, likeliest, weighed
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.progress import tracked
from pidsl.model.quantity import Role
from pidsl.model.tasks import Fit
from pidsl.results.fit import FitRecord, Start

FLAT = 1e-5  # slopes are difference quotients, so a combination with a smaller one has none
SAME = 1e-3  # sums of squares that differ by this share are equal, on the nodes of a search
REPEATED = 0.03  # likewise, in two races
EXACT = 1e-3  # of a response's variation: the steps of a search may err by so much
SEARCHED, FITTED = 1_500, 10_000  # the most samples, after averaging
RACES = 6
REFINEMENTS = 6


def fit_trajectories(model: Model, task: Fit, balances: Sequence[Balance], data: Any) -> FitRecord:
    system, equal = first_order(model, balances), task.weights == "equal"
    parts = [*system.parts, *(condition.value for condition in model.conditions)]
    names = [
        *(a.name for a in system.responses),
        *system.inputs,
        *names_in(model, parts, Role.PARAM),
    ]
    loaded = load_measured_runs(model, names, data, keep_repeats=True)
    runs: Sequence[Run] = loaded.runs
    slots = Slots.of(model, names_in(model, parts, Role.UNKNOWN), len(runs))
    course = lay(system, slots, runs, equal, FITTED)
    check_size(int(course.nodes.seen[:, course.measured].sum()), len(slots), spent=course.spent)
    shooting, minima = _searched(course, runs, equal)
    alike = minima[(minima < 0).sum(axis=1) <= (minima[0] < 0).sum()]
    again = lambda other: polish(other, alike, 15, 1e-4).values[0]
    (first, chance), *others = likeliest(shooting, minima[0], equal, again)
    appraisal = Appraisal([(_on_fine_nodes(first), chance), *others], course.spent, FLAT)
    solution, final = appraisal.solution, _shooting(appraisal.solution)
    mend = None if _looks_like_noise(final, solution.values) else mend_of(final, solution.values)
    record = appraisal.record(model, task, [run.key for run in runs], [mend] * len(course.measured))
    sweep = final.sweep(solution.values[None])
    return replace(
        on_all_samples(record, sweep, runs),
        rival=appraisal.rival(model, minima),
        starts=tuple(_starts(system, final.course, sweep.paths[0], runs)),
        remarks=loaded.notes,
        portraits=tuple(portraits_of(appraisal, sweep, runs)),
    )


def _searched(course: Course, runs: Sequence[Run], equal: bool) -> tuple[Shooting, np.ndarray]:
    """Minima, the best first. Races are run until one leaves only noise, or repeats the best."""
    small, best = _for_searching(course, runs, equal), None
    for seed in tracked(range(RACES), "searches"):
        if not (race := _race(small, seed, best)):
            continue
        repeated = best and abs(race.squares / best.squares - 1) < REPEATED
        best = race if not best or race.squares < best.squares * (1 - SAME) else best
        if repeated or _looks_like_noise(best.shooting, best.minima[0]):
            break
    if not best:
        hint = "give bounds to the unknowns, or an initial value with `given`"
        raise PidslError("every trajectory that was tried blows up", hint=hint)
    if small is course:
        return best.shooting, best.minima
    return Shooting(*followed(course, best.shooting.weights, best.minima[0])), best.minima[:1]


def _for_searching(course: Course, runs: Sequence[Run], equal: bool) -> Course:
    """Of a long record, some pieces. Of many runs, some, unless each has unknowns of its own."""
    if (count := int(course.nodes.seen.any(axis=1).sum())) <= 2 * SEARCHED:
        return course
    if set(course.slots.runs) <= {SHARED}:
        runs = runs[:: 1 + min(count, FEWEST_STEPS * len(runs)) // SEARCHED]
    return lay(course.system, course.slots, runs, equal, SEARCHED)


class _Finish(NamedTuple):
    squares: float
    shooting: Shooting
    minima: np.ndarray


def _race(course: Course, seed: int, best: _Finish | None) -> _Finish | None:
    misfit = None
    if best:
        [first, *_] = best.shooting.compared(best.minima[0])
        misfit = first.inputs[course.system.model.axes[0]], first.misfit
    shooting = Shooting(*raced(course, seed, misfit))
    polished = polish(shooting, shooting.known.values, 15, 1e-5)
    if not np.isfinite(polished.squares[0]):
        return None
    trials = shooting.solved(polished.values[np.isfinite(polished.squares)])
    trials = ranked(shooting.course, shooting.weights, trials)
    tied, near = (trials.values[trials.squares <= trials.squares[0] * f] for f in (1 + SAME, 4))
    leader = plainest(shooting, tied, shooting.weights.typical, {}, same=SAME)
    return _Finish(float(trials.squares[0]) + 1e-6, shooting, np.vstack([leader, near]))


def _looks_like_noise(shooting: Shooting, values: np.ndarray) -> bool:
    """A small misfit does unless neighbours surely share it. A large one needs many rows too."""
    observed = shooting.compared(values)
    fitted = (len(values) + shooting.course.spent) / len(observed)

    def is_noise(one: Observed) -> bool:
        error, chance = error_of(one), drift_of(one, fitted).chance
        if error < TOLERATED / 3:
            return error < EXACT or chance > SURE
        return len(one.misfit) > 10 * fitted and chance > SUSPECT

    return all(map(is_noise, observed))


def _on_fine_nodes(solution: Optimum) -> Optimum:
    for _ in range(REFINEMENTS):
        now = _shooting(solution)
        tolerance = tolerance_of(now.course, now.weights)
        finer = refined(now.course, now.weights, now.solved(solution.values[None]), tolerance)
        if not finer or not np.isfinite(
            polish(after := Shooting(*finer), solution.values, 0).squares[0]
        ):
            break
        solution = weighed(after, solution.values, solution.varying)
    return solution


def _shooting(solution: Optimum) -> Shooting:
    assert isinstance(solution.objective, Shooting)
    return solution.objective


def _starts(
    system: FirstOrder, course: Course, path: np.ndarray, runs: Sequence[Run]
) -> list[Start]:
    labels = [system.label(state) for state in system.rates]
    return [
        Start(
            runs[run].key,
            float(course.nodes.times[node]),
            dict(zip(labels, map(float, path[node]))),
            dict(runs[run].params),
        )
        for run, node in zip(*np.unique(course.nodes.runs, return_index=True))
    ]
