"""Answer a `collapse` line."""

from typing import Any

import numpy as np

from pidsl.collapse import remarks
from pidsl.collapse.attempt import Attempt, best_attempt
from pidsl.collapse.laws import Intervals, intervals, with_laws
from pidsl.collapse.missing import missing_quantity
from pidsl.collapse.sample import Sample, load_sample, spaced
from pidsl.collapse.units import check_units
from pidsl.model.model import Model
from pidsl.model.tasks import Collapse
from pidsl.results.collapse import CollapseRecord, group_values

PLOTTED_ROWS = 2_000


def collapse(
    model: Model, task: Collapse, data: Any = None, formula: bool = True
) -> CollapseRecord:
    """With `formula` off, the search for a closed form is skipped."""
    for output in task.outputs:
        check_units(model, task, output.name)
    sample = load_sample(model, task, data)
    with np.errstate(all="ignore"):  # a trial fit may overflow; its infinite loss then rejects it
        best = best_attempt(model, task, sample)
        doubts = _doubts(best)
        if doubts or not best.found:
            notes = doubts or list(remarks.failure_notes(best))
            return _record(best, False, {}, notes)
        final = best.reduced()
        # The papers' methods end at the groups, and the search would take longer than they do.
        seek = formula and (task.method == "projection" or not final.groups)
        final, exponents = with_laws(final) if seek else (final, intervals(final))
        notes = [*remarks.law_notes(final, exponents), *remarks.rival_notes(final, best)]
        return _record(final, True, exponents, notes)


def _doubts(attempt: Attempt) -> list[str]:
    task = attempt.task
    if not task.constrained or not attempt.is_open:
        return []
    parts = zip(task.outputs, attempt.questions, attempt.answers)
    doubts = (missing_quantity(attempt.model, o.name, q, best) for o, q, best in parts)
    return [doubt for doubt in doubts if doubt]


def _record(
    attempt: Attempt, found: bool, exponents: Intervals, notes: list[str]
) -> CollapseRecord:
    sample = attempt.sample
    return CollapseRecord(
        model=attempt.model,
        found=found,
        method=attempt.task.method,
        rows=len(sample.whole),
        input_groups=tuple(attempt.groups),
        responses=tuple(verdict.response for verdict in attempt.verdicts),
        ranges=_ranges(attempt),
        exponents=exponents,
        notes=(*notes, *remarks.steady_notes(attempt), *remarks.row_notes(attempt)),
        points=_points(sample.whole),
    )


def _ranges(attempt: Attempt) -> np.ndarray:
    values = group_values(attempt.groups, attempt.sample.inputs, len(attempt.sample))
    values = np.where(np.isfinite(values), values, attempt.verdicts[0].surface.inputs[:1])
    return np.array([values.min(axis=0), values.max(axis=0)])


def _points(sample: Sample) -> dict[str, np.ndarray]:
    shown = sample.take(spaced(len(sample), PLOTTED_ROWS))
    return {name: np.array(values) for name, values in (shown.inputs | shown.targets).items()}
