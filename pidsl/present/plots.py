"""The figures of a result. They are built without pyplot, so they need no backend."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser
from matplotlib.ticker import MaxNLocator

from pidsl.model.errors import PidslError
from pidsl.model.expression import Node, name
from pidsl.model.model import Model
from pidsl.present.collapses import output_node
from pidsl.present.latex import Latex, tidy
from pidsl.present.laws import term_node
from pidsl.present.numbers import percent
from pidsl.present.printer import signed
from pidsl.present.symbolic import powers_node, unit_node
from pidsl.present.text import Text
from pidsl.results.collapse import CollapseRecord, Response, group_values, product_values
from pidsl.results.discovery import DiscoveryRecord, Law, Trace
from pidsl.shooting.simulation import Simulator

PANEL_INCHES = 4.6, 3.7
LOG_RATIO = 100  # positive values that span more than this get a logarithmic axis
MOST_CURVES = 60
LEGEND: dict[str, Any] = {"frameon": False, "fontsize": "small"}
BLUE, ORANGE = "#2a6099", "#d9730d"


def figures(record: CollapseRecord | DiscoveryRecord) -> list[Figure]:
    if isinstance(record, CollapseRecord):
        return [f for response in record.responses for f in _collapse(record, response)]
    return list(_discovery(record))


class _Inline(Latex):
    """A stacked fraction is hard to read in a label, above all in one that is turned."""

    over = Text.over  # type: ignore[assignment]


def _math(model: Model, node: Node) -> str:
    """Matplotlib sets most of LaTeX's mathematics; the rest is shown as in a terminal."""
    latex = f"${tidy(_Inline(model)(node))}$"
    try:
        MathTextParser("path").parse(latex)
    except ValueError:
        return Text(model)(node).replace("$", "")
    return latex


def _quantity(model: Model, key: str, values: np.ndarray) -> tuple[np.ndarray, str]:
    """Values in their declared unit, and their label."""
    unit = model.owners[key].unit
    return unit.from_si(values), f"{_math(model, name(key))}  [{_math(model, unit_node(unit))}]"


