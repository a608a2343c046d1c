"""The sympy objects of a model: fields are applied functions, everything else is a symbol."""

from collections.abc import Iterable, Mapping
from typing import Any

import sympy as sp

from pidsl.model.dimension import Exact
from pidsl.model.polynomial import LEARNT, PI, POWER, Atom, Polynomial

_RENAMED = {"abs": sp.Abs, "min": sp.Min, "max": sp.Max, "lag": sp.Function("lag"), POWER: sp.Id}


def sympy_number(value: Any) -> sp.Expr:
    if isinstance(value, float):
        return sp.Float(value)
    return sp.Rational(value.numerator, value.denominator)


def sympy_powers(powers: Mapping[str, Any] | Iterable[tuple[str, Exact]]) -> sp.Expr:
    """A product of powers of plain symbols."""
    return sp.Mul(*(sp.Symbol(n) ** sympy_number(p) for n, p in dict(powers).items() if p))


def sympy_atom(atom: Atom, axes: tuple[str, ...]) -> sp.Expr:
    if atom == PI:
        return sp.pi
    if atom.function == LEARNT:
        return _applied(atom, [to_sympy(argument, axes) for argument in atom.arguments])
    if atom.function:
        function = _RENAMED.get(atom.function) or getattr(sp, atom.function)
        return function(*(to_sympy(inner, axes) for inner in atom.arguments))
    if not atom.orders:
        return sp.Symbol(atom.name)
    return _applied(atom, list(map(sp.Symbol, axes)))


def _applied(atom: Atom, arguments: list[sp.Expr]) -> sp.Expr:
    field = sp.Function(atom.name)(*arguments)
    # By name, as sympy's own diff orders them: Derivative(u, x, y) != Derivative(u, y, x).
    counts = sorted(
        (pair for pair in zip(arguments, atom.orders) if pair[1]), key=lambda p: str(p[0])
    )
    return sp.Derivative(field, *counts) if counts else field


def to_sympy(polynomial: Polynomial, axes: tuple[str, ...]) -> sp.Expr:
    return sp.Add(
        *(
            sp.Mul(sympy_number(c), *(sympy_atom(a, axes) ** sympy_number(p) for a, p in product))
            for product, c in polynomial.terms.items()
        )
    )


def to_sympy_tensor(components: Iterable[Polynomial], rank: int, axes: tuple[str, ...]) -> Any:
    """An Expr, a column Matrix, a square Matrix or an Array, by rank."""
    entries = [to_sympy(component, axes) for component in components]
    if rank == 0:
        return entries[0]
    size = round(len(entries) ** (1 / rank))
    if rank > 2:
        return sp.Array(entries, (size,) * rank)
    return sp.ImmutableMatrix(size, len(entries) // size, entries)
