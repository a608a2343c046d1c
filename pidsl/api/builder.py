"""Build a model from Python, with sympy objects in place of text."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any

import numpy as np

from pidsl.api.model import Model, parse
from pidsl.language.build import build_model
from pidsl.language.python import as_names, as_node, as_options, as_sides, is_equation
from pidsl.model.errors import PidslError
from pidsl.model.expression import Node, name
from pidsl.model.units import split_quantity, unit_of_value

TRAITS = (
    "along",
    "axial",
    "absolute",
    "difference",
    "latex",
    "unmeasured",
    "error",
    "bounds",
    "per_run",
)


class Builder:
    """Each declaration is checked at once and returns its sympy objects. Declare the axes first.

    Names are given as in sympy.symbols: "x y" declares two quantities and returns both.
    """

    def __init__(self) -> None:
        self.model = parse("")

    def build(self) -> Model:
        return parse(self.model.record.text)

    def _add(self, line: str) -> None:
        if len(line.splitlines()) != 1:
            raise PidslError("a name or a unit cannot hold a line break")
        self.model = Model(build_model(f"{self.model.record.text}{line}\n", finished=False))

    def _declare(self, role: str, names: str, unit: Any, right: Any = None, **traits: Any) -> Any:
        listed = _checked(names)
        if right is not None and len(listed) > 1:
            raise PidslError("a value or components can go with only one name")
        value = "" if right is None else f" = {self._spelt(right)}"
        text = _unit_text(unit)
        words = [_trait(key, setting) for key, setting in traits.items() if setting]
        self._add(" ".join([f"{role} {', '.join(listed)}{value} [{text}]", *words]))
        return self._objects(listed)

    def _objects(self, names: list[str]) -> Any:
        objects = [self.model[name] for name in names]
        return objects[0] if len(objects) == 1 else tuple(objects)

    def _spelt(self, expression: Any) -> str:
        """Where a quantity is called pi, the number is written π."""

        def renamed(node: Node) -> Node:
            if node.op == "pi":
                return name("π")
            return Node(node.op, tuple(map(renamed, node.args)), node.value)

        node = as_node(expression)
        return str(renamed(node) if "pi" in self.model else node)

    def space(self, names: str, unit: Any, chart: str | None = None) -> Any:
        """`chart` is "polar", "cylindrical", "spherical", or such as "on sphere 6371 [km]"."""
        listed = _checked(names)
        self._add(f"space {', '.join(listed)} [{_unit_text(unit)}] {chart or ''}".strip())
        return self._objects(listed)

    def time(self, name: str, unit: Any) -> Any:
        return self._declare("time", name, unit)

    def field(self, names: str, unit: Any, components: Any = None, **traits: Any) -> Any:
        """Traits are `along="x"`, `axial`, `absolute`, `difference`, `latex`,
        `unmeasured` and `error`: a number, a share such as "2%", or the name of a column."""
        return self._declare("field", names, unit, components, **traits)

    def param(self, names: str, unit: Any, components: Any = None, **traits: Any) -> Any:
        return self._declare("param", names, unit, components, **traits)

    def const(self, name: str, value: Any, unit: Any = None, **traits: Any) -> Any:
        """With no unit, the value is a pint or sympy.physics.units quantity."""
        if unit is None:
            value, unit = unit_of_value(value)
        elif _has_unit(value):
            raise PidslError(f"the value of {name} has a unit of its own, so leave out `unit`")
        return self._declare("const", name, unit, value, **traits)

    def unknown(self, names: str, unit: Any = None, **traits: Any) -> Any:
        """`unknown("any")` lets any term have a constant of its own.

        Further traits are `bounds=(0, 3)` and `per_run`.
        """
        if unit is None:
            if names != "any":
                raise PidslError(f"the unknown {names} needs a unit")
            return self._add("unknown any")
        return self._declare("unknown", names, unit, **traits)

    def function(self, name: str, arguments: Any, unit: Any, **traits: Any) -> Any:
        """An unknown function of some axes, or of a field: `function("D", "x", "m^2/s")`."""
        head = f"{', '.join(_checked(name))}({', '.join(_checked(arguments))})"
        words = [_trait(key, setting) for key, setting in traits.items() if setting]
        self._add(" ".join([f"unknown {head} [{_unit_text(unit)}]", *words]))
        return self._objects(_checked(name))

    def let(self, name: str, expression: Any) -> Any:
        self._add(f"let {', '.join(_checked(name))} = {self._spelt(expression)}")
        return self.model[name]

    def _equation(self, left: Any, right: Any) -> str:
        return " = ".join(map(self._spelt, as_sides(left if is_equation(left) else (left, right))))

    def given(self, left: Any, right: Any = 0, *, at: Any = None, **options: Any) -> None:
        """Two sides, or one equation as text or sympy. With `at`, a value at one time."""
        axis = (*self.model.record.axes, "t")[0]
        moment = "" if at is None else f" at {axis} = {self._spelt(at)}"
        self._add(f"given {self._equation(left, right)}{moment}{_with(options)}")

    def fit(self, left: Any, right: Any = 0, **options: Any) -> None:
        """One line of the system, which `build` checks as a whole."""
        self._add(f"fit {self._equation(left, right)}{_with(options)}")

    def data(
        self,
        path: str | PathLike[str],
        by: str | Sequence[str] | None = None,
        *,
        where: str = "",
        along: Any = None,
        missing: float | str | Sequence[float | str] = (),
        **columns: str,
    ) -> None:
        """`where` is the text of that clause. Other keywords give a quantity's name in the file."""
        each = lambda items: items if np.ndim(items) else [items]
        spelt = lambda mark: _quoted(mark) if isinstance(mark, str) else str(mark)
        clauses = {
            "by": ", ".join(map(_quoted, each(by or ()))),
            "along": along or "",
            "missing": ", ".join(map(spelt, each(missing))),
            "where": where,
            "with": ", ".join(f"{name} = {_quoted(label)}" for name, label in columns.items()),
        }
        written = "".join(f" {word} {text}" for word, text in clauses.items() if text != "")
        self._add(f"data {_quoted(path)}{written}")

    def collapse(self, *targets: Any, inputs: Iterable[Any] = (), **options: Any) -> None:
        spelt, listed = ", ".join(map(self._spelt, targets)), ", ".join(as_names(inputs))
        self._add(f"collapse {spelt}{listed and f' from {listed}'}{_with(options)}")

    def discover(self, target: Any, *, inputs: Iterable[Any] = (), **options: Any) -> None:
        listed = ", ".join(as_names(inputs))
        self._add(f"discover {self._spelt(target)}{listed and f' from {listed}'}{_with(options)}")


