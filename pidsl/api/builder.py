"""Build a model from Python, with sympy objects in place of text."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np

from pidsl.api.model import Model, parse
from pidsl.language.python import as_node, as_options
from pidsl.model.errors import PidslError
from pidsl.model.units import unit_of_value


class Builder:
    """Each declaration is checked at once and returns its sympy objects. Declare the axes first.

    Names are given as in sympy.symbols: "x y" declares two quantities and returns both.
    """

    def __init__(self) -> None:
        self.model = parse("")

    def build(self) -> Model:
        return self.model

    def _add(self, line: str) -> None:
        if len(line.splitlines()) != 1:
            raise PidslError("a name or a unit cannot hold a line break")
        self.model = parse(f"{self.model.record.text}{line}\n")

    def _declare(self, role: str, names: str, unit: Any, right: Any = None, **traits: Any) -> Any:
        listed = names.replace(",", " ").split()
        value = "" if right is None else f" = {as_node(right)}"
        text = unit if isinstance(unit, str) else unit_of_value(1 * unit)[1]
        words = [_trait(key, setting) for key, setting in traits.items() if setting]
        self._add(" ".join([f"{role} {', '.join(listed)}{value} [{text}]", *words]))
        objects = [self.model[name] for name in listed]
        return objects[0] if len(objects) == 1 else tuple(objects)

    def space(self, names: str, unit: Any) -> Any:
        return self._declare("space", names, unit)

    def time(self, name: str, unit: Any) -> Any:
        return self._declare("time", name, unit)

    def field(self, names: str, unit: Any, components: Any = None, **traits: Any) -> Any:
        """Traits are `along="x"`, `axial`, `absolute`, `difference` and `latex`."""
        return self._declare("field", names, unit, components, **traits)

    def param(self, names: str, unit: Any, components: Any = None, **traits: Any) -> Any:
        return self._declare("param", names, unit, components, **traits)

    def const(self, name: str, value: Any, unit: Any = None, **traits: Any) -> Any:
        """With no unit, the value is a pint or sympy.physics.units quantity."""
        if unit is None:
            value, unit = unit_of_value(value)
        value = value.tolist() if isinstance(value, np.ndarray) else value
        return self._declare("const", name, unit, value, **traits)

    def unknown(self, names: str, unit: Any = None, **traits: Any) -> Any:
        """`unknown("any")` lets any term have a constant of its own."""
        if unit is None:
            return self._add(f"unknown {names}")
        return self._declare("unknown", names, unit, **traits)

    def let(self, name: str, expression: Any) -> Any:
        self._add(f"let {name} = {as_node(expression)}")
        return self.model[name]

    def given(self, left: Any, right: Any = 0, **options: Any) -> None:
        """Two sides, or one sympy equation."""
        sides = (left.lhs, left.rhs) if getattr(left, "is_Equality", False) else (left, right)
        self._add(f"given {' = '.join(str(as_node(side)) for side in sides)}{_with(options)}")

    def data(self, path: str | PathLike[str], by: str | None = None, **columns: str) -> None:
        bindings = ", ".join(f"{name} = {_quoted(label)}" for name, label in columns.items())
        clauses = (f" by {_quoted(by)}" if by else "") + (f" with {bindings}" if bindings else "")
        self._add(f"data {_quoted(path)}{clauses}")

    def collapse(self, *targets: Any, inputs: Iterable[Any] = (), **options: Any) -> None:
        spell = lambda items: ", ".join(str(as_node(item)) for item in items)
        listed = spell(inputs)
        self._add(f"collapse {spell(targets)}{listed and f' from {listed}'}{_with(options)}")

    def discover(self, target: Any, **options: Any) -> None:
        self._add(f"discover {as_node(target)}{_with(options)}")


def _quoted(text: Any) -> str:
    return f"'{text}'" if '"' in str(text) else f'"{text}"'


def _trait(key: str, setting: Any) -> str:
    if setting is True:
        return key
    return f"{key} {_quoted(setting) if key == 'latex' else setting}"


def _with(options: dict[str, Any]) -> str:
    listed = ", ".join(f"{key} = {node}" for key, node in as_options(options).items())
    return listed and f" with {listed}"
