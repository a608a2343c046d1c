"""A fitted formula in sympy: its decimals to the digits that the data supports, with intervals."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import sympy as sp

from pidsl.collapse.formula import constants
from pidsl.collapse.formula.fitting import FormulaFit
from pidsl.collapse.formula.grammar import BRACKET, Sum, numbers, walk
from pidsl.collapse.formula.snapping import covariance
from pidsl.numerics.covariance import student
from pidsl.results.collapse import Number
from pidsl.results.estimate import Estimate

MOST_DIGITS = 12
FINEST = 3e-9  # of a number: on data without noise, no digit below this is sure
UNBOUNDED = 1e3  # a prior so wide that it narrows no interval


def _deviations(fitted: FormulaFit, variance: float) -> np.ndarray:
    """Of every number; 0 for one that is not free."""
    deviations = np.zeros(fitted.outline.count)
    deviations[fitted.free] = np.sqrt(abs(covariance(fitted, variance, UNBOUNDED).diagonal()))
    deviations[fitted.outline.coefficients] *= abs(fitted.values[fitted.outline.coefficients])
    return deviations


def rounded(fitted: FormulaFit, variance: float) -> Sum:
    """Exponents are rounded first, and the numbers that remain make up for each rounding."""
    while fitted.free.any():
        free = np.flatnonzero(fitted.free)
        place = min(free, key=lambda place: place in fitted.outline.coefficients)
        value, deviation = fitted.values[place], _deviations(fitted, variance)[place]
        deviation = max(deviation, FINEST * abs(value))
        digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(deviation + 1e-300))
        values, rest = fitted.values.copy(), fitted.free.copy()
        values[place], rest[place] = f"{value:.{np.clip(digits, 1, MOST_DIGITS - 1)}e}", False
        trial = FormulaFit(fitted.outline, values, rest, fitted.data).settled()
        sound = trial.squares < fitted.squares + 4 * variance + 1e4 * fitted.data.floor
        fitted = trial if sound else FormulaFit(fitted.outline, fitted.values, rest, fitted.data)
    return fitted.terms


def intervals(
    fitted: FormulaFit, shown: Sum, variance: float, names: Sequence[str], hidden: np.ndarray
) -> Iterator[Number]:
    """For each decimal; and for each exact number that is not plain, were it alone set free."""
    outline, values = fitted.outline, numbers(shown)
    movable = outline.movable(fitted.values, fitted.data.groups, fitted.calls)
    spread = student(len(fitted.residual) - fitted.free.sum())
    for place, role in enumerate(_roles(shown, names)):
        scale, value = place in outline.coefficients, float(values[place])
        plain = abs(value) == 1 and place > 0 if scale else value % 1 == 0
        if not hidden[place] and (fitted.free[place] or movable[place] and not plain):
            free = fitted.free | (np.arange(outline.count) == place)
            if not scale:  # its term's coefficient must follow
                free[outline.coefficients] |= movable[outline.coefficients]
            loose = FormulaFit(outline, fitted.values, free, fitted.data).settled()
            estimate = Estimate(
                loose.values.item(place), spread * _deviations(loose, variance).item(place)
            )
            if fitted.free[place] or estimate.margin > 1e-9 * abs(value):
                yield Number(role, _coefficient(value) if scale else _exponent(value), estimate)


def _roles(terms: Sum, names: Sequence[str]) -> Iterator[str]:
    """The group that each number is the exponent of; else "factor" or "power"."""
    for term in walk(terms):
        yield from ("", *names, *["()"] * len(term.calls))


def _coefficient(value: float) -> sp.Expr:
    place = constants.coefficients().place(math.log(abs(value) or 1))
    if place is None:
        return sp.Float(float(f"{value:.{MOST_DIGITS}g}"))
    return int(np.sign(value)) * constants.coefficients().exact(place)


def _exponent(value: float) -> sp.Expr:
    place = constants.exponents().place(value)
    return sp.Float(value) if place is None else constants.exponents().exact(place)


def expression(terms: Sum, symbols: Sequence[sp.Symbol]) -> sp.Expr:
    """An exact formula is written in the shortest of its usual forms."""
    plain = _symbolic(terms, symbols)
    if plain.atoms(sp.Float) or len(list(walk(terms))) == 1:
        return plain
    return min(plain, sp.together(plain), sp.factor(plain, deep=True), key=sp.count_ops)


def _symbolic(terms: Sum, symbols: Sequence[sp.Symbol]) -> sp.Expr:
    products = []
    for term in terms:
        factors = [symbol ** _exponent(e) for symbol, e in zip(symbols, term.exponents)]
        for function, argument, power in term.calls:
            inner = _symbolic(argument, symbols)
            factors.append(
                (inner if function == BRACKET else getattr(sp, function)(inner)) ** _exponent(power)
            )
        products.append(sp.Mul(_coefficient(term.coefficient), *factors))
    return sp.Add(*products)
