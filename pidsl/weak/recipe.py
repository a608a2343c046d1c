"""Which products to form, and against which derivatives of the windows to sum each."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from pidsl.model.numeric import Lookup, evaluate, evaluate_monomial
from pidsl.model.polynomial import LEARNT, Atom, Monomial, Polynomial
from pidsl.weak.by_parts import Orders

# For each product and each derivative moved off it: the columns that hold it, and how many times.
Recipe = Mapping[Monomial, Mapping[Orders, tuple[list[int], list[float]]]]
Constants = Mapping[str, Any]  # a number for each constant, and a `ModeSum` for each function


class Summand(NamedTuple):
    """A column holds this number times the constant product times a derivative of the other."""

    column: int
    moved: Orders
    varying: Monomial
    constant: Monomial
    number: float


def recipe_of(
    pieces: Iterable[Summand],
    constants: Constants,
    standing_for: Callable[[Monomial], Iterable[tuple[Monomial, float]]] = lambda m: [(m, 1.0)],
) -> Recipe:
    """`standing_for` gives the sum of products that is formed in the place of one."""
    amounts: dict[Monomial, dict[Orders, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
    value = cache(lambda product: evaluate_monomial(product, lambda atom: constants[atom.name]))
    for column, moved, varying, constant, number in pieces:
        for factors, share in standing_for(varying):
            uses = amounts[factors][moved]
            uses[column] = uses.get(column, 0) + number * share * value(constant)
    return {
        factors: {orders: (list(uses), list(uses.values())) for orders, uses in moved.items()}
        for factors, moved in sorted(amounts.items())
    }


def field_atoms(recipe: Recipe) -> set[Atom]:
    return {a for factors in recipe for a in Polynomial({factors: 1}).atoms() if a.orders}


def moved_orders(recipe: Recipe, axes: int) -> tuple[frozenset[int], ...]:
    moved = [orders for uses in recipe.values() for orders in uses]
    return tuple(frozenset(orders[axis] for orders in moved) | {0} for axis in range(axes))


def lookup_of(sampled: Lookup, constants: Constants) -> Lookup:
    """Every atom's values, from those of the fields and the coordinates."""
    return _Values(sampled, constants).__getitem__


class _Values(dict[Atom, Any]):
    """A closure that called itself would be a cycle, and keep each block's arrays alive."""

    def __init__(self, sampled: Lookup, constants: Constants) -> None:
        self.sampled, self.constants = sampled, constants

    def __missing__(self, atom: Atom) -> Any:
        if atom.function == LEARNT:
            arguments = [evaluate(argument, self.__getitem__) for argument in atom.arguments]
            self[atom] = self.constants[atom.name](*arguments, orders=atom.orders)
        else:
            field = atom.orders or atom.axis >= 0
            self[atom] = self.sampled(atom) if field else self.constants[atom.name]
        return self[atom]


def integrals(
    recipe: Recipe,
    lookup: Lookup,
    shape: tuple[int, ...],
    sequence: Sequence[int],
    matrices: Sequence[Mapping[int, np.ndarray]],
) -> Iterator[tuple[list[int], list[float], Orders, np.ndarray]]:
    """Each integral, after the columns that hold it, their amounts and its moved derivatives.

    The leading axes of the values are the model's axes in this `sequence`. Each has a matrix
    (samples, windows) for each order. An integral has any further axes first, then the windows.
    """
    for factors, values in _products(recipe, lookup):
        partial = {(): values if np.shape(values) == shape else np.broadcast_to(values, shape)}
        for moved, (columns, times) in recipe[factors].items():
            orders = tuple(moved[axis] for axis in sequence)
            yield columns, times, moved, _contracted(partial, matrices, orders)


def _contracted(
    partial: dict[Any, np.ndarray], matrices: Sequence[Mapping[int, np.ndarray]], orders: Orders
) -> np.ndarray:
    """Each step takes the leading axis and puts its windows last. Shared steps are reused."""
    if orders not in partial:
        matrix, before = matrices[len(orders) - 1][orders[-1]], orders[:-1]
        partial[orders] = _contracted(partial, matrices, before).reshape(len(matrix), -1).T @ matrix
    return partial[orders]


def _products(recipe: Recipe, lookup: Lookup) -> Iterator[tuple[Monomial, Any]]:
    """The recipe is sorted, so each product can start from what it shares with the last."""
    power = cache(lambda factor: evaluate_monomial((factor,), lookup))
    stack: list[tuple[Any, Any]] = []
    for factors in recipe:
        shared = sum(1 for _ in takewhile(bool, (a == b for (a, _), b in zip(stack, factors))))
        del stack[shared:]
        for factor in factors[shared:]:
            stack.append((factor, stack[-1][1] * power(factor) if stack else power(factor)))
        yield factors, stack[-1][1] if stack else 1.0
