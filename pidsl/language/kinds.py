"""The dimension and direction of an expression, and the words for them in messages."""

from typing import NamedTuple

from pidsl.model import limits
from pidsl.model.dimension import DIMENSIONLESS, Dimension
from pidsl.model.errors import PidslError
from pidsl.model.expression import Node
from pidsl.model.model import Model
from pidsl.model.quantity import Direction, Role

# What an error lacks when the `space` or `time` line is missing. No quantity can be called so.
NO_SPACE, NO_TIME, NO_AXES = "<space>", "<time>", "<axes>"
DECLARE_SPACE = "declare them: space x, y [m]"


class Kind(NamedTuple):
    dimension: Dimension = DIMENSIONLESS
    direction: Direction = Direction()

    @property
    def rank(self) -> int:
        return self.direction.rank

    def times(self, other: "Kind", contracted: int = 0) -> "Kind":
        a, b = self.direction, other.direction
        fixed = None if a.fixed is None or b.fixed is None else fixed_axes(a.fixed + b.fixed)
        direction = Direction(a.rank + b.rank - contracted, a.odd ^ b.odd, fixed)
        return Kind(self.dimension * other.dimension, direction)


def fixed_axes(axes: tuple[int, ...]) -> tuple[int, ...] | None:
    return tuple(sorted(axes)) if len(axes) <= limits.RANK else None


def is_zero(node: Node) -> bool:
    """A written 0 has every dimension and every direction; (0, 0) is a vector."""
    if node.op in ("neg", ","):
        return all(map(is_zero, node.args))
    return node.op == "number" and node.value == 0


def check_components(subject: str, node: Node, space: tuple[str, ...]) -> None:
    if len(node.args) != len(space):
        axes = f"the space axes are {', '.join(space)}" if space else "the model has no space axes"
        cause = f"{subject} has {len(node.args)} component{'s' * (len(node.args) > 1)}, but {axes}"
        raise PidslError(cause, node.span, "" if space else DECLARE_SPACE, NO_SPACE)


def short(node: Node) -> str:
    text = str(node)
    return text if len(text) <= 60 else f"{text[:56]} ..."


def unit_of(kind: Kind) -> str:
    return "dimensionless" if kind.dimension.dimensionless else f"in [{kind.dimension}]"


def advice(model: Model, waivable: bool, *nodes: Node) -> str:
    """A speed or a force that was declared as a scalar is the usual cause."""
    quantities = (model.quantities.get(n) for node in nodes for n in node.names())
    plain = [q for q in quantities if q and not q.directed and q.role != Role.TIME]
    plain.sort(key=lambda q: q.dimension != Dimension.of(m=1, s=-1))
    parts = [
        *(f"if {q.name} has a direction, declare it `along` an axis or `axial`" for q in plain[:1]),
        *["`with symmetry = none` waives this check"] * waivable,
    ]
    return "; ".join(parts)
