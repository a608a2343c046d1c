"""The shortlist of formulas for a table, and whether its leader deserves to be called a law."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from pidsl.collapse.formula import search
from pidsl.collapse.formula.fitting import Observations, evaluate
from pidsl.collapse.formula.grammar import rebased, walk
from pidsl.collapse.formula.pool import HOPE, FormulaPool, Scored
from pidsl.collapse.formula.simplify import simplified
from pidsl.collapse.formula.variables import Groups, Spellings
from pidsl.collapse.noise import likeliest, tame
from pidsl.collapse.sample import spaced
from pidsl.model.progress import tracked

SEARCH_ROWS = 500  # the shortlist is then fitted to every row
DECISIVE = 3.0  # the lead, in bits, that a law needs over a materially different formula
UNSEEN = 0.35  # for each bit of a long law, most of whose rivals the search cannot have seen
MOSTLY = 0.95  # of the places beyond the data, at which two formulas must agree
CARRIED = 30  # formulas that are fitted anew when the weights change
RIVALS, LISTED = 60, 5
TURN = 3.0  # bits
USEFUL = 0.1  # of the variance: a formula that leaves more is not worth its brevity


@dataclass(frozen=True, eq=False)
class Readings:
    groups: Groups
    output: np.ndarray
    scale: np.ndarray  # what the target was multiplied by
    beyond: Groups  # where a user would go next
    spellings: Spellings
    stated: np.ndarray | None = None  # each output's standard deviation, if it has an error bar

    def weighed(self, fitted: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """The weight of each row, as these fitted values show it; 0 for a wild one."""
        fitted = np.where(np.isfinite(fitted), fitted, self.output)
        noise = self.stated
        if noise is None:
            noise = likeliest(self.output, fitted, self.scale, kept)
        weights = noise.min() / np.maximum(noise, 1e-300) if noise.min() else np.ones(len(noise))
        # In steps, so that round-off in the curve cannot steer the search.
        weights = 2 ** (np.round(8 * np.log2(weights)) / 8) if self.stated is None else weights
        variation = np.std(self.output[kept] * weights[kept]) + np.ptp(self.output) * weights.min()
        size = min(variation, np.sqrt(np.mean((self.output * weights)[kept] ** 2)))
        kept = tame(abs(self.output - fitted) * weights, size)
        return np.asarray(weights * np.isin(np.arange(len(weights)), kept))

    def observed(self, weights: np.ndarray, rows: np.ndarray) -> Observations:
        return Observations(Groups(self.groups.values[:, rows]), self.output[rows], weights[rows])

    def pool(self, weights: np.ndarray) -> FormulaPool:
        rows = np.flatnonzero(weights)
        rows = rows[spaced(len(rows), SEARCH_ROWS)]
        pool = FormulaPool(self.observed(weights, rows), self.spellings)
        search.begin(pool)
        return pool


@dataclass(frozen=True, eq=False)
class Shortlist:
    formulas: list[Scored]  # best first
    lawful: bool  # whether the first explains the data, and has no rival
    weights: np.ndarray  # of each row's target, and 0 for a wild one
    decisive: int  # the place beyond the data at which the first two differ most

    def rebased(self, change: np.ndarray, ratio: np.ndarray) -> "Shortlist":
        """In other groups and for another output, as `grammar.rebased` takes them."""
        if np.array_equal(change, np.eye(len(change))) and not ratio.any():
            return self
        positive = [True] * len(change)
        anew = lambda terms: simplified(rebased(terms, change, ratio), positive) or terms  # if 0
        return replace(self, formulas=[replace(f, terms=anew(f.terms)) for f in self.formulas])


def shortlist(readings: Readings, fitted: np.ndarray, kept: np.ndarray) -> Shortlist:
    """`fitted` and `kept` are a smooth curve's values, and the rows that it did not find wild."""
    weights = readings.weighed(fitted, kept)
    pool = readings.pool(weights)
    for effort in tracked(search.ROUNDS if len(readings.groups) else (), "rounds"):
        search.extend(pool, effort)
        closer = evaluate(pool.leader.terms, readings.groups)
        if np.nanmedian(abs(closer - readings.output)) < 1.2 * np.nanmedian(
            abs(fitted - readings.output)
        ):
            weights, pool = _reweighed(readings, closer, weights, pool)
        if search.is_settled(pool, effort, _is_alone(pool, readings.beyond)):
            break
    ranked = pool.ranked()
    lawful = ranked[0].explains and _is_alone(pool, readings.beyond) and _is_seen(ranked[0], pool)
    near = [formula for formula in ranked if formula.length < ranked[0].length + HOPE][:RIVALS]
    if not lawful:
        near.sort(key=lambda formula: formula.length + _doubt(formula, pool, readings.beyond))
    diverse, fine = (
        list(islice(_different(near, pool, readings.beyond, k), LISTED)) for k in (3, 1)
    )
    listed = list(dict.fromkeys([*diverse, *fine]))[:LISTED]
    listed = list(dict.fromkeys([*listed, *sorted(_front(ranked, pool), key=ranked.index)]))
    first, *others = (evaluate(formula.terms, readings.beyond) for formula in listed[:2])
    gaps = (
        np.nan_to_num(abs(first - others[0]) / (abs(first) + abs(others[0]))) if others else first
    )
    return Shortlist(listed, lawful, weights * abs(readings.scale), int(gaps.argmax()))


