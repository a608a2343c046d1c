"""What the figures of a result show. Each is a row of panels."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pidsl.model.errors import PidslError
from pidsl.model.expression import Node, name
from pidsl.present.collapses import output_node
from pidsl.present.fields import function_panel, map_panels, mapped_part
from pidsl.present.fit_plots import fit_figures
from pidsl.present.laws import term_node
from pidsl.present.numbers import percent
from pidsl.present.panels import (
    ORANGE,
    Label,
    Panel,
    Scale,
    Series,
    Values,
    levels_of,
    quantity,
    scatter,
    wide,
)
from pidsl.present.printer import signed
from pidsl.present.symbolic import powers_node
from pidsl.results.collapse import CollapseRecord, Response, group_values, product_values
from pidsl.results.discovery import DiscoveryRecord, Law, Trace
from pidsl.results.fit import FitRecord
from pidsl.shooting.simulation import Simulator

MOST_CURVES = 60
DECADE = 10  # a group that spans more is read on a logarithmic axis


def figures(record: CollapseRecord | DiscoveryRecord | FitRecord) -> list[list[Panel]]:
    if isinstance(record, FitRecord):
        return list(fit_figures(record))
    if isinstance(record, CollapseRecord):
        return [f for response in record.responses for f in _collapse(record, response)]
    model, found = record.model, record.map
    maps = [map_panels(model, mapped_part(model, record.target, found), found)] if found else []
    return [*([panel] for panel in _discovery(record)), *maps]


def parity(measured: np.ndarray, fitted: np.ndarray, label: Label) -> Panel:
    ends = np.array([np.nanmin(measured), np.nanmax(measured)])
    x, y = (measured, ("measured ", *label)), (fitted, ("fitted ", *label))
    panel = scatter("Fitted against measured", x, y, over=[Series("line", ends, ends, ORANGE)])
    return replace(panel, y=replace(panel.y, log=panel.x.log))


def _by_influence(record: CollapseRecord, target: np.ndarray) -> list[str]:
    """The inputs that vary, the one whose order is most like the target's first."""
    targets = {response.target for response in record.responses}
    ranks = lambda values: np.argsort(np.argsort(values, kind="stable")) - (len(values) - 1) / 2
    unknowns = {constant.name for constant in record.constants}
    inputs = [key for key in record.points if key not in targets | unknowns]
    varied = [key for key in inputs if np.ptp(record.points[key])] or inputs
    return sorted(varied, key=lambda key: -abs(ranks(record.points[key]) @ ranks(target)))


