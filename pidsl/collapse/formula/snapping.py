"""Replace fitted numbers by exact ones where the data supports them, and round the rest."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
import sympy as sp

from .fitting import Fit, Problem, fit
from .terms import Sum, Term, evaluate, is_coefficient, moved, rebuild, replaced, size, sums, walk

STRUCTURE_BITS = 5  # to name a term or a call
COINCIDENCE_BITS = 2  # some fraction, root or multiple of pi lies near any measured number


class Number(NamedTuple):
    value: sp.Expr
    bits: float  # the length of its description


class Snapped(NamedTuple):
    fit: Fit
    exact: dict[float, sp.Expr]  # what each fitted number became
    shape: Fit  # with the exponents pinned and the coefficients still free
    bits: float


def decimal(value: float, deviation: float) -> sp.Float:
    """The shortest decimal that the data cannot tell from the value."""
    roundings = (float(f"{value:.{digits}g}") for digits in range(1, 16))
    return sp.Float(next((r for r in roundings if abs(r - value) <= 1.5 * deviation), value))


def tidied(expression: sp.Expr, exact: dict[float, sp.Expr]) -> sp.Expr:
    """Round the decimals that sympy derives, as in sqrt(0.17*x), to the digits of the fitted."""
    fitted = {abs(float(number)) for number in exact.values() if number.is_Float}
    digits = 1 + max(map(_digits, fitted), default=15)
    derived = (n for n in expression.atoms(sp.Float) if abs(float(n)) not in fitted)
    return expression.xreplace({n: sp.Float(float(f"{float(n):.{digits}g}")) for n in derived})


def _digits(value: float) -> int:
    return len(np.format_float_scientific(abs(value)).split("e")[0]) - 1


def exponent(value: float, deviation: float) -> Number:
    """The simplest fraction within three deviations, or else a decimal."""
    for denominator in (1, 2, 3, 4, 5, 6, 7, 8):
        numerator = round(value * denominator)
        meaningful = denominator <= 2 or deviation * denominator**2 < 0.5
        if meaningful and abs(numerator / denominator - value) <= 3 * deviation:
            bits = np.log2(1 + abs(numerator)) + 2 * np.log2(denominator)
            return Number(sp.Rational(numerator, denominator), bits)
    return Number(decimal(value, deviation), max(8, 2 + np.log2((1 + abs(value)) / deviation)))


def fixed_bits(terms: Sum) -> float:
    """The length of a formula's description, less that of its free numbers."""
    fixed = np.concatenate([term.numbers[1:][~term.free[1:]] for term in walk(terms)])
    return (
        STRUCTURE_BITS * size(terms) + np.log2((1 + abs(fixed)) * (1 + 5 * (fixed % 1 != 0))).sum()
    )


def coefficient(value: float, deviation: float) -> Number:
    """A fraction times a power of pi, or its root, if that is shorter than the decimal."""
    precision = min(deviation / abs(value), 1)
    rounded = decimal(value, deviation)
    best = Number(rounded, max(4, -np.log2(precision) - 1))
    if precision > 1e-6:  # a measured 0.6 is no more a fraction than it is a short decimal
        best = Number(rounded, min(best.bits, 1 + _digits(float(rounded)) * np.log2(10)))
    for root in (1, 2):
        for power in range(-5, 6):
            rest = min(abs(value), 1e9) ** root / np.pi**power
            for limit in (1, 4, 16, 64, 1024):
                ratio = Fraction(rest).limit_denominator(limit)
                distance = abs(ratio / rest - 1) / root / precision if ratio else np.inf
                if distance > 3.5 or ratio.denominator % 25 == 0:  # 23/1000 is a decimal
                    continue
                bits = 1.5 * np.log2(float(ratio.numerator * ratio.denominator))
                bits += 2.5 * abs(power) + (power != 0) + 4 * (root - 1) + distance**2 / 3
                bits += COINCIDENCE_BITS * (
                    precision > 1e-6 and (power != 0 or root > 1 or limit > 4)
                )
                if bits < min(best.bits, 28):
                    exact = (sp.Rational(ratio) * sp.pi**power) ** sp.Rational(1, root)
                    best = Number(exact if value > 0 else -exact, bits)
                break
    return best


def deviations(current: Fit, problem: Problem) -> np.ndarray:
    """Each free number's standard error, widened where the noise is not as even as was assumed."""
    columns = current.jacobian[current.free]
    norms = np.linalg.norm(columns, axis=1) + 1e-300
    left, singular, right = np.linalg.svd(columns / norms[:, None], full_matrices=False)
    influence = (left / np.maximum(singular, 1e-14)) @ right / norms[:, None]
    even = max(current.error, problem.floor) ** 2 * (influence**2).sum(axis=1)
    variance = np.maximum(even, influence**2 @ current.residual**2)
    result = np.full(len(current.free), np.inf)
    result[current.free] = np.sqrt(
        variance * len(problem.target) / max(len(problem.target) - len(columns), 1)
    )
    return np.maximum(result, 1e-15)


