"""What can be said about a model before it is run. Nothing here needs sympy."""

from collections.abc import Sequence
from typing import Any

from pidsl.api.display import Shown
from pidsl.api.model import Model
from pidsl.collapse.units import check_units
from pidsl.data.describe import describe, measured_names
from pidsl.model import model as checked
from pidsl.model.errors import PidslError, Problem
from pidsl.model.inputs import measured
from pidsl.model.tasks import Collapse, Fit, Task
from pidsl.present.escapes import own_symbol
from pidsl.present.symbolic import basis_page, check_page


def check(model: Model, data: Any = None, list_dropped: bool = False) -> Shown:
    """How each unit and column is read. Raises one PidslError that holds every mistake."""
    record = model.record
    readings: list[Any] = []
    problems: list[Problem] = []

    def attempt(step: Any, *arguments: Any) -> None:
        try:
            step(*arguments)
        except PidslError as error:
            problems.extend(error.problems)

    for quantity in record.quantities.values():
        if quantity.latex is not None:
            attempt(own_symbol, quantity)
    for task in record.tasks:
        for output in task.outputs if isinstance(task, Collapse) else ():
            attempt(check_units, record, task, output.name)
    if record.sources or data is not None:
        attempt(lambda: readings.extend(describe(record, data)))
        for task in record.tasks if readings else ():
            attempt(_check_fed, record, task, data, {reading.name for reading in readings})
    if problems:
        raise PidslError.of(dict.fromkeys(problems))
    return Shown(check_page(record, readings, dropped(record, data) if list_dropped else None))


def _needed(model: checked.Model, task: Task) -> list[str]:
    if isinstance(task, Collapse):
        names = [
            *measured(model, [*task.inputs, *task.lets]),
            *(output.name for output in task.outputs),
        ]
    elif isinstance(task, Fit):
        names = [atom.name for atom in task.atoms()]
    else:
        names = [*model.axes, *(a.name for part in task.target.components for a in part.atoms())]
    return [name for name in measured_names(model) if name in names]


def dropped(model: checked.Model, data: Any) -> list[Any]:
    """A table's question loses the rows that lack what it uses; any other may use every column."""
    from pidsl.data.dropped import dropped_rows

    needed = {name for task in model.tasks for name in _needed(model, task)}
    names = [name for name in measured_names(model) if name in needed or model.axes or not needed]
    return dropped_rows(model, names, data)


def _check_fed(model: checked.Model, task: Task, data: Any, fed: set[str]) -> None:
    """A name that the question needs and nothing feeds: the loader says what the file has."""
    from pidsl.data.load import load_runs, load_table

    names = _needed(model, task)
    if set(names) - fed:
        if isinstance(task, Collapse) or not model.axes:
            load_table(model, names, data)
        else:
            load_runs(model, [name for name in names if name not in model.axes], data)


def groups(model: Model, repeating: Sequence[str] | None = None) -> Shown:
    """`model.pi_basis()`, for reading only."""
    from pidsl.symbolic.basis import pi_basis

    return Shown(basis_page(model.record, pi_basis(model.record, None, repeating)))
