"""Gather the terms of a law into conservative forms, such as div(rho*outer(V, V))."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pidsl.discover.fit import Fit, select
from pidsl.model.expression import Node, call, name, number, power, product
from pidsl.symbolic.echelon import Echelon, as_vector
from pidsl.symbolic.library.contractions import contractions
from pidsl.symbolic.library.factors import is_axial
from pidsl.symbolic.library.terms import Generator, Term


def compacted(fit: Fit) -> Fit:
    """Select again among the chosen terms and those of their sums that have a name.

    A sum takes the place of its parts only if the data lets their coefficients agree.
    """
    chosen = sorted({int(i) for i in fit.dictionary.term[list(fit.best.subset)]})
    span, generator, sums = Echelon(), fit.generator, {}
    for place, index in enumerate(chosen):
        span.add(as_vector(fit.terms[index].components), place)
    for term in (fit.terms[index] for index in chosen):
        for form in _total_derivatives(generator, term):
            components = tuple(generator.expand(form).flat)
            recipe = span.express(as_vector(components))
            if recipe and len(recipe) > 1:
                sums.setdefault(
                    components, (replace(term, form=form, components=components), recipe)
                )
    if not sums or fit.selection is None:
        return fit
    mixture = np.zeros((len(fit.terms) + 1, len(chosen) + len(sums) + 1))
    mixture[[*chosen, -1], [*range(len(chosen)), -1]] = 1
    for column, (_, recipe) in enumerate(sums.values(), len(chosen)):
        mixture[[chosen[place] for place in recipe], column] = [float(c) for c in recipe.values()]
    terms = (*(fit.terms[index] for index in chosen), *(term for term, _ in sums.values()))
    rows = [rows.combined(mixture) for rows in fit.dictionary.rows]
    merged = select(generator, fit.study, terms, rows, fit.dictionary.weights)
    return merged if len(merged.best.subset) < len(fit.best.subset) else fit


def _total_derivatives(generator: Generator, term: Term) -> Iterator[Node]:
    """Derivatives of products of the term's own fields, with as many derivatives as it has."""
    order, model = sum(factor.space for factor in term.fields), generator.model
    if len(term.fields) < 2 or not 1 <= order <= 2:
        return
    direction, size = generator.task.target.direction, len(model.space)
    for inside in range(order):
        for place in range(len(term.fields) if inside else 1):
            bare = tuple(f._replace(space=inside * (i == place)) for i, f in enumerate(term.fields))
            factors, moved = term.directions + bare, order - inside
            if size == 1 and not direction.rank and not any(f.rank for f in factors):
                x = name(model.space[0])
                nodes = Counter(call("diff", f.node, x) if f.space else f.node for f in factors)
                inner = product(power(node, times) for node, times in nodes.items())
                yield call("diff", inner, x, *[number(2)] * (moved - 1))
            elif (
                generator.symmetry == "rotation"
                and not generator.fixed
                and all(f.node.op != "," for f in factors)
            ):
                for op, change in ((("div", 1), ("grad", -1)), (("lap", 0),))[moved - 1]:
                    if 0 <= (rank := direction.rank + change) <= 2:
                        inner_forms = contractions(factors, size, rank, is_axial(direction))
                        yield from (
                            call(op, inner)
                            for inner in inner_forms
                            if "eye" not in {n.op for n in inner.walk()}
                        )
