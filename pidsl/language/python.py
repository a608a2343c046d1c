"""Expressions and options that arrive as Python objects."""

from fractions import Fraction
from numbers import Real
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from pidsl.language.statements import parse_expression
from pidsl.model.dimension import exact
from pidsl.model.errors import PidslError
from pidsl.model.expression import SCALAR_FUNCTIONS, Node, call, name, number


def as_node(value: Any) -> Node:
    """Text in the language, a number, a sympy expression, or a tuple of those."""
    if isinstance(value, str):
        return parse_expression(value)
    if isinstance(value, sp.MatrixBase):
        rows = [row[0] if value.cols == 1 else row for row in value.tolist()]
        return as_node(rows)
    if isinstance(value, list | tuple):
        return call(",", *map(as_node, value))
    if isinstance(value, bool):
        return name(str(value).lower())
    if isinstance(value, sp.FunctionClass):
        return name(value.__name__)
    if isinstance(value, sp.Expr):
        return _from_sympy(value)
    if isinstance(value, Real) and abs(value) < float("inf"):
        return number(exact(Fraction(str(value))))
    raise PidslError(f"{value!r:.60} is neither text, a number nor a sympy expression")


def _from_sympy(expr: Any) -> Node:
    if expr.is_Symbol or isinstance(expr, AppliedUndef):
        return name(expr.name)
    if expr.is_Rational or expr.is_Float:
        return number(exact(Fraction(str(expr))))
    if expr is sp.pi:
        return call("pi")
    if expr is sp.E:
        return call("exp", number(1))
    if isinstance(expr, sp.Derivative):
        node = _from_sympy(expr.expr)
        for axis, times in expr.variable_count:
            node = call("diff", node, _from_sympy(axis), _from_sympy(times))
        return node
    op = {"Add": "+", "Mul": "*", "Pow": "^", "Abs": "abs"}.get(kind := type(expr).__name__, kind)
    if op not in ("+", "*", "^", "abs", "sign", *SCALAR_FUNCTIONS):
        raise PidslError(f"the language has nothing like {expr}")
    return call(op, *map(_from_sympy, expr.args))


def as_options(options: dict[str, Any]) -> dict[str, Node]:
    nodes = {
        key: name("none") if value in (None, (), []) else as_node(value)
        for key, value in options.items()
    }
    if "powers" in nodes and len(nodes["powers"].args) == 2 and nodes["powers"].op == ",":
        nodes["powers"] = call("..", *nodes["powers"].args)
    return nodes
