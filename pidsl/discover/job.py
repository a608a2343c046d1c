"""Answer the `discover` lines of a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pidsl.data.records import Run
from pidsl.discover import measurements
from pidsl.discover.answer import Answer
from pidsl.model.derived import restated, with_derived_fields
from pidsl.model.errors import PidslError, located
from pidsl.model.model import Model
from pidsl.model.progress import tracked
from pidsl.model.quantity import Role
from pidsl.model.tasks import Discover
from pidsl.results.discovery import Trace

PLOTTED_SAMPLES = 5_000


def discover(
    model: Model, tasks: Sequence[Discover], data: Any = None, selector: Any = None
) -> list[Answer]:
    derived = sorted({name for task in tasks for name in task.inputs if name in model.lets})
    with located(tasks[0].span):
        declared, model = model, with_derived_fields(model, derived)
        loaded = measurements.load(declared, tasks, derived, data)
    tasks = restated(declared, model, tasks) if derived else tasks
    in_time = isinstance(run := loaded.runs[0], Run) and len(run.coordinates) == 1 and model.time
    tasks = [replace(task, gradients=False) for task in tasks] if in_time else tasks
    # By their targets, so that which law gets which unknown does not depend on the lines' order.
    ordered = sorted(set(tasks), key=lambda task: (str(task.target), tasks.index(task)))
    answers: dict[Discover, Answer] = {}
    fitted: dict[str, float] = {}
    # A carrier or a term may be undefined in some run. It is then left out, without a warning.
    with np.errstate(all="ignore"):
        found = _answers(model, ordered, loaded.runs, fitted, selector)
        for task, (record, findings) in tracked(found, "equations", len(ordered)):
            answers[task] = record, findings
            if law := record.law:
                fitted |= {constant.name: law.values[constant.name] for constant in law.constants}
    laws = {str(task.target): record.law for task, (record, _) in answers.items() if record.law}
    trace = _trace(loaded.runs) if in_time else None

    def completed(task: Discover) -> Answer:
        record, findings = answers[task]
        coupled = tuple(law for target, law in laws.items() if target != str(task.target))
        record = replace(record, notes=loaded.notes, runs=len(loaded.runs), derived=tuple(derived))
        return replace(record, coupled=coupled, trace=trace), findings

    return list(map(completed, tasks))


def _answers(
    model: Model,
    tasks: Sequence[Discover],
    runs: Sequence[Any],
    fitted: Mapping[str, float],
    selector: Any,
) -> Iterator[tuple[Discover, Answer]]:
    """Each way is imported only if it is taken."""
    shootable = lambda task: task.target.rates and task.method == "weak" and selector is None
    plain = not model.having(Role.FUNCTION)
    if ordinary := [task for task in tasks if plain and not task.gradients and shootable(task)]:
        from pidsl.discover.series import job as series

        yield from series.answers(model, ordinary, runs, fitted)
    if others := [task for task in tasks if task not in ordinary]:
        from pidsl.discover.fields import job as fields

        if model.space and not others[0].gradients:
            raise PidslError("a single body's law needs the default method", others[0].span)
        yield from fields.answers(model, others, runs, fitted, selector)


def _trace(runs: Sequence[Run]) -> Trace:
    """The run that moves most."""
    run = max(
        runs,
        key=lambda run: sum(
            np.nansum(np.abs(np.diff(f[:PLOTTED_SAMPLES]))) for f in run.fields.values()
        ),
    )
    fields = {n: np.array(f[:PLOTTED_SAMPLES], dtype=float) for n, f in run.fields.items()}
    return Trace(run.label, run.coordinates[0][:PLOTTED_SAMPLES], fields, dict(run.params))
