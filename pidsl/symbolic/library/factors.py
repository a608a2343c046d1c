"""The factors that terms are made of, and all their products."""

from collections.abc import Iterator
from itertools import combinations_with_replacement, count
from typing import NamedTuple

from pidsl.model import limits
from pidsl.model.components import indices
from pidsl.model.dimension import DIMENSIONLESS, Dimension
from pidsl.model.errors import PidslError
from pidsl.model.expression import ODD_FUNCTIONS, Node, call, name, number
from pidsl.model.model import Model
from pidsl.model.polynomial import Polynomial
from pidsl.model.quantity import Direction, Quantity, Role
from pidsl.model.tasks import Discover, Expression

MOST_DIRECTIONS = 2  # known directions in one term


class Factor(NamedTuple):
    """A whole tensor under `space` derivatives along any axes and `time` derivatives in time.

    A quantity `along` an axis counts as a vector whose other components are zero.
    """

    name: str
    node: Node
    rank: int
    axial: bool
    symmetric: bool
    dimension: Dimension = DIMENSIONLESS  # with its derivatives; none for a known direction
    space: int = 0
    time: int = 0
    known: bool = False  # a constant, which lends only its direction


Product = tuple[Factor, ...]


def is_axial(direction: Direction) -> bool:
    """Whether this is, or is a component of, a pseudo-tensor."""
    return direction.axial


def time_order(model: Model, expression: Expression) -> int:
    atoms = (atom for part in expression.components for atom in part.atoms())
    return max((a.orders[-1] for a in atoms if a.orders and model.time), default=0)


def bare_field(model: Model, expression: Expression) -> str | None:
    """The field that this expression is, whole or one component of it."""
    first = next(expression.components[0].atoms(), None)
    if first is None or not first.orders:
        return None
    field = model.owners[first.name]
    plain = lambda names: tuple(Polynomial.of(model.atom(n)) for n in names)
    is_bare = expression.components in (plain([first.name]), plain(field.components))
    return field.name if is_bare else None


def _whole(model: Model, quantity: Quantity) -> Factor:
    size, direction, node = model.size, quantity.direction, name(quantity.name)
    if size == 1:  # on a line, a vector or a component is a pseudo-scalar
        return Factor(quantity.name, node, 0, bool(direction.at((0,) * quantity.rank).odd), False)
    if not direction.fixed:
        symmetric = quantity.rank == 2 and len(set(quantity.components)) < quantity.width**2
        return Factor(quantity.name, node, quantity.rank, bool(direction.odd), symmetric)
    entries = (node if index == direction.fixed else number(0) for index in indices(size, 1))
    return Factor(quantity.name, call(",", *entries), 1, is_axial(direction), False)


def field_factors(model: Model, task: Discover, excluded: set[str]) -> list[Factor]:
    length = model.length
    duration = model.quantities[model.time].dimension if model.time else DIMENSIONLESS
    times = range(max(1, time_order(model, task.target)))
    factors = []
    for field in model.having(Role.FIELD):
        if field.name in excluded:
            continue
        whole = _whole(model, field)
        factors += [
            whole._replace(dimension=field.dimension / length**s / duration**t, space=s, time=t)
            for s in range(task.order + 1 if model.space and task.gradients else 1)
            for t in times
            if s + t <= task.order
        ]
        for function in task.functions if field.dimension.dimensionless and not whole.rank else ():
            if whole.axial and function in ("exp", "log") and task.symmetry != "none":
                continue
            axial = whole.axial and function in ODD_FUNCTIONS
            factors.append(whole._replace(node=call(function, whole.node), axial=axial))
    return sorted(factors, key=lambda factor: factor.space + factor.time)


def direction_products(model: Model) -> list[Product]:
    constants = model.having(Role.PARAM, Role.CONST, Role.UNKNOWN)
    nonzero = (q for q in constants if q.role != Role.CONST or any(q.values))
    directions = [_whole(model, q)._replace(known=True) for q in nonzero if q.directed]
    sizes = range(MOST_DIRECTIONS + 1)
    return [chosen for n in sizes for chosen in combinations_with_replacement(directions, n)]


def held(directions: Product) -> dict[str, int]:
    names = [factor.name for factor in directions]
    return {key: names.count(key) for key in names}


def products(factors: list[Factor], task: Discover) -> Iterator[tuple[Product, Dimension]]:
    """Every product within the bounds, with what it lacks of the target's dimension.

    Those with fewer factors and derivatives in all come first, so a caller may stop early.
    """

    def extend(
        start: int, degree: int, order: int, missing: Dimension, chosen: Product
    ) -> Iterator[tuple[Product, Dimension]]:
        if not degree:
            if not order:
                yield chosen, missing
            return
        limits.spend(4 + (len(factors) - start) // 4)
        for i, factor in enumerate(factors[start:], start):
            used = factor.space + factor.time
            if used * degree > order:
                return
            if degree > 1 or used == order:
                rest = missing / factor.dimension
                yield from extend(i, degree - 1, order - used, rest, (*chosen, factor))

    seen = count(1)
    for weight in range(task.degree + task.order + 1):
        for order in range(max(0, weight - task.degree), min(weight, task.order) + 1):
            if order and not any(factor.space + factor.time for factor in factors):
                break
            for found in extend(0, weight - order, order, task.target.dimension, ()):
                if next(seen) > limits.LIBRARY_PRODUCTS:
                    cause = f"the fields have more than {limits.LIBRARY_PRODUCTS} products"
                    raise PidslError(cause, task.span, "lower `degree` or `order`")
                limits.spend(6)
                yield found
