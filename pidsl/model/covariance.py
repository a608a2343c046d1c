"""How an expression in components changes when the axes are turned or swapped."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

from pidsl.model.components import indices
from pidsl.model.model import Model
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.model.quantity import Direction

Index = tuple[int, ...]


def recognised(model: Model, components: tuple[Polynomial, ...], direction: Direction) -> Direction:
    """The direction, with `fixed` as the components show it to be.

    diff(v, x) - diff(u, y) is a whole pseudo-scalar, and u*diff(u, x) + v*diff(u, y) is the
    x component of a vector, although no single term of either is.
    """
    size = len(model.space)
    if size < 2 or direction.fixed == () or not _of_whole_tensors(model, components):
        return direction
    if len(direction.odd) in (0, size) and _turns_as_tensor(model, components, direction.rank):
        return Direction(direction.rank, direction.odd, ())
    for axis in range(size) if not direction.rank else ():
        if len(handed := direction.odd ^ {axis}) in (0, size) and (size > 2 or not handed):
            images = [swapped(model, components[0], axis, other) for other in range(size)]
            parts = (-p if handed and other != axis else p for other, p in enumerate(images))
            if _turns_as_tensor(model, tuple(parts), 1):
                return Direction(0, direction.odd, (axis,))
    return direction


def transposition_sign(
    model: Model, components: tuple[Polynomial, ...], direction: Direction
) -> int:
    """1 for a symmetric tensor or a component of one, -1 if it is antisymmetric, and else 0."""
    size, fixed = model.size, direction.fixed or ()
    if direction.rank == 2:
        images = tuple(components[j * size + i] for i, j in indices(size, 2))
    elif not direction.rank and len(set(fixed)) == len(fixed) == 2:
        if not _of_whole_tensors(model, components):
            return 0
        images = (swapped(model, components[0], *fixed).scaled(-1 if direction.axial else 1),)
    else:
        return 0
    return 1 if images == components else -(images == tuple(-part for part in components))


def swapped(model: Model, polynomial: Polynomial, a: int, b: int) -> Polynomial:
    """The mirror image that exchanges two axes."""
    swap = lambda axis: a + b - axis if axis in (a, b) else axis

    def image(atom: Atom) -> Polynomial:
        if atom.name in model.space:
            return Polynomial.of(model.atom(model.space[swap(atom.axis)]))
        moved = _moved(model, atom, tuple(map(swap, _index(model, atom))))
        return Polynomial.of(moved).scaled(-1 if model.owners[atom.name].direction.odd else 1)

    return polynomial.substitute(image) if a != b else polynomial


def _of_whole_tensors(model: Model, components: tuple[Polynomial, ...]) -> bool:
    """A quantity `along` an axis has no other components to turn into, and an unknown function
    may single out any direction. Only in a plain chart do derivatives turn as components do."""
    names = {atom.name for part in components for atom in part.atoms()} - set(model.space)
    owners = (model.owners[name] for name in names)
    return model.chart.plain and not any(q.direction.fixed or q.arguments for q in owners)


def _turns_as_tensor(model: Model, components: tuple[Polynomial, ...], rank: int) -> bool:
    """Whether a small turn of the axes changes the components as it would a tensor's."""
    size = len(model.space)
    entries = dict(zip(indices(size, rank), components))
    return all(
        entry.derivation(partial(_turn, model, plane))
        == Polynomial.sum(entries[other].scaled(sign) for other, sign in _turned(index, plane))
        for plane in combinations(range(size), 2)
        for index, entry in entries.items()
    )


def _turned(index: Index, plane: Index) -> Iterator[tuple[Index, int]]:
    a, b = plane
    for slot, axis in enumerate(index):
        if axis in plane:
            yield (*index[:slot], a + b - axis, *index[slot + 1 :]), 1 if axis == a else -1


def _turn(model: Model, plane: Index, atom: Atom) -> Polynomial:
    if atom.name in model.space:
        images = [(model.atom(model.space[i]), s) for (i,), s in _turned((atom.axis,), plane)]
    else:
        images = [(_moved(model, atom, i), s) for i, s in _turned(_index(model, atom), plane)]
    return Polynomial.sum(Polynomial.of(image).scaled(sign) for image, sign in images)


def _index(model: Model, atom: Atom) -> Index:
    """The axes of an atom's component, then those of its derivatives."""
    orders = atom.orders[: len(model.space)]
    return model.index(atom.name) + tuple(i for i, times in enumerate(orders) for _ in range(times))


def _moved(model: Model, atom: Atom, index: Index) -> Atom:
    size, owner = len(model.space), model.owners[atom.name]
    name = dict(zip(indices(size, owner.rank), owner.components))[index[: owner.rank]]
    orders = (*map(index[owner.rank :].count, range(size)), *atom.orders[size:])
    return atom._replace(name=name, orders=orders if atom.orders else ())
