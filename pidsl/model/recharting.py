"""Read a Cartesian model as if one of its axes were a radius."""

from dataclasses import replace

from pidsl.model.chart import CYLINDRICAL, GLOBE, SPHERICAL, Chart
from pidsl.model.components import Expander, absent
from pidsl.model.model import Model
from pidsl.model.quantity import Direction, Quantity
from pidsl.model.tasks import Discover, Expression, Given

_OF_THE_PLANE = {"curl", "cross", "perp"}  # these change their rank with the number of directions
_OF_VECTORS = {"grad", "div", "dot", "outer", "inner", "transpose", "trace", "eye", ","}


def radial_charts(model: Model) -> list[Chart]:
    """The curved charts in which every axis of a Cartesian model is still a length."""
    if not model.chart.plain or model.size not in (1, 2):
        return []
    if model.size == 1:
        return [Chart.of(kind, {model.space[0]: 0}) for kind in (CYLINDRICAL, SPHERICAL)]
    return [Chart.of(CYLINDRICAL, dict(zip(model.space, places))) for places in ((0, 2), (2, 0))]


def space_line(model: Model) -> str:
    """The declaration of a model's axes."""
    chart = model.chart
    axes = [name for name in chart.frame if name in chart.axes]
    line = f"space {', '.join(axes)} [{model.quantities[axes[0]].unit.text}]"
    if chart.kind == GLOBE:
        radius = model.quantities[chart.radius]
        return f"{line} {GLOBE} {radius.unit.from_si(radius.values[0]):g} [{radius.unit.text}]"
    return f"{line} {chart.kind}" if chart.curved else line


def in_chart(model: Model, task: Discover, chart: Chart) -> tuple[Model, Discover] | None:
    """The model and its question in one of `radial_charts`. The axes keep their order.

    None if something in them has no meaning there, as a vorticity normal to the plane has not.
    """
    sides = [side for given in model.givens for side in (given.left, given.right)]
    written = [*model.lets.values(), *sides, task.target, *task.terms, *task.keep]
    axial = any(q.direction.axial for q in model.quantities.values())
    if axial or not all(_carries_over(model, expression) for expression in written):
        return None
    quantities = {name: _quantity(q, chart) for name, q in model.quantities.items()}
    lets: dict[str, Expression] = {}
    other = replace(model, quantities=quantities, lets=lets, chart=chart, givens=(), tasks=())
    moved = lambda expression: _expression(other, expression)
    for name, let in model.lets.items():  # each stands after those that it uses
        lets[name] = moved(let)
    givens = tuple(_given(moved(g.left), moved(g.right), g) for g in model.givens)
    terms, keep = (tuple(map(moved, listed)) for listed in (task.terms, task.keep))
    asked = replace(task, target=moved(task.target), terms=terms, keep=keep)
    return replace(other, givens=givens, tasks=(asked,)), asked


def _carries_over(model: Model, expression: Expression) -> bool:
    """On a line, a vector and its component are written alike, and mix freely."""
    ops = {node.op for node in expression.node.walk()}
    if model.size > 1:
        return not ops & _OF_THE_PLANE
    whole = any(getattr(model.quantities.get(n), "rank", 0) for n in expression.node.names())
    return ops <= {"name", "dt"} if whole else not ops & _OF_VECTORS


def _direction(direction: Direction, chart: Chart) -> Direction:
    moved = lambda axes: sorted(chart.places[axis] for axis in axes)
    fixed = None if direction.fixed is None else tuple(moved(direction.fixed))
    return Direction(direction.rank, frozenset(moved(direction.odd)), fixed)


def _quantity(quantity: Quantity, chart: Chart) -> Quantity:
    return replace(quantity, direction=_direction(quantity.direction, chart))


def _expression(model: Model, old: Expression) -> Expression:
    whole = Expander(model)(old.node)
    direction = _direction(old.direction, model.chart)
    direction = Direction(whole.ndim) if whole.ndim > direction.rank else direction
    components = tuple(whole.flat)
    return Expression(
        old.node, old.dimension, direction, components, absent(model, components, whole.ndim)
    )


def _given(left: Expression, right: Expression, old: Given) -> Given:
    """A written 0 has as many components as the other side."""
    count = max(len(left.components), len(right.components))
    filled = lambda side: replace(side, components=(side.components * count)[:count])
    return replace(old, left=filled(left), right=filled(right))
