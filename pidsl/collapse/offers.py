"""Fit a formula of the shortlist to every row, and give the unknowns their values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sympy as sp

from pidsl.collapse.assessment import EXPLAINED, explained
from pidsl.collapse.formula import writing
from pidsl.collapse.formula.fitting import FormulaFit, Observations
from pidsl.collapse.formula.grammar import walk
from pidsl.collapse.formula.pool import Scored
from pidsl.collapse.formula.snapping import covariance
from pidsl.collapse.formula.variables import Groups
from pidsl.collapse.formula.verdict import Readings, Shortlist
from pidsl.collapse.reduction import Reduction
from pidsl.numerics.covariance import student
from pidsl.numerics.greedy import first_independent
from pidsl.results.collapse import Offer
from pidsl.results.discovery import Constant
from pidsl.results.estimate import Estimate
from pidsl.symbolic.group import Group


class Written(NamedTuple):
    offer: Offer
    unseen: np.ndarray  # as in an Assessment
    explains_any: bool


def written(
    reduction: Reduction,
    readings: Readings,
    rows: np.ndarray,
    found: Shortlist,
    formula: Scored,
    groups: Sequence[Group],
    output: Group,
) -> Written:
    data = readings.observed(found.weights / abs(readings.scale), np.flatnonzero(found.weights))
    fitted = FormulaFit.of(formula.terms, data).settled(30, 1e-6)
    variance = max(fitted.squares, data.floor) / max(len(data.output) - fitted.free.sum(), 1)
    if readings.stated is not None:  # the scatter may widen the intervals, but not narrow them
        variance = max(
            variance, float((readings.stated * found.weights / abs(readings.scale)).max()) ** 2
        )
    unseen = np.full((len(reduction.sample), 1), np.nan)
    tame = found.weights > 0
    predicted = (data.output - fitted.left_out / data.weights) / readings.scale[tame]
    unseen[reduction.sample.readings(output.powers[0][0])[1][rows[tame]], 0] = predicted
    constants, fitted, pivots = _unknowns(fitted, readings, reduction.constants, variance)
    exact = np.where(pivots, np.sign(fitted.values), fitted.values)
    shown = writing.rounded(
        FormulaFit(fitted.outline, exact, fitted.free & ~pivots, fitted.data), variance
    )
    names, held = [g.name for g in groups], np.any([t.exponents for t in walk(shown)], axis=0)
    offer = Offer(
        output,
        tuple(group for group, is_held in zip(groups, held) if is_held),
        writing.expression(shown, [sp.Symbol(name) for name in names]),
        error=float(np.sqrt(fitted.squares) / (np.linalg.norm(data.weighted) + 1e-300)),
        explains=formula.explains,
        numbers=tuple(writing.intervals(fitted, shown, variance, names, pivots)),
        constants=constants,
    )
    targets = data.output / readings.scale[tame]
    useful = explained(targets[:, None], predicted[:, None], False) > EXPLAINED
    return Written(offer, unseen, useful)


def _unknowns(
    fitted: FormulaFit, readings: Readings, unknowns: Sequence[Constant], variance: float
) -> tuple[tuple[Constant, ...], FormulaFit, np.ndarray]:
    """The unknowns that make as many coefficients ±1 as they can, the fit with them, and those.

    Inner coefficients go first. An unknown that no coefficient fixes is 1 in its own unit.
    """
    outline, data, spellings = fitted.outline, fitted.data, readings.spellings
    pivots = np.zeros(outline.count, dtype=bool)
    if not unknowns:
        return (), fitted, pivots
    table = fitted.values[outline.monomials]
    powers = np.array(
        [spellings.absorbed(t[1:], i in outline.outermost) for i, t in enumerate(table)]
    )
    terms = sorted(
        np.flatnonzero(fitted.free[outline.coefficients]), key=outline.outermost.__contains__
    )
    rows = np.vstack([powers[terms], np.eye(len(unknowns))])
    chosen = first_independent(rows, len(unknowns), 1e-6)
    fixing = outline.coefficients[[terms[i] for i in chosen if i < len(terms)]]
    logs = np.log([*abs(table[terms, 0]), *(unknown.unit.factor for unknown in unknowns)])
    inverse = np.linalg.inv(rows[chosen])
    values, pivots[fixing] = inverse @ logs[chosen], True
    spread = covariance(fitted, variance, writing.UNBOUNDED)
    places, gain = np.cumsum(fitted.free)[fixing] - 1, inverse[:, : len(fixing)]
    shares = np.sqrt(abs(np.diag(gain @ spread[np.ix_(places, places)] @ gain.T)))
    shares *= student(len(data.output) - fitted.free.sum())
    constants = tuple(
        Constant(
            c.name, Estimate(1.0, float(share)).scaled(float(np.exp(value)) / c.unit.factor), c.unit
        )
        for c, value, share in zip(unknowns, values, shares)
    )
    numbers, (own, *others) = fitted.values.copy(), np.exp(spellings.unknowns @ values)
    numbers[outline.coefficients] /= np.exp(powers @ values)
    groups = Groups(data.groups.values * np.array(others)[:, None])
    scaled = Observations(groups, data.output * own, data.weights / own)
    return constants, FormulaFit(outline, numbers, fitted.free, scaled), pivots
