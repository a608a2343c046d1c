"""The hypothesis that a law is only the start of a power series.

A law that holds A and A*m may be A times any function of m. If so, A*m^2 and the terms after it
are no surprise, so they cost little. The data must then rule them out, or show that they do not
matter.
"""

from collections.abc import Sequence
from itertools import permutations

from pidsl.discover.hypotheses.hypothesis import Hypothesis, SeriesTerm, recast
from pidsl.model.dimension import Dimension
from pidsl.model.expression import Node, product, written
from pidsl.model.polynomial import POWER, Polynomial
from pidsl.symbolic.library.factors import held
from pidsl.symbolic.library.functions import functions_in
from pidsl.symbolic.library.terms import Term

STEP_COST = 2.0  # for each step along the series


def continuations(hypothesis: Hypothesis, law: Sequence[Term], steps: int) -> dict[Term, float]:
    generator, found = hypothesis.generator, dict[Term, float]()
    seen = {term.components for term in law}
    plain = [term for term in law if not functions_in(term)]
    pairs = [(a, b, ratio) for a, b in permutations(plain, 2) if (ratio := _ratio(a, b))]
    for first, term, ratio in sorted(pairs, key=lambda pair: pair[1].weight - pair[0].weight):
        lacking, added = term.missing / first.missing, 0
        while added < steps:
            components = tuple(part * ratio for part in term.components)
            missing = term.missing * lacking
            carriers = generator.carriers.find(
                missing * _held(hypothesis, term), held(term.directions)
            )
            form = _form(hypothesis, term, ratio, components)
            changes = {"form": form, "components": components, "missing": missing}
            term = recast(SeriesTerm, term, carriers=carriers, **changes)
            if components not in seen:
                seen.add(components)
                found[term] = STEP_COST * (added + 1)
            added += not any(components == own.components for own in law)
    return found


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


def _held(hypothesis: Hypothesis, term: Term) -> Dimension:
    return hypothesis.generator.model.dimension_of(held(term.directions))


def _form(
    hypothesis: Hypothesis, last: Term, ratio: Polynomial, components: tuple[Polynomial, ...]
) -> Node:
    axes = hypothesis.generator.model.axes
    if len(components) == len(components[0].terms) == 1:
        return written(components[0], axes)
    return product([written(ratio, axes), last.form])
