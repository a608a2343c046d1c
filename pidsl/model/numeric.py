"""The values of polynomials, given the values of their atoms."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pidsl.model.dimension import Exact
from pidsl.model.polynomial import PI, POWER, Atom, Monomial, Polynomial

Lookup = Callable[[Atom], Any]


def evaluate(polynomial: Polynomial, lookup: Lookup) -> Any:
    total = 0.0
    for product, coefficient in polynomial.terms.items():
        total = total + float(coefficient) * evaluate_monomial(product, lookup)
    return total


def evaluate_monomial(product: Monomial, lookup: Lookup) -> Any:
    factors = [_raised(_atom(atom, lookup), power) for atom, power in product] or [1.0]
    total = factors[0]
    for factor in factors[1:]:
        total = total * factor
    return total


def _atom(atom: Atom, lookup: Lookup) -> Any:
    if not atom.function:
        return lookup(atom)
    if atom == PI:
        return np.pi
    inner = evaluate(atom.inner, lookup)
    return inner if atom.function == POWER else getattr(np, atom.function)(inner)


def _raised(value: Any, power: Exact) -> Any:
    """Whole powers by multiplying, which is many times faster than numpy's general power."""
    if power == 1:
        return value
    if isinstance(power, int) and power > 1:
        half = _raised(value, power // 2)
        return half * half * value if power % 2 else half * half
    return np.power(value, float(power))
