"""The Pi basis of a model: a complete set of independent dimensionless groups."""

from collections.abc import Iterable
from dataclasses import dataclass

from pidsl.model.dimension import BASE_NAMES, spell_powers
from pidsl.model.errors import PidslError, suggest
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.tasks import Collapse
from pidsl.symbolic.group import Exponents, Group, numbered
from pidsl.symbolic.kinds import Cast
from pidsl.symbolic.naming import customary
from pidsl.symbolic.nullspace import Echelon, parallel, relations, sparse
from pidsl.symbolic.span import (
    Columns,
    basis_of_span,
    canceller,
    choose_basis,
    measure,
    ordered,
    output_group,
    recognised,
)

__all__ = ["Basis", "basis_of_span", "output_group", "pi_basis"]


@dataclass(frozen=True)
class Basis:
    groups: tuple[Group, ...]
    repeating: tuple[str, ...]
    notes: tuple[str, ...] = ()


def pi_basis(
    model: Model, names: Iterable[str] | None = None, repeating: Iterable[str] | None = None
) -> Basis:
    """The groups of these quantities, by default of all that are declared.

    A target of `collapse`, a field or an axis stands in just one group wherever the other
    quantities can measure it.
    """
    cast = Cast(model)
    tasks = [task for task in model.tasks if isinstance(task, Collapse)]
    targets = {output.name for task in tasks for output in task.outputs}
    if names is None:
        # A component that is a target takes the place of its vector.
        names = model.quantities.keys() - set(map(cast.owner, targets)) | targets
    dimensions = _dimensions(model, names)
    variables = {name for name in dimensions if name in model.axes or _is_field(cast, name)}
    order = lambda name: (name in targets, name in variables, cast.preference(name))
    columns = {name: dimensions[name] for name in sorted(dimensions, key=order)}
    textbook = relations(columns)
    used = {name for powers in textbook.values() for name in powers}
    notes = tuple(_why_alone(name, columns) for name in sorted(columns.keys() - used))
    if repeating is None:
        chosen = [name for name in columns if name in used and name not in textbook]
        measured = [name for name in textbook if name in targets | variables]
        groups = _customary_groups(cast, columns, measured, tasks)
    else:
        chosen = list(_dimensions(model, repeating))
        _check_repeating(chosen, columns, used, targets)
        textbook = relations({name: columns[name] for name in [*chosen, *columns]})
        groups = [_repeated_group(cast, name, powers) for name, powers in textbook.items()]
    return Basis(tuple(numbered(model, groups)), tuple(chosen), notes)


def _is_field(cast: Cast, name: str) -> bool:
    return cast.model.quantities[cast.owner(name)].role == Role.FIELD


def _dimensions(model: Model, names: Iterable[str]) -> Columns:
    declared, names = {**model.owners, **model.quantities}, list(names)
    for name in names:
        if name not in declared:
            raise PidslError(f"{name} is not a declared quantity", hint=suggest(name, declared))
    return {name: sparse(declared[name].dimension) for name in names}


def _customary_groups(
    cast: Cast, columns: Columns, measured: list[str], tasks: list[Collapse]
) -> list[Group]:
    """The groups of the targets, those of the parameters, and those of the fields and axes."""
    rest = {name: column for name, column in columns.items() if name not in measured}
    outputs = [output for task in tasks for output in task.outputs]
    settled = lambda vectors: sorted(vectors, key=lambda powers: sorted(powers.items()))
    known = settled(group.powers() for task in tasks for group in task.known)
    stated = settled(output.group.powers() for output in outputs if output.group)
    groups = choose_basis(cast, rest, [k for k in known if k.keys() <= rest.keys()], handicap=1.5)
    others = canceller(rest, len(measured) + 1)
    front: list[Group] = []
    for name in measured:
        if own := [powers for powers in stated if powers.keys() - rest.keys() == {name}]:
            group = recognised(cast, own[0], name)
        else:
            group = measure(cast, others, name, columns[name])
        (front if name in {output.name for output in outputs} else groups).append(group)
    return front + groups


def _repeated_group(cast: Cast, name: str, powers: Exponents) -> Group:
    """The group of a quantity that does not repeat, in its named form if it has one."""
    same = customary(cast, powers, lambda other: parallel(other, powers))
    return same[0] if same else ordered(cast, powers, name)


def _check_repeating(
    chosen: list[str], columns: Columns, used: set[str], targets: set[str]
) -> None:
    for name in chosen:
        if name not in columns:
            raise PidslError(f"{name} cannot repeat: it is not among the quantities of the basis")
        if name in targets:
            raise PidslError(f"{name} cannot repeat: as a target, it must stand in one group only")
    for powers in relations({name: columns[name] for name in chosen}).values():
        cause = f"{spell_powers(powers.items())} is dimensionless"
        raise PidslError(f"the repeating quantities must be independent, but {cause}")
    span = Echelon(columns[name] for name in chosen)
    if lacking := [name for name in columns if name in used and span.add(columns[name])]:
        raise PidslError(
            f"too few repeating quantities: they cannot cancel the unit of {lacking[0]}",
            hint=f"add {len(lacking)} more, such as {', '.join(lacking)}",
        )


def _why_alone(name: str, columns: Columns) -> str:
    shared = {base for other, column in columns.items() if other != name for base in column}
    if own := [BASE_NAMES[base] for base in columns[name] if base not in shared]:
        cause = f"no other quantity has {' or '.join(own)} in its unit"
    else:
        cause = "no product of the other quantities has its unit"
    return f"{name} can be in no group: {cause}. It cannot matter unless a quantity is missing."
