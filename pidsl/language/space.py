"""Read the chart from the `space` lines."""

from collections.abc import Collection, Sequence
from itertools import chain, count
from typing import Any

from lark import Tree

from pidsl.language.declarations import constant, declared_names
from pidsl.language.statements import Statement
from pidsl.model.chart import CARTESIAN, CYLINDRICAL, FRAMES, GLOBE, POLAR, SPHERICAL, Chart
from pidsl.model.errors import PidslError, located
from pidsl.model.quantity import Quantity, Role
from pidsl.model.units import declared_unit

Line = tuple[Statement, Any]
_AZIMUTHS = ("theta", "phi", "θ", "φ", "ϕ", "angle", "azimuth")
_SPELLINGS = {
    POLAR: "space r, theta [m] polar",
    CYLINDRICAL: "space r, theta, z [m] cylindrical, where theta and z may be left out",
    SPHERICAL: "space r, theta, phi [m] spherical, where phi, or both angles, may be left out",
    GLOBE: "space lon, lat [deg] on sphere 6371 [km], where lon may be left out",
}


def flat_chart(axes: tuple[str, ...], spatial: bool = False) -> Chart:
    """With `spatial`, vectors have three components, however few the axes are."""
    frame = axes
    if spatial and axes:
        spare = (name for name in "zyx" if name not in axes)
        in_order = axes == tuple(name for name in "xyz" if name in axes)
        frame = tuple("xyz") if in_order else (*axes, *spare)[:3]
    return Chart(CARTESIAN, axes, frame)


def has_three_components(lines: Sequence[Line]) -> bool:
    """Whether some vector has three, and no field has fewer."""
    widths = {
        (tree.children[0] == Role.FIELD, len(value.children))
        for _, tree in lines
        for declarator in tree.find_data("declarator")
        if (value := declarator.children[-1]) and value.data == "components"
    }
    return any(n == 3 for _, n in widths) and not any(field and n < 3 for field, n in widths)


def read_chart(
    lines: Sequence[Line], spatial: bool, taken: Collection[str]
) -> tuple[Chart, list[Quantity]]:
    """The chart, and the const that is a globe's radius. Its name is none of `taken`."""
    axes = tuple(dict.fromkeys(name for _, tree in lines for name in declared_names(tree)))
    said = [(line, trait) for line, tree in lines for trait in tree.find_data("chart")]
    if not said or len(axes) > 3:
        return flat_chart(axes[:3], spatial), []
    statement, trait = said[-1]
    with located(statement.span(trait)):
        if len(said) > 1:
            raise PidslError("the coordinates are named twice")
        kind = " ".join(trait.children[0].split())
        placed = _placed(kind, axes)
        if kind != GLOBE:
            if kind == SPHERICAL and spatial and len(axes) == 1:
                raise PidslError("a vector that depends on r alone has only a radial component")
            return Chart.of(CYLINDRICAL if kind == POLAR and spatial else kind, placed), []
        radius = _radius(statement, trait, taken)
        return Chart.of(kind, placed, radius.name), [radius]


def _placed(kind: str, axes: tuple[str, ...]) -> dict[str, int]:
    """Each axis's direction is told by its position. A name that says otherwise is refused."""
    places, names = list(range(len(axes))), [axis.lower() for axis in axes]
    if kind == GLOBE and len(axes) == 1:
        places = [1]
    if kind == CYLINDRICAL and len(axes) == 2 and names[1] not in _AZIMUTHS:
        places = [0, 2]
    usual, hint = FRAMES[kind], f"the form is: {_SPELLINGS[kind]}"
    if len(axes) > len(usual) or (kind == POLAR and len(axes) < 2):
        raise PidslError(f"`{kind}` takes two axes, not {len(axes)}", hint=hint)
    telling = {"r": 0, "radius": 0, "lon": 0, "longitude": 0, "lat": 1, "latitude": 1}
    telling |= {"z": 2} if kind == CYLINDRICAL else {}
    for axis, name, place in zip(axes, names, places):
        if telling.get(name, place) != place or (kind == SPHERICAL and name.startswith("lat")):
            raise PidslError(f"{axis} stands in the place of {usual[place]}", hint=hint)
    return dict(zip(axes, places))


def _radius(statement: Statement, trait: Tree, taken: Collection[str]) -> Quantity:
    parts: list[Any] = trait.children
    with located(statement.span(parts[2])):
        unit = declared_unit(parts[2][1:-1].strip(), None)
    value = unit.to_si(constant(statement.node(parts[1])))
    if not 0 < value < 1e100:
        raise PidslError("the radius of a sphere is a positive number")
    name = next(n for n in chain(["R"], (f"R_{i}" for i in count(1))) if n not in taken)
    return Quantity(
        name, Role.CONST, unit, components=(name,), values=(value,), span=statement.span(trait)
    )
