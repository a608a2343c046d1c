"""The values of polynomials, given the values of their atoms."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pidsl.model.dimension import Exact
from pidsl.model.polynomial import LEARNT, PI, POWER, Atom, Monomial, Polynomial

Lookup = Callable[[Atom], Any]  # gives each plain atom, lag and unknown function


def _erf(x: Any) -> Any:
    from scipy.special import erf

    return erf(x)


_RENAMED = {
    **{"asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "atan2": np.arctan2},
    **{"min": np.minimum, "max": np.maximum, "erf": _erf, POWER: lambda x: x},
}


def array_function(name: str) -> Any:
    """The function of arrays that a function of the language, or of an atom, stands for."""
    return _RENAMED.get(name) or getattr(np, name)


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
    if atom.function in ("", "lag", LEARNT):
        return lookup(atom)
    if atom == PI:
        return np.pi
    return array_function(atom.function)(*(evaluate(inner, lookup) for inner in atom.arguments))


def _raised(value: Any, power: Exact) -> Any:
    """Whole powers by multiplying, which is many times faster than numpy's general power."""
    if power == 1:
        return value
    if isinstance(power, int) and power > 1:
        half = _raised(value, power // 2)
        return half * half * value if power % 2 else half * half
    return np.power(value, float(power))