def _is_alone(pool: FormulaPool, beyond: Groups) -> bool:
    """Whether every formula that is nearly as short as the best one agrees with it."""
    ranked = pool.ranked()
    lead = max(DECISIVE, UNSEEN * ranked[0].rough - 2 * DECISIVE)
    near = [formula for formula in ranked if formula.length < ranked[0].length + lead]
    return len(list(islice(_different(near, pool, beyond), 2))) == 1


def _is_seen(formula: Scored, pool: FormulaPool) -> bool:
    """Repeats tell nothing of a shape, and any curve passes through two values of a group.

    A switch has no other values to miss.
    """
    held = np.any([term.exponents for term in walk(formula.terms)], axis=0)
    values = pool.data.groups.values[held].astype(np.float32)
    values = values[[len(np.unique(group)) > 2 or group.all() for group in values]]
    if not len(values):
        return True
    settings = np.unique(values, axis=1).shape[1]
    return min(len(np.unique(group)) for group in values) > 2 and formula.rough < 3 * settings


def _doubt(formula: Scored, pool: FormulaPool, beyond: Groups) -> float:
    """Bits against one of several rivals: for its length, and for turning where the data ends."""
    count, turns = len(beyond), False
    for nudge in 1 + 1e-4 * np.eye(count)[:, :, None]:
        rising = [
            np.sign(evaluate(formula.terms, Groups(g.values * nudge)) - evaluate(formula.terms, g))
            for g in (pool.data.groups, beyond)
        ]
        usual = np.sign(np.nansum(rising[0]))
        turns |= np.mean(rising[0] == usual) > 0.8 and bool(np.any(rising[1] == -usual))
    return UNSEEN * formula.rough + TURN * turns


def _front(ranked: list[Scored], pool: FormulaPool) -> list[Scored]:
    """The shortest useful formula, the most exact, and the best of those halfway in length."""
    data = pool.data
    level = np.average(data.output, weights=data.weights**2)
    limit = max(
        USEFUL * float(np.sum((data.weighted - level * data.weights) ** 2)), ranked[0].squares
    )
    shortest = min((f for f in ranked if f.squares <= limit), key=lambda f: f.rough)
    exactest = ranked[0] if ranked[0].explains else min(ranked, key=pool.promise)
    halfway = [f for f in ranked if 2 * f.rough <= shortest.rough + exactest.rough]
    return [shortest, exactest, min(halfway or [shortest], key=pool.promise)]


def _reweighed(
    readings: Readings, fitted: np.ndarray, weights: np.ndarray, pool: FormulaPool
) -> tuple[np.ndarray, FormulaPool]:
    new = readings.weighed(fitted, np.flatnonzero(weights))
    both = np.flatnonzero(new * weights)
    if search.is_exact(pool):
        return weights.mean() * (new > 0) * (weights == 0) + weights, pool
    if np.array_equal(new > 0, weights > 0) and np.log(new[both] / weights[both]).std() < 0.2:
        return weights, pool
    fresh = readings.pool(new)
    for key in (lambda formula: formula.length, pool.promise):
        best = sorted(pool.formulas.values(), key=key)[:CARRIED]
        fresh.consider((formula.terms for formula in best), "decimals")
    return new, fresh


def _different(
    ranked: list[Scored], pool: FormulaPool, beyond: Groups, times: float = 1
) -> Iterator[Scored]:
    """Those that differ from every better one, beyond the data, by more than its own scatter."""
    scatter = max(np.sqrt(ranked[0].squares) / np.linalg.norm(pool.data.weighted), 1e-6)
    seen: list[np.ndarray] = []
    for formula in ranked:
        values = evaluate(formula.terms, beyond)
        if not any(_agree(values, other, times * scatter) for other in seen):
            seen.append(values)
            yield formula


def _agree(values: np.ndarray, other: np.ndarray, share: float) -> bool:
    defined = np.isfinite(other)
    return bool(np.mean((abs(values - other) <= share * abs(other))[defined]) >= MOSTLY)
