"""Panels as matplotlib figures. They are built without pyplot, so they need no backend."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser

from pidsl.model.expression import Node
from pidsl.model.model import Model
from pidsl.present.latex import Latex, tidy
from pidsl.present.panels import AREA_OPACITY, RASTER, Label, Panel, Series, title_of
from pidsl.present.text import Text

PANEL_INCHES = 4.6, 3.7
BAR_INCHES = 0.45


class _Inline(Latex):
    """A stacked fraction is hard to read in a label, above all in one that is turned."""

    over = Text.over  # type: ignore[assignment]


def as_figure(model: Model, panels: Sequence[Panel]) -> Figure:
    width, height = PANEL_INCHES
    height = max(height, *(1 + BAR_INCHES * len(panel.y.ticks) for panel in panels))
    figure = Figure((width * len(panels), height), layout="constrained")
    figure.set_label(title_of(panels))
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels):
        _panel(model, axes, panel)
    return figure


def _panel(model: Model, axes: Any, panel: Panel) -> None:
    axes.set_title(panel.title, loc="left", fontsize="medium", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    for series in panel.series:
        _series(axes, series)
    for key, axis, scale in zip("xy", (axes.xaxis, axes.yaxis), (panel.x, panel.y)):
        kind = "log" if scale.log else "linear"
        axes.set(**{f"{key}label": _label(model, scale.label), f"{key}scale": kind})
        if scale.ticks:
            places, labels = zip(*scale.ticks)
            axis.set_ticks(places, [_label(model, label) for label in labels])
        elif key == "x" and not scale.log:
            axes.locator_params("x", nbins=5)
        if scale.limits:
            axes.set(**{f"{key}lim": scale.limits})
    if any(series.label for series in panel.series):
        small = {"fontsize": "small", "title_fontsize": "small"}
        axes.legend(title=_label(model, panel.legend), frameon=False, **small)


def _series(axes: Any, series: Series) -> None:
    style = {"color": series.colour, "label": series.label}
    match series.kind:
        case "dots":
            axes.scatter(series.x, series.y, 12, linewidths=0, alpha=0.8, rasterized=True, **style)
        case "cells":
            area = (1.1 * axes.bbox.height / RASTER / axes.figure.dpi * 72) ** 2
            axes.scatter(series.x, series.y, area, marker="s", linewidths=0, **style)
        case "line":
            axes.plot(series.x, series.y, linewidth=1, **style)
        case "area":
            axes.fill(series.x, series.y, alpha=AREA_OPACITY, linewidth=0, **style)
        case "ring":
            axes.plot(series.x, series.y, "o", markersize=13, fillstyle="none", **style)
        case "bars":
            bars = axes.barh(series.y, series.x, 0.6, **style)
            axes.bar_label(bars, series.texts, padding=3, fontsize="small")


def _label(model: Model, label: Label) -> str:
    return "".join(c.replace("$", r"\$") if isinstance(c, str) else _math(model, c) for c in label)


def _math(model: Model, node: Node) -> str:
    """Matplotlib sets most of LaTeX's mathematics; the rest is shown as in a terminal."""
    latex = f"${tidy(_Inline(model)(node))}$"
    try:
        MathTextParser("path").parse(latex)
    except ValueError:
        return Text(model)(node).replace("$", "")
    return latex
