"""The library that the model itself declares, in stages if it is large."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from pidsl.discover.hypotheses.hypothesis import Hypothesis, KeptTerm, priced, recast
from pidsl.model.expression import product
from pidsl.model.model import Model
from pidsl.model.polynomial import Polynomial
from pidsl.model.quantity import Role
from pidsl.model.tasks import Discover, Expression
from pidsl.symbolic.library.carriers import Carriers
from pidsl.symbolic.library.factors import time_order
from pidsl.symbolic.library.terms import Generator, Term, is_multiple

STAGES = (150, 600)  # terms, lightest first


def with_own_terms(model: Model, task: Discover) -> Discover:
    """The task with the kept terms first among the user's own, all without unknown factors."""
    keep = tuple(_without_unknown_factors(model, term) for term in task.keep)
    terms = (_without_unknown_factors(model, term) for term in task.terms)
    return replace(task, keep=keep, terms=(*keep, *terms))


def stages(generator: Generator) -> Iterator[Hypothesis]:
    supply = (term for term in generator.terms(synonyms=True) if not _holds_target(generator, term))
    terms: list[Term] = []
    for size in STAGES:
        terms += (_marked(generator, term) for term in islice(supply, size + 1 - len(terms)))
        yield Hypothesis(generator, priced(terms[:size]), complete=len(terms) <= size)
        if len(terms) <= size:
            return


def inner_unknowns(model: Model, term: Term) -> list[str]:
    """The declared unknowns inside one of the user's terms, as K is in c/(K + c)."""
    names = (
        {atom.name for part in term.components for atom in part.atoms()} if not term.weight else ()
    )
    return [q.name for q in model.having(Role.UNKNOWN) if q.name in names]


def _marked(generator: Generator, term: Term) -> Term:
    if inner := inner_unknowns(generator.model, term):  # they cannot be its coefficient as well
        own = term.carriers
        free = ~own.exponents[:, np.isin(own.names, inner)].any(axis=1)
        term = replace(
            term, carriers=Carriers(own.names, own.exponents[free], own.complexity[free])
        )
    kept = any(term.components == each.components for each in generator.task.keep)
    return recast(KeptTerm, term) if kept else term


def _holds_target(generator: Generator, term: Term) -> bool:
    """Under less symmetry, one component of a steady target is a term. It explains nothing."""
    target = generator.task.target
    pairs = zip(term.components, target.components)
    steady = not time_order(generator.model, target)
    return steady and any(own and part and is_multiple((own,), (part,)) for own, part in pairs)


def _without_unknown_factors(model: Model, term: Expression) -> Expression:
    """V*c/(K + c) is c/(K + c), whose carrier will be V."""
    for factor in term.node.args if term.node.op == "*" else ():
        leaf = factor.args[0] if factor.op == "inv" else factor
        quantity = model.quantities.get(leaf.value) if leaf.op == "name" else None
        if quantity and quantity.role == Role.UNKNOWN and not quantity.directed:
            undo = 1 if factor.op == "inv" else -1
            parts = (part * Polynomial.of(model.atom(leaf.value), undo) for part in term.components)
            node = product(other for other in term.node.args if other is not factor)
            dimension = term.dimension * quantity.dimension**undo
            bare = Expression(
                replace(node, span=term.node.span), dimension, term.direction, (*parts,)
            )
            return _without_unknown_factors(model, bare)
    return term
