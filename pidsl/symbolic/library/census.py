"""What each principle removed from a library."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

from pidsl.model.components import indices
from pidsl.model.errors import PidslError
from pidsl.symbolic.library import factors
from pidsl.symbolic.library.givens import usable_givens
from pidsl.symbolic.library.orbits import joint, mirror_bits
from pidsl.symbolic.library.terms import Generator, Term


def census(generator: Generator, terms: tuple[Term, ...]) -> dict[str, int]:
    """The candidates that remain for one component after each principle, in order."""
    model, task = generator.model, generator.task
    plain = replace(task, terms=())
    free = Generator(replace(model, givens=()), plain)
    direction = task.target.direction
    place = next(i for i, part in enumerate(task.target.components) if part)
    wanted = mirror_bits(direction.at(list(indices(free.size, direction.rank))[place]).odd)
    counts = dict.fromkeys(("degree and order", "dimension", "direction"), 0)
    count = free.scalars.count
    any_direction = sum((count(directions) for directions in free.directions), Counter[int]())
    for fields, missing in factors.products(free.factors, task):
        own = count(fields)
        counts["degree and order"] += own.total() * any_direction.total()
        for directions, _ in free.admissible(missing):
            by_bits = joint(count(directions), own)
            counts["dimension"] += by_bits.total()
            counts["direction"] += by_bits.total() if task.symmetry == "none" else by_bits[wanted]
    size = lambda found: sum(bool(term.components[place]) for term in found)
    givens = usable_givens(model, task)
    derived = Generator(model, plain).all() if task.terms else terms
    with suppress(PidslError):  # without the given equations, the library may be past the limits
        counts["symmetry"] = size(free.all() if givens else derived)
    counts |= {"given": size(derived)} if givens else {}
    return counts | ({"terms": size(terms)} if task.terms else {})
