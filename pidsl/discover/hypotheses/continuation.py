"""The hypothesis that a law is only the start of a power series.

A law that holds A and A*m may be A times any function of m. If so, A*m^2 and the terms after it
are no surprise, so they cost little. The data must then rule them out, or show that they do not
matter.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, permutations

from pidsl.discover.hypotheses.hypothesis import Hypothesis, SeriesTerm, recast
from pidsl.model.expression import Node, product, written
from pidsl.model.polynomial import POWER, Polynomial
from pidsl.symbolic.library.factors import held
from pidsl.symbolic.library.functions import functions_in
from pidsl.symbolic.library.terms import Term

STEP_COST = 2.0  # of each further term


def continuations(hypothesis: Hypothesis, law: Sequence[Term], steps: int) -> list[list[Term]]:
    """For each series that the law may have begun, its next terms."""
    own, found = {term.components for term in law}, dict[object, list[Term]]()
    for first, term in permutations([t for t in law if not functions_in(t)], 2):
        if ratio := _ratio(first, term):
            further = (
                t for t in _series(hypothesis, first, term, ratio) if t.components not in own
            )
            # Products of many derivatives in space are slow to integrate, and too noisy to tell.
            rough = any(any(atom.orders[:-1]) for part in term.components for atom in part.atoms())
            chain = list(islice(further, 1 if rough else steps))
            found[tuple(term.components for term in chain)] = chain
    return list(found.values())


def _series(hypothesis: Hypothesis, first: Term, term: Term, ratio: Polynomial) -> Iterator[Term]:
    generator, lacking, directions = (
        hypothesis.generator,
        term.missing / first.missing,
        held(term.directions),
    )
    while True:
        components, missing = (
            tuple(part * ratio for part in term.components),
            term.missing * lacking,
        )
        carriers = generator.carriers.find(
            missing * generator.model.dimension_of(directions), directions
        )
        form = _form(hypothesis, term, ratio, components)
        changes = {"form": form, "components": components, "missing": missing, "carriers": carriers}
        yield (term := recast(SeriesTerm, term, **changes))


def _ratio(first: Term, second: Term) -> Polynomial | None:
    """The product of fields that turns one term into the other, if there is one."""
    a, b = next(pair for pair in zip(first.components, second.components) if pair[0])
    if len(a.terms) != len(b.terms) or first.directions != second.directions:
        return None
    ratio = Polynomial(dict(b.key[:1])) * Polynomial(dict(a.key[:1])) ** -1
    factors = next(iter(ratio.terms))
    whole = all(p > 0 and p % 1 == 0 and (x.orders or x.function == POWER) for x, p in factors)
    same = all(x * ratio == y for x, y in zip(first.components, second.components))
    return ratio if factors and whole and same else None


def _form(
    hypothesis: Hypothesis, last: Term, ratio: Polynomial, components: tuple[Polynomial, ...]
) -> Node:
    axes = hypothesis.generator.model.axes
    if len(components) == len(components[0].terms) == 1:
        return written(components[0], axes)
    return product([written(ratio, axes), last.form])
