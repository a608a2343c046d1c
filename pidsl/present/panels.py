"""A panel: what a plot shows, before matplotlib or the report draws it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pidsl.model.expression import name
from pidsl.model.model import Model
from pidsl.present.page import Cell
from pidsl.present.symbolic import unit_node

Label = tuple[Cell, ...]  # words and mathematics, side by side
Values = tuple[np.ndarray, Label]

LOG_RATIO = 100  # positive values that span more than this get a logarithmic axis
BLUE, ORANGE = "#2a6099", "#d9730d"
VIRIDIS = np.array([(68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37)])
SHADES = 32
RASTER = 30  # cells along each side of a map
AREA_OPACITY = 0.2


@dataclass(frozen=True)
class Scale:
    label: Label
    log: bool = False
    limits: tuple[float, float] | None = None  # by default those of the series
    ticks: Sequence[tuple[float, Label]] = ()  # by default round numbers


@dataclass(frozen=True, eq=False)
class Series:
    """A line breaks at NaN. Bars run from the y axis to x. An area is given by its outline.

    Cells are the squares of a map, which has `RASTER` of them along each side.
    """

    kind: Literal["dots", "cells", "line", "ring", "bars", "area"]
    x: np.ndarray
    y: np.ndarray
    colour: str | np.ndarray = BLUE  # dots may have one each
    label: str = ""  # in the legend
    texts: Sequence[str] = ()  # at the ends of bars


@dataclass(frozen=True)
class Panel:
    title: str
    x: Scale
    y: Scale
    series: Sequence[Series]
    legend: Label = ()  # its heading


def title_of(panels: Sequence[Panel]) -> str:
    return "; ".join(panel.title for panel in panels)


def quantity(model: Model, key: str, values: np.ndarray) -> Values:
    """Values in their declared unit, and their label."""
    unit = model.owners[key].unit
    return unit.from_si(values), (name(key), "  [", unit_node(unit), "]")


def wide(values: np.ndarray, ratio: float = LOG_RATIO) -> bool:
    finite = values[np.isfinite(values)]
    return bool(finite.size and 0 < ratio * finite.min() < finite.max())


def scatter(
    title: str,
    x: Values,
    y: Values,
    shade: Values | None = None,
    over: Sequence[Series] = (),
    span: np.ndarray | None = None,
) -> Panel:
    """Dots, coloured by a third quantity if there is one, and further series over them.

    The colours run over that quantity's values, or over those of `span`.
    """
    scales = Scale(x[1], wide(x[0])), Scale(y[1], wide(y[0]))
    if shade is None:
        return Panel(title, *scales, [Series("dots", x[0], y[0]), *over])
    values, legend = shade
    levels = levels_of(values if span is None else span)
    none = np.empty(0)
    keys = [
        Series("dots", none, none, c, f"{v:.3g}") for v, c in zip(levels, _hues(levels, levels))
    ]
    dots = Series("dots", x[0], y[0], _hues(values, levels))
    return Panel(title, *scales, [dots, *keys, *over], legend)


def levels_of(values: np.ndarray) -> np.ndarray:
    """The values that a legend of shades names."""
    return np.unique(np.quantile(values[np.isfinite(values)], [0, 0.5, 1], method="nearest"))


def _hues(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """A colour for each value, from dark at the lowest level to bright at the highest."""
    ramp = [np.interp(np.linspace(0, 4, SHADES), range(5), channel) for channel in VIRIDIS.T]
    palette = np.array(["#" + bytes(map(round, rgb)).hex() for rgb in zip(*ramp)])
    spread = np.geomspace if wide(levels, 5) else np.linspace
    return palette[np.searchsorted(spread(levels[0], levels[-1], SHADES + 1)[1:-1], values)]
