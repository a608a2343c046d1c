"""Turn `space`, `time`, `field`, `param`, `const` and `unknown` lines into quantities."""

import math
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from lark import Tree

from pidsl.language.checker import Checker
from pidsl.language.kinds import NO_SPACE, check_components
from pidsl.language.statements import Statement
from pidsl.model import limits
from pidsl.model.chart import Chart
from pidsl.model.errors import PidslError, Span, located
from pidsl.model.expression import FUNCTIONS, Node
from pidsl.model.model import Model
from pidsl.model.numeric import evaluate
from pidsl.model.quantity import Direction, ErrorBar, Quantity, Role
from pidsl.model.units import Unit, declared_unit

_TAKEN_BY = {  # the traits that only some roles take, with their spellings
    "unmeasured": ("unmeasured", (Role.FIELD,)),
    "error": ("error", (Role.FIELD, Role.PARAM)),
    "bounds": ("in", (Role.UNKNOWN,)),
    "per_run": ("per run", (Role.UNKNOWN,)),
}


def declared_names(tree: Tree) -> list[str]:
    """The names before the unit, without those of their components."""
    parts: list[Any] = tree.children
    return [str(p.children[0]) for p in parts if isinstance(p, Tree) and p.data == "declarator"]


def declare(statement: Statement, tree: Tree, chart: Chart) -> list[Quantity]:
    role = Role(str(tree.children[0]))
    parts: list[Any] = tree.children[1:]
    [bracket] = [part for part in parts if not isinstance(part, Tree)]
    traits = _traits(statement, parts[parts.index(bracket) + 1 :], role)
    with located(statement.span(bracket)):
        temperature = str(traits["temperature"]) if "temperature" in traits else None
        unit = declared_unit(bracket[1:-1].strip(), temperature)
    declarators = parts[: parts.index(bracket)]
    if "latex" in traits and len(declarators) > 1:
        raise PidslError("latex can name only one quantity", statement.span(traits["latex"]))
    knowledge = _knowledge(statement, traits, unit)
    quantities = []
    for token, brackets, right in (declarator.children for declarator in declarators):
        name, span = str(token), statement.span(token)
        with located(span):
            rank, leaves = _leaves(name, statement.node(right), chart) if right else (0, [])
            components = _components(name, role, rank, leaves, chart)
            values = tuple(unit.to_si(constant(leaf)) for leaf in leaves if role == Role.CONST)
            if not all(map(math.isfinite, values)):
                raise PidslError(f"the value of {name} is too large in SI units")
            arguments = _arguments(name, role, brackets, traits)
            direction = _direction(statement, traits, rank, chart)
        if role == Role.SPACE:
            direction = Direction(1).at((chart.frame.index(name),))
        latex = traits["latex"][1:-1] if "latex" in traits else None
        made = Quantity(name, role, unit, direction, components, values, latex, span, **knowledge)
        if arguments:
            made = replace(made, role=Role.FUNCTION, arguments=arguments)
        if name in chart.angles and role == Role.SPACE:
            made = _as_angle(made, set(declared_names(tree)) <= set(chart.angles))
        quantities.append(made)
    return quantities


def _as_angle(axis: Quantity, among_angles: bool) -> Quantity:
    """On a line that holds a length too, the unit is the length's."""
    if not among_angles:
        return replace(axis, unit=declared_unit("rad", None))
    if not axis.dimension.dimensionless:
        raise PidslError(f"{axis.name} is an angle, so its unit is rad or deg", axis.span)
    return axis


def _arguments(name: str, role: Role, brackets: Any, traits: dict[str, Any]) -> tuple[str, ...]:
    if brackets is None:
        return ()
    if role != Role.UNKNOWN:
        hint = "a field varies over all the axes" if role == Role.FIELD else ""
        raise PidslError(f"{name} takes no arguments: only an unknown does", hint=hint)
    if name in FUNCTIONS:
        raise PidslError(f"{name} is a function of the language", hint="choose another name")
    if traits.keys() & {"bounds", "per_run"}:
        raise PidslError("an unknown function takes neither `in` nor `per run`")
    return tuple(map(str, brackets.children))


def check_arguments(function: Quantity, model: Model) -> None:
    names = function.arguments
    if lacking := [name for name in names if name not in {*model.owners, *model.quantities}]:
        raise PidslError(f"{lacking[0]} is not declared", function.span, lacking=lacking[0])
    of_axes = len(set(names) & set(model.axes)) == len(names) <= limits.ARGUMENTS
    field = model.owners.get(names[0]) if len(names) == 1 else None
    if not of_axes and not (field and field.role == Role.FIELD and not field.unmeasured):
        allowed = f"up to {limits.ARGUMENTS} axes, or of one measured scalar field"
        raise PidslError(f"{function.name} must be a function of {allowed}", function.span)


def constant(node: Node) -> float:
    """The value of an expression that holds only numbers."""
    if names := set(node.names()) - {"pi", "π"}:
        hint = "use let to name an expression"
        raise PidslError(f"a number is needed here, not {min(names)}", node.span, hint)
    if any(part.op in (",", "..") for part in node.walk()):
        raise PidslError("one number is needed here", node.span)
    [polynomial] = Checker(Model({})).expression(node).components
    try:
        with np.errstate(all="ignore"):
            value = float(evaluate(polynomial, lambda atom: math.nan))
    except OverflowError:
        value = math.inf
    if not math.isfinite(value):
        raise PidslError("this is not a finite number", node.span)
    return value


