"""Bring a formula to its normal form, in which no number repeats the work of another."""

from collections.abc import Iterable
from math import prod

import numpy as np

from pidsl.collapse.formula.constants import DECIMAL, PLACES, coefficient_bits
from pidsl.collapse.formula.grammar import (
    BRACKET,
    FUNCTIONS,
    Addend,
    Call,
    Sum,
    apply,
    constant,
    scaled,
)
from pidsl.collapse.formula.variables import monomial_bits


def simplified(terms: Sum, positive: Iterable[bool]) -> Sum:
    """Only the `positive` groups may move out of a bracket."""
    return _sum(terms, tuple(positive))


def _sum(terms: Sum, positive: tuple[bool, ...]) -> Sum:
    like: dict[tuple, float] = {}
    for term in terms:
        for coefficient, exponents, calls in _expanded(_term(term, positive)):
            like[exponents, calls] = like.get((exponents, calls), 0) + coefficient
    kept = (Addend(coefficient, *rest) for rest, coefficient in like.items() if coefficient)
    terms = tuple(sorted(kept, key=lambda t: (len(t.calls), sum(map(abs, t.exponents)), t[1:])))
    shared = [call for term in terms[:1] for call in term.calls]
    shared = [call for call in shared if all(call in term.calls for term in terms)]
    if len(terms) < 2 or not shared:
        return terms
    rest = tuple(t._replace(calls=tuple(c for c in t.calls if c not in shared)) for t in terms)
    return (_term(constant(1.0, len(positive)).times(*shared, Call(BRACKET, rest)), positive),)


def _expanded(term: Addend) -> Sum:
    if len(term.calls) != 1 or term.calls[0].function != BRACKET or term.calls[0].power != 1:
        return (term,)
    return tuple(_product(term._replace(calls=()), inner) for inner in term.calls[0].argument)


def _product(term: Addend, other: Addend, power: float = 1) -> Addend:
    """The first term times a power of the other."""
    exponents = (round(a + b * power, 12) + 0.0 for a, b in zip(term.exponents, other.exponents))
    calls = (Call(c.function, c.argument, c.power * power) for c in other.calls)
    coefficient = float(term.coefficient * np.float64(other.coefficient) ** power)
    return Addend(coefficient, tuple(exponents), (*term.calls, *calls))


def _term(term: Addend, positive: tuple[bool, ...]) -> Addend:
    new = Addend(term.coefficient, tuple(round(e, 12) + 0.0 for e in term.exponents))
    for function, argument, power in term.calls:
        if round(power, PLACES):
            new = _times(new, Call(function, _sum(argument, positive), power), positive)
    powers: dict[tuple[str, Sum], float] = {}
    raised = tuple(t for c in new.calls if c.function == "exp" for t in scaled(c.argument, c.power))
    for function, argument, power in new.calls:
        if function != "exp":
            powers[function, argument] = powers.get((function, argument), 0) + power
    calls = [Call(*key, power) for key, power in powers.items() if power]
    if raised := _sum(raised, positive):
        calls.append(Call("exp", raised))
    return new._replace(calls=tuple(sorted(calls)))


def _is_constant(term: Addend) -> bool:
    return not term.calls and not any(term.exponents)


def _times(term: Addend, call: Call, positive: tuple[bool, ...]) -> Addend:
    """The term times a call whose argument is in normal form."""
    function, argument, power = call
    if function == "exp" or all(map(_is_constant, argument)):
        fixed = np.array(sum(t.coefficient for t in argument if _is_constant(t)), dtype=float)
        term = term.scaled(float(apply(function, fixed) ** power))
        rest = tuple(t for t in argument if not _is_constant(t))
        return term.times(Call(function, rest, power)) if rest else term
    whole = power % 1 == 0
    if function == BRACKET and len(argument) == 1 and (whole or argument[0].coefficient > 0):
        return _product(term, argument[0], power)
    if function == BRACKET:
        options = (_pivoted(term, call, place, positive) for place in range(len(argument)))
        return min(options, key=_rough_bits)
    if (
        function == "log"
        and whole
        and len(argument) == 1
        and argument[0].exponents < (0,) * len(positive)
    ):
        inverse = _product(constant(1.0, len(positive)), argument[0], -1)
        return term.scaled((-1) ** int(power)).times(Call(function, (inverse,), power))
    parity = FUNCTIONS[function].parity
    if argument[0].coefficient < 0 and (parity == 1 or parity and whole):
        return term.scaled(parity**power).times(Call(function, scaled(argument, -1), power))
    return term.times(call)


def _pivoted(term: Addend, call: Call, place: int, positive: tuple[bool, ...]) -> Addend:
    """The term times a bracket, from which the member at that place is taken out and made first."""
    members = list(call.argument)
    members.insert(0, pivot := members.pop(place))
    coefficient = abs(pivot.coefficient) if call.power % 1 else pivot.coefficient
    common = Addend(coefficient, tuple(map(prod, zip(pivot.exponents, positive))))
    inside = tuple(_product(member, common, -1) for member in members)
    return _product(term, common, call.power).times(Call(BRACKET, inside, call.power))


def _rough_bits(term: Addend) -> float:
    """Of a term and its last bracket, were each exponent the nearest half."""
    return sum(
        monomial_bits([round(2 * e) / 2 for e in t.exponents])
        + (coefficient_bits(t.coefficient) or 3 * DECIMAL)
        for t in (term, *term.calls[-1].argument)
    )
