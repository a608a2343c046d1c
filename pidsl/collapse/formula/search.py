"""The order in which formulas are tried, and the choice among them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import sympy as sp

from .dictionary import Dictionary, lattice
from .fitting import Fit, Problem, fit, rms
from .proposals import distinct, growth, product, products, rounded
from .relations import LONGEST, relation
from .snapping import Snapped, snap, tidied
from .terms import Call, Groups, Sum, evaluate, symbolic
from .verdict import Verdict
from .views import View, angles, logarithm, occupations, powers

SEARCH_ROWS = 200  # the search runs on a sample; its finalists are fitted to every row


@dataclass(frozen=True)
class Formula:
    """A closed form in the groups' symbols, and the RMS of its residual over the spread."""

    expression: sp.Expr
    error: float
    terms: Sum = field(repr=False, compare=False)

    def evaluate(self, groups: np.ndarray) -> np.ndarray:
        """The output for each row of `groups`; NaN where the formula has no real value."""
        with np.errstate(all="ignore"):
            return evaluate(self.terms, Groups(np.asarray(groups, dtype=float)))


def find_formula(
    groups: np.ndarray,
    output: np.ndarray,
    symbols: Sequence[sp.Symbol],
    spread: np.ndarray,
    error: float,
) -> Formula | None:
    """The shortest formula that fits about as well as `error`, if the data singles one out."""
    with np.errstate(all="ignore"):
        spread = np.maximum(spread, 1e-100 * spread.max()) if spread.any() else np.ones(len(spread))
        problem = Problem(Groups(groups), output, 1 / spread)
        if (
            not output.any()
            or not groups.size
            and abs(np.average(output, weights=spread**-2.0)) < 1e-12 * abs(output).max()
        ):
            return Formula(sp.S.Zero, rms(output / spread), ())  # a term needs a coefficient
        law = search(problem, error)
    if law is None:
        return None
    expression = symbolic(law.fit.terms, symbols, law.exact)
    if any(term.calls for term in law.fit.terms):  # a plain sum reads best as it is
        expression = min(sp.together(expression), expression, key=sp.count_ops)
    return Formula(tidied(expression, law.exact), law.fit.error, law.fit.terms)


def search(problem: Problem, error: float) -> Snapped | None:
    """Try ever longer formulas until one settles the matter; the longest only on clean data."""
    if not problem.groups.count or not np.ptp(problem.target):
        return snap(constant(problem), problem)
    verdict = Verdict(problem, error)
    verdict.consider([constant(problem), fit(product(problem), problem)])
    if verdict.settled(1):
        return verdict.law()
    proposer = Proposer(sample(problem))
    if not len(proposer.dictionary.values):  # no group varies
        return verdict.law()
    for size_tried, fits in proposer.short():
        verdict.consider(fits)
        if verdict.settled(size_tried):
            return verdict.law()
    if verdict.looks_clean(proposer.closest):
        for fits in proposer.long():
            verdict.consider(fits)
            if verdict.settled(LONGEST):
                break
    return verdict.law()


def constant(problem: Problem) -> Fit:
    largest = problem.target[abs(problem.target).argmax()]
    return fit((problem.groups.constant(largest, free=True),), problem)


def sample(problem: Problem) -> Problem:
    """A fixed choice of rows, with the extremes, where a formula is likeliest to be undefined."""
    values = np.column_stack([problem.groups.values, problem.target])
    rows = np.random.default_rng(0).permutation(len(values))[:SEARCH_ROWS]
    rows = np.unique([*rows, *values.argmin(axis=0), *values.argmax(axis=0)])
    return Problem(Groups(values[rows, :-1]), problem.target[rows], problem.weight[rows])


