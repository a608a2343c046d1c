"""Expressions as they are written, in vector form, and their spelling in the language."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

from pidsl.model.dimension import Exact
from pidsl.model.errors import Span
from pidsl.model.polynomial import LEARNT, PAIR_FUNCTIONS, PI, POWER, Atom, Polynomial

SCALAR_FUNCTIONS = (  # of a dimensionless scalar
    *("sin", "cos", "tan", "tanh", "exp", "log"),
    *("asin", "acos", "atan", "sinh", "cosh", "erf"),
)
FUNCTIONS = {  # with the numbers of arguments that each takes
    **dict.fromkeys((*SCALAR_FUNCTIONS, "sqrt", "abs", "sign"), (1,)),
    **dict.fromkeys(PAIR_FUNCTIONS, (2,)),
    **dict.fromkeys(("dt", "grad", "div", "curl", "lap", "transpose", "trace", "perp"), (1,)),
    **dict.fromkeys(("dot", "cross", "outer", "inner"), (2,)),
    "diff": (2, 3),
    "eye": (0,),
}
ODD_FUNCTIONS = ("sin", "tan", "tanh", "asin", "atan", "sinh", "erf", "sign")


@dataclass(frozen=True)
class Node:
    """`op` is a function's name or one of these:

    number, name   leaves, with their `value`; an unknown function's name may have its arguments
    +  *           any number of arguments; a - b is +(a, neg(b)) and a/b is *(a, inv(b))
    neg  inv  ^    negation, reciprocal, power
    ,              a vector or tensor, written by its components
    index          a contraction in index notation, which only libraries make. `value` holds a
                   string of letters for each argument, then one for the result
    """

    op: str
    args: tuple["Node", ...] = ()
    value: Any = None
    span: Span | None = field(default=None, compare=False, repr=False)

    @cached_property
    def _hash(self) -> int:
        return hash((self.op, self.args, self.value))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the hash, which differs in another process."""
        return Node, (self.op, self.args, self.value, self.span)

    def walk(self) -> Iterator["Node"]:
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += node.args[::-1]

    def names(self) -> list[str]:
        return list(dict.fromkeys(node.value for node in self.walk() if node.op == "name"))

    @property
    def nameable(self) -> bool:
        """Whether the language can spell this, with no index notation."""
        return all(node.op not in ("index", "epsilon") for node in self.walk())

    def __str__(self) -> str:
        return spell(self)


def name(text: str) -> Node:
    return Node("name", value=text)


def number(value: Any) -> Node:
    return Node("neg", (number(-value),)) if value < 0 else Node("number", value=value)


def call(op: str, *args: Node) -> Node:
    return Node(op, args)


def power(base: Node, exponent: Exact) -> Node:
    if exponent == 1:
        return base
    if exponent < 0:
        return call("inv", power(base, -exponent))
    if exponent == Fraction(1, 2):
        return call("sqrt", base)
    return call("^", base, number(exponent))


def product(factors: Iterable[Node]) -> Node:
    flat = [f for factor in factors for f in (factor.args if factor.op == "*" else (factor,))]
    flat = [f for f in flat if f.op != "number" or f.value != 1] or [number(1)]
    return flat[0] if len(flat) == 1 else Node("*", tuple(flat))


def total(terms: Iterable[Node]) -> Node:
    parts = tuple(terms) or (number(0),)
    return parts[0] if len(parts) == 1 else Node("+", parts)


def written(polynomial: Polynomial, axes: tuple[str, ...]) -> Node:
    """A polynomial as an expression in components."""
    terms = []
    for factors, coefficient in polynomial.key:
        ordered = sorted(factors, key=lambda f: (bool(f[0].orders), sum(f[0].orders), f))
        powers = (power(_written_atom(atom, axes), p) for atom, p in ordered)
        term = product([number(abs(coefficient)), *powers])
        terms.append(call("neg", term) if coefficient < 0 else term)
    return total(sorted(terms, key=lambda term: term.op == "neg"))


def _written_atom(atom: Atom, axes: tuple[str, ...]) -> Node:
    if atom == PI:
        return call("pi")
    if atom.function == LEARNT:
        axes = tuple(next(argument.atoms()).name for argument in atom.arguments)
    elif atom.function:
        inner = [written(argument, axes) for argument in atom.arguments]
        return inner[0] if atom.function == POWER else call(atom.function, *inner)
    node = name(atom.name)
    for axis, times in zip(axes, atom.orders):
        if times:
            node = call("diff", node, name(axis), *([number(times)] if times > 1 else []))
    return node


def spell(node: Node) -> str:
    """The text that the language reads back as this expression."""
    match node.op:
        case "name":
            return str(node.value) + f"({', '.join(map(spell, node.args))})" * bool(node.args)
        case "pi":
            return "pi"
        case "number":
            return _spell_number(node.value)
        case "+":
            signed = (
                f"- {_within(a.args[0], ('+', 'neg'))}" if a.op == "neg" else f"+ {spell(a)}"
                for a in node.args[1:]
            )
            return " ".join([spell(node.args[0]), *signed])
        case "neg":
            return "-" + _within(node.args[0], ("+", "neg"))
        case "*" | "inv":
            return _spell_quotient(node.args if node.op == "*" else (node,))
        case "^":
            return "^".join(_within(arg, ("+", "neg", "*", "inv", "^")) for arg in node.args)
        case ",":
            return f"({', '.join(map(spell, node.args))}{',' * (len(node.args) == 1)})"
        case "..":
            return "..".join(map(spell, node.args))
        case "index":
            indexed = zip(node.args, node.value)
            return "*".join(f"{_within(arg, ('+', '*'))}[{letters}]" for arg, letters in indexed)
    return f"{node.op}({', '.join(map(spell, node.args))})"


def _spell_number(value: Any) -> str:
    """A decimal where that is exact, and otherwise a fraction."""
    if isinstance(value, float):
        return f"{value:.12g}"
    decimal = repr(float(value)) if 1e-300 < value < 1e300 else "0"
    return min(str(value), decimal, key=len) if Fraction(decimal) == value else str(value)


def _within(node: Node, looser: tuple[str, ...]) -> str:
    text = spell(node)
    is_ratio = node.op == "number" and "/" in text and "*" in looser
    return f"({text})" if node.op in looser or is_ratio else text


def _spell_quotient(factors: tuple[Node, ...]) -> str:
    above = [
        _within(f, ("+", "neg") if i else ("+",)) for i, f in enumerate(factors) if f.op != "inv"
    ]
    below = [_within(f.args[0], ("+", "neg", "*", "inv")) for f in factors if f.op == "inv"]
    text = "*".join(above) or "1"
    if not below:
        return text
    return f"{text}/{below[0]}" if len(below) == 1 else f"{text}/({'*'.join(below)})"
