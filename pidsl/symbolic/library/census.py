"""What each principle removed from a library, and why a term is absent."""

from collections import Counter
from dataclasses import replace
from functools import reduce
from itertools import combinations_with_replacement
from operator import xor

from pidsl.model.components import indices
from pidsl.model.polynomial import ZERO, Polynomial
from pidsl.model.quantity import Role
from pidsl.model.tasks import Expression
from pidsl.symbolic.echelon import Echelon
from pidsl.symbolic.library import factors
from pidsl.symbolic.library.factors import Product
from pidsl.symbolic.library.orbits import choices, mirror_bits
from pidsl.symbolic.library.terms import Generator, Term, usable_givens


def census(generator: Generator, terms: tuple[Term, ...]) -> dict[str, int]:
    """The candidates that remain for one component after each principle, in order."""
    model, task = generator.model, generator.task
    free = Generator(replace(model, givens=()), replace(task, terms=()))
    direction = task.target.direction
    wanted = mirror_bits(direction.at((0,) * direction.rank).odd)
    counts = dict.fromkeys(("degree and order", "dimension", "direction"), 0)
    for fields, missing in factors.products(free.factors, task):
        admitted = [directions for directions, _ in free.admissible(missing)]
        for directions in free.directions:
            by_bits = _count(free, directions + fields)
            counts["degree and order"] += by_bits.total()
            if directions in admitted:
                counts["dimension"] += by_bits.total()
                counts["direction"] += (
                    by_bits.total() if task.symmetry == "none" else by_bits[wanted]
                )
    first = lambda found: sum(bool(term.components[0]) for term in found)
    if not usable_givens(model, task):
        return counts | {"symmetry": first(term for term in terms if term.weight or not task.terms)}
    return counts | {"symmetry": first(free.all()), "given": first(terms) - len(task.terms)}


def _count(generator: Generator, product: Product) -> Counter[int]:
    """How many scalar products a product of tensors holds, by their mirror bits."""
    total = Counter({0: 1})
    for factor, times in Counter(product).items():
        bits = [bits for _, bits in choices(generator.expand, factor)]
        own = Counter(reduce(xor, chosen) for chosen in combinations_with_replacement(bits, times))
        joint: Counter[int] = Counter()
        for a, m in total.items():
            joint.update({a ^ b: m * n for b, n in own.items()})
        total = joint
    return total


def explain(generator: Generator, terms: tuple[Term, ...], term: Expression) -> str:
    """Say whether a term, whole or one component, is in the library, and if not, why."""
    model, task = generator.model, generator.task
    wanted = task.target.direction
    slots = list(range(len(task.target.components)))
    if term.direction.rank != wanted.rank or term.direction.odd != wanted.odd:
        places = enumerate(indices(len(model.space), wanted.rank))
        loose = task.symmetry == "none"
        fitting = [i for i, at in places if loose or wanted.at(at) == term.direction]
        whole = loose and term.direction.rank == wanted.rank
        slots = slots if whole else fitting[:1] if not term.direction.rank else []
    if not slots:
        found, needed = (d.describe(model.space) for d in (term.direction, wanted))
        waiver = "; symmetry = none admits it" if term.direction.rank in (0, wanted.rank) else ""
        return f"{term} is absent: it is {found}, and the target is {needed}{waiver}."
    vector = generator.vector(term.components)
    if not vector:
        return f"{term} is absent: it vanishes under the given equations."
    span = Echelon()
    for candidate in terms:
        span.add(generator.vector(candidate.components[i] for i in slots), candidate)
    if (recipe := span.express(vector)) is not None:
        return f"{term} is present, through {', '.join(str(t.form) for t in recipe)}."
    return f"{term} is absent: {_reason(generator, term)}."


def _reason(generator: Generator, term: Expression) -> str:
    model, task = generator.model, generator.task
    whole = Polynomial.sum(Polynomial(dict.fromkeys(p.terms, 1)) for p in term.components) or ZERO
    owners = {model.owners[atom.name].name: model.owners[atom.name] for atom in whole.atoms()}
    varying = [[(a, p) for a, p in m if a.orders or a.function] for m in whole.terms]
    degree = max(sum(p for _, p in m) for m in varying)
    order = max(sum(p * sum(a.orders) for a, p in m) for m in varying)
    for field in owners.keys() & generator.eliminated.keys():
        return f"the given equation {generator.eliminated[field]} eliminates {field}"
    if (field := factors.bare_field(model, task.target) or "") in owners:
        return f"the target {field} cannot explain itself"
    if factors.time_order(model, term) >= max(1, factors.time_order(model, task.target)):
        return "time derivatives stand on the right only below the target's order"
    odd_one = any(
        a.function not in ("", *task.functions) or p < 0 or p % 1 for m in varying for a, p in m
    )
    if odd_one or owners.keys() & set(model.axes):
        return (
            "coordinates, roots, quotients and functions enter only through `terms` or `functions`"
        )
    if degree > task.degree or order > task.order:
        return f"it needs degree = {max(degree, task.degree)} and order = {max(order, task.order)}"
    missing = task.target.dimension / term.dimension
    for atom, power in next(iter(whole.terms)):
        if atom.name and model.owners[atom.name].role != Role.FIELD:
            missing = missing * model.owners[atom.name].dimension ** power
    if not generator.admissible(missing):
        return (
            f"its coefficient would be in [{missing}], which no product of the constants is, "
            f"within `powers`; unknown c [{missing}] admits it"
        )
    if generator.symmetry in ("rotation", "permutation"):
        change = "turn" if generator.symmetry == "rotation" else "swap"
        return f"on its own it changes when the axes {change}; symmetry = reflection admits it"
    return "it repeats the target"
