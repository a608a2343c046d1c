"""What a plot of an algebraic fit needs: some rows, and the curve with its band."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pidsl.fit.appraisal import Appraisal
from pidsl.fit.tables.response import Explained
from pidsl.fit.tables.rows import RowLine
from pidsl.results.fit import DRAWN_POINTS, DRAWN_RUNS, Portrait

CURVE_POINTS = 150  # evenly spaced, and as many again where the rows are


def portraits_of(
    appraisal: Appraisal, index: int, law: Explained, labels: list[str]
) -> Iterator[Portrait]:
    fit: Any = appraisal.solution.objective
    values, observed = appraisal.solution.values, appraisal.solution.observed[index]
    whole_line: RowLine = fit.lines[index]
    apart = len(fit.slots) > len(fit.slots.places)
    runs = np.unique(whole_line.runs)[:DRAWN_RUNS] if apart else [None]
    for run in runs:
        rows = np.flatnonzero((whole_line.runs == run) | (run is None))[: DRAWN_POINTS // len(runs)]
        line = whole_line.taking(rows)
        measured, across = line.columns[law.target], None
        if len(line.inputs) == 1:
            across, x = line.inputs[0].name, line.columns[line.inputs[0]]
            curve = _curve(appraisal, law, line)
        else:
            x, curve = law.solved(fit.known(line, values), measured), np.zeros((3, 0))
            x = np.where(np.isnan(x), measured - observed.misfit[rows], x)  # it has no solution
        stated = line.deviations if line.stated and law.label == law.target.name else None
        residuals = (observed.misfit / observed.deviations)[rows]
        label = None if run is None else labels[run]
        yield Portrait(law.target.name, across, label, x, measured, residuals, curve, stated)


def _curve(appraisal: Appraisal, law: Explained, line: RowLine) -> np.ndarray:
    fit: Any = appraisal.solution.objective
    [across], values = line.inputs, appraisal.solution.values
    x = np.unique(line.columns[across])
    grid = np.union1d(
        np.linspace(x[0], x[-1], CURVE_POINTS),
        np.quantile(x, np.linspace(0, 1, CURVE_POINTS)),
    )
    near = line.taking(np.abs(line.columns[across] - grid[:, None]).argmin(axis=1))
    near = replace(near, columns={**near.columns, across: grid})
    fitted = law.solved(fit.known(near, values), near.columns[law.target])
    near = replace(near, columns={**near.columns, law.target: fitted}, spread=None)
    unit = np.abs(fit.evaluated(near, law.misfit.partial(law.target), values))
    slopes = fit.on([replace(near, deviations=unit)]).slopes(values[None])[0]
    return np.array([grid, fitted, appraisal.uncertainty.band(slopes)])