def _panels(*titles: str) -> tuple[Figure, Any]:
    width, height = PANEL_INCHES
    figure = Figure((width * len(titles), height), layout="constrained")
    figure.set_label("; ".join(titles))
    panels = figure.subplots(1, len(titles), squeeze=False)[0]
    for axes, title in zip(panels, titles):
        axes.set_title(title, loc="left", fontsize="medium", parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _wide(values: np.ndarray, ratio: float = LOG_RATIO) -> bool:
    finite = values[np.isfinite(values)]
    return bool(finite.size and 0 < ratio * finite.min() < finite.max())


def _scatter(axes: Any, x: tuple[Any, str], y: tuple[Any, str], shade: Any = None) -> None:
    """Each of `x`, `y` and `shade` is values with their label."""
    style = {"s": 12, "linewidths": 0, "rasterized": True}
    if shade is None:
        axes.scatter(x[0], y[0], color=BLUE, alpha=0.6, **style)
    else:
        values, label = shade
        dots = axes.scatter(x[0], y[0], c=values, norm="log" if _wide(values, 5) else None, **style)
        levels = np.unique(np.quantile(values[np.isfinite(values)], [0, 0.5, 1], method="nearest"))
        for level in levels:
            axes.plot([], [], "o", markersize=4, color=dots.to_rgba(level), label=f"{level:.3g}")
        axes.legend(title=label, **LEGEND)
    scales = ["log" if _wide(values) else "linear" for values, _ in (x, y)]
    axes.set(xlabel=x[1], ylabel=y[1], xscale=scales[0], yscale=scales[1])
    if scales[0] == "linear":
        axes.locator_params("x", nbins=5)


def _parity(measured: np.ndarray, fitted: np.ndarray, label: str) -> Figure:
    figure, [axes] = _panels("Fitted against measured")
    _scatter(axes, (measured, f"measured {label}"), (fitted, f"fitted {label}"))
    axes.set_yscale(axes.get_xscale())
    ends = np.nanmin(measured), np.nanmax(measured)
    axes.plot(ends, ends, color=ORANGE, linewidth=1)
    return figure


def _by_influence(record: CollapseRecord, target: np.ndarray) -> list[str]:
    """The inputs that vary, the one whose order is most like the target's first."""
    targets = {response.target for response in record.responses}
    ranks = lambda values: np.argsort(np.argsort(values, kind="stable")) - (len(values) - 1) / 2
    inputs = [key for key in record.points if key not in targets]
    varied = [key for key in inputs if np.ptp(record.points[key])] or inputs
    return sorted(varied, key=lambda key: -abs(ranks(record.points[key]) @ ranks(target)))


def _collapse(record: CollapseRecord, response: Response) -> Iterator[Figure]:
    """Of a whole curve, the point at which the runs differ most stands for it."""
    model, points, key = record.model, record.points, response.target
    target, rows = points[key], len(points[key])
    column = int(target.std(axis=0).argmax())
    inputs = [_quantity(model, k, points[k]) for k in _by_influence(record, target[:, column])]
    inputs = inputs or [(np.arange(rows) + 1.0, "row")]
    figure, panels = _panels("Before collapse", *["After collapse"] * record.found)
    shade, at = inputs[1] if inputs[1:] else None, ""
    if response.axis is None:
        _scatter(panels[0], inputs[0], _quantity(model, key, target[:, 0]), shade)
    else:
        axis, across = _quantity(model, model.axes[0], response.axis)
        curves, up = _quantity(model, key, target[:: 1 + rows // MOST_CURVES].T)
        panels[0].plot(axis, curves, color=BLUE, linewidth=0.6, alpha=0.6)
        panels[0].set(xlabel=across, ylabel=up)
        at = f" at {_math(model, name(model.axes[0]))} = {axis[column]:.3g}"
    if record.found:
        values = product_values(response.output.powers, {**points, key: target[:, column]}, rows)
        output = float(response.factor) * values, _math(model, output_node(response)) + at
        groups = _groups(record, rows) or inputs[:1]
        _scatter(panels[1], groups[0], output, groups[1] if groups[1:] else shade)
        if len(record.input_groups) < 2:
            _trend(panels[1], record, response, groups[0][0], column)
    yield figure
    if record.found:
        fitted, step = record.target_at(response, points, rows), 1 + target.size // 5000
        measured, label = _quantity(model, key, target.ravel()[::step])
        yield _parity(measured, _quantity(model, key, fitted.ravel()[::step])[0], label)


def _groups(record: CollapseRecord, rows: int) -> list[tuple[np.ndarray, str]]:
    values = group_values(record.input_groups, record.points, rows).T
    nodes = [(name(group.name), powers_node(group.powers)) for group in record.input_groups]
    return [(v, _math(record.model, Node("relation", n, "="))) for v, n in zip(values, nodes)]


def _trend(axes: Any, record: CollapseRecord, response: Response, x: Any, column: int) -> None:
    spread = np.geomspace if axes.get_xscale() == "log" else np.linspace
    line = spread(x[np.isfinite(x)].min(), x[np.isfinite(x)].max(), 300)
    fitted = record.output_at(response, line[:, None][:, : len(record.input_groups)])
    axes.plot(
        line, fitted[:, min(column, fitted.shape[1] - 1)], color=ORANGE, linewidth=1, zorder=0
    )


def _discovery(record: DiscoveryRecord) -> Iterator[Figure]:
    law = record.law
    if record.sizes:
        yield _errors(record)
    if law and law.terms:
        yield _shares(law)
    if law and record.parity is not None:
        label = _math(record.model, record.target.node) + " (scaled)"
        yield _parity(record.parity[:, 0], record.parity[:, 1], label)
    if law and record.trace:
        yield from _simulated([law, *record.coupled], record.trace)


def _errors(record: DiscoveryRecord) -> Figure:
    figure, [axes] = _panels("Error against number of terms")
    points = lambda laws: ([len(w.terms) for w in laws], [max(w.error, 1e-16) for w in laws])
    axes.semilogy(*points(record.sizes), "o-", color=BLUE, label="best law of each size")
    if record.law:
        ring = {"markersize": 13, "fillstyle": "none", "markeredgewidth": 1.5}
        # The law may be printed in fewer terms than the search counted: ∇·(ρV) holds two.
        error, count = record.law.error, len(record.law.terms)
        chosen = min(record.sizes, key=lambda law: abs(law.error - error))
        label = "chosen" + f", written as {count}" * (count != len(chosen.terms))
        axes.plot(*points([chosen]), "o", color=ORANGE, label=label, **ring)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="number of terms", ylabel="residual over target (rms)")
    axes.legend(**LEGEND)
    return figure


def _shares(law: Law) -> Figure:
    figure, [axes] = _panels("Each term's share")
    figure.set_figheight(max(PANEL_INCHES[1], 1 + 0.45 * len(law.terms)))
    shares = np.array([term.share for term in law.terms])
    labels = [_math(law.model, signed(term_node(law, term))[1]) for term in law.terms]
    bars = axes.barh(range(len(shares)), shares, 0.6, color=BLUE, tick_label=labels)
    axes.bar_label(bars, list(map(percent, shares)), padding=3, fontsize="small")
    axes.set(xlabel="term over target (rms)", ylabel="term", xmargin=0.2)
    axes.set_xscale("log" if _wide(shares) else "linear")
    axes.set_ylim(max(len(shares), 4) - 0.4, -0.6)
    return figure


def _simulated(laws: list[Law], trace: Trace) -> Iterator[Figure]:
    model = laws[0].model
    try:
        simulated = Simulator(laws).replay(trace)
    except (PidslError, np.linalg.LinAlgError):
        return  # the laws do not say how every field evolves
    times, across = _quantity(model, model.axes[0], trace.times)
    own = {atom.name for part in laws[0].target.components for atom in part.atoms()}
    for key in sorted(own & simulated.keys()):
        figure, [axes] = _panels("Simulated against measured")
        measured, up = _quantity(model, key, trace.fields[key])
        axes.plot(times, measured, ".", color=BLUE, markersize=3, label="measured", rasterized=True)
        room = axes.get_ylim()
        axes.plot(times, _quantity(model, key, simulated[key])[0], color=ORANGE, label="simulated")
        # A simulation that runs away must not flatten the measurements.
        axes.set_ylim(np.clip(axes.get_ylim(), room[0] - np.ptp(room), room[1] + np.ptp(room)))
        axes.set(xlabel=across, ylabel=up)
        legend = axes.legend(title=trace.label[-40:], title_fontsize="small", **LEGEND)
        legend.get_title().set_parse_math(False)
        yield figure
