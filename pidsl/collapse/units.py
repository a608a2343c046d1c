"""Whether the units allow a `collapse` at all, and the unknowns that may complete them."""

from pidsl.model.dimension import BASE_NAMES, BASE_UNITS
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.tasks import Collapse
from pidsl.model.units import Unit
from pidsl.model.units.unit import si_unit
from pidsl.symbolic.group import declared_names, unused
from pidsl.symbolic.nullspace import solve


def unknown_units(model: Model, task: Collapse) -> dict[str, Unit]:
    """The task's unknowns and, under `unknown any`, a scale for each unit that they lack."""
    units = {name: model.owners[name].unit for name in task.unknowns}
    names = [*task.inputs, *task.lets, task.outputs[0].name]
    for name in names if model.any_unknown and len(task.outputs) == 1 else ():
        unit = (
            model.owners[name].unit if name in model.owners else si_unit(model.lets[name].dimension)
        )
        known = name in model.constants
        if not known and solve([u.dimension for u in units.values()], unit.dimension) is None:
            units[unused(f"{name}_0", declared_names(model))] = unit
    # A scale of temperature is measured from absolute zero.
    return {n: si_unit(u.dimension) if u.offset else u for n, u in units.items()}


def check_units(model: Model, task: Collapse, target: str) -> None:
    """Before any data is read: some product of the inputs must cancel the target's unit."""
    dimension = model.owners[target].dimension
    dimensions = [model.owners[name].dimension for name in task.inputs]
    dimensions += [model.lets[name].dimension for name in task.lets]
    dimensions += [unit.dimension for unit in unknown_units(model, task).values()]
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
    hint = "a quantity that matters is missing: declare it as a param, a const or an unknown"
    raise PidslError(f"no group can hold {target} [{dimension}]: {why}", task.span, hint)