def _collapse(record: CollapseRecord, response: Response) -> Iterator[list[Panel]]:
    """Of a whole curve, the point at which the runs differ most stands for it."""
    model, points, key = record.posed, record.points, response.target
    target, rows = points[key], len(points[key])
    column = int(target.std(axis=0).argmax())
    inputs = [quantity(model, k, points[k]) for k in _by_influence(record, target[:, column])]
    inputs = inputs or [(np.arange(rows) + 1.0, ("row",))]
    shade = inputs[1] if inputs[1:] else None
    at: Label = ()
    if response.axis is None:
        before = scatter("Before collapse", inputs[0], quantity(model, key, target[:, 0]), shade)
    else:
        axis, across = quantity(model, model.axes[0], response.axis)
        curves, up = quantity(model, key, target[:: 1 + rows // MOST_CURVES])
        lines = [Series("line", axis, curve) for curve in curves]
        before = Panel("Before collapse", Scale(across), Scale(up), lines)
        at = " at ", name(model.axes[0]), f" = {axis[column]:.3g}"
    if not record.found:
        yield [before]
        return
    values = product_values(response.output.powers, {**points, key: target[:, column]}, rows)
    output = float(response.factor) * values, (output_node(response), *at)
    groups = _groups(record, rows) or inputs[:1]
    after = scatter("After collapse", groups[0], output, groups[1] if groups[1:] else shade)
    scale = replace(after.x, log=wide(groups[0][0], DECADE))
    keys = [series.colour for series in after.series[1:]] if groups[1:] else [ORANGE]
    trends = _trends(record, response, [values for values, _ in groups], column, keys)
    yield [before, replace(after, x=scale, series=[*after.series, *trends])]
    fitted, step = record.target_at(response, points, rows), 1 + target.size // 5000
    measured, label = quantity(model, key, target.ravel()[::step])
    yield [parity(measured, quantity(model, key, fitted.ravel()[::step])[0], label)]


def _groups(record: CollapseRecord, rows: int) -> list[Values]:
    values = group_values(record.input_groups, record.points, rows).T
    nodes = [(name(group.name), powers_node(group.powers)) for group in record.input_groups]
    return [
        (v, (a if a == b else Node("relation", (a, b), "="),)) for v, (a, b) in zip(values, nodes)
    ]


def _trends(
    record: CollapseRecord, response: Response, groups: list[np.ndarray], column: int, colours: list
) -> Iterator[Series]:
    """The formula or curve along the first group, at each level of the second that has a key."""
    first, *others = (values[np.isfinite(values)] for values in groups)
    line = (np.geomspace if wide(first, DECADE) else np.linspace)(first.min(), first.max(), 300)
    places = np.tile([0, *map(np.median, others)], (len(line), 1)).astype(float)
    places[:, 0] = line
    for level, colour in zip(levels_of(others[0]) if others else [0], colours):
        places[:, 1:2] = level
        fitted = record.output_at(response, places[:, : len(record.input_groups)])
        yield Series("line", line, fitted[:, min(column, fitted.shape[1] - 1)], colour)


def _discovery(record: DiscoveryRecord) -> Iterator[Panel]:
    law = record.law
    if record.sizes:
        yield _errors(record)
    if law and law.terms:
        yield _shares(law)
    yield from map(function_panel, law.functions if law else ())
    if law and record.parity is not None:
        yield parity(record.parity[:, 0], record.parity[:, 1], (record.target.node, " (scaled)"))
    if law and record.trace:
        yield from _simulated([law, *record.coupled], record.trace)


def _errors(record: DiscoveryRecord) -> Panel:
    points = lambda laws: np.array([(len(law.terms), max(law.error, 1e-16)) for law in laws]).T
    counts, errors = points(record.sizes)
    series = [Series("line", counts, errors)]
    series += [Series("dots", counts, errors, label="best law of each size")]
    if record.law:
        # The law may be printed in fewer terms than the search counted: ∇·(ρV) holds two.
        error, count = record.law.error, len(record.law.terms)
        chosen = min(record.sizes, key=lambda law: abs(law.error - error))
        label = "chosen" + f", written as {count}" * (count != len(chosen.terms))
        x, y = points([chosen])
        series += [Series("ring", x, y, ORANGE, label)]
    ticks = [(size, (f"{size:g}",)) for size in counts[:: 1 + len(counts) // 12]]
    across, up = Scale(("number of terms",), ticks=ticks), ("residual over target (rms)",)
    return Panel("Error against number of terms", across, Scale(up, log=True), series)


def _shares(law: Law) -> Panel:
    terms = [term for term in law.terms if term.share >= 0]
    shares = np.array([term.share for term in terms])
    ticks = [(i, (signed(term_node(law, term))[1],)) for i, term in enumerate(terms)]
    bars = Series("bars", shares, np.arange(len(shares)), texts=list(map(percent, shares)))
    room = (shares.min() / 3, 10 * shares.max()) if wide(shares) else (0, 1.25 * shares.max())
    across = Scale(("term over target (rms)",), wide(shares), room)
    down = Scale(("term",), limits=(max(len(shares), 4) - 0.4, -0.6), ticks=ticks)
    return Panel("Each term's share", across, down, [bars])


def _simulated(laws: list[Law], trace: Trace) -> Iterator[Panel]:
    model = laws[0].model
    try:
        simulated = Simulator(laws).replay(trace)
    except (PidslError, np.linalg.LinAlgError):
        return  # the laws do not say how every field evolves
    times, across = quantity(model, model.axes[-1], trace.times)
    own = {atom.name for part in laws[0].target.components for atom in part.atoms()}
    for key in sorted(own & simulated.keys()):
        measured, up = quantity(model, key, trace.fields[key])
        line = quantity(model, key, simulated[key])[0]
        # A simulation that runs away must not flatten the measurements.
        low, high = np.nanmin(measured), np.nanmax(measured)
        line = np.where(np.abs(line - (low + high) / 2) <= 1.5 * (high - low), line, np.nan)
        series = [Series("dots", times, measured, label="measured")]
        series += [Series("line", times, line, ORANGE, "simulated")]
        heading = (trace.label[-40:],)
        yield Panel("Simulated against measured", Scale(across), Scale(up), series, heading)