def _traits(statement: Statement, trees: list[Tree], role: Role) -> dict[str, Any]:
    traits: dict[str, Any] = {}
    for tree in trees:
        span: Span = statement.span(tree)
        if tree.data in traits:
            raise PidslError("this is said twice", span)
        if tree.data in ("along", "axial") and role in (Role.SPACE, Role.TIME):
            raise PidslError(f"an axis takes no `{tree.data}`", span)
        if tree.data == "chart" and role != Role.SPACE:
            raise PidslError(f"`{tree.children[0]}` belongs on a line of space", span)
        word, roles = _TAKEN_BY.get(tree.data, ("", tuple(Role)))
        if role not in roles:
            raise PidslError(f"`{word}` belongs on a line of {' or '.join(roles)}", span)
        traits[str(tree.data)] = tree if tree.data in _TAKEN_BY else tree.children[0]
    return traits


def _knowledge(statement: Statement, traits: dict[str, Any], unit: Unit) -> dict[str, Any]:
    """The traits that say how well a quantity is known, as fields of `Quantity`."""
    found: dict[str, Any] = {key: key in traits for key in ("unmeasured", "per_run")}
    if "bounds" in traits:
        low, high = (_bound(statement.node(part)) for part in traits["bounds"].children)
        if not low < high:
            raise PidslError("the lower bound comes first", statement.span(traits["bounds"]))
        found["bounds"] = unit.to_si(low), unit.to_si(high)
    if "error" in traits:
        with located(statement.span(traits["error"])):
            if "unmeasured" in traits:
                raise PidslError("what is unmeasured has no error")
            found["error"] = _error_bar(*traits["error"].children, unit=unit)
    return found


def _bound(node: Node) -> float:
    return {"inf": math.inf, "-inf": -math.inf}.get(str(node)) or constant(node)


def _error_bar(token: Any, percent: Any = None, *, unit: Unit) -> ErrorBar:
    if token.type == "STRING":
        if not token[1:-1].strip():
            raise PidslError("the name of the column is empty")
        return ErrorBar(column=token[1:-1])
    size = float(token.replace("−", "-")) * (0.01 if percent else unit.factor)
    if not 0 < size < math.inf:
        raise PidslError("an error is a finite number above 0")
    return ErrorBar(share=size) if percent else ErrorBar(size=size)


def _leaves(name: str, node: Node, chart: Chart) -> tuple[int, list[Node]]:
    """The rank of what stands after `=`, and its entries row by row."""
    if node.op != ",":
        return 0, [node]
    check_components(name, node, chart)
    rows = [_leaves(name, arg, chart) for arg in node.args]
    if {(rank, len(row)) for rank, row in rows} not in ({(0, 1)}, {(1, len(rows))}):
        raise PidslError(f"{name} must be a vector (a, b) or a tensor ((a, b), (c, d))", node.span)
    return rows[0][0] + 1, [leaf for _, leaves in rows for leaf in leaves]


def _components(
    name: str, role: Role, rank: int, leaves: list[Node], chart: Chart
) -> tuple[str, ...]:
    width = round(len(leaves) ** (1 / (rank or 1)))
    if role == Role.CONST:
        if not leaves:
            hint = f"write const {name} = ..., or use param or unknown"
            raise PidslError(f"the const {name} has no value", hint=hint)
        directions = [chart.frame[i] for i in chart.directions(width)]
        suffixes = ("".join(axes) for axes in product(directions, repeat=rank))
        return tuple(f"{name}_{suffix}" if rank else name for suffix in suffixes)
    if not leaves:
        return (name,)
    if not rank:
        hint = "use const for a number, let for a formula"
        if leaves[0].op == "name" and len(chart.axes) == 1:
            hint = f"a vector needs a comma: {name} = ({leaves[0]},)"
        raise PidslError(f"{name} is declared with {role}, so it takes no value", hint=hint)
    if role not in (Role.FIELD, Role.PARAM):
        raise PidslError(f"{name} cannot have components", hint="declare each one with `along`")
    for leaf in leaves:
        if leaf.op != "name" or leaf.value == name:
            raise PidslError(f"each component of {name} needs a name of its own", leaf.span)
    names = np.array([leaf.value for leaf in leaves]).reshape((width,) * rank)
    distinct = len(leaves) if (names != names.T).any() or rank == 1 else sum(range(width + 1))
    if len(set(names.flat)) != distinct:
        hint = "a symmetric tensor is written ((a, b), (b, c))" * (rank == 2)
        raise PidslError(f"a component of {name} stands twice", hint=hint)
    return tuple(leaf.value for leaf in leaves)


def _direction(statement: Statement, traits: dict[str, Any], rank: int, chart: Chart) -> Direction:
    space = chart.frame
    if "axial" in traits and len(space) < 2:
        span = statement.span(traits["axial"])
        raise PidslError("axial needs two or three space axes", span, lacking=NO_SPACE)
    odd = frozenset(range(len(space)) if "axial" in traits else ())
    if (axis := traits.get("along")) is None:
        return Direction(rank, odd)
    if axis not in space:
        hint = (
            f"the space axes are {', '.join(space)}" if space else f"declare it: space {axis} [m]"
        )
        raise PidslError(f"{axis} is not a space axis", statement.span(axis), hint, NO_SPACE)
    if rank:
        raise PidslError("only a single component can be along an axis", statement.span(axis))
    return Direction(1, odd).at((space.index(axis),))
