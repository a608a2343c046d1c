"""Gather the terms of a law into conservative forms, such as div(rho*outer(V, V))."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pidsl.discover.fit import Fit, select
from pidsl.model.expression import Node, call, name, number, power, product
from pidsl.symbolic.echelon import Echelon, as_vector
from pidsl.symbolic.library.contractions import contractions
from pidsl.symbolic.library.factors import Product, is_axial
from pidsl.symbolic.library.terms import Generator, Term

OPERATORS = {
    1: (("div", 1), ("grad", -1)),
    2: (("lap", 0),),
}  # by order, with the rank they take up


def compacted(fit: Fit) -> Fit:
    """Select again among the chosen terms and those of their sums that have a name.

    A sum takes the place of its parts only if the data lets their coefficients agree.
    """
    chosen = sorted(set(fit.dictionary.term[list(fit.best.subset)].tolist()))
    parts = [fit.terms[index] for index in chosen]
    sums = dict(_named_sums(fit.generator, parts)) if fit.selection else {}
    if not sums:
        return fit
    recipes = np.column_stack([np.eye(len(parts)), *sums.values()])
    mixture = np.zeros((len(fit.terms) + 1, recipes.shape[1] + 1))
    mixture[chosen, :-1], mixture[-1, -1] = recipes, 1
    rows = [rows.combined(mixture) for rows in fit.dictionary.rows]
    merged = select(fit.generator, fit.study, (*parts, *sums), rows, fit.dictionary.weights)
    complete = recipes[:, merged.dictionary.term[list(merged.best.subset)]].any(axis=1).all()
    return merged if complete and len(merged.best.subset) < len(fit.best.subset) else fit


def _named_sums(generator: Generator, parts: list[Term]) -> Iterator[tuple[Term, list[float]]]:
    """Total derivatives that are sums of two or more of the parts, with how much of each."""
    span, seen = Echelon(), set()
    for place, term in enumerate(parts):
        span.add(as_vector(term.components), place)
    for term in parts:
        for form in _total_derivatives(generator, term):
            components = tuple(generator.expand(form).flat)
            recipe = span.express(as_vector(components)) or {}
            if len(recipe) > 1 and components not in seen:
                seen.add(components)
                amounts = [float(recipe.get(place, 0)) for place in range(len(parts))]
                yield replace(term, form=form, components=components), amounts


def _total_derivatives(generator: Generator, term: Term) -> Iterator[Node]:
    """Derivatives of products of the term's own fields, with as many derivatives as it has."""
    order = sum(factor.space for factor in term.fields)
    if len(term.fields) < 2 or order not in (1, 2):
        return
    bare = tuple(factor._replace(space=0) for factor in term.fields)
    yield from _derivatives(generator, term.directions + bare, order)
    for i in range(len(bare) if order == 2 else 0):  # a flux, as in div(rho*grad(T))
        flux = (*bare[:i], bare[i]._replace(space=1), *bare[i + 1 :])
        yield from _derivatives(generator, term.directions + flux, 1)


def _derivatives(generator: Generator, factors: Product, order: int) -> Iterator[Node]:
    space, direction = generator.model.space, generator.task.target.direction
    if len(space) == 1 and not direction.rank and not any(f.rank for f in factors):
        nodes = Counter(
            call("diff", f.node, name(space[0])) if f.space else f.node for f in factors
        )
        inner = product(power(node, times) for node, times in nodes.items())
        yield call("diff", inner, name(space[0]), *[number(2)] * (order - 1))
        return
    whole = not generator.fixed and all(factor.node.op != "," for factor in factors)
    for op, extra in OPERATORS[order] if whole and generator.symmetry == "rotation" else ():
        if 0 <= (rank := direction.rank + extra) <= 2:
            for inner in contractions(factors, len(space), rank, is_axial(direction)):
                if all(node.op != "eye" for node in inner.walk()):  # that divergence is a gradient
                    yield call(op, inner)
