"""Transforms of the target under which a law may be a plain sum or product."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .dictionary import Dictionary
from .fitting import Problem
from .terms import Call, Sum, Term


class View(NamedTuple):
    problem: Problem  # weighted so that its errors are, to first order, those of the target
    undo: Callable[[Sum], Sum]  # from a formula for the transform to one for the target


def wrapped(outer: Term, function: str, power: float, terms: Sum) -> Sum:
    return (outer.times(Call(function, terms), power),)


def powers(problem: Problem) -> Iterator[View]:
    """The target to the powers 1, -1, 2 and -2, as far as its signs and zeros allow."""
    groups, target, weight = problem
    yield View(problem, lambda terms: terms)
    magnitude = np.maximum(abs(target), np.quantile(abs(target[target != 0]), 0.02))
    for power in (-1.0, 2.0, -2.0):
        if (power == -1 or not target.min() < 0 < target.max()) and (power > 0 or target.all()):
            outer = groups.constant(1 if power == -1 else np.sign(target.sum()))
            slope = abs(power) * magnitude ** (power - 1)
            undo = partial(wrapped, outer, "bracket", 1 / power)
            yield View(Problem(groups, target**power, weight / slope), undo)


def logarithm(problem: Problem) -> tuple[View, Sum]:
    """The logarithm of the target, and the sum to grow in it: that of a power law."""
    groups, target, _ = problem
    units = np.eye(groups.count)[groups.positive]
    one = groups.constant(1, free=True)
    logs = [one.times(Call("log", (groups.monomial(unit),))) for unit in units]

    def undo(terms: Sum) -> Sum:
        rest = tuple(t for t in terms if not t.calls and t.numbers[1:].any())
        exponents = np.zeros(groups.count)
        for term in terms:
            exponents += sum(term.numbers[0] * call.argument[0].numbers[1:] for call in term.calls)
        outer = groups.term(np.sign(target.sum()), exponents)
        return wrapped(outer, "exp", 1, rest) if rest else (outer,)

    return View(Problem(groups, np.log(abs(target)), np.ones(groups.rows)), undo), (one, *logs)


def occupations(problem: Problem) -> Iterator[View]:
    """The x of a target 1/(exp(x) + 1) or 1/(exp(x) - 1), as of a switch or an occupied state."""
    groups, target, _ = problem
    for name, offset in [("exp+1", -1), ("exp-1", 1)]:
        if np.isfinite(argument := np.log(1 / target + offset)).all():
            undo = partial(wrapped, groups.constant(1), name, -1)
            yield View(Problem(groups, argument, np.ones(groups.rows)), undo)


def angles(problem: Problem, dictionary: Dictionary) -> Iterator[View]:
    """The sine, cosine and tangent of the target, over the simplest monomials that allow them."""
    ratios = problem.target / dictionary.monomials
    largest = abs(ratios).max(axis=1)
    for name, inverse, limit in [("asin", np.sin, 0.5), ("acos", np.cos, 1), ("atan", np.tan, 0.5)]:
        for index in np.flatnonzero((largest > 0.1) & (largest <= limit * np.pi))[:2]:
            outer = problem.groups.monomial(dictionary.exponents[index])
            target = inverse(ratios[index])
            inner = Problem(problem.groups, target, 1 / np.hypot(1, target))
            yield View(inner, partial(wrapped, outer, name, 1))
