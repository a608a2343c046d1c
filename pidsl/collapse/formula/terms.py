"""Formulas as sums of terms, with their values, derivatives and sympy form."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import sympy as sp

LOG_OF_ZERO = -1e4  # finite, so that 0^0 is 1, and low enough that 0^0.1 is 0


class Function(NamedTuple):
    value: Callable
    slope: Callable
    symbolic: Callable


FUNCTIONS = {
    "bracket": Function(lambda s: s, np.ones_like, lambda s: s),
    "exp": Function(np.exp, np.exp, sp.exp),
    "exp-1": Function(np.expm1, np.exp, lambda s: sp.exp(s) - 1),
    "1-exp": Function(lambda s: -np.expm1(-s), lambda s: np.exp(-s), lambda s: 1 - sp.exp(-s)),
    "exp+1": Function(lambda s: np.exp(s) + 1, np.exp, lambda s: sp.exp(s) + 1),
    "sinh": Function(np.sinh, np.cosh, sp.sinh),
    "cosh": Function(np.cosh, np.sinh, sp.cosh),
    "tanh": Function(np.tanh, lambda s: np.cosh(s) ** -2, sp.tanh),
    "log": Function(np.log, np.reciprocal, sp.log),
    "sin": Function(np.sin, np.cos, sp.sin),
    "cos": Function(np.cos, lambda s: -np.sin(s), sp.cos),
    "sinc": Function(
        lambda s: np.sinc(s / np.pi),
        lambda s: np.nan_to_num((np.cos(s) - np.sin(s) / s) / s),
        lambda s: sp.sin(s) / s,
    ),
    "asin": Function(np.arcsin, lambda s: (1 - s * s) ** -0.5, sp.asin),
    "acos": Function(np.arccos, lambda s: -((1 - s * s) ** -0.5), sp.acos),
    "atan": Function(np.arctan, lambda s: 1 / (1 + s * s), sp.atan),
}


class Call(NamedTuple):
    function: str
    argument: "Sum"


class Term(NamedTuple):
    """A coefficient times a power of each group times a power of each call."""

    numbers: np.ndarray  # the coefficient, then those exponents
    free: np.ndarray  # which of the numbers a fit may move
    calls: tuple[Call, ...] = ()

    def times(self, call: Call, power: float = 1, free: bool = False) -> "Term":
        return Term(np.append(self.numbers, power), np.append(self.free, free), (*self.calls, call))


Sum = tuple[Term, ...]


class Groups:
    """The groups' values, as logarithms and signs so that a monomial is one matrix product."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self.rows, self.count = values.shape
        self.logs = np.log(
            abs(values.T), out=np.full(values.T.shape, LOG_OF_ZERO), where=values.T != 0
        )
        self.positive: np.ndarray = np.all(values > 0, axis=0)
        self.signed = (values < 0).any(axis=0)
        self.signs = [
            (i, np.where(values[:, i] < 0, -1.0, 1.0)) for i in np.flatnonzero(self.signed)
        ]
        self.centre = np.where(self.positive, self.logs.mean(axis=1), 0)

    def monomials(self, exponents: np.ndarray) -> np.ndarray:
        product = np.exp(exponents @ self.logs)
        for i, sign in self.signs:
            product *= sign ** exponents[..., i, None]
        return product

    def term(self, coefficient: float, exponents: np.ndarray) -> Term:
        """A monomial with every number free that zeros and negative values leave free."""
        movable = self.positive | (~self.signed & (exponents > 0))
        return Term(np.append(coefficient, exponents), np.append(True, movable))

    def monomial(self, exponents: np.ndarray, coefficient: float = 1, free: bool = False) -> Term:
        """A monomial with fixed exponents."""
        return Term(np.append(coefficient, exponents), np.append(free, np.zeros(self.count, bool)))

    def constant(self, value: float, free: bool = False) -> Term:
        return self.monomial(np.zeros(self.count), value, free)


