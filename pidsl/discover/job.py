"""Answer the `discover` lines of a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pidsl.data.deviations import load_measured_runs
from pidsl.data.records import Run
from pidsl.discover.answer import Answer
from pidsl.model.errors import located
from pidsl.model.model import Model
from pidsl.model.progress import tracked
from pidsl.model.quantity import Role
from pidsl.model.tasks import Discover
from pidsl.results.discovery import Trace
from pidsl.symbolic.library.givens import eliminated_fields, usable_givens

PLOTTED_SAMPLES = 5_000


def discover(
    model: Model, tasks: Sequence[Discover], data: Any = None, selector: Any = None
) -> list[Answer]:
    with located(tasks[0].span):
        loaded = load_measured_runs(model, _measured(model, tasks), data, scattered=True)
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
    trace = None if model.space else _trace(loaded.runs)

    def completed(task: Discover) -> Answer:
        record, findings = answers[task]
        coupled = tuple(law for target, law in laws.items() if target != str(task.target))
        record = replace(record, notes=loaded.notes, runs=len(loaded.runs))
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
    in_time = not model.space and not model.having(Role.FUNCTION)
    if ordinary := [task for task in tasks if in_time and shootable(task)]:
        from pidsl.discover.series import job as series

        yield from series.answers(model, ordinary, runs, fitted)
    if others := [task for task in tasks if task not in ordinary]:
        from pidsl.discover.fields import job as fields

        yield from fields.answers(model, others, runs, fitted, selector)


def _measured(model: Model, tasks: Sequence[Discover]) -> list[str]:
    """The data may lack a field that a given equation eliminates, or that no `from` names."""
    needed = {q.name for q in model.having(Role.PARAM)}
    for task in tasks:
        spare = eliminated_fields(model, usable_givens(model, task))
        offered = {(model.quantities.get(n) or model.owners[n]).name for n in task.inputs}
        needed |= (offered or {q.name for q in model.having(Role.FIELD)}) - spare.keys()
        needed |= {model.owners[atom.name].name for atom in task.atoms()}
    quantities = (q for q in model.having(Role.FIELD, Role.PARAM) if not q.unmeasured)
    return [name for q in quantities if q.name in needed for name in q.components]


def _trace(runs: Sequence[Run]) -> Trace:
    """The run that moves most."""
    run = max(
        runs, key=lambda run: sum(np.nanstd(f[:PLOTTED_SAMPLES]) for f in run.fields.values())
    )
    fields = {n: np.array(f[:PLOTTED_SAMPLES], dtype=float) for n, f in run.fields.items()}
    return Trace(run.label, run.coordinates[0][:PLOTTED_SAMPLES], fields, dict(run.params))
