"""The least change to a model that would admit a better law."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from pidsl.discover.selection.ranking import Candidate, Ranking
from pidsl.model import limits
from pidsl.model.polynomial import Monomial
from pidsl.model.tasks import Powers
from pidsl.results.findings import Finding
from pidsl.symbolic.group import Exponents
from pidsl.symbolic.library.carriers import CarrierFinder
from pidsl.symbolic.library.factors import held
from pidsl.symbolic.library.terms import Generator, Term

ANY_POWER = Powers(Fraction(-limits.POWERS), Fraction(limits.POWERS))


def hints(ranking: Ranking) -> Iterator[Finding]:
    """If a hypothesis that overrules the model leads."""
    leader = ranking.leader
    best = next(candidate for candidate in ranking.candidates if not candidate.is_series)
    if best.hypothesis.line:
        before, after = (each.levels[0] ** 0.5 for each in (leader, best))
        yield Finding.of("undeclared", line=best.hypothesis.line, before=before, after=after)
        return
    if best is leader or not (needs := dict(_needs(leader, best))):
        return
    # With less symmetry the known terms fall apart into their components, which is no news.
    new = [term for term in needs if not _products([term]) <= _products(leader.terms)] or needs
    before, after = (each.levels[0] ** 0.5 for each in (leader, best))
    changes = {str(term.form): needs[term] for term in reversed(new)}
    yield Finding.of("wider", before=before, after=after, changes=changes, exact=best.near_noise)


def _needs(leader: Candidate, wider: Candidate) -> Iterator[tuple[Term, list[Finding]]]:
    """The terms of the wider law that the model lacks, and the changes that would admit each."""
    generator, dictionary = leader.hypothesis.generator, wider.dictionary
    symmetry = wider.hypothesis.generator.task.symmetry
    looser = symmetry != generator.task.symmetry
    in_library = generator.span(leader.hypothesis.terms if looser else ())
    sizes = np.abs(wider.solution.coefficients)  # of a term with two carriers, the larger is named
    for _, column, term in sorted(zip(sizes, wider.solution.subset, wider.terms)):
        changes, carrier = [], dictionary.powers(column)
        fresh = dictionary.block_of(column).fresh and not generator.model.any_unknown
        if looser and not in_library(term) and len(axes := _odd_axes(generator, term)) == 1:
            unit = term.missing / generator.model.dimension_of(carrier)
            changes = [Finding.of("direction", unit=unit, axis=axes[0], symmetry=symmetry)]
        else:
            changes += [_constant(generator, term, carrier)] if fresh else []
            changes += [Finding.of("symmetry", symmetry=symmetry)] * (
                looser and not in_library(term)
            )
        if changes:
            yield term, changes


def _odd_axes(generator: Generator, term: Term) -> list[str]:
    """The axes whose mirror changes the sign of a term, but not of the target, or the reverse."""
    model, odd = generator.model, set[int]()
    pair = next(pair for pair in zip(term.components, generator.task.target.components) if pair[0])
    for atom, power in (factor for part in pair for factor in next(iter(part.terms))):
        if atom.name in model.owners and power % 2 == 1:
            odd ^= model.owners[atom.name].direction.at(model.index(atom.name)).odd
            odd ^= {d for d, n in zip(model.chart.places, atom.orders) if n % 2}
    return [model.chart.frame[direction] for direction in odd]


def _products(terms: list[Term]) -> set[Monomial]:
    return {factors for term in terms for part in term.components for factors in part.terms}


def _constant(generator: Generator, term: Term, carrier: Exponents) -> Finding:
    missing = term.missing * generator.model.dimension_of(held(term.directions))
    reachable = CarrierFinder(generator.model, ANY_POWER).find(missing, held(term.directions))
    if len(reachable) and not len(term.carriers):
        return Finding.of("powers")
    return Finding.of("constant", unit=term.missing / generator.model.dimension_of(carrier))
