"""The closed forms of `collapse` as trees, and back. No text is ever evaluated."""

from fractions import Fraction
from typing import Any

import sympy as sp

from pidsl.model import limits
from pidsl.model.dimension import exact
from pidsl.model.expression import Node, call, name, number
from pidsl.model.symbols import sympy_number
from pidsl.present.printer import WORDS

OPERATIONS: dict[str, Any] = {
    **{function: getattr(sp, function) for function in (WORDS.keys() - {"trace"}) | {"sqrt"}},
    **{"+": sp.Add, "*": sp.Mul, "^": sp.Pow, "abs": sp.Abs, "pi": lambda: sp.pi},
    **{"neg": lambda x: -x, "inv": lambda x: 1 / x},
}
_OPS = {kind: op for op, kind in OPERATIONS.items()}


def tree_of(expr: Any) -> Node:
    if expr.is_Symbol:
        return name(expr.name)
    if expr.is_Number:
        return number(exact(Fraction(expr.p, expr.q)) if expr.is_Rational else float(expr))
    if expr.is_NumberSymbol:
        return call("pi") if expr is sp.pi else number(float(expr))
    return call(_OPS[type(expr)], *map(tree_of, expr.args))


def formula_of(node: Node) -> sp.Expr:
    """Sympy works numbers out at once, so their size is bounded at every step."""
    if node.op in ("name", "number"):
        return sp.Symbol(node.value) if node.op == "name" else sympy_number(node.value)
    args = [formula_of(arg) for arg in node.args]
    if node.op == "^" and args[1].is_number and abs(args[1]) > limits.EXPONENT:
        raise ValueError("a power is too high")
    expr = OPERATIONS[node.op](*args)
    numbers = expr.atoms(sp.Number) | ({expr} if expr.is_number else set())
    if any(abs(n) > 1e308 or n.is_Rational and n.q > 1e308 for n in numbers):
        raise ValueError("a number is too large")
    return expr
