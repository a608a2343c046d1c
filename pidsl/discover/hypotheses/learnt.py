"""Terms that hold an unknown function, such as div(D(x)*grad(c)), and the fitting of those.

The function is a series of modes, each of which gives a column. Once the modes have their weights,
their sum is one term with one price, and the search treats it like any other.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pidsl.discover.hypotheses.hypothesis import Hypothesis, Library, SumTerm, priced, recast
from pidsl.discover.selection.carriers import Parameters
from pidsl.discover.selection.dictionary import Dictionary
from pidsl.discover.selection.score import solve
from pidsl.discover.study import Study
from pidsl.model.errors import PidslError
from pidsl.model.polynomial import Polynomial
from pidsl.model.quantity import Role
from pidsl.model.series import MODE_COST, ModeSum, best_count, with_mode, with_spares
from pidsl.numerics.linear import nested_squares
from pidsl.symbolic.library.functions import function_terms, functions_in, functions_of, is_linear
from pidsl.symbolic.library.terms import Term

TRIALS = 8
DEPENDENT = 1e-6  # a column of length 1 that adds less than this to others repeats them


@dataclass(frozen=True, eq=False)
class LearntTerm(SumTerm):
    """Its parts are its first modes. The last few have no weight; they widen its band."""

    function: str = ""
    series: ModeSum = field(default_factory=lambda: ModeSum((), np.zeros(0)))
    modes: tuple[int, ...] = ()  # which mode each part is
    unfitted: Term | None = None


def learnt(terms: Iterable[Term]) -> list[LearntTerm]:
    return [term for term in terms if isinstance(term, LearntTerm)]


def each_function_once(terms: Sequence[Term]) -> bool:
    names = [term.function for term in learnt(terms)]
    return len(names) == len(set(names))


def unfitted_terms(plain: Hypothesis) -> dict[Term, float]:
    """The terms that the model's functions can stand in, the user's own first, with their costs."""
    generator = plain.generator
    found = {_checked(term): cost for term, cost in plain.library.items() if functions_in(term)}
    for function in generator.model.having(Role.FUNCTION):
        found |= priced(function_terms(generator, function))
    return found


def _checked(term: Term) -> Term:
    products = [product for part in term.components for product in part.terms]
    held = {frozenset(functions_of(Polynomial({product: 1}))) for product in products}
    if len(held) > 1 or not all(map(is_linear, products)):
        cause = f"{term.form} must be linear in one unknown function"
        raise PidslError(cause, term.form.span, "list the terms of a sum one by one")
    return term


class _Trial(NamedTuple):
    score: float
    columns: list[int]  # of the terms that hold no function
    counts: dict[Term, int]  # of modes, for each term that holds one


class FunctionFit:
    """Fits functions beside laws that may hold the rest. `plain` has the terms of those laws."""

    def __init__(
        self,
        plain: Hypothesis,
        costs: Library,
        study: Study,
        weights: Sequence[np.ndarray],
        modes: Mapping[str, Sequence[int]],
    ) -> None:
        self.model, self.study, self.costs = plain.generator.model, study, costs
        each = {term: {_mode(term, k): k for k in modes[_function(term)]} for term in costs}
        self.terms = [*plain.terms, *(mode for own in each.values() for mode in own)]
        systems = [system.finite() for system in study.systems(plain.generator, self.terms)]
        prices = np.array([plain.library.get(term, 0.0) for term in self.terms])
        blocks = Parameters(self.model, study.params).blocks(self.terms)
        self.dictionary = Dictionary(systems, weights, blocks, prices, np.ones(len(prices), int))
        columns = map(self.dictionary.columns_of, range(len(self.terms)))
        self.column = {term: int(own[0]) for term, own in zip(self.terms, columns) if len(own)}
        # A mode has no column if it vanishes, as a constant force does beside a pressure.
        self.modes = {t: [(m, k) for m, k in each[t].items() if m in self.column] for t in costs}

    def laws(self, bases: Sequence[Sequence[Term]]) -> dict[tuple[Term, ...], dict[Term, float]]:
        """The best of the bases with a function added or moved, each with its new terms' costs."""
        trials = [t for base in bases for term in self.costs for t in self._tried(base, term)]
        best: dict[frozenset[Term], _Trial] = {}
        for trial in sorted(trials, key=lambda trial: trial.score):
            best.setdefault(frozenset(trial.counts), trial)
        return dict(map(self._fitted, list(best.values())[:TRIALS]))

    def _tried(self, base: Sequence[Term], term: Term) -> Iterator[_Trial]:
        """With as many modes as lower the residual by more than their price."""
        others = (other for other in learnt(base) if other.function != _function(term))
        counts = {
            t.unfitted: int(np.count_nonzero(t.series.weights))
            for t in others
            if t.unfitted and t.unfitted in self.modes
        }
        fixed, samples = self._columns(counts), self.dictionary.independent
        plain = [self.column[other] for other in base if other in self.column]
        if not (own := self._columns({term: max(0, int(samples / 2) - len(fixed) - len(plain))})):
            return
        novelty = np.abs(np.diag(np.linalg.qr(self._values([*own, *fixed, *plain]), mode="r")))
        plain = [c for c, new in zip(plain, novelty[len(own) + len(fixed) :]) if new > DEPENDENT]
        squares = nested_squares(self._values([*plain, *fixed, *own]), self.dictionary.target)
        counts[term], score = best_count(squares[-len(own) :] + self.dictionary.precision, samples)
        price = self.dictionary.cost[plain].sum() + sum(self.costs[each] for each in counts)
        yield _Trial(score + price + MODE_COST * len(fixed), plain, counts)

    def _columns(self, counts: Mapping[Term, int]) -> list[int]:
        return [
            self.column[mode] for t, count in counts.items() for mode, _ in self.modes[t][:count]
        ]

    def _values(self, columns: list[int]) -> np.ndarray:
        return np.asarray(self.dictionary.columns(np.array([columns]))[0])

    def _fitted(self, trial: _Trial) -> tuple[tuple[Term, ...], dict[Term, float]]:
        solution = solve(self.dictionary, (*trial.columns, *self._columns(trial.counts)))
        columns = list(solution.subset)
        values = solution.coefficients * self.dictionary.scale / self.dictionary.norm[columns]
        weights = dict(zip((self.terms[i] for i in self.dictionary.term[columns]), values))
        costs: dict[Term, float] = {
            self._learnt(term, count, weights): self.costs[term] + MODE_COST * (count - 1)
            for term, count in trial.counts.items()
        }
        return (*(self.terms[i] for i in self.dictionary.term[trial.columns]), *costs), costs

    def _learnt(self, term: Term, count: int, weights: Mapping[Term, float]) -> LearntTerm:
        function, chosen = _function(term), dict(self.modes[term][: with_spares(count)])
        parts, numbers = {mode: weights.get(mode, 0.0) for mode in chosen}, tuple(chosen.values())
        arguments = map(self.model.atom, self.model.quantities[function].arguments)
        series = ModeSum(
            tuple(map(self.study.extent, arguments)), np.bincount(numbers, [*parts.values()])
        )
        own = {"function": function, "series": series, "modes": numbers, "unfitted": term}
        return recast(LearntTerm, term, fields=(), parts=parts, **own)


def _function(term: Term) -> str:
    return min(functions_in(term))


def _mode(term: Term, k: int) -> Term:
    return replace(term, components=tuple(with_mode(part, k) for part in term.components))