def pinned(terms: Sum, position: int, value: float, problem: Problem) -> Sum:
    """The formula with the number at that position set to the value, for good."""
    numbers = np.concatenate([term.numbers for term in walk(terms)])
    start = 0

    def pin(term: Term) -> Sum:
        nonlocal start
        here = np.arange(start, start + len(term.numbers)) == position
        start += len(here)
        return (Term(np.where(here, value, term.numbers), term.free & ~here, term.calls),)

    step = np.zeros(len(numbers))
    step[position] = value - numbers[position]
    return rebuild(
        terms if is_coefficient(terms)[position] else moved(terms, step, problem.groups), pin
    )


def tolerated(current: Fit, problem: Problem, chi_squared: float) -> float:
    """The error up to which a simpler formula is no worse than the current one."""
    return max(current.error * np.sqrt(1 + chi_squared / len(problem.target)), 10 * problem.floor)


def without_idle_calls(current: Fit, problem: Problem) -> Fit:
    """A fit can switch a function off, as in cos(1e-8*x), instead of dropping it."""
    for term in walk(current.terms):
        for i, (function, inner) in enumerate(term.calls):
            if function in ("cos", "exp") and abs(evaluate(inner, problem.groups)).max() < 1e-3:
                place, calls = 1 + problem.groups.count + i, term.calls[:i] + term.calls[i + 1 :]
                bare = Term(np.delete(term.numbers, place), np.delete(term.free, place), calls)
                trial = fit(replaced(current.terms, term, (bare,)), problem, 8)
                if trial.error <= tolerated(current, problem, 10):
                    return without_idle_calls(trial, problem)
    return current


def pruned(current: Fit, problem: Problem) -> Fit:
    """The fit without the terms that the search took in on its way and no longer needs."""
    current = without_idle_calls(current, problem)
    terms = list(walk(current.terms))
    spare = {id(t) for members in sums(current.terms) if len(members) > 1 for t in members}
    removable = np.flatnonzero([id(term) in spare for term in terms])
    if not spare:
        return current
    positions = np.flatnonzero(is_coefficient(current.terms))[removable]
    doubts = np.where(current.free, deviations(current, problem), 0)[positions]
    effects = np.linalg.norm(current.jacobian[positions], axis=1)
    for weak in dict.fromkeys(removable[[effects.argmin(), doubts.argmax()]]):
        trial = fit(replaced(current.terms, terms[weak], ()), problem, 8)
        if trial.error <= tolerated(current, problem, 10):
            return pruned(trial, problem)
    return current


def snap(current: Fit, problem: Problem) -> Snapped | None:
    """Pin the numbers one by one, refitting the rest: exponents first, the best known first."""
    current = pruned(current, problem)
    exact: dict[float, sp.Expr] = {}
    shape, bits = current, fixed_bits(current.terms)
    coefficients = is_coefficient(current.terms)
    while current.free.any():
        numbers = np.concatenate([term.numbers for term in walk(current.terms)])
        errors = deviations(current, problem)
        position = int(np.lexsort((errors, coefficients, ~current.free))[0])
        value, deviation = numbers[position], errors[position]
        if not value and coefficients[position]:
            return None
        if coefficients[position]:
            deviation *= abs(value)
        simplest = (coefficient if coefficients[position] else exponent)(value, deviation)
        owner = list(walk(current.terms))[coefficients[: position + 1].sum() - 1]
        rounded = any(exact.get(power, sp.S.One).is_Float for power in owner.numbers[1:])
        if coefficients[position] and rounded and abs(simplest.value) != 1:
            # Its value follows from how the exponent was rounded, so it cannot be exact.
            simplest = Number(decimal(value, deviation), simplest.bits)
        allowed = tolerated(current, problem, 20)
        # A standard error is a linear estimate, so the refit has the last word.
        for number in (simplest, *(Number(decimal(value, deviation * s), 16) for s in (0.1, 1e-3))):
            trial = fit(pinned(current.terms, position, float(number.value), problem), problem, 8)
            if trial.error <= allowed:
                break
        else:
            return None
        current, bits = trial, bits + number.bits
        shape = shape if coefficients[position] else current
        exact[float(number.value)] = number.value
    return Snapped(current, exact, shape, bits)
