"""Answer a `collapse` line."""

from dataclasses import replace
from typing import Any

import numpy as np

from pidsl.collapse import remarks
from pidsl.collapse.exponents.intervals import Intervals
from pidsl.collapse.laws import with_formulas
from pidsl.collapse.missing import missing_quantity
from pidsl.collapse.reduction import Reduction, best_reduction
from pidsl.collapse.sample import Sample, load_sample, spaced
from pidsl.collapse.units import check_units, unknown_units
from pidsl.model.inputs import with_inputs
from pidsl.model.model import Model
from pidsl.model.progress import stage
from pidsl.model.tasks import Collapse
from pidsl.results.collapse import CollapseRecord, group_values
from pidsl.results.discovery import Constant
from pidsl.results.estimate import Estimate

PLOTTED_ROWS = 2_000


def collapse(
    model: Model, task: Collapse, data: Any = None, formula: bool = True
) -> CollapseRecord:
    """With `formula` off, the search for a closed form is skipped."""
    for output in task.outputs:
        check_units(model, task, output.name)
    # Until a formula gives them values, the unknowns are consts of 1 in SI.
    units = unknown_units(model, task)
    posed = with_inputs(model, task.lets, {name: (1.0, unit) for name, unit in units.items()})
    task = replace(task, inputs=tuple(sorted({*task.inputs, *task.lets, *units})))
    sample = load_sample(model, posed, task, data)
    constants = tuple(Constant(n, Estimate(1 / unit.factor), unit) for n, unit in units.items())
    with np.errstate(all="ignore"):  # a trial fit may overflow; its infinite loss then rejects it
        with stage("seeking the groups"):
            final = first = replace(best_reduction(posed, task, sample), constants=constants)
        # The papers' methods end at the groups, and the search would take longer than they do.
        if formula and sample.axis is None and (task.method == "projection" or not first.groups):
            with stage("seeking a formula"):
                final = with_formulas(first)
        doubts = [] if final.is_exact else _doubts(first)
        if doubts or not final.found:
            return _record(model, final, False, {}, doubts or list(remarks.failure_notes(final)))
        exponents = {} if final.is_exact and final is not first else final.sharing(first)
        notes = [*remarks.law_notes(final, exponents), *remarks.rival_notes(final, first)]
        return _record(model, final, True, exponents, notes)


def _doubts(reduction: Reduction) -> list[str]:
    task = reduction.task
    if not task.constrained or not reduction.is_open:
        return []
    parts = zip(task.outputs, reduction.questions, reduction.answers)
    doubts = (missing_quantity(reduction.model, o.name, q, best) for o, q, best in parts)
    return [doubt for doubt in doubts if doubt]


def _record(
    model: Model, reduction: Reduction, found: bool, exponents: Intervals, notes: list[str]
) -> CollapseRecord:
    sample = reduction.sample
    return CollapseRecord(
        model=model,
        found=found,
        method=reduction.task.method,
        rows=len(sample.whole),
        input_groups=tuple(reduction.groups),
        responses=tuple(assessment.response for assessment in reduction.assessments),
        ranges=_ranges(reduction),
        exponents=exponents,
        notes=(*notes, *(note for write in remarks.ALWAYS for note in write(reduction))),
        points=_points(sample.whole),
        constants=reduction.constants,
    )


def _ranges(reduction: Reduction) -> np.ndarray:
    values = group_values(reduction.groups, reduction.sample.inputs, len(reduction.sample))
    values = values[np.isfinite(values).all(axis=1)]
    return np.array([values.min(axis=0), values.max(axis=0)])


def _points(sample: Sample) -> dict[str, np.ndarray]:
    shown = sample.take(spaced(len(sample), PLOTTED_ROWS))
    return {name: np.array(values) for name, values in (shown.inputs | shown.targets).items()}
