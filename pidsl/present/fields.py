"""Learnt functions, and maps of a law over space: their lines on a page, and their panels."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pidsl.model.expression import Node, call, name, written
from pidsl.model.model import Model
from pidsl.model.tasks import Expression
from pidsl.model.units import si_unit
from pidsl.present.formulas import tree_of
from pidsl.present.page import Block, Cell, Equation, Table
from pidsl.present.panels import (
    ORANGE,
    RASTER,
    Label,
    Panel,
    Scale,
    Series,
    Values,
    quantity,
    scatter,
)
from pidsl.present.symbolic import unit_node
from pidsl.results.estimate import Estimate
from pidsl.results.functions import LearntFunction
from pidsl.results.maps import FieldMap

SHOWN = (np.linspace(0.1, 0.9, 5), np.array([0.25, 0.5, 0.75]), np.array([0.3, 0.7]))  # of a range


def function_blocks(function: LearntFunction) -> Iterator[Block]:
    """Its formula, if it has one, and a few of its values."""
    own, model = function.quantity, function.model
    units = [(name(key), model.owners[key].unit) for key in own.arguments]
    if function.relative:
        yield f"A constant in {own.name} acts as a gradient does, so its mean is taken as zero."
    if function.formula is not None:
        yield Equation(name(own.name), formula := tree_of(function.formula))
        si = {key: si_unit(model.owners[key].dimension) for key in (own.name, *formula.names())}
        each = [_headed(name(key), unit_node(u)) for key, u in si.items() if u.text != "1"]
        units_used = (", with ", call("list", *each), ",") if each else ()
        yield "This formula", *units_used, " matches the learnt values within their band:"
    lines = [low + SHOWN[len(units) - 1] * (high - low) for low, high in function.ranges]
    rounded = [np.round(line, 1 - int(np.floor(np.log10(np.ptp(line) / 2)))) for line in lines]
    points = [along.ravel() for along in np.meshgrid(*rounded, indexing="ij")]
    values = zip(function(*points).tolist(), function.margin(*points).tolist(), *points)
    rows: list[list[Cell]] = [
        [*(f"{x:g}" for x in at), Node("estimate", value=Estimate(value, margin))]
        for value, margin, *at in values
    ]
    heads = [*units, (name(own.name), own.unit)]
    yield Table([_headed(key, unit_node(unit)) for key, unit in heads], rows)


def _headed(symbol: Node, unit: Node) -> Node:
    return call("row", symbol, Node("words", value="in"), unit) if unit.value != "1" else symbol


def function_panel(function: LearntFunction) -> Panel:
    """A curve in its band or, of several arguments, a map through the middle of any third."""
    model, keys = function.model, function.quantity.arguments
    label = lambda key: quantity(model, key, np.zeros(0))[1]
    points, title = function.lattice(RASTER**2 if keys[1:] else 200), f"Learnt {function.name}"
    if keys[2:]:
        lines = (np.linspace(low, high, RASTER) for low, high in function.ranges[:2])
        points = [along.ravel() for along in np.meshgrid(*lines)]
        points.append(np.full(len(points[0]), np.mean(function.ranges[2])))
        title += f" at {keys[2]} = {points[2][0]:.3g}"
    values = function(*points)
    if keys[1:]:
        across, up = zip(points[:2], map(label, keys))
        return _map(title, across, up, (values, label(function.name)))
    [x], margin = points, function.margin(*points)
    outline = np.r_[x, x[::-1]], np.r_[values - margin, (values + margin)[::-1]]
    room = max(np.ptp(values), 4 * np.median(margin)) / 2  # the band may flare at the ends
    limits = max(outline[1].min(), values.min() - room), min(outline[1].max(), values.max() + room)
    series = [Series("area", *outline, label="95% band"), Series("line", x, values, label="learnt")]
    return Panel(title, Scale(label(keys[0])), Scale(label(function.name), limits=limits), series)


def mapped_part(model: Model, target: Expression, found: FieldMap) -> Node:
    if found.component < 0:
        return call("curl", target.node)
    part = target.components[found.component]
    return written(part, model.axes) if target.direction.rank else target.node


def map_panels(model: Model, part: Cell, found: FieldMap) -> list[Panel]:
    """The target, the law, and what is left. All are over the target's largest size."""
    where = [quantity(model, key, along) for key, along in zip(found.axes, found.places.T)]
    others = (f"{k} = {model.owners[k].unit.from_si(value):.3g}" for k, value in found.others)
    at = f" at {', '.join(others)}" * bool(found.others)
    size = float(np.abs(found.target).max()) or 1.0
    label: Label = (part,)
    measured, fitted = found.target / size, found.fitted / size
    if len(where) == 1:
        [(x, across)], order = where, np.argsort(where[0][0])
        law = Series("line", x[order], fitted[order], ORANGE, "law")
        both = [Series("dots", x, measured, label="measured"), law]
        left = [Series("dots", x, measured - fitted)]
        return [
            Panel("Target and law (scaled)", Scale(across), Scale(label), both),
            Panel("Residual", Scale(across), Scale(label), left),
        ]
    (sideways, up), missed = where, measured - fitted
    whole = np.array([-1.0, 0, 1])
    return [
        _map(f"Target (scaled){at}", sideways, up, (measured, label), whole),
        _map("Law", sideways, up, (fitted, label), whole),
        _map("Residual", sideways, up, (missed, label), whole * np.abs(missed).max()),
    ]


def _map(title: str, x: Values, y: Values, shade: Values, span: np.ndarray | None = None) -> Panel:
    """A raster in which each cell shows the nearest place, with room for the key beside it."""
    places = np.column_stack([x[0], y[0]])
    low, size = places.min(axis=0), np.where(np.ptp(places, axis=0), np.ptp(places, axis=0), 1)
    cells = np.stack(np.meshgrid(*[np.linspace(0, 1, RASTER)] * 2), axis=-1).reshape(-1, 2)
    unit = (places - low) / size
    apart = lambda points: np.abs(points[:, None] - unit).max(axis=2)
    spacing = np.sort(apart(unit), axis=1)[:, min(4, len(unit) - 1)]
    nearest = (distances := apart(cells)).argmin(axis=1)
    shown = distances.min(axis=1) <= 0.6 * spacing[nearest]  # holes stay empty
    across, up = (low + size * cells[shown]).T
    panel = scatter(
        title, (across, x[1]), (up, y[1]), (shade[0][nearest[shown]], shade[1]), span=span
    )
    series = [replace(panel.series[0], kind="cells"), *panel.series[1:]]
    limits = low[0] - 0.03 * size[0], low[0] + 1.6 * size[0]
    return replace(panel, x=Scale(x[1], limits=limits), y=Scale(y[1]), series=series)
