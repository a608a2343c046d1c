"""Which variables share a scale, and the scales that the user or the declarations give them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pidsl.model.dimension import DIMENSIONLESS, Dimension, spell_powers
from pidsl.model.errors import PidslError, suggest
from pidsl.model.model import Model
from pidsl.model.polynomial import Polynomial
from pidsl.model.quantity import Role
from pidsl.symbolic.balance import HOMOGENEOUS
from pidsl.symbolic.group import Exponents, declared_names, unused
from pidsl.symbolic.kinds import Cast, spelt
from pidsl.symbolic.nullspace import plus

PARAMETERS = (Role.PARAM, Role.CONST, Role.UNKNOWN)


@dataclass
class Family:
    """Variables with one scale: the space axes, the components of a vector, or one scalar."""

    symbol: str  # stands for the scale until it is found, and stays if nothing fixes it
    dimension: Dimension
    role: Role
    members: list[str] = field(default_factory=list)
    options: list[Exponents] = field(default_factory=list)  # none: the scale is to be derived


def families(cast: Cast, sides: list[Polynomial], fixed: Mapping[str, Exponents]) -> list[Family]:
    """In the order in which their scales are derived: the last are those that may stay free."""
    model = cast.model
    _check_fixed(model, fixed)
    atoms = {atom for side in sides for atom in side.atoms()}
    names = {atom.name for atom in atoms if atom.orders or atom.axis >= 0}
    names |= {axis for atom in atoms for axis, times in zip(model.axes, atom.orders) if times}
    angles = _inside_functions(sides) | set(model.chart.angles)
    lengths = [axis for axis in model.space if axis not in model.chart.angles]
    own = {axis: _own_scales(cast, axis) for axis in lengths}
    if sum(map(bool, own.values())) < 2:
        own = {}
    own |= {name: [plus({}, scale)] for name, scale in fixed.items()}
    # One fixed axis gives its scale to the axes that have none of their own.
    shared = next((axis for axis in lengths if axis in fixed), None)
    shared = shared or next((axis for axis in lengths if not own.get(axis)), None)
    found: dict[str | None, Family] = {}
    taken = declared_names(model) | {atom.name for atom in atoms}
    for name in sorted(names):
        quantity = model.owners[name]
        head = name if own.get(name) else shared if name in lengths else quantity.name
        if head not in found:
            symbol = unused(f"{head}_0", taken)
            taken.add(symbol)
            found[head] = Family(symbol, quantity.dimension, quantity.role)
            found[head].options = own.get(head or name) or _declared_scales(cast, name)
        found[head].members.append(name)
        if name in angles and quantity.dimension.dimensionless:
            found[head].options = found[head].options or [{}]
    roles = [Role.TIME, Role.FIELD, Role.SPACE]
    return sorted(found.values(), key=lambda f: (f.dimension.dimensionless, roles.index(f.role)))


def _inside_functions(sides: Iterable[Polynomial]) -> set[str]:
    """The variables that are the whole argument of a function, as an angle is of its sine."""
    functions = {atom for side in sides for term in side.terms for atom, _ in term}
    arguments = [a.inner for a in functions if a.function not in ("", *HOMOGENEOUS)]
    return {t[0][0].name for argument in arguments for t in argument.terms if len(t) == 1}


def _declared_scales(cast: Cast, variable: str) -> list[Exponents]:
    """The parameters that have a variable's dimension, the most characteristic first."""
    dimension = cast.model.owners[variable].dimension
    names = [
        q.name
        for q in cast.model.having(*PARAMETERS)
        if q.dimension == dimension != DIMENSIONLESS and (not q.values or any(q.values))
    ]
    # T_0 is meant for T, whatever else is in kelvins.
    meant = lambda name: spelt(name) in (spelt(cast.owner(variable)) + s for s in ("0", "ref"))
    return [{name: 1} for name in sorted(names, key=lambda n: (not meant(n), cast.preference(n)))]


def _own_scales(cast: Cast, axis: str) -> list[Exponents]:
    """The lengths that are declared along an axis, or named after it as L_x is."""
    direction = cast.model.quantities[axis].direction
    return [
        scale
        for scale in _declared_scales(cast, axis)
        for name in scale
        if cast.model.quantities[name].direction == direction or spelt(name)[1:] == axis
    ]


def _check_fixed(model: Model, fixed: Mapping[str, Exponents]) -> None:
    declared = {**model.owners, **model.quantities}
    variables = {name for name, quantity in declared.items() if quantity.role not in PARAMETERS}
    parameters = [quantity.name for quantity in model.having(*PARAMETERS)]
    for variable, scale in sorted(fixed.items()):
        if variable not in variables:
            cause = f"{variable} cannot have a scale: it is not a field or an axis"
            raise PidslError(cause, hint=suggest(variable, variables))
        dimension = DIMENSIONLESS
        for name, power in sorted(scale.items()):
            if name not in parameters:
                cause = f"the scale of {variable} holds {name}, which is not a whole param or const"
                raise PidslError(cause, hint=suggest(name, parameters))
            dimension *= declared[name].dimension ** power
        if dimension != (wanted := declared[variable].dimension):
            raise PidslError(
                f"{variable} is in [{wanted}], "
                f"but its scale {spell_powers(scale.items())} is in [{dimension}]",
                hint=f"the scale lacks a factor in [{wanted / dimension}]",
            )
