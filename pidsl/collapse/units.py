"""Whether the units allow a `collapse` at all."""

from pidsl.model.dimension import BASE_NAMES, BASE_UNITS
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.tasks import Collapse
from pidsl.symbolic.nullspace import solve


def check_units(model: Model, task: Collapse, target: str) -> None:
    """Before any data is read: some product of the inputs must cancel the target's unit."""
    dimension = model.owners[target].dimension
    dimensions = [model.owners[name].dimension for name in task.inputs]
    if solve(dimensions, dimension) is not None:
        return
    absent = [
        f"{word} [{unit}]"
        for i, (word, unit) in enumerate(zip(BASE_NAMES, BASE_UNITS))
        if dimension.exponents[i] and not any(d.exponents[i] for d in dimensions)
    ]
    why = (
        f"no input has {' or '.join(absent)} in its unit"
        if absent
        else "no product of the inputs has that unit"
    )
    hint = "a quantity that matters is missing: declare it as a param or a const"
    raise PidslError(f"no group can hold {target} [{dimension}]: {why}", task.span, hint)