def _checked(names: Any) -> list[str]:
    listed = as_names(names)
    if wrong := [key for key in listed or [""] if not key.isidentifier()]:
        raise PidslError(f"{wrong[0]!r:.60} is not a name")
    return listed


def _has_unit(value: Any) -> bool:
    return not isinstance(value, str) and split_quantity(value)[1] is not None


def _unit_text(unit: Any) -> str:
    """A unit of pint or sympy, or its text. A multiple of one is refused, not silently dropped."""
    if isinstance(unit, str):
        return unit
    size, text = unit_of_value(1 * unit if unit is not None else unit)
    if size != 1:
        raise PidslError(f"{unit!s:.60} is not a unit", hint='write it as text, such as "mm"')
    return text


def _quoted(text: Any) -> str:
    return f"'{text}'" if '"' in str(text) else f'"{text}"'


def _trait(key: str, setting: Any) -> str:
    if key not in TRAITS:
        raise PidslError(f"there is no trait {key}", hint=f"the traits are: {', '.join(TRAITS)}")
    if setting is True:
        return key.replace("_", " ")
    if key == "bounds":
        return "in " + "..".join(map(str, setting))
    if key == "error" and isinstance(setting, str) and not setting.endswith("%"):
        return f"error {_quoted(setting)}"
    return f"{key} {_quoted(setting) if key == 'latex' else setting}"


def _with(options: dict[str, Any]) -> str:
    listed = ", ".join(f"{key} = {node}" for key, node in as_options(options).items())
    return listed and f" with {listed}"
