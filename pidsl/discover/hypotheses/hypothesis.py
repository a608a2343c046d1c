"""A hypothesis is a library with prior costs. Costs are on the scale of a chi-square."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from pidsl.symbolic.library.terms import Generator, Term

TERM_COST = 4.0
WEIGHT_COST = 0.5  # for each factor and derivative of a term
DEPARTURE_COST = 10.0  # for each way in which a hypothesis departs from the plain library
Library = Mapping[Term, float]  # the cost of each term
T = TypeVar("T", bound=Term)


@dataclass(frozen=True, eq=False)
class KeptTerm(Term):
    """The user wants it in the law, however small."""


@dataclass(frozen=True, eq=False)
class SeriesTerm(Term):
    """A further term of a power series. A law that needs one only imitates a function."""


@dataclass(frozen=True, eq=False)
class SumTerm(Term):
    """A sum of other terms that has a name, such as div(rho*V)."""

    parts: Mapping[Term, float] = field(default_factory=dict)


def recast(kind: type[T], term: Term, **changes: Any) -> T:
    return kind(**{f.name: getattr(term, f.name) for f in fields(Term)} | changes)


@dataclass(frozen=True, eq=False)
class Hypothesis:
    generator: Generator  # with the model and the task as this hypothesis has them
    library: Library
    cost: float = 0.0
    admitted: bool = True  # false if it overrules something that the user declared
    denominator: str | None = None  # the target was multiplied by this field
    line: str = ""  # what a model must say to admit it, if one line does
    complete: bool = True  # whether these are all of the generator's terms

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return tuple(self.library)

    @property
    def rows(self) -> tuple[Any, ...]:
        """Equal for hypotheses whose systems have the same target."""
        return self.generator.task.target.components, bool(self.generator.potentials)

    def over(self, library: Library) -> "Hypothesis":
        """With other terms. Those that must be kept stay."""
        kept: Library = {
            term: cost for term, cost in self.library.items() if isinstance(term, KeptTerm)
        }
        return replace(self, library={**kept, **library})


def priced(terms: Sequence[Term], weights: Sequence[float] | None = None) -> dict[Term, float]:
    """Zipf's law: a term is as unlikely as the number of terms that are no heavier.

    So a larger library makes no light term dearer. Of equals, the first is slightly cheaper.
    """
    heavy = np.array([term.weight for term in terms] if weights is None else weights)
    ranks = np.searchsorted(np.sort(heavy), heavy, side="right")
    costs = TERM_COST + WEIGHT_COST * heavy + 2 * np.log(ranks) + 1e-3 * np.arange(len(terms))
    return dict(zip(terms, costs.tolist()))
