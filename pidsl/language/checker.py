"""Find the dimension and direction of an expression, or say why it has none."""

from dataclasses import replace
from fractions import Fraction
from functools import partial, reduce

from pidsl.language.kinds import (
    DECLARE_SPACE,
    NO_SPACE,
    NO_TIME,
    Kind,
    advice,
    check_components,
    fixed_axes,
    is_zero,
    no_function,
    short,
    unit_of,
)
from pidsl.model import limits
from pidsl.model.components import Expander, absent
from pidsl.model.covariance import recognised
from pidsl.model.errors import PidslError, all_of, located, suggest
from pidsl.model.expression import FUNCTIONS, ODD_FUNCTIONS, SCALAR_FUNCTIONS, Node
from pidsl.model.model import Model
from pidsl.model.quantity import Direction, Role
from pidsl.model.tasks import Expression


class Checker:
    """With `mirrors` off, as under `symmetry = none`, only dimension and rank must agree.

    On a line a vector is its one component, so there every rank counts as a scalar's.
    """

    def __init__(self, model: Model, mirrors: bool = True, waivable: bool = False) -> None:
        self.model, self.mirrors, self.waivable = model, mirrors, waivable
        self.expand, self.on_line = Expander(model), model.size == 1
        self.seen: dict[Node, Kind] = {}
        self.handed = Kind(direction=Direction(odd=frozenset(range(model.size))))

    def expression(self, node: Node) -> Expression:
        with limits.model_budget(), located(node.span):
            self.check_names(node)
            dimension, direction = self.kind(node)
            components = tuple(self.expand(node).flat)
            direction = recognised(self.model, components, direction)
        return Expression(
            node, dimension, direction, components, absent(self.model, components, direction.rank)
        )

    def check_names(self, *nodes: Node) -> None:
        """Report all the undeclared names at once, each where it first stands."""
        leaves = (leaf for node in nodes for leaf in node.walk() if leaf.op == "name")
        all_of(partial(self.kind, leaf) for leaf in dict.fromkeys(leaves))

    def kind(self, node: Node) -> Kind:
        if node not in self.seen:
            self.seen[node] = self._derive(node)
        return self.seen[node]

    def _derive(self, node: Node) -> Kind:
        with located(node.span):
            limits.spend(30)
            if node.op in FUNCTIONS and len(node.args) not in FUNCTIONS[node.op]:
                counts = " or ".join(map(str, FUNCTIONS[node.op]))
                noun = "argument" if counts == "1" else "arguments"
                raise PidslError(f"{node.op} takes {counts} {noun}, not {len(node.args)}")
            rule = {"+": "sum", "*": "product", "^": "power", ",": "vector"}.get(node.op, node.op)
            kind = getattr(self, "_function" if rule in SCALAR_FUNCTIONS else f"_{rule}")(node)
            if self.on_line:
                odd = kind.direction.at((0,) * (kind.rank % 2)).odd
                kind = Kind(kind.dimension, Direction(0, odd, (0,) * len(odd)))
            if kind.rank > limits.RANK:
                raise PidslError(f"a tensor may have at most rank {limits.RANK}")
            for power in kind.dimension.exponents:
                if abs(power) > limits.EXPONENT or power.denominator > limits.EXPONENT**2:
                    raise PidslError(f"the unit of this holds a power beyond {limits.EXPONENT}")
            return kind

    def agree(self, nodes: tuple[Node, ...]) -> Kind:
        """The kind that the terms of a sum, or the sides of an equation, share."""
        first = next((node for node in nodes if not is_zero(node)), None)
        first = first or max(nodes, key=lambda node: self.kind(node).rank)
        kind = self.kind(first)
        for node in nodes:
            other = self.kind(node)
            if not is_zero(node):
                self.compare(first, kind, node, other)
                if other.direction.fixed != kind.direction.fixed:
                    kind = kind._replace(direction=replace(kind.direction, fixed=None))
            elif other.rank not in (0, kind.rank):
                self.compare_directions(first, kind.direction, node, other.direction)
        return kind

    def compare(self, first: Node, kind: Kind, node: Node, other: Kind) -> None:
        left, right = (n.args[0] if n.op == "neg" else n for n in (first, node))
        if kind.dimension != other.dimension:
            units = f"{short(left)} is {unit_of(kind)}, but {short(right)} is {unit_of(other)}"
            hint = f"{short(right)} lacks a factor in [{kind.dimension / other.dimension}]"
            raise PidslError(f"the units differ: {units}", right.span, hint)
        self.compare_directions(left, kind.direction, right, other.direction)

    def compare_directions(self, left: Node, a: Direction, right: Node, b: Direction) -> None:
        if a.rank != b.rank or self._mirrored(a.odd ^ b.odd):
            found = (f"{short(n)} is {self._described(d)}" for n, d in ((left, a), (right, b)))
            hint = advice(self.model, self.waivable, left, right) if a.rank == b.rank else ""
            raise PidslError(f"the directions differ: {', but '.join(found)}", right.span, hint)

    def _mirrored(self, odd: frozenset[int]) -> bool:
        """Whether a mirror that counts changes the sign."""
        return self.mirrors and bool(odd - self.model.chart.one_sided)

    def _described(self, direction: Direction) -> str:
        return direction.describe(self.model.chart.frame)

    def _number(self, node: Node) -> Kind:
        return Kind()

    _pi = _number

    def _name(self, node: Node) -> Kind:
        model, name = self.model, node.value
        if node.args:
            self._check_arguments(node)
        if declared := model.quantities.get(name) or model.lets.get(name):
            return Kind(declared.dimension, declared.direction)
        if owner := model.owners.get(name):
            return Kind(owner.dimension, owner.direction.at(model.index(name)))
        if name in ("pi", "π"):
            return Kind()
        limits.spend(10 * len(model.owners))
        hint = suggest(name, {*model.quantities, *model.owners, *model.lets})
        if name in FUNCTIONS:
            hint = f"the function is written {name}(...)"
        raise PidslError(f"{name} is not declared", hint=hint, lacking=name)

    def _check_arguments(self, node: Node) -> None:
        declared = self.model.quantities.get(node.value)
        if not declared or not declared.arguments:
            raise no_function(node.value, node.span, "" if declared else node.value)
        if tuple(arg.value for arg in node.args) != declared.arguments:
            head = f"{declared.name}({', '.join(declared.arguments)})"
            raise PidslError(f"{declared.name} is declared as {head}")

    def _sum(self, node: Node) -> Kind:
        return self.agree(node.args)

    def _neg(self, node: Node) -> Kind:
        return self.kind(node.args[0])

    def _product(self, node: Node) -> Kind:
        kinds = [self.kind(arg) for arg in node.args]
        if sum(kind.rank > 0 for kind in kinds) > 1:
            a, b, *_ = (short(arg) for arg, kind in zip(node.args, kinds) if kind.rank)
            cause = f"* cannot multiply {a} by {b}: one of the two must be a scalar"
            raise PidslError(cause, hint=f"write dot({a}, {b}), or use cross or outer")
        return reduce(Kind.times, kinds)

    def _ranked(self, node: Node, *ranks: int, position: int = 0) -> Kind:
        """The kind of an argument, which must have one of these ranks."""
        arg = node.args[position]
        kind = self.kind(arg)
        if kind.rank not in ranks and not self.on_line:
            what = {"inv": "a division", "^": "a power"}.get(node.op, node.op)
            wanted = Direction(ranks[0]).describe(())
            cause = f"{what} needs {wanted}, but {short(arg)} is {self._described(kind.direction)}"
            magnitude = f"its magnitude is abs({short(arg)})" if ranks == (0,) else ""
            raise PidslError(cause, arg.span, magnitude)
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
            self._even(node.args[1], "a power with the exponent")
            self._dimensionless(node.args[0], "a base whose exponent is not a plain number")
            self._even(node.args[0], "a variable power of")
            base, power = (self._ranked(node, 0, position=i).direction.fixed for i in (0, 1))
            return Kind(direction=Direction(fixed=() if base == power == () else None))
        if abs(exponent) > limits.EXPONENT or exponent.denominator > limits.EXPONENT**2:
            cause = f"an exponent lies within ±{limits.EXPONENT}, and has at most four decimals"
            raise PidslError(
                cause, node.args[1].span, "write a fraction as in x^(1/3)" * (exponent % 1 > 0)
            )
        return self._raised(node, Fraction(exponent))

    def _raised(self, node: Node, exponent: Fraction) -> Kind:
        dimension, direction = self._ranked(node, 0)
        if exponent.denominator > 1:
            self._even(node.args[0], "a root of")
        odd = direction.odd if exponent % 2 == 1 else frozenset()
        fixed: tuple[int, ...] | None = () if direction.fixed == () else None
        if direction.fixed and exponent.denominator == 1 and exponent > 0:
            fixed = fixed_axes(direction.fixed * int(exponent))
        return Kind(dimension**exponent, Direction(0, odd, fixed))

    def _even(self, arg: Node, what: str) -> None:
        direction = self.kind(arg).direction
        if self._mirrored(direction.odd) and not direction.rank:
            cause = f"{what} {short(arg)} has no direction: {short(arg)} changes sign in a mirror"
            waiver = ", or add `with symmetry = none`" * self.waivable
            raise PidslError(cause, arg.span, f"use abs({short(arg)}){waiver}")

    def _dimensionless(self, arg: Node, what: str) -> None:
        dimension = self.kind(arg).dimension
        if not dimension.dimensionless:
            cause = f"{what} must be dimensionless, but {short(arg)} is in [{dimension}]"
            raise PidslError(cause, arg.span, f"divide it by a quantity in [{dimension}]")

    def _function(self, node: Node) -> Kind:
        self._dimensionless(node.args[0], f"the argument of {node.op}")
        if node.op in ("exp", "log", "acos"):
            self._even(node.args[0], f"{node.op} of")
        return self._sign(node)

    def _sign(self, node: Node) -> Kind:
        direction = self._ranked(node, 0).direction
        odd = direction.odd if node.op in ODD_FUNCTIONS else frozenset()
        return Kind(direction=Direction(0, odd, () if direction.fixed == () else None))

    def _min(self, node: Node) -> Kind:
        for position, arg in enumerate(node.args):
            self._ranked(node, 0, position=position)
            self._even(arg, f"{node.op} of")
        return self.agree(node.args)

    _max = _min

    def _atan2(self, node: Node) -> Kind:
        """The angle from an axis. It changes sign with its first argument."""
        y, x = (self._ranked(node, 0, position=i) for i in (0, 1))
        if not any(map(is_zero, node.args)):
            self.compare(node.args[0], y, node.args[1], y._replace(dimension=x.dimension))
        odd = frozenset() if x.direction.odd else y.direction.odd
        plain = y.direction.fixed == x.direction.fixed == ()
        return Kind(direction=Direction(0, odd, () if plain else None))

    def _lag(self, node: Node) -> Kind:
        model, (signal, delay) = self.model, node.args
        if model.time is None:
            raise PidslError("lag needs a time axis", None, "declare it: time t [s]", NO_TIME)
        if model.space:
            raise PidslError("lag needs a model whose only axis is time")
        kind, owner = self._ranked(node, 0), model.owners.get(signal.value)
        if owner is None or owner.role != Role.FIELD or owner.unmeasured:
            raise PidslError(f"lag delays a measured field, which {signal} is not", signal.span)
        self.agree((Node("name", value=model.time), delay))
        if any(atom.orders or atom.axis >= 0 for atom in self.expand(delay).item().atoms()):
            raise PidslError("a delay holds only consts, params and unknowns", delay.span)
        return kind

    def _abs(self, node: Node) -> Kind:
        dimension, direction = self.kind(node.args[0])
        return Kind(dimension, Direction(fixed=() if direction.fixed == () else None))

    def _vector(self, node: Node) -> Kind:
        check_components("this", node, self.model.chart)
        parts = [self.kind(arg) for arg in node.args]
        rank = max(part.rank for part in parts)
        wholes = []
        directions = self.model.chart.directions(len(parts))
        for axis, arg, (dimension, part) in zip(directions, node.args, parts):
            if part.rank != rank and (part.rank or not is_zero(arg)):
                raise PidslError("the components must be all scalars or all rows", arg.span)
            if not is_zero(arg):
                wholes.append(
                    (axis, arg, Kind(dimension, Direction(rank + 1, part.odd ^ {axis}, None)))
                )
        if not wholes:
            return Kind(direction=Direction(rank + 1))
        (_, first, whole), *others = wholes
        for axis, arg, other in others:
            self.compare(first, whole, arg, whole._replace(dimension=other.dimension))
            if self._mirrored(other.direction.odd ^ whole.direction.odd):
                found, wanted = (self._described(k.direction.at((axis,))) for k in (other, whole))
                cause = f"the directions differ: {short(arg)} is {found}, but its place is {wanted}"
                raise PidslError(cause, arg.span, advice(self.model, self.waivable, node))
        return whole

    def _diff(self, node: Node) -> Kind:
        axis, times = node.args[1], node.args[2].value if node.args[2:] else 1
        if axis.value not in self.model.axes:
            hint = f"the axes are: {', '.join(self.model.axes) or 'none; declare space or time'}"
            raise PidslError(f"{axis} is not an axis", axis.span, hint, str(axis))
        if not isinstance(times, int) or not 1 <= times <= limits.ORDER:
            cause = f"the order of a derivative is a whole number from 1 to {limits.ORDER}"
            mixed = "for a mixed derivative, write diff(diff(f, x), y)" * (times in self.model.axes)
            raise PidslError(cause, node.args[2].span, mixed)
        dimension, direction = self.kind(axis)
        return reduce(Kind.times, [Kind(dimension**-1, direction)] * times, self.kind(node.args[0]))

    def _dt(self, node: Node) -> Kind:
        if self.model.time is None:
            raise PidslError("dt needs a time axis", None, "declare it: time t [s]", NO_TIME)
        return self.kind(node.args[0]).times(
            Kind(self.model.quantities[self.model.time].dimension ** -1)
        )

    def _space(self, node: Node, *sizes: int) -> int:
        size = self.model.size
        if size not in sizes:
            wanted = " or ".join(map(str, sizes)) + " " if 1 not in sizes else ""
            cause = f"{node.op} needs {wanted}space axes, but the model has {size or 'none'}"
            raise PidslError(cause, None, "" if size else DECLARE_SPACE, NO_SPACE)
        return size

    def _nabla(self, node: Node) -> Kind:
        self._space(node, 1, 2, 3)
        return Kind(self.model.length**-1, Direction(1))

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
        contracted = 1 if self.model.size == 3 else 2 * (a.rank == b.rank)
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
