"""The dimension and direction of an expression, and the words for them in messages."""

from typing import NamedTuple

from pidsl.model import limits
from pidsl.model.chart import Chart
from pidsl.model.dimension import DIMENSIONLESS, Dimension
from pidsl.model.errors import PidslError, Span, suggest
from pidsl.model.expression import FUNCTIONS, Node
from pidsl.model.model import Model
from pidsl.model.quantity import Direction, Role

# What an error lacks when the `space` or `time` line is missing. No quantity can be called so.
NO_SPACE, NO_TIME, NO_AXES = "<space>", "<time>", "<axes>"
DECLARE_SPACE = "declare them: space x, y [m]"
_ALIASES = {
    **{f"arc{function}": f"a{function}" for function in ("sin", "cos", "tan", "tan2")},
    "ln": "log",
    "laplacian": "lap",
    "rot": "curl",
    "norm": "abs",
    "tr": "trace",
    **{f"d{axis}": f"diff(f, {axis})" for axis in "xyz"},
}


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


def check_components(subject: str, node: Node, chart: Chart) -> None:
    if len(node.args) not in (len(space := chart.axes), len(chart.frame)):
        axes = f"the space axes are {', '.join(space)}" if space else "the model has no space axes"
        cause = f"{subject} has {len(node.args)} component{'s' * (len(node.args) > 1)}, but {axes}"
        mixed = len(node.args) == 3 and subject != "this"
        hint = "either all vector fields have three components, or none has" * mixed
        raise PidslError(cause, node.span, hint if space else DECLARE_SPACE, NO_SPACE)


def no_function(word: str, span: Span | None, lacking: str = "") -> PidslError:
    hint = suggest(word, FUNCTIONS) or f"to multiply, write {word}*(...)"
    hint = f"write {_ALIASES[word]}" if word in _ALIASES else hint
    return PidslError(f"there is no function {word}", span, hint, lacking)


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
