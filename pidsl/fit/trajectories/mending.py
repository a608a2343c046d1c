"""Which term a rate lacks."""

from dataclasses import replace

import numpy as np

from pidsl.fit.library import candidates
from pidsl.fit.objective import SHARED, Slots
from pidsl.fit.trajectories.descent import Trials
from pidsl.fit.trajectories.search import annealed
from pidsl.fit.trajectories.shooting import Shooting
from pidsl.fit.trajectories.sweep import Sweep
from pidsl.fit.verdict import gains_of, mend_if_sure
from pidsl.model.expression import Node, written
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.model.tasks import Expression
from pidsl.results.fit import Mend

TRIED = 2
COEFFICIENT = "~"  # the name of the new term's unknown, which sorts last


def mend_of(shooting: Shooting, values: np.ndarray) -> Mend | None:
    """Terms are ranked on a path that may follow the samples. The best are then truly fitted."""
    course, system, trials = shooting.course, shooting.course.system, shooting.solved(values[None])
    loose = replace(shooting.weights, horizon=1)
    paths = trials.paths
    for _ in range(3):
        sweep = Sweep(course, loose, trials.values, paths)
        paths = paths + sweep.move(sweep.residuals)
    changes, nodes = np.zeros((1, len(course.places))), sweep.steps.nodes
    at_ends = sweep.equations.at(nodes.ends, sweep.paths[0].T[: len(system.rates), None], changes)
    at_middles = sweep.equations.at(nodes.middles, sweep.steps.middles.T[:, None], changes)
    offers, columns, ranks = [], [], []
    for i in np.flatnonzero(sweep.equations.forced).tolist():
        state = course.columns[i]
        for rank, (node, term) in enumerate(_terms(shooting, state, paths[0])):
            ranks.append(rank)  # of terms that do about equally, the plainer comes first
            ends, middles = (at(term) + np.zeros((1, len(nodes))) for at in (at_ends, at_middles))
            offers.append(
                (state, node, term, course.sizes[course.measured[0]] / np.abs(ends).mean())
            )
            columns.append(sweep.whitening(sweep.steps.response(i, ends, middles)).ravel())
    if not offers:
        return None
    gains = gains_of(sweep.residuals[0], sweep.slopes[0], np.array(columns))
    before = Sweep(course, shooting.weights, trials.values, trials.paths).squares[0]
    found = []
    for i in np.argsort(-gains * (1 - 0.01 * np.array(ranks) ** 0.5), kind="stable")[:TRIED]:
        state, node, term, size = offers[i]
        after = _squares_with(shooting, replace(trials, paths=paths), state, term, size)
        found.append(Mend(system.lines[state.name], node, float(np.sqrt(after / before))))
    freedom = course.nodes.seen[:, course.measured].sum() - len(values) - course.spent
    best = min(found, key=lambda mend: np.nan_to_num(mend.left, nan=np.inf))
    return mend_if_sure(found[0] if found[0].left < 1.1 * best.left else best, freedom, len(offers))


def _terms(shooting: Shooting, state: Atom, path: np.ndarray) -> list[tuple[Node, Polynomial]]:
    system, model = shooting.course.system, shooting.course.system.model
    rate, owner = Polynomial.of(state.derived(0)), model.owners[state.name]
    dimension = owner.dimension / model.quantities[model.axes[0]].dimension ** (state.orders[0] + 1)
    direction = owner.direction.at(model.index(state.name))
    target = Expression(written(rate, model.axes), dimension, direction, (rate,))
    seen = dict(zip(system.rates, path.T))
    for name, signals in shooting.course.signals.items():
        seen[model.atom(name)] = np.concatenate([signal.values for signal in signals])
    extents = {atom: (float(values.min()), float(values.max())) for atom, values in seen.items()}
    usable = lambda atom: atom in seen or atom.name in model.constants
    terms = candidates(model, target, state.orders[0], usable, extents)
    return [(term.form, term.components[0]) for term in terms]


def _squares_with(
    shooting: Shooting, trials: Trials, state: Atom, term: Polynomial, size: float
) -> float:
    course, slots = shooting.course, shooting.slots
    rates = dict(course.system.rates)
    rates[state] += Polynomial.of(Atom(name=COEFFICIENT)) * term
    wider = Slots(
        (*slots.names, COEFFICIENT),
        (*slots.runs, SHARED),
        np.r_[slots.low, -np.inf],
        np.r_[slots.high, np.inf],
    )
    course = replace(course, system=replace(course.system, rates=rates), slots=wider)
    typical = np.r_[shooting.weights.typical, size / course.step ** (state.orders[0] + 1)]
    start = replace(trials, values=np.c_[trials.values, 0])
    return float(annealed(course, replace(shooting.weights, typical=typical), start).squares[0])
