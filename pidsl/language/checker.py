"""Find the dimension and direction of an expression, or say why it has none."""

from dataclasses import replace
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from pidsl.language.covariance import turns_as_tensor
from pidsl.model import limits
from pidsl.model.components import Expander, indices
from pidsl.model.dimension import DIMENSIONLESS, Dimension
from pidsl.model.errors import PidslError, located, suggest
from pidsl.model.expression import FUNCTIONS, ODD_FUNCTIONS, SCALAR_FUNCTIONS, Node, call
from pidsl.model.model import Model
from pidsl.model.quantity import Direction
from pidsl.model.tasks import Expression


class Kind(NamedTuple):
    dimension: Dimension = DIMENSIONLESS
    direction: Direction = Direction()

    @property
    def rank(self) -> int:
        return self.direction.rank

    def times(self, other: "Kind", contracted: int = 0) -> "Kind":
        a, b = self.direction, other.direction
        fixed = None if a.fixed is None or b.fixed is None else tuple(sorted(a.fixed + b.fixed))
        direction = Direction(a.rank + b.rank - contracted, a.odd ^ b.odd, fixed)
        return Kind(self.dimension * other.dimension, direction)


class UndeclaredError(PidslError):
    """A name that nothing declares."""

    name = ""


def is_zero(node: Node) -> bool:
    """A written 0 has every dimension and every direction."""
    if node.op in ("neg", ","):
        return all(map(is_zero, node.args))
    return node.op == "number" and node.value == 0


