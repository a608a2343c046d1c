"""Make a formula's decimals exact, wherever that shortens its description."""

import math

import numpy as np

from pidsl.collapse.formula import constants
from pidsl.collapse.formula.fitting import FormulaFit
from pidsl.collapse.formula.grammar import Sum, edited, with_numbers
from pidsl.collapse.formula.variables import Spellings

PRIOR = 2.0  # how far an exponent, or a coefficient's logarithm, is expected to stray


def _centred(fitted: FormulaFit, variance: float, prior: float) -> np.ndarray:
    """The covariance of a fit's steps."""
    lengths = np.linalg.norm(fitted.tangents, axis=1) + 1e-100 * math.sqrt(variance)
    scaled = fitted.tangents / lengths[:, None]
    ridge = np.diag(1e-14 + (math.sqrt(variance) / (prior * lengths)) ** 2)
    shares = math.sqrt(variance) / lengths
    return np.asarray(np.linalg.inv(scaled @ scaled.T + ridge) * np.outer(shares, shares))


def covariance(fitted: FormulaFit, variance: float, prior: float = PRIOR) -> np.ndarray:
    """Of the free exponents and the logarithms of the free coefficients."""
    outline, centred = fitted.outline, _centred(fitted, variance, prior)
    turn = np.eye(outline.count)  # from steps about the centre of the data, to the numbers
    turn[outline.coefficients[:, None], outline.monomials[:, 1:]] = -fitted.data.groups.centre
    turn = turn[fitted.free][:, fitted.free]
    return np.asarray(turn @ centred @ turn.T)


def digit_bits(fitted: FormulaFit, variance: float) -> float:
    """The bits of the digits that the data fixes in all the free numbers."""
    information = fitted.tangents @ fitted.tangents.T / variance
    return float(np.linalg.slogdet(np.eye(len(information)) + information)[1]) / math.log(4)


def is_needed(fitted: FormulaFit, variance: float) -> bool:
    """Whether each term beside another stands two standard errors clear of 0."""
    outline = fitted.outline
    sums = (outline.outermost, *(members for _, _, members, _ in outline.calls))
    places = [outline.starts[place] for members in sums if members[1:] for place in members]
    doubts = np.zeros(outline.count)
    doubts[fitted.free] = _centred(fitted, variance, PRIOR).diagonal()
    return bool((doubts[places] < 1 / 4).all())


def without_idle_term(fitted: FormulaFit, variance: float) -> Sum | None:
    """A fit can switch a term off, instead of dropping it."""
    effects = ((fitted.pulls * fitted.parts) ** 2).sum(axis=1)
    if len(effects) == 1 or not effects.min() < 2 * variance:
        return None
    return edited(fitted.terms, int(effects.argmin()), lambda term: ())


def snapped(fitted: FormulaFit, variance: float, spellings: Spellings) -> Sum | None:
    """The formula with exact exponents or, if no more can be, with exact coefficients.

    The number that saves most is pinned first, and the others move as they are correlated with it.
    """
    outline, free = fitted.outline, np.flatnonzero(fitted.free)
    scales = np.isin(free, outline.coefficients)
    values = np.where(scales, np.log(abs(fitted.values[free])), fitted.values[free])
    spread = covariance(fitted, variance)
    pinned = _pin(values, spread, np.flatnonzero(~scales).tolist(), constants.exponents())
    if not pinned:
        table = fitted.values[outline.monomials]
        outermost = np.isin(np.arange(len(table)), outline.outermost)
        pure = [not spellings.absorbed(*t).round(9).any() for t in zip(table[:, 1:], outermost)]
        places = np.flatnonzero(np.isin(free, outline.coefficients[pure])).tolist()
        pinned = _pin(values, spread, places, constants.coefficients())
    new = fitted.values.copy()
    new[free] = np.where(scales, np.sign(new[free]) * np.exp(values), values)
    return with_numbers(outline.terms, new.tolist()) if pinned else None


def _pin(
    values: np.ndarray, spread: np.ndarray, places: list[int], table: constants.Numbers
) -> int:
    """Changes `values` and `spread` in place, and says how many of these places it pinned."""
    count = len(places)
    while places:
        offers = []
        for place in places:
            deviation = math.sqrt(max(spread[place, place], 1e-24))
            value, bits, miss = table.nearest(values[place], deviation)
            decimal = constants.DECIMAL + math.log2(1 + deviation**-2) / 2
            offers.append((bits + miss - decimal, place, value, deviation))
        loss, place, value, deviation = min(offers)
        if not loss < 0:
            break
        pull = spread[place] / deviation**2
        values += pull * (value - values[place])
        spread -= np.outer(pull, spread[place])
        values[place], spread[place], spread[:, place] = value, 0, 0
        places.remove(place)
    return count - len(places)
