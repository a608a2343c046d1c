"""The formulas that are searched.

    sum  = term + term + ...
    term = coefficient * powers of the groups * call * call * ...
    call = function(sum) ^ power

A plain bracket is one of the functions, so ratios and roots need no rule of their own.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pidsl.model.numeric import array_function

BRACKET = "bracket"


class Function(NamedTuple):
    bits: float  # the length of its name: the rarer in science, the longer
    slope: Callable
    parity: int = 0  # 1 if it is even, and -1 if it is odd
    inverse: Callable | None = None  # given where a law may well be this function of a long sum


FUNCTIONS = {
    BRACKET: Function(2, np.ones_like, inverse=np.positive),
    "exp": Function(3, np.exp, inverse=np.log),
    "cos": Function(3.5, lambda s: -np.sin(s), 1),
    "sin": Function(3.5, np.cos, -1),
    "log": Function(4, np.reciprocal),
    "tanh": Function(5, lambda s: 1 - np.tanh(s) ** 2, -1),
    "asin": Function(6, lambda s: (1 - s * s) ** -0.5, -1, np.sin),
    "atan": Function(7, lambda s: 1 / (1 + s * s), -1, np.tan),
    "cosh": Function(7, np.sinh, 1),
    "sinh": Function(7, np.cosh, -1),
    "acos": Function(8, lambda s: -((1 - s * s) ** -0.5), 0, np.cos),
    "erf": Function(8, lambda s: 2 / np.sqrt(np.pi) * np.exp(-s * s), -1),
}
PERIODIC = ("sin", "cos")


class Call(NamedTuple):
    function: str
    argument: "Sum"
    power: float = 1.0


class Addend(NamedTuple):
    coefficient: float
    exponents: tuple[float, ...]
    calls: tuple[Call, ...] = ()

    def times(self, *calls: Call) -> "Addend":
        return Addend(self.coefficient, self.exponents, (*self.calls, *calls))

    def scaled(self, factor: float) -> "Addend":
        return Addend(self.coefficient * factor, self.exponents, self.calls)


Sum = tuple[Addend, ...]


def apply(function: str, values: np.ndarray) -> np.ndarray:
    return values if function == BRACKET else array_function(function)(values)


def constant(value: float, groups: int) -> Addend:
    return Addend(value, (0.0,) * groups)


def scaled(terms: Sum, factor: float) -> Sum:
    return tuple(term.scaled(factor) for term in terms)


def walk(terms: Sum) -> Iterator[Addend]:
    """Every term, each before those inside it. A term's place is its position in this order."""
    for term in terms:
        yield term
        for call in term.calls:
            yield from walk(call.argument)


def numbers(terms: Sum) -> list[float]:
    """Term by term: the coefficient, the exponents, and the powers of the calls."""
    return [
        number
        for term in walk(terms)
        for number in (term.coefficient, *term.exponents, *(call.power for call in term.calls))
    ]


def with_numbers(terms: Sum, values: Iterable[float]) -> Sum:
    source = iter(values)

    def filled(term: Addend) -> Addend:
        coefficient, *exponents = (next(source) for _ in range(1 + len(term.exponents)))
        powers = [next(source) for _ in term.calls]
        calls = (
            Call(call.function, tuple(map(filled, call.argument)), power)
            for call, power in zip(term.calls, powers)
        )
        return Addend(coefficient, tuple(exponents), tuple(calls))

    return tuple(map(filled, terms))


def edited(terms: Sum, place: int, change: Callable[[Addend], Sum]) -> Sum:
    """The formula with the term at that place replaced by any number of others."""
    passed = -1

    def visit(members: Sum) -> Sum:
        nonlocal passed
        new: list[Addend] = []
        for term in members:
            passed += 1
            here = passed == place
            calls = tuple(Call(c.function, visit(c.argument), c.power) for c in term.calls)
            new += change(term) if here else [Addend(term.coefficient, term.exponents, calls)]
        return tuple(new)

    return visit(terms)


def rebased(terms: Sum, change: np.ndarray, ratio: np.ndarray | float = 0.0) -> Sum:
    """The formula in other groups, times the monomial `ratio` of those."""
    return tuple(
        Addend(
            term.coefficient,
            tuple((term.exponents @ change + ratio).tolist()),
            tuple(call._replace(argument=rebased(call.argument, change)) for call in term.calls),
        )
        for term in terms
    )
