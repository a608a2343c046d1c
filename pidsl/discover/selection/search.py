"""Search the subsets of one hypothesis, under weights that its own residual teaches."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pidsl.discover.hypotheses.hypothesis import TERM_COST, Hypothesis, KeptTerm
from pidsl.discover.hypotheses.inner import ShapedTerm, is_consistent
from pidsl.discover.hypotheses.learnt import each_function_once
from pidsl.discover.selection import uncertainty
from pidsl.discover.selection.carriers import Parameters
from pidsl.discover.selection.dictionary import Dictionary, Subset
from pidsl.discover.selection.score import Evidence, Solution, solve
from pidsl.discover.selection.subsets import Pool
from pidsl.discover.study import Study
from pidsl.model.errors import PidslError
from pidsl.numerics.system import System
from pidsl.symbolic.library.terms import Term

MOST_TERMS = 30
PATIENCE = 3  # sizes beyond the best that are searched
SETTLED = 0.15  # a change in the logarithms of the weights that is not worth another pass
REACH = 14.0  # a law that trails by more than this has under a thousandth of the leader's odds
NEIGHBOURS = 5
LENIENCE = 1 / 3
Weights = Sequence[np.ndarray]


class Search:
    """The solutions that were tried for a hypothesis. `best` has the least score among them."""

    def __init__(
        self, hypothesis: Hypothesis, study: Study, parameters: Parameters, dictionary: Dictionary
    ) -> None:
        self.parameters = parameters
        self.hypothesis, self.study, self.dictionary = hypothesis, study, dictionary
        self.solutions: dict[frozenset[int], Solution] = {}
        kept = (i for i, term in enumerate(hypothesis.terms) if isinstance(term, KeptTerm))
        self._kept = [columns for i in kept if len(columns := dictionary.columns_of(i))]

    def terms(self, solution: Solution) -> list[Term]:
        return [self.hypothesis.terms[i] for i in self.dictionary.term[list(solution.subset)]]

    def carrier(self, column: int, params: Sequence[Mapping[str, float]]) -> np.ndarray:
        """What multiplies a column's coefficient and its term, in runs with these params."""
        values = Parameters(self.parameters.model, params).product(self.dictionary.powers(column))
        return np.asarray(values * self.dictionary.scale / self.dictionary.norm[column])

    def consider(self, subsets: Iterable[Subset]) -> None:
        rows = sum(weights.size for weights in self.dictionary.weights)
        for subset in subsets:
            lacking = (own[0] for own in self._kept if not np.isin(own, subset).any())
            key = frozenset((*subset, *map(int, lacking)))
            numbers = self.dictionary.numbers[self.dictionary.term[list(key)]].sum()
            if key not in self.solutions and numbers <= rows:
                solution = solve(self.dictionary, tuple(sorted(key)))
                if is_consistent(terms := self.terms(solution)) and each_function_once(terms):
                    self.solutions[key] = solution
        solutions = list(self.solutions.values())
        self.evidence = Evidence.of(self.dictionary, solutions)
        self.losses = self.evidence.loss(np.array([s.expected for s in solutions]))
        self.prices = np.array([self.evidence.price(s) for s in solutions])
        self.best = solutions[int(np.argmin(self.losses + self.prices))]

    def explore(self, seeds: Iterable[Collection[Term]], grow: bool) -> "Search":
        """Try these laws, and `grow` others until a little beyond the best."""
        self.pool = pool = Pool(self.dictionary)
        places = {term: i for i, term in enumerate(self.hypothesis.terms)}
        known = ([places[term] for term in seed if term in places] for seed in seeds)
        starts = [subset for terms in known for subset in pool.start_from(terms)]
        most = int(min(MOST_TERMS, max(1, self.dictionary.independent / 3)))
        if grow:
            pool.survey()
        self.consider([(), *starts, *pool.promising(most) * grow])
        for size in range(1, most * grow + 1):
            if self._enough(size) or not pool.grow(size):
                break
            self.consider([*pool.leaders(size, 2), *(s for n in range(size) for s in pool.best(n))])
        return self

    def _enough(self, size: int) -> bool:
        """Stop a little beyond the best, unless the residual still falls, or has far to fall."""
        beyond, loss, pool = size - 1 - len(self.best.subset), self.evidence.loss, self.pool
        room = loss(self.best.expected) - loss(pool.floor) if pool.floor else np.inf
        if beyond < PATIENCE:
            return bool(beyond >= 1 and room < REACH * (beyond + 1))
        then, now = (min(pool.residuals[n].values()) for n in (size - 1 - PATIENCE, size - 1))
        return bool(now > then / 2 or loss(then) - loss(now) < PATIENCE * TERM_COST)

    def surround(self, solution: Solution) -> None:
        """Add the laws with a term more or fewer than this, or with one or two in place of one."""
        subset, own = solution.subset, float(self.evidence.loss(solution.expected))
        smaller = [subset[:i] + subset[i + 1 :] for i in range(len(subset))]
        found = [s for n in range(len(subset) + 2) for s in self.pool.leaders(n, NEIGHBOURS)]
        found = [
            s for s in found if self.evidence.loss(self.pool.residuals[len(s)][s]) < own + REACH
        ]
        [larger], swapped = self._extended([subset], solution), self._extended(smaller, solution)
        for options in (larger, *swapped):
            found += [s for s, loss, cost in options if loss + cost < own + solution.cost + REACH]
        for options in filter(None, swapped):
            pairs = (o for more in self._extended([s for s, *_ in options], solution) for o in more)
            found += [s for s, *_ in sorted(pairs, key=lambda option: option[1])[:1]]
        self.consider([*smaller, *found])

    def _extended(
        self, bases: list[Subset], other: Solution
    ) -> list[list[tuple[Subset, float, float]]]:
        """For each base, its best extensions by a column that another solution lacks, each with
        its loss and cost."""
        cost, after = self.dictionary.cost, self.pool.extensions(bases)[1]
        after[:, other.subset] = np.inf
        losses = self.evidence.loss(np.minimum(after, 1))
        best = np.argsort(losses + cost, axis=1, kind="stable")[:, :NEIGHBOURS].tolist()
        return [
            [((*base, c), loss[c], cost[[*base, c]].sum()) for c in columns if left[c] < 1]
            for base, columns, loss, left in zip(bases, best, losses, after)
        ]

    def leading(self, count: int) -> list[Solution]:
        """The best few by score, and the best of each size up to theirs and one more."""
        order = np.argsort(self.losses + self.prices, kind="stable")
        ranked = [list(self.solutions.values())[i] for i in order]
        by_size = {
            len(s.subset): s for s in ranked[::-1] if len(s.subset) <= len(ranked[0].subset) + 1
        }
        return list(dict.fromkeys([*ranked[:count], *by_size.values()]))

    @property
    def pilot(self) -> Solution:
        """A solution whose residual shows the data's errors. If the best leaves much, it may lack
        a term, and the choice at a fraction of the price is safer."""
        lenient = list(self.solutions.values())[
            int(np.argmin(self.losses + LENIENCE * self.prices))
        ]
        return self.best if self.best.expected < 0.1 else lenient


