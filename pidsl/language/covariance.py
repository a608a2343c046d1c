"""Recognise a whole tensor that was written by its components, such as diff(v, x) - diff(u, y)."""

from collections.abc import Iterator
from itertools import combinations

from pidsl.model.components import indices
from pidsl.model.model import Model
from pidsl.model.polynomial import ZERO, Atom, Polynomial

Index = tuple[int, ...]


def turns_as_tensor(model: Model, components: tuple[Polynomial, ...], rank: int) -> bool:
    """Whether a small turn of the axes changes the components as it would a tensor's."""
    size = len(model.space)
    owners = [model.owners[atom.name] for part in components for atom in part.atoms()]
    if any(owner.direction.fixed and owner.name not in model.space for owner in owners):
        return False
    entries = dict(zip(indices(size, rank), components))
    return all(
        entry.derivation(lambda atom, plane=plane: _turn(model, atom, plane))  # type: ignore[misc]
        == Polynomial.sum(entries[other].scaled(sign) for other, sign in _turned(index, plane))
        for plane in combinations(range(size), 2)
        for index, entry in entries.items()
    )


def _turned(index: Index, plane: Index) -> Iterator[tuple[Index, int]]:
    a, b = plane
    for slot, axis in enumerate(index):
        if axis in plane:
            yield (*index[:slot], a + b - axis, *index[slot + 1 :]), 1 if axis == a else -1


def _turn(model: Model, atom: Atom, plane: Index) -> Polynomial:
    size, owner = len(model.space), model.owners[atom.name]
    if atom.name in model.space:
        turned = _turned((atom.axis,), plane)
        return Polynomial.sum(
            Polynomial.of(model.atom(model.space[i])).scaled(s) for (i,), s in turned
        )
    names = dict(zip(indices(size, owner.rank), owner.components))
    own = next(index for index, name in names.items() if name == atom.name)
    along = tuple(axis for axis, times in enumerate(atom.orders[:size]) for _ in range(times))
    total = ZERO
    for index, sign in _turned(own + along, plane):
        orders = (*map(index[len(own) :].count, range(size)), *atom.orders[size:])
        image = Atom(name=names[index[: len(own)]], orders=orders if atom.orders else ())
        total += Polynomial.of(image).scaled(sign)
    return total