class Proposer:
    """Batches of fitted formulas, the cheap and short ones first."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.dictionary = problem, Dictionary(problem.groups)
        self.views = list(powers(problem))
        self.roots = [fit(product(view.problem), view.problem) for view in self.views]
        self.closest = flat = constant(problem)
        self.sums = [self.grown(view, [root]) for view, root in zip(self.views, self.roots)]
        if not problem.groups.positive.all():  # then a power law is a poor start
            self.sums.append(self.grown(self.views[0], [flat]))
        self.mixed = self.grown(self.views[0], [self.roots[0], flat], calls=True)
        self.products: list[Fit] = []

    def short(self) -> Iterator[tuple[int, list[Fit]]]:
        """What noisy data can support, each batch with the size up to which it ends the search."""
        yield 2, self.longer_sums()
        beam = products(self.problem, self.dictionary, 12)
        yield 2, self.fitted_products(next(beam), 7)
        yield 3, self.with_rounded(self.longer_sums()) + next(self.mixed, [])
        yield 5, self.fitted_products(next(beam)[:6], 3) + next(self.mixed, [])

    def long(self) -> Iterator[list[Fit]]:
        """What only clean data can support."""
        problem, dictionary, count = self.problem, self.dictionary, self.problem.groups.count
        # Small lattices come first: in a large one, multiples of a ratio compete with it.
        for above, below in [(5**count, 3**count), (7**count, 1), (9**count, 5**count)]:
            yield self.related(min(above, 600 if below == 1 else 150), min(below, 60))
        if abs(np.sign(problem.target).sum()) == problem.groups.rows:
            view, terms = logarithm(problem)
            if powers_and_logs := relation(
                view.problem, np.zeros(count), min(5**count, 150), 1, extra=terms[1:]
            ):
                yield self.fitted([view.undo(powers_and_logs)])
            yield from islice(self.grown(view, [fit(terms, view.problem)]), 4)
        if count <= 3:
            yield from self.linear()
        for _ in range(4):
            yield self.longer_sums()
        if count > 4:  # the dictionary then holds too few of the possible arguments
            return
        for level in islice(products(problem, dictionary, 50), 1, 3):
            yield self.fitted(level[:5])
        for view in angles(problem, dictionary):
            levels = islice(products(view.problem, dictionary, 4), 2)
            fits = distinct([fit(t, view.problem, 6) for level in levels for t in level[:2]])
            yield self.undone(view, fits)
        for view, root in zip(self.views[1:], self.roots[1:]):
            yield from islice(self.grown(view, [root], calls=True), 2)
        for index in dictionary.plain[:16]:
            yield self.related(min(7**count, 45), 1, dictionary.call(index))
        yield next(self.mixed, [])
        yield next(self.grown(self.views[0], self.products, calls=True), [])

    def linear(self) -> Iterator[list[Fit]]:
        """Sums of monomials times known functions, each the work of one linear solve."""
        problem, groups = self.problem, self.problem.groups
        origin, few = np.zeros(groups.count), min(5**groups.count, 15)
        for view in occupations(problem):
            terms = relation(view.problem, origin, min(5**groups.count, 60), 1)
            yield self.fitted([view.undo(terms)] if terms else [])
        factors: list[list[tuple[Call, float]]] = [
            [(call, power)]
            for call in self.dictionary.radicands(6 * groups.count)
            for power in (0.5, -0.5)
        ]
        for unit in (*np.eye(groups.count), *-np.eye(groups.count)):
            sin, cos, tanh = (Call(f, (groups.monomial(unit),)) for f in ("sin", "cos", "tanh"))
            factors += [[(sin, 1), (cos, 1)], [(tanh, -1)]]
        monomials = [groups.monomial(step, free=True) for step in lattice(groups.count, few)]
        for powers_of_calls in factors:
            extra = tuple(term.times(*factor) for term in monomials for factor in powers_of_calls)
            if terms := relation(problem, origin, few, 1, extra=extra):
                yield self.fitted([terms])

    def fitted(self, proposals: Iterable[Sum], steps: int = 20) -> list[Fit]:
        fits = distinct([fit(terms, self.problem, steps) for terms in proposals])
        self.closest = min([self.closest, *fits], key=lambda each: each.error)
        return fits

    def with_rounded(self, fits: list[Fit], starts: Iterable[Sum] = ()) -> list[Fit]:
        loose = [*starts, *(each.terms for each in fits)]
        return fits + self.fitted((rounded(terms, self.problem.groups) for terms in loose), 4)

    def fitted_products(self, proposals: list[Sum], count: int) -> list[Fit]:
        fits = self.fitted(proposals[:count])
        self.products += fits[:1]
        return self.with_rounded(fits, proposals)

    def undone(self, view: View, fits: list[Fit]) -> list[Fit]:
        return self.fitted((view.undo(each.terms) for each in fits[:3]), steps=1)

    def grown(self, view: View, roots: list[Fit], calls: bool = False) -> Iterator[list[Fit]]:
        for fits in growth(roots, view.problem, self.dictionary, calls):
            # Rounding also frees a fit from a minimum that lies beside the true one.
            yield self.with_rounded(self.undone(view, fits)) if calls else self.undone(view, fits)

    def longer_sums(self) -> list[Fit]:
        return [each for sums in self.sums for each in next(sums, [])]

    def related(self, above: int, below: int, call: Call | None = None) -> list[Fit]:
        proposals = []
        for view, root in zip(self.views, self.roots):
            centre = np.nan_to_num(root.terms[0].numbers[1:]).round()
            if terms := relation(view.problem, centre, above, below, call):
                proposals.append(view.undo(terms))
        return self.fitted(proposals)