def systems_of(hypothesis: Hypothesis, study: Study) -> list[System]:
    """A term that is undefined somewhere, as a logarithm can be, becomes zero: no candidate."""
    systems = study.systems(hypothesis.generator, hypothesis.terms)
    finite = np.all([np.isfinite(s.values.sum(axis=(0, 1))) for s in systems], axis=0)
    if not finite[-1]:
        target = hypothesis.generator.task.target
        raise PidslError(f"{target} is not finite everywhere in the data", target.node.span)
    if finite.all():
        return systems
    clear = lambda values: np.where(finite, values, 0)
    return [replace(s, values=clear(s.values), noise=clear(s.noise)) for s in systems]


def even_weights(systems: Sequence[System]) -> list[np.ndarray]:
    """Each run counts by its rows, however large or small its values are."""
    levels = [np.sqrt(np.mean(s.values[..., -1] ** 2)) for s in systems]
    return [
        np.full(s.values.shape[:2], 1 / (level or max(levels) or 1))
        for s, level in zip(systems, levels)
    ]


def dictionary_of(
    hypothesis: Hypothesis,
    parameters: Parameters,
    systems: Sequence[System],
    weights: Weights,
    favoured: Collection[int] = (),
    most: int = 0,
) -> Dictionary:
    terms = hypothesis.terms
    costs = np.array(list(hypothesis.library.values()))
    numbers = np.array([1 + len(t.inner) if isinstance(t, ShapedTerm) else 1 for t in terms], int)
    return Dictionary(systems, weights, parameters.blocks(terms, favoured, most), costs, numbers)


def search(
    hypothesis: Hypothesis,
    study: Study,
    weights: Weights | None = None,
    seeds: Sequence[Collection[Term]] = (),
    grow: bool = True,
) -> Search:
    """With no weights: search, learn each row's error from the residual, and search again.

    A term that is chosen then gets all its carriers, where at first it had only the simplest.
    """
    systems, learn = systems_of(hypothesis, study), weights is None
    parameters = Parameters(hypothesis.generator.model, study.params)
    favoured = {i for i, term in enumerate(hypothesis.terms) if any(term in s for s in seeds[:1])}
    weights, last = even_weights(systems) if weights is None else weights, None
    for _ in range(4 if len(systems) > 1 else 2):
        dictionary = dictionary_of(hypothesis, parameters, systems, weights, favoured)
        found = Search(hypothesis, study, parameters, dictionary).explore(seeds, grow)
        chosen = {(dictionary.term[i], dictionary.pick[i]) for i in found.best.subset}
        more = {term for term, _ in chosen if dictionary.is_abridged(term)}
        better = _settled(dictionary, found.pilot) if learn and chosen != last else weights
        if _change(better, weights) < SETTLED and not more:
            break
        weights, last, favoured = better, chosen, favoured | more
    return found


def _settled(dictionary: Dictionary, solution: Solution) -> Weights:
    """A run that disagrees bends the fit, and loses its weight only step by step."""
    weights = uncertainty.reweighted(dictionary, solution)
    for _ in range(5 if len(weights) > 2 else 0):
        narrow = dictionary.narrowed(solution.subset, weights)
        refitted = solve(narrow, tuple(range(len(narrow))))
        before, weights = weights, uncertainty.reweighted(narrow, refitted)
        if _change(weights, before) < SETTLED:
            break
    return weights


def _change(new: Weights, old: Weights) -> float:
    return float(np.concatenate([np.log(a / b).ravel() for a, b in zip(new, old)]).std())