class Checker:
    """With `mirrors` off, as under `symmetry = none`, only dimension and rank must agree."""

    def __init__(self, model: Model, mirrors: bool = True) -> None:
        self.model, self.mirrors = model, mirrors
        self.expand = Expander(model)
        self.seen: dict[Node, Kind] = {}
        self.handed = Kind(direction=Direction(odd=frozenset(range(len(model.space)))))

    def expression(self, node: Node) -> Expression:
        kind = self.kind(node)
        direction, components = kind.direction, tuple(self.expand(node).flat)
        whole = len(direction.odd) in (0, size := len(self.model.space)) and size > 1
        if direction.fixed != () and whole and turns_as_tensor(self.model, components, kind.rank):
            direction = replace(direction, fixed=())
        return Expression(node, kind.dimension, direction, components)

    def kind(self, node: Node) -> Kind:
        if node not in self.seen:
            self.seen[node] = self._derive(node)
        return self.seen[node]

    def _derive(self, node: Node) -> Kind:
        with located(node.span):
            if node.op in FUNCTIONS and len(node.args) not in FUNCTIONS[node.op]:
                counts = " or ".join(map(str, FUNCTIONS[node.op]))
                raise PidslError(f"{node.op} takes {counts} argument(s), not {len(node.args)}")
            rule = {"+": "sum", "*": "product", "^": "power", ",": "vector"}.get(node.op, node.op)
            kind = getattr(self, "_function" if rule in SCALAR_FUNCTIONS else f"_{rule}")(node)
            if kind.rank > limits.RANK:
                raise PidslError(f"a tensor may have at most rank {limits.RANK}")
            return kind

    def agree(self, nodes: tuple[Node, ...]) -> Kind:
        """The kind that the terms of a sum, or the sides of an equation, share."""
        first, *others = [node for node in nodes if not is_zero(node)] or nodes
        kind = self.kind(first)
        for node in others:
            other = self.kind(node)
            self.compare(first, kind, node, other)
            if other.direction.fixed != kind.direction.fixed:
                kind = kind._replace(direction=replace(kind.direction, fixed=None))
        return kind

    def compare(self, first: Node, kind: Kind, node: Node, other: Kind) -> None:
        left, right = (n.args[0] if n.op == "neg" else n for n in (first, node))
        if kind.dimension != other.dimension:
            raise PidslError(
                f"the units differ: {left} is in [{kind.dimension}], {right} in [{other.dimension}]",
                node.span,
                f"{right} lacks a factor in [{kind.dimension / other.dimension}]",
            )
        self.compare_directions(left, kind.direction, right, other.direction)

    def compare_directions(self, left: Node, a: Direction, right: Node, b: Direction) -> None:
        if a.rank != b.rank or (self.mirrors and a.odd != b.odd):
            space = self.model.space
            waiver = "declare a component with `along`, or add `with symmetry = none`"
            raise PidslError(
                f"the directions differ: {left} is {a.describe(space)}, "
                f"{right} is {b.describe(space)}",
                right.span,
                waiver if a.rank == b.rank else "",
            )

    def _number(self, node: Node) -> Kind:
        return Kind()

    _pi = _number

    def _name(self, node: Node) -> Kind:
        model, name = self.model, node.value
        if declared := model.quantities.get(name) or model.lets.get(name):
            return Kind(declared.dimension, declared.direction)
        if owner := model.owners.get(name):
            index = list(indices(len(model.space), owner.rank))[owner.components.index(name)]
            return Kind(owner.dimension, owner.direction.at(index))
        if name in ("pi", "π"):
            return Kind()
        hint = suggest(name, {*model.quantities, *model.owners, *model.lets})
        error = UndeclaredError(f"{name} is not declared", hint=hint)
        error.name = name
        raise error

    def _sum(self, node: Node) -> Kind:
        return self.agree(node.args)

    def _neg(self, node: Node) -> Kind:
        return self.kind(node.args[0])

    def _product(self, node: Node) -> Kind:
        kinds = [self.kind(arg) for arg in node.args]
        if sum(kind.rank > 0 for kind in kinds) > 1:
            raise PidslError("* cannot multiply two vectors", hint="use dot, cross or outer")
        return reduce(Kind.times, kinds)

    def _ranked(self, node: Node, *ranks: int, position: int = 0) -> Kind:
        """The kind of an argument, which must have one of these ranks."""
        arg = node.args[position]
        kind = self.kind(arg)
        if kind.rank not in ranks:
            what = {"inv": "a division", "^": "a power"}.get(node.op, node.op)
            wanted = Direction(ranks[0]).describe(())
            found = kind.direction.describe(self.model.space)
            raise PidslError(f"{what} needs {wanted}, but {arg} is {found}", arg.span)
        return kind

    def _inv(self, node: Node) -> Kind:
        return self._raised(node, Fraction(-1))

    def _sqrt(self, node: Node) -> Kind:
        return self._raised(node, Fraction(1, 2))

    def _power(self, node: Node) -> Kind:
        self._dimensionless(node.args[1], "an exponent")
        self._ranked(node, 0, position=1)
        exponent = self.expand(node.args[1]).item().value
        if exponent is None:
            self.kind(call("exp", node.args[1]))
            self._dimensionless(node.args[0], "a base with a variable exponent")
            return self.kind(call("log", node.args[0]))
        if abs(exponent) > limits.EXPONENT or exponent.denominator > limits.EXPONENT**2:
            raise PidslError(f"an exponent may be at most {limits.EXPONENT}, with four decimals")
        return self._raised(node, Fraction(exponent))

    def _raised(self, node: Node, exponent: Fraction) -> Kind:
        dimension, direction = self._ranked(node, 0)
        if exponent.denominator > 1:
            self._even(node.args[0], direction, "a root")
        odd = direction.odd if exponent % 2 == 1 else frozenset()
        fixed: tuple[int, ...] | None = () if direction.fixed == () else None
        if direction.fixed and exponent.denominator == 1 and exponent > 0:
            fixed = tuple(sorted(direction.fixed * int(exponent)))
        return Kind(dimension**exponent, Direction(0, odd, fixed))

    def _even(self, arg: Node, direction: Direction, what: str) -> None:
        if self.mirrors and direction.odd:
            cause = f"{what} of {arg} has no direction, since {arg} changes sign in a mirror"
            raise PidslError(cause, arg.span, f"use abs({arg})")

    def _dimensionless(self, arg: Node, what: str) -> None:
        dimension = self.kind(arg).dimension
        if not dimension.dimensionless:
            cause = f"{what} must be dimensionless, but {arg} is in [{dimension}]"
            raise PidslError(cause, arg.span, f"divide it by a quantity in [{dimension}]")

    def _function(self, node: Node) -> Kind:
        self._dimensionless(node.args[0], f"the argument of {node.op}")
        if node.op in ("exp", "log"):
            self._even(node.args[0], self.kind(node.args[0]).direction, node.op)
        return self._sign(node)

    def _sign(self, node: Node) -> Kind:
        direction = self._ranked(node, 0).direction
        odd = direction.odd if node.op in ODD_FUNCTIONS else frozenset()
        return Kind(direction=Direction(0, odd, () if direction.fixed == () else None))

    def _abs(self, node: Node) -> Kind:
        dimension, direction = self.kind(node.args[0])
        return Kind(dimension, Direction(fixed=() if direction.fixed == () else None))

    def _vector(self, node: Node) -> Kind:
        if len(node.args) != len(self.model.space):
            count = len(self.model.space)
            raise PidslError(f"this has {len(node.args)} components, but space has {count} axes")
        wholes = []
        for axis, arg in enumerate(node.args):
            if not is_zero(arg):
                dimension, part = self.kind(arg)
                wholes.append(
                    (arg, Kind(dimension, Direction(part.rank + 1, part.odd ^ {axis}, None)))
                )
        for other in wholes[1:]:
            self.compare(*wholes[0], *other)
        return wholes[0][1] if wholes else Kind(direction=Direction(1))

    def _diff(self, node: Node) -> Kind:
        axis, times = node.args[1], node.args[2].value if node.args[2:] else 1
        if axis.value not in self.model.axes:
            hint = f"the axes are: {', '.join(self.model.axes) or 'none; declare space or time'}"
            raise PidslError(f"{axis} is not an axis", axis.span, hint)
        if not isinstance(times, int) or not 1 <= times <= limits.ORDER:
            raise PidslError(
                f"the order of a derivative is a whole number from 1 to {limits.ORDER}"
            )
        dimension, direction = self.kind(axis)
        return reduce(Kind.times, [Kind(dimension**-1, direction)] * times, self.kind(node.args[0]))

    def _dt(self, node: Node) -> Kind:
        if self.model.time is None:
            raise PidslError("dt needs a time axis", hint="declare it: time t [s]")
        return self.kind(node.args[0]).times(
            Kind(self.model.quantities[self.model.time].dimension ** -1)
        )

    def _space(self, node: Node, *sizes: int) -> int:
        size = len(self.model.space)
        if size not in sizes:
            wanted = " or ".join(map(str, sizes))
            raise PidslError(f"{node.op} needs {wanted} space axes, but the model has {size}")
        return size

    def _nabla(self, node: Node) -> Kind:
        self._space(node, 1, 2, 3)
        return Kind(self.model.quantities[self.model.space[0]].dimension ** -1, Direction(1))

    def _grad(self, node: Node) -> Kind:
        return self._nabla(node).times(self.kind(node.args[0]))

    def _div(self, node: Node) -> Kind:
        return self._nabla(node).times(self._ranked(node, 1, 2, 3, 4), 2)

    def _lap(self, node: Node) -> Kind:
        return self._nabla(node).times(self._grad(node), 2)

    def _curl(self, node: Node) -> Kind:
        ranks = (1, 0) if self._space(node, 2, 3) == 2 else (1,)
        return self._crossed(self._nabla(node), self._ranked(node, *ranks))

    def _cross(self, node: Node) -> Kind:
        plane = self._space(node, 2, 3) == 2
        a = self._ranked(node, *((1, 0) if plane else (1,)))
        return self._crossed(
            a, self._ranked(node, *((1, 0) if plane and a.rank else (1,)), position=1)
        )

    def _crossed(self, a: Kind, b: Kind) -> Kind:
        contracted = 1 if len(self.model.space) == 3 else 2 * (a.rank == b.rank)
        return a.times(b, contracted).times(self.handed)

    def _perp(self, node: Node) -> Kind:
        self._space(node, 2)
        return self._ranked(node, 1).times(self.handed)

    def _dot(self, node: Node) -> Kind:
        a, b = (self._ranked(node, 1, 2, 3, 4, position=i) for i in (0, 1))
        return a.times(b, 2)

    def _outer(self, node: Node) -> Kind:
        return self.kind(node.args[0]).times(self.kind(node.args[1]))

    def _inner(self, node: Node) -> Kind:
        a = self.kind(node.args[0])
        return a.times(self._ranked(node, a.rank, position=1), 2 * a.rank)

    def _transpose(self, node: Node) -> Kind:
        return self._ranked(node, 2)

    def _trace(self, node: Node) -> Kind:
        return self._ranked(node, 2).times(Kind(), 2)

    def _eye(self, node: Node) -> Kind:
        self._space(node, 1, 2, 3)
        return Kind(direction=Direction(2))
