"""The terms in which an unknown function can stand.

It goes wherever an unknown constant of its unit could. Unlike a constant, it may also stand
between the derivatives of a field, as in div(D*grad(c)).
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from pidsl.model.expression import Node, call, name, number, product
from pidsl.model.polynomial import LEARNT, Atom, Monomial, Polynomial
from pidsl.model.quantity import Quantity, Role
from pidsl.model.tasks import Given
from pidsl.symbolic.library.carriers import Carriers
from pidsl.symbolic.library.factors import held
from pidsl.symbolic.library.terms import Generator, Term, line_of

EXAMINED = 200  # terms of a library in which the function is a constant
LIGHTEST = 6  # of those that hold it


def function_terms(generator: Generator, function: Quantity) -> list[Term]:
    """The lightest first. Each is linear in the function."""
    found, seen = [], set[object]()
    for term in islice(_as_coefficient(generator, function), LIGHTEST):
        for variant in _placings(generator, function, term):
            vector = generator.vector(variant.components)
            if vector and (line := line_of(vector)) not in seen:
                seen.add(line)
                found.append(variant)
    return found


def functions_of(polynomial: Polynomial) -> set[str]:
    """The names of the unknown functions in it, those inside other functions too."""
    atoms = [atom for product in polynomial.terms for atom, _ in product if atom.function]
    inner = (functions_of(atom.inner) for atom in atoms)
    return {atom.name for atom in atoms if atom.function == LEARNT}.union(*inner)


def functions_in(term: Term) -> set[str]:
    return set[str]().union(*map(functions_of, term.components))


def is_linear(product: Monomial) -> bool:
    """Whether a product holds at most one unknown function, and that as a plain factor."""
    holding = [(a.function, p) for a, p in product if functions_of(Polynomial.of(a))]
    return holding in ([], [(LEARNT, 1)])


def _as_coefficient(generator: Generator, function: Quantity) -> Iterator[Term]:
    """A function of a field takes in that field's powers, so those make no further terms."""
    model, key = generator.model, function.name
    kept = {n: q for n, q in model.quantities.items() if q.role != Role.UNKNOWN}
    # With a potential, a constant force would be lost as a gradient, though one that varies is not.
    kept = {n: q for n, q in kept.items() if not q.unmeasured}
    kept[key] = replace(function, role=Role.UNKNOWN, arguments=())
    plain = replace(
        model, quantities=kept, any_unknown=False, givens=_givens_among(generator, kept)
    )
    library = Generator(plain, replace(generator.task, terms=(), keep=()))
    atom, seen = Polynomial.of(model.atom(key)), set[object]()
    bare = Atom(name=function.arguments[0], orders=(0,) * len(model.axes))
    for term in islice(library.terms(synonyms=True), EXAMINED):
        own, times = term.carriers, held(term.directions).get(key, 0)
        linear = own.exponents[:, own.names.index(key)] + times == 1
        if not linear.any() or times != function.directed:
            continue
        rest = tuple(p.substitute({bare: Polynomial.number(1)}.get) for p in term.components)
        if rest in seen:
            continue
        seen.add(rest)
        others = [i for i, other in enumerate(own.names) if other != key]
        names = tuple(own.names[i] for i in others)
        carriers = Carriers(names, own.exponents[np.ix_(linear, others)], own.complexity[linear])
        if times:
            parts = tuple(p.substitute({Atom(name=key): atom}.get) for p in term.components)
            directions = tuple(factor for factor in term.directions if factor.name != key)
            yield replace(term, components=parts, carriers=carriers, directions=directions)
        else:
            form, parts = product([name(key), term.form]), tuple(p * atom for p in term.components)
            missing = term.missing / function.dimension
            yield replace(term, form=form, components=parts, missing=missing, carriers=carriers)


def _givens_among(generator: Generator, kept: dict[str, Quantity]) -> tuple[Given, ...]:
    owners = generator.model.owners
    return tuple(
        given
        for given in generator.model.givens
        if all(owners[atom.name].name in kept for part in given.residuals for atom in part.atoms())
    )


def _placings(generator: Generator, function: Quantity, term: Term) -> Iterator[Term]:
    """The conservative forms first, since they are the likelier."""
    own = name(function.name)
    factors = [f for f in (term.form.args if term.form.op == "*" else ()) if f != own]
    if len(factors) == len(term.fields) == 1 and own in term.form.args:
        for form in _inside(own, factors[0], term.fields[0].rank == 1):
            # D(c)*c is just another function of c.
            if product([own, name(function.arguments[0])]) not in form.walk():
                yield replace(term, form=form, components=tuple(generator.expand(form).flat))
    yield term


def _inside(function: Node, node: Node, of_vector: bool) -> Iterator[Node]:
    """A chain of derivatives, with the function behind the first of them, the second, and so on."""
    if node.op == "lap":
        slope = call("grad", node.args[0])
        yield call("div", product([function, slope]))
        if of_vector and node.args[0].op == "name":  # a viscous stress
            yield call("div", product([function, call("+", slope, call("transpose", slope))]))
    if node.op not in ("lap", "div", "grad", "diff"):
        return
    inner, *axis = node.args[:2]
    for kept in range(node.args[2].value - 1 if node.args[2:] else 0, 0, -1):
        slope = _diff(inner, axis[0], kept)
        yield _diff(product([function, slope]), axis[0], node.args[2].value - kept)
    for deeper in (product([function, inner]), *_inside(function, inner, of_vector)):
        yield Node(node.op, (deeper, *node.args[1:]))


def _diff(node: Node, axis: Node, times: int) -> Node:
    return call("diff", node, axis, *[number(times)] * (times > 1))
