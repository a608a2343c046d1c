"""Two ways to propose formulas, each a sparse regression on the dictionary.

`products` explains the logarithm of the target by a few calls. `growth` extends a fitted formula by
whatever best explains its residual.
"""

from collections.abc import Iterator

import numpy as np

from .dictionary import Dictionary
from .fitting import Fit, Problem, fit, rms, solve
from .terms import (
    Call,
    Groups,
    Sum,
    Term,
    evaluate,
    is_coefficient,
    moved,
    rebuild,
    replaced,
    scaled,
    size,
    sums,
    walk,
)


def logarithmic(problem: Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weight of each row, and the weighted columns and target of a power law's regression."""
    magnitude = abs(problem.target)
    weight = magnitude * problem.weight
    weight = np.minimum(weight / np.quantile(weight[weight > 0], 0.75), 1)  # lest a few dominate
    weight[(problem.groups.values == 0).any(axis=1)] *= 1e-9
    columns = np.vstack([np.ones(len(weight)), problem.groups.logs]) * weight
    return weight, columns, np.log(np.where(magnitude > 0, magnitude, 1)) * weight


def product(problem: Problem, dictionary: Dictionary | None = None, chosen: tuple = ()) -> Sum:
    """A power law times powers of the chosen calls, from a regression of the logarithm."""
    groups = problem.groups
    weight, columns, target = logarithmic(problem)
    if dictionary:
        columns = np.vstack([columns, dictionary.logs[list(chosen)] * weight])
    logarithm, *slopes = solve(columns, target)
    exponents = np.array(slopes[: groups.count])
    exponents = np.where(groups.signed, exponents.round(), exponents)
    magnitude = abs(problem.target)
    vanishes = [(magnitude[c == 0] < 0.3 * magnitude.mean()).all() for c in groups.values.T]
    term = groups.term(np.exp(logarithm), np.where(vanishes, exponents, 0))
    for index, power in zip(chosen, slopes[groups.count :]):
        assert dictionary
        term = multiplied(term, dictionary, index, power)
    return (term,)


def rounded(terms: Sum, groups: Groups) -> Sum:
    """The formula with every exponent fixed at the nearest half.

    Noise leaves free exponents so loose that many formulas fit alike; the true one still fits so.
    """

    def fix(term: Term) -> Sum:
        numbers = np.round(2 * term.numbers) / 2
        shift = (term.numbers - numbers)[1 : groups.count + 1] @ groups.centre
        numbers[0] = term.numbers[0] * np.exp(shift)
        return (Term(numbers, term.free & (np.arange(len(numbers)) == 0), term.calls),)

    return rebuild(terms, fix)


def orthonormal(columns: np.ndarray) -> np.ndarray:
    return np.linalg.qr(columns.T)[0].T


def gains(columns: np.ndarray, basis: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """How much of the squared residual each column would remove, were `basis` refitted with it."""
    residual = residual - (basis @ residual) @ basis
    overlaps = columns @ np.vstack([residual / rms(residual), basis]).T.astype(columns.dtype)
    norms = np.einsum("ij,ij->i", columns, columns)
    left = norms - np.einsum("ij,ij->i", overlaps[:, 1:], overlaps[:, 1:])
    margin = 10 * np.finfo(columns.dtype).eps * norms
    return np.nan_to_num(overlaps[:, 0] ** 2 / (abs(left) + margin), posinf=0)


def leading(scores: np.ndarray, count: int) -> np.ndarray:
    """The indices of the highest scores, best first. Ties are the same formula, and count once."""
    top = np.argpartition(-scores, min(4 * count, len(scores) - 1))[: 4 * count]
    top = top[np.argsort(-scores[top], kind="stable")]
    return top[np.append(True, np.diff(scores[top]) < -1e-6 * abs(scores[top[1:]]))][:count]


def varied(scores: np.ndarray, dictionary: Dictionary, count: int) -> list[int]:
    """The best call of each family, best first, then the best `count` of all.

    Near neighbours of one call would otherwise crowd out a function whose argument is a little off.
    """
    starts = np.sort(np.unique(dictionary.family, return_index=True)[1])
    bests = [start + part.argmax() for start, part in zip(starts, np.split(scores, starts[1:]))]
    return list(dict.fromkeys([*sorted(bests, key=lambda i: -scores[i]), *leading(scores, count)]))


def products(problem: Problem, dictionary: Dictionary, width: int) -> Iterator[list[Sum]]:
    """Beam search: the best products with one call, then with two, and so on."""
    weight, fixed, target = logarithmic(problem)
    fixed = orthonormal(fixed)
    target = target - (fixed @ target) @ fixed
    columns = dictionary.logs * weight.astype(np.float32)
    columns -= (columns @ fixed.T.astype(np.float32)) @ fixed.astype(np.float32)
    beam: list[tuple[int, ...]] = [()]
    while True:
        errors = {}
        for chosen in beam:
            basis = orthonormal(columns[list(chosen)].astype(float))
            scores = gains(columns, basis, target)
            for index in leading(scores, 3) if chosen else varied(scores, dictionary, width):
                longer = tuple(sorted({*chosen, index}))
                design = columns[list(longer)].astype(float)
                errors[longer] = rms(target - solve(design, target) @ design)
        sets = list(errors)
        ranked = leading(-np.array(list(errors.values())), width)
        beam = [sets[i] for i in ranked] if beam[0] else sets
        yield [product(problem, dictionary, chosen) for chosen in beam]


def effects(parent: Fit) -> dict[int, np.ndarray]:
    """For the `id` of each term, how the weighted formula responds to scaling that term."""
    return dict(zip(map(id, walk(parent.terms)), parent.jacobian[is_coefficient(parent.terms)]))


def additions(
    parent: Fit, weight: np.ndarray, dictionary: Dictionary, calls: bool
) -> Iterator[Sum]:
    """The parent with one more term in any of its sums: a monomial or, with `calls`, times one."""
    groups, effect = dictionary.groups, effects(parent)
    basis = orthonormal(parent.jacobian[parent.free])
    for members in sums(parent.terms):
        if not any(term.free.any() for term in members):
            continue
        # The new term is a lattice step from the plainest, then weightiest, member of its sum.
        base = min(members, key=lambda term: (len(term.calls), -rms(effect[id(term)])))
        exponents = base.numbers[1 : groups.count + 1] * groups.positive
        slope = weight if members is parent.terms else effect[id(base)] / evaluate((base,), groups)
        columns = np.nan_to_num(dictionary.monomials * groups.monomials(exponents) * slope)
        scale = abs(columns).max(axis=1)
        columns /= scale[:, None]
        steps: list[tuple] = [(i,) for i in leading(gains(columns, basis, parent.residual), 2)]
        if calls and members is parent.terms:
            steps += paired(columns, dictionary, basis, parent.residual)
        for index, *call in steps:
            column = columns[index] * (dictionary.values[call[0]] if call else 1)
            share = solve(np.vstack([column, parent.jacobian[parent.free]]), parent.residual, 1e-4)
            new = groups.term(share[0] / scale[index], exponents + dictionary.exponents[index])
            new = new.times(dictionary.call(*call)) if call else new
            yield replaced(parent.terms, base, (base, new))


def multiplications(parent: Fit, dictionary: Dictionary) -> Iterator[Sum]:
    """The parent with one of its outermost terms times a power of one more call."""
    effect, tangents = effects(parent), parent.jacobian[parent.free]
    for position, term in enumerate(parent.terms):
        columns = dictionary.logs * (effect[id(term)] / rms(effect[id(term)])).astype(np.float32)
        for index in leading(gains(columns, orthonormal(tangents), parent.residual), 2):
            column = dictionary.logs[index] * effect[id(term)]
            step = np.zeros(len(parent.jacobian))
            power, *step[parent.free] = solve(np.vstack([column, tangents]), parent.residual, 1e-6)
            terms = list(moved(parent.terms, step, dictionary.groups))
            terms[position] = multiplied(terms[position], dictionary, index, power)
            yield tuple(terms)


def multiplied(term: Term, dictionary: Dictionary, index: int, power: float) -> Term:
    """The term times about that power of a call: a whole one if the call changes sign."""
    call, values = dictionary.call(index), dictionary.values[index]
    if call.function == "exp":  # the power belongs in the argument
        return term.times(Call("exp", scaled(call.argument, power)))
    if (values >= 0).all():
        return term.times(call, power, free=True)
    if call.function == "bracket" and (values <= 0).all():
        return term.times(Call("bracket", scaled(call.argument, -1)), power, free=True)
    return term.times(call, np.round(power) or np.sign(power))


def paired(
    monomials: np.ndarray, dictionary: Dictionary, basis: np.ndarray, residual: np.ndarray
) -> list[tuple]:
    """The two best (monomial, call) products by `gains`, without forming their columns."""
    residual = residual - (basis @ residual) @ basis
    left = monomials.astype(np.float32)
    right = dictionary.values[dictionary.plain].T
    norms = left**2 @ right**2
    overlaps = [
        (left * row.astype(np.float32)) @ right for row in (residual / rms(residual), *basis)
    ]
    rest = norms - sum(overlap**2 for overlap in overlaps[1:])
    scores = np.nan_to_num(overlaps[0] ** 2 / (abs(rest) + 1e-5 * norms), posinf=0)
    return [(scores[:, j].argmax(), dictionary.plain[j]) for j in leading(scores.max(axis=0), 2)]


def growth(
    roots: list[Fit], problem: Problem, dictionary: Dictionary, calls: bool
) -> Iterator[list[Fit]]:
    """The fits that extend the roots by one step, then those that extend the best, and so on."""
    beam = [root for root in roots if problem.floor < root.error < np.inf]
    while beam:
        longer = [
            terms
            for parent in beam
            for terms in additions(parent, problem.weight, dictionary, calls)
        ]
        if calls:
            longer += [terms for parent in beam for terms in multiplications(parent, dictionary)]
        fits = distinct([fit(terms, problem) for terms in longer])
        yield fits
        beam = [each for each in fits[:1] if each.error > problem.floor]


def distinct(fits: list[Fit]) -> list[Fit]:
    """The defined fits, best first, without those that reached the same minimum."""
    ranked = sorted((each for each in fits if each.error < np.inf), key=lambda each: each.error)
    differ = lambda a, b: b.error > 1.002 * a.error or size(a.terms) != size(b.terms)
    return ranked[:1] + [b for a, b in zip(ranked, ranked[1:]) if differ(a, b)]