def walk(terms: Sum) -> Iterator[Term]:
    """Every term, each before those inside it: the order of a formula's numbers."""
    for term in terms:
        yield term
        for call in term.calls:
            yield from walk(call.argument)


def sums(terms: Sum) -> list[Sum]:
    """The formula itself and the argument of every call in it."""
    return [terms, *(call.argument for term in walk(terms) for call in term.calls)]


def rebuild(terms: Sum, change: Callable[[Term], Sum]) -> Sum:
    """The formula with each term, in the order of `walk`, replaced by `change(term)`."""
    return tuple(
        Term(
            new.numbers, new.free, tuple(Call(f, rebuild(inner, change)) for f, inner in new.calls)
        )
        for term in terms
        for new in change(term)
    )


def replaced(terms: Sum, old: Term, new: Sum) -> Sum:
    return rebuild(terms, lambda term: new if term is old else (term,))


def scaled(terms: Sum, factor: float) -> Sum:
    return tuple(t._replace(numbers=np.append(t.numbers[0] * factor, t.numbers[1:])) for t in terms)


def is_coefficient(terms: Sum) -> np.ndarray:
    return np.concatenate([np.arange(len(term.numbers)) == 0 for term in walk(terms)])


def size(terms: Sum) -> int:
    """The number of fitted terms and of calls."""
    return sum(term.free[0] + len(term.calls) for term in walk(terms))


def differentiate(term: Term, groups: Groups) -> np.ndarray:
    """One row for each number in the term: the derivative by it. The first row is the value.

    So a coefficient moves by a share of itself. A free one also offsets a move of the exponents at
    the centre of the data, without which groups far from 1 would stall the fit.
    """
    first = groups.count + 1
    value = term.numbers[0] * groups.monomials(term.numbers[1:first])
    by_power, by_inner = [], []
    for (name, argument), power in zip(term.calls, term.numbers[first:]):
        blocks = [differentiate(inner, groups) for inner in argument]
        total = sum(block[0] for block in blocks)
        factor = FUNCTIONS[name].value(total)
        value = value * factor**power
        factor = np.where(factor == 0, 1, factor)
        by_power.append(np.log(abs(factor))[None])
        slope = power * FUNCTIONS[name].slope(total) / factor
        by_inner += [block * slope for block in blocks]
    by_exponent = groups.logs - groups.centre[:, None] if term.free[0] else groups.logs
    return value * np.concatenate([np.ones((1, groups.rows)), by_exponent, *by_power, *by_inner])


def evaluate(terms: Sum, groups: Groups) -> np.ndarray:
    return sum((differentiate(term, groups)[0] for term in terms), np.zeros(groups.rows))


def moved(terms: Sum, step: np.ndarray, groups: Groups) -> Sum:
    """The formula after a step in the coordinates of `differentiate`."""
    start = 0

    def move(term: Term) -> Sum:
        nonlocal start
        own = step[start : start + len(term.numbers)]
        start += len(own)
        numbers = term.numbers + own
        offset = np.exp(-own[1 : groups.count + 1] @ groups.centre) if term.free[0] else 1
        numbers[0] = term.numbers[0] * (1 + own[0]) * offset
        return (Term(numbers, term.free, term.calls),)

    return rebuild(terms, move)


def symbolic(terms: Sum, symbols: Sequence[sp.Symbol], exact: Mapping[float, sp.Expr]) -> sp.Expr:
    """The formula in sympy. A number that `exact` lacks was never free, and is a small fraction."""
    products = []
    for term in terms:
        coefficient, *powers = (
            exact[n] if n in exact else sp.Rational(Fraction(n).limit_denominator(12))
            for n in term.numbers
        )
        calls = [FUNCTIONS[f].symbolic(symbolic(inner, symbols, exact)) for f, inner in term.calls]
        products.append(sp.Mul(coefficient, *(b**p for b, p in zip([*symbols, *calls], powers))))
    return sp.Add(*products)
