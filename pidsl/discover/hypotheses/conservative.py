"""Conservative forms, such as div(rho*outer(V, V)). A law costs what its shortest form costs."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from pidsl.discover.hypotheses.hypothesis import Hypothesis, SumTerm, recast
from pidsl.model.expression import Node, call, name, number, written
from pidsl.model.polynomial import Polynomial, monomial
from pidsl.symbolic.echelon import Echelon, as_vector
from pidsl.symbolic.library.contractions import contractions
from pidsl.symbolic.library.factors import Product, is_axial
from pidsl.symbolic.library.terms import Generator, Term

OPERATORS = {1: (("div", 1), ("grad", -1)), 2: (("lap", 0),)}  # by order, with the rank they take


def conservative_forms(hypothesis: Hypothesis, leading: Iterable[Term]) -> dict[Term, float]:
    """Total derivatives that hold one of these terms and are sums of the library's.

    Each costs a little more than its cheapest part.
    """
    generator, found, seen = hypothesis.generator, dict[Term, float](), set[object]()
    families = {term: _family(term) for term in hypothesis.terms}
    for term in (term for term in leading if len(term.fields) > 1):
        span = Echelon()
        for part in filter(lambda other: families[other] == families[term], families):
            span.add(as_vector(part.components), part)
        for form in _total_derivatives(generator, term):
            components = tuple(generator.expand(form).flat)
            parts = span.express(as_vector(components)) or {}
            if len(parts) > 1 and (line := _proportions(parts)) not in seen:
                seen.add(line)
                amounts = {part: float(amount) for part, amount in parts.items()}
                whole = recast(SumTerm, term, form=form, components=components, parts=amounts)
                found[whole] = min(map(hypothesis.library.__getitem__, parts)) + 1
    return found


def _family(term: Term) -> tuple[object, ...]:
    """Equal for the terms that the product rule can turn into one another."""
    bare = Counter(factor._replace(space=0, dimension=term.missing) for factor in term.fields)
    return bare, term.directions


def _proportions(parts: dict[Term, float]) -> frozenset[tuple[Term, float]]:
    largest = max(map(abs, parts.values()))
    return frozenset((part, abs(amount) / largest) for part, amount in parts.items())


def _total_derivatives(generator: Generator, term: Term) -> Iterator[Node]:
    """Those with one derivative outside come first: in them the term keeps its coefficient."""
    if generator.symmetry != "rotation":
        yield from _by_components(generator, term) if generator.model.chart.plain else ()
        return
    order = sum(factor.space for factor in term.fields)
    bare = tuple(factor._replace(space=0) for factor in term.fields)
    for i in range(len(bare) if order == 2 else 0):  # a flux, as in div(rho*grad(T))
        flux = (*bare[:i], bare[i]._replace(space=1), *bare[i + 1 :])
        yield from _in_vector_form(generator, term.directions + flux, 1)
    if order in OPERATORS:
        yield from _in_vector_form(generator, term.directions + bare, order)


def _by_components(generator: Generator, term: Term) -> Iterator[Node]:
    """For a single product, each way to take one of its derivatives outside."""
    model, products = generator.model, [m for part in term.components for m in part.terms]
    for atom, _ in products[0] if len(products) == 1 else ():
        for axis in np.flatnonzero(atom.orders[: len(model.space)]).tolist():
            inner = Polynomial(
                {monomial((*products[0], (atom, -1), (atom.derived(axis, -1), 1))): 1}
            )
            outer = call("diff", written(inner, model.axes), name(model.axes[axis]))
            if term.form.op != ",":
                yield outer
            elif generator.task.target.direction.rank == 1:
                yield call(",", *(outer if part else number(0) for part in term.components))


def _in_vector_form(generator: Generator, factors: Product, order: int) -> Iterator[Node]:
    direction = generator.task.target.direction
    whole = not generator.fixed and all(factor.node.op != "," for factor in factors)
    for op, extra in OPERATORS[order] if whole else ():
        if 0 <= (rank := direction.rank + extra) <= 2:
            for inner in contractions(factors, generator.size, rank, is_axial(direction)):
                if all(node.op != "eye" for node in inner.walk()):  # that divergence is a gradient
                    yield call(op, inner)
