"""Multiply an expression in vector form out into its components."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import reduce
from itertools import permutations, product
from operator import add, mul
from typing import Any

import numpy as np

from pidsl.model import limits
from pidsl.model.errors import PidslError, located
from pidsl.model.expression import Node
from pidsl.model.model import Model
from pidsl.model.polynomial import ONE, PI, ZERO, Polynomial

Tensor = np.ndarray  # of Polynomial


def tensor(entries: Any, shape: tuple[int, ...] = ()) -> Tensor:
    return np.array(entries, dtype=object).reshape(shape)


def indices(size: int, rank: int) -> Iterator[tuple[int, ...]]:
    return product(range(size), repeat=rank)


def sign_of(permutation: tuple[int, ...]) -> int:
    swaps = sum(a > b for i, a in enumerate(permutation) for b in permutation[i + 1 :])
    return -1 if swaps % 2 else 1


def contract(letters: tuple[str, ...], parts: list[Tensor], size: int) -> Tensor:
    """Sum over repeated letters. The last string of letters indexes the result."""
    *inputs, output = letters
    alphabet = sorted(set("".join(inputs)))
    sums: dict[tuple[int, ...], list[Polynomial]] = {i: [] for i in indices(size, len(output))}
    for values in indices(size, len(alphabet)):
        at = dict(zip(alphabet, values))
        factors = [part[tuple(at[c] for c in word)] for part, word in zip(parts, inputs)]
        if all(factors):
            sums[tuple(at[c] for c in output)].append(reduce(mul, factors))
    return tensor([Polynomial.sum(terms) for terms in sums.values()], (size,) * len(output))


def _fold(operation: Callable[[Any, Any], Any], parts: Iterable[Tensor]) -> Tensor:
    return reduce(lambda a, b: np.asarray(operation(a, b), dtype=object), parts)


class Expander:
    """Turns checked expressions into arrays of polynomials, remembering the parts it has seen."""

    def __init__(self, model: Model) -> None:
        self.model, self.size = model, len(model.space)
        self.seen: dict[Node, Tensor] = {}

    def __call__(self, node: Node) -> Tensor:
        if node not in self.seen:
            with located(node.span):
                self.seen[node] = _bounded(np.asarray(self._expand(node), dtype=object))
        return self.seen[node]

    def _expand(self, node: Node) -> Any:
        match node.op:
            case "number":
                return Polynomial.number(node.value)
            case "name":
                return self._named(node.value)
            case "diff":
                times = self(node.args[2]).item().value if node.args[2:] else 1
                return self._diff(self(node.args[0]), node.args[1].value, int(times))
        parts = [self(arg) for arg in node.args]
        match node.op:
            case "+":
                return _fold(add, parts)
            case "*":
                return _fold(mul, parts)
            case "neg":
                return -parts[0]
            case ",":
                return np.stack(np.broadcast_arrays(*parts))
            case "inv" | "sqrt" | "^":
                exponent = {"inv": -1, "sqrt": Fraction(1, 2)}.get(node.op)
                return _raised(parts[0].item(), exponent or parts[1].item())
            case "index":
                return contract(node.value, parts, self.size)
        operator = getattr(self, f"_{node.op}", None)
        return operator(*parts) if operator else parts[0].item().apply(node.op)

    def _named(self, name: str) -> Any:
        model = self.model
        if name in model.lets:
            let = model.lets[name]
            return tensor(let.components, (self.size,) * let.direction.rank)
        if name in model.owners:
            return Polynomial.of(model.atom(name))
        if name not in model.quantities:
            return self._pi()
        quantity = model.quantities[name]
        atoms = [Polynomial.of(model.atom(component)) for component in quantity.components]
        return tensor(atoms, (self.size,) * quantity.rank)

    def _each(self, change: Callable[[Polynomial], Polynomial], part: Tensor) -> Tensor:
        return tensor([change(entry) for entry in part.flat], part.shape)

    def _diff(self, part: Tensor, axis: Any, times: int = 1) -> Tensor:
        return self._each(lambda entry: entry.diff(self.model.axes.index(axis), times), part)

    def _pi(self) -> Polynomial:
        return Polynomial.of(PI)

    def _dt(self, part: Tensor) -> Tensor:
        return self._diff(part, self.model.time)

    def _grad(self, part: Tensor) -> Tensor:
        return np.stack([self._diff(part, axis) for axis in self.model.space])

    def _div(self, part: Tensor) -> Tensor:
        return _fold(add, (self._diff(part[i, ...], a) for i, a in enumerate(self.model.space)))

    def _lap(self, part: Tensor) -> Tensor:
        return _fold(add, (self._diff(part, axis, 2) for axis in self.model.space))

    def _eye(self) -> Tensor:
        return np.where(np.eye(self.size, dtype=bool), tensor(ONE), tensor(ZERO))

    def _epsilon(self) -> Tensor:
        symbol = np.full((self.size,) * self.size, ZERO, dtype=object)
        for order in permutations(range(self.size)):
            symbol[order] = Polynomial.number(sign_of(order))
        return symbol

    def _contract(self, letters: str, *parts: Tensor) -> Tensor:
        return contract(tuple(letters.split(",")), list(parts), self.size)

    def _curl(self, part: Tensor) -> Tensor:
        letters = "ijk,jk,i" if self.size == 3 else "jk,jk," if part.ndim else "ij,j,i"
        return self._contract(letters, self._epsilon(), self._grad(part))

    def _perp(self, part: Tensor) -> Tensor:
        return self._contract("ji,j,i", self._epsilon(), part)

    def _cross(self, a: Tensor, b: Tensor) -> Tensor:
        if not a.ndim or not b.ndim:  # in the plane, a scalar stands for a vector normal to it
            return -self._perp(a) * b if a.ndim else a * self._perp(b)
        return self._contract("ijk,j,k,i" if self.size == 3 else "jk,j,k,", self._epsilon(), a, b)

    def _dot(self, a: Tensor, b: Tensor) -> Tensor:
        left, right = "abcdefgh"[: a.ndim - 1], "ijklmnop"[: b.ndim - 1]
        return self._contract(f"{left}z,z{right},{left}{right}", a, b)

    def _outer(self, a: Tensor, b: Tensor) -> Tensor:
        return np.multiply.outer(a, b)

    def _inner(self, a: Tensor, b: Tensor) -> Polynomial:
        return Polynomial.sum(x * y for x, y in zip(a.flat, b.flat))

    def _transpose(self, part: Tensor) -> Tensor:
        return part.T

    def _trace(self, part: Tensor) -> Polynomial:
        return Polynomial.sum(part.diagonal())

    def _abs(self, part: Tensor) -> Polynomial:
        return self._inner(part, part) ** Fraction(1, 2) if part.ndim else part.item().apply("abs")


def _raised(base: Polynomial, exponent: Any) -> Polynomial:
    if isinstance(exponent, Polynomial):
        if exponent.value is None:
            return (exponent * base.apply("log")).apply("exp")
        exponent = exponent.value
    return base ** Fraction(exponent)


def _bounded(result: Tensor) -> Tensor:
    """Refuse what repeated powers, functions and definitions could blow up."""
    for entry in result.flat:
        if _weight(entry) > 20 * limits.EXPANDED_TERMS:
            raise PidslError(f"this multiplies out to more than {limits.EXPANDED_TERMS} terms")
    return result


def _weight(polynomial: Polynomial, depth: int = 0) -> int:
    if depth > limits.NESTING:
        raise PidslError(f"functions are nested more than {limits.NESTING} deep")
    weight = 0
    for factors, coefficient in polynomial.terms.items():
        if max(abs(coefficient.numerator), coefficient.denominator) > _LARGEST:
            raise PidslError(f"this holds a number of more than {limits.DIGITS} digits")
        for atom, power in factors:
            if abs(power) > limits.EXPONENT or sum(atom.orders) > 2 * limits.ORDER:
                raise PidslError("this holds a power or a derivative that is too high")
            weight += 1 + (_weight(atom.inner, depth + 1) if atom.function else 0)
    return weight


_LARGEST = 10**limits.DIGITS
