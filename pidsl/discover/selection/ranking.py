"""All the solutions of all hypotheses, in the order of their scores."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pidsl.discover.hypotheses.hypothesis import Hypothesis, SeriesTerm
from pidsl.discover.selection import uncertainty
from pidsl.discover.selection.dictionary import Dictionary
from pidsl.discover.selection.score import Evidence, Solution
from pidsl.discover.selection.search import LENIENCE, REACH, Search, search
from pidsl.symbolic.library.terms import Term

CLEAN = 1e-3  # a relative misfit that needs no explanation


@dataclass(frozen=True, eq=False)
class Candidate:
    search: Search
    solution: Solution
    loss: float = 0.0
    price: float = 0.0

    @property
    def score(self) -> float:
        return self.loss + self.price

    @property
    def hypothesis(self) -> Hypothesis:
        return self.search.hypothesis

    @property
    def dictionary(self) -> Dictionary:
        return self.search.dictionary

    @cached_property
    def terms(self) -> list[Term]:
        return self.search.terms(self.solution)

    @property
    def is_series(self) -> bool:
        return any(isinstance(term, SeriesTerm) for term in self.terms)

    @cached_property
    def parts(self) -> dict[Any, float]:
        """The scaled coefficient of each term with its carrier."""
        carriers = (tuple(self.dictionary.powers(i).items()) for i in self.solution.subset)
        keys = zip((term.components for term in self.terms), carriers)
        return dict(zip(keys, self.solution.coefficients))

    @cached_property
    def form(self) -> tuple[Any, ...]:
        """Equal for candidates that differ only in their numbers."""
        return frozenset(self.parts), self.hypothesis.denominator

    @cached_property
    def levels(self) -> tuple[float, float]:
        """The squared residual and its noise over the target's square, in the typical run."""
        target, residual, systematic = uncertainty.misfits(self.dictionary, self.solution).T
        shares = np.array([residual, residual - systematic]) / np.maximum(target, 1e-300)
        total, noise = np.exp(np.log(np.maximum(shares, 1e-30)).mean(axis=1))
        return float(total), float(noise)

    @property
    def misfit(self) -> float:
        """What is left beyond noise, relative to the target."""
        return float(np.sqrt(self.levels[0] - self.levels[1]))

    @property
    def near_noise(self) -> bool:
        """Whether the misfit is slight, in itself or beside the noise."""
        return self.misfit**2 < max(CLEAN**2, self.levels[1] / 2)


class Ranking:
    """The first search is of the user's own hypothesis, and its rows set the scale.

    A hypothesis with another target is compared by what it leaves beyond its own noise.
    """

    def __init__(self, *searches: Search) -> None:
        self.searches, self.study = searches, searches[0].study
        alike: dict[Any, list[Search]] = defaultdict(list)
        for each in searches:
            alike[each.hypothesis.rows].append(each)
        self._alike, candidates, scale = alike, list[Candidate](), None
        for group in alike.values():
            solutions = [s for each in group for s in each.solutions.values()]
            own = Evidence.of(group[0].dictionary, solutions)
            self.evidence = scale = scale or own
            for each in group:
                found = list(each.solutions.values())
                left = np.array([s.expected for s in found]) - own.noise + scale.noise
                prices = (scale.price(s) + each.hypothesis.cost for s in found)
                candidates += map(Candidate, [each] * len(found), found, scale.loss(left), prices)
        self.candidates = sorted(candidates, key=lambda candidate: candidate.score)

    def tried(
        self, hypothesis: Hypothesis, seeds: Sequence[Collection[Term]] = (), grow: bool = True
    ) -> "Ranking":
        """With one more hypothesis, under the weights that its rows already have."""
        weights = (
            alike[0].dictionary.weights if (alike := self._alike.get(hypothesis.rows)) else None
        )
        return Ranking(*self.searches, search(hypothesis, self.study, weights, seeds, grow))

    def surrounded(self) -> "Ranking":
        """With the near neighbours of the leader, which are its likeliest rivals."""
        if self.leader.terms:
            self.leader.search.surround(self.leader.solution)
        return Ranking(*self.searches)

    def eligible(self) -> Iterator[Candidate]:
        """The laws that could be the answer: the model admits them, and they are no series."""
        return (c for c in self.candidates if c.hypothesis.admitted and not c.is_series)

    @cached_property
    def leader(self) -> Candidate:
        return next(self.eligible())

    @cached_property
    def pilot(self) -> Candidate:
        """The choice at a fraction of the price."""
        return min(self.eligible(), key=lambda c: c.loss + LENIENCE * c.price)

    def distinct(self) -> Iterator[Candidate]:
        """The best of each form."""
        seen = set()
        for candidate in self.candidates:
            if candidate.form not in seen:
                seen.add(candidate.form)
                yield candidate

    def contenders(self) -> list[Candidate]:
        """Those within reach of the best."""
        limit, found = self.candidates[0].score + REACH, []
        for candidate in self.distinct():
            if candidate.score > limit:
                break
            found.append(candidate)
        return found
