"""Expressions and options that arrive as Python objects."""

import math
import sys
from collections.abc import Iterable
from fractions import Fraction
from functools import partial, reduce
from numbers import Integral, Rational, Real
from typing import Any

import numpy as np

from pidsl.language.statements import parse_expression
from pidsl.model import limits
from pidsl.model.dimension import Exact, exact
from pidsl.model.errors import PidslError
from pidsl.model.expression import SCALAR_FUNCTIONS, Node, call, name, number, power, product

_OPS = {"Add": "+", "Mul": "*", "Pow": "^", "Abs": "abs", "sign": "sign", "atan2": "atan2"}


def as_node(value: Any, depth: int = 0) -> Node:
    """Text in the language, a number, a sympy expression, or a tuple of those."""
    if depth > limits.NESTING:
        raise PidslError(f"this is nested more than {limits.NESTING} deep")
    if isinstance(value, Node):
        return value
    if isinstance(value, str):
        return parse_expression(value)
    if isinstance(value, np.ndarray | np.generic):
        return as_node(value.tolist(), depth + 1)
    if isinstance(value, list | tuple) and value:
        return call(",", *(as_node(item, depth + 1) for item in value))
    if isinstance(value, bool):
        return name(str(value).lower())
    if _is_sympy(value):
        return _from_sympy(value, depth)
    if isinstance(value, Real):
        return number(_exact(value))
    if getattr(value, "__name__", None) in SCALAR_FUNCTIONS:
        return name(value.__name__)
    raise PidslError(f"{value!r:.60} is neither text, a number nor a sympy expression")


def is_equation(value: Any) -> bool:
    return "=" in value if isinstance(value, str) else getattr(value, "is_Equality", False)


def as_sides(equation: Any) -> tuple[Node, Node]:
    """Of an equation as text, as a sympy `Eq`, or as a pair."""
    sides = equation
    if is_equation(equation):
        sides = equation.partition("=")[::2] if isinstance(equation, str) else equation.args
    if not isinstance(sides, list | tuple) or len(sides) != 2:
        raise PidslError(f"{equation!r:.60} is not an equation", hint='write one as "y = a*x"')
    return as_node(sides[0]), as_node(sides[1])


def _is_sympy(value: Any) -> bool:
    """Without importing sympy, which takes longer than most questions do."""
    sympy = sys.modules.get("sympy")
    return sympy is not None and isinstance(value, sympy.Expr | sympy.MatrixBase | sympy.NDimArray)


def _exact(value: Any) -> Exact:
    """A float is the simple fraction that it rounds, as 1/3 does, or else its decimals."""
    if isinstance(value, Integral | Rational):
        ratio = Fraction(int(value.numerator), int(value.denominator))
    elif math.isfinite(rounded := float(value)):
        simple = Fraction(rounded).limit_denominator(limits.EXPONENT)
        ratio = simple if float(simple) == rounded else Fraction(repr(rounded))
    else:
        raise PidslError(f"{value} is not a finite number")
    if max(abs(ratio.numerator), ratio.denominator) > 10**limits.DIGITS:
        raise PidslError(f"a number may have at most {limits.DIGITS} digits")
    return exact(ratio)


def _from_sympy(expr: Any, depth: int) -> Node:
    import sympy as sp
    from sympy.core.function import AppliedUndef

    if isinstance(expr, sp.MatrixBase):
        return as_node(list(expr) if 1 in expr.shape else expr.tolist(), depth + 1)
    if isinstance(expr, sp.NDimArray):
        return as_node(expr.tolist(), depth + 1)
    if isinstance(expr, sp.Min | sp.Max) or type(expr).__name__ == "lag":
        pair = partial(call, type(expr).__name__.lower())
        return reduce(pair, (as_node(arg, depth + 1) for arg in expr.args))
    if isinstance(expr, AppliedUndef) and not all(arg.is_Symbol for arg in expr.args):
        raise PidslError(f"{expr} is a value at one place, but a field stands for all of them")
    if expr.is_Symbol or isinstance(expr, AppliedUndef):
        return name(expr.name)
    if expr.is_Rational or expr.is_Float:
        return number(_exact(expr))
    if expr is sp.pi:
        return call("pi")
    if expr is sp.E:
        return call("exp", number(1))
    if isinstance(expr, sp.Derivative):
        node = as_node(expr.expr, depth + len(expr.variable_count))
        for axis, times in expr.variable_count:
            node = call("diff", node, as_node(axis), *[as_node(times)] * (times != 1))
        return node
    if expr.is_Mul and expr.args[0].is_Number and expr.args[0].is_negative:
        factors = [as_node(arg, depth + 1) for arg in (-expr.args[0], *expr.args[1:])]
        return call("neg", product(factors))
    kind = type(expr).__name__
    if kind not in (*_OPS, *SCALAR_FUNCTIONS):
        raise PidslError(f"the language has nothing like {str(expr):.60}")
    args = [as_node(arg, depth + 1) for arg in expr.args]
    if kind == "Pow" and expr.exp.is_Rational and expr.exp:
        return power(args[0], _exact(expr.exp))
    return call(_OPS.get(kind, kind), *args)


def as_names(items: Any) -> list[str]:
    """Names as text, "x y" or "x, y", or as sympy objects, one or several."""
    if isinstance(items, str):
        return items.replace(",", " ").split()
    several = items if isinstance(items, Iterable) else [items]
    return [str(getattr(item, "name", item)) for item in several]


def as_options(options: dict[str, Any]) -> dict[str, Node]:
    """An option that is None or empty keeps its default."""
    nodes = {}
    for key, value in options.items():
        if key in ("terms", "keep", "known") and _is_sympy(value):
            value = [value]  # a Matrix is one term, and not a list of them
        if value is not None and not (isinstance(value, list | tuple) and not value):
            nodes[key] = as_node(
                value.split("..") if key == "powers" and isinstance(value, str) else value
            )
    if "powers" in nodes and len(nodes["powers"].args) == 2 and nodes["powers"].op == ",":
        nodes["powers"] = call("..", *nodes["powers"].args)
    return nodes
