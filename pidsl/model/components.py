"""Multiply an expression in vector form out into its components."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import reduce
from itertools import permutations, product
from operator import add, mul
from string import ascii_lowercase, ascii_uppercase
from typing import Any

import numpy as np

from pidsl.model import limits
from pidsl.model.dimension import Exact
from pidsl.model.errors import located
from pidsl.model.expression import Node
from pidsl.model.model import Model
from pidsl.model.polynomial import ONE, PI, POWER, ZERO, Atom, Polynomial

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
    limits.spend(size ** len(alphabet) * (1 + len(parts)))
    sums: dict[tuple[int, ...], list[Polynomial]] = {i: [] for i in indices(size, len(output))}
    for values in indices(size, len(alphabet)):
        at = dict(zip(alphabet, values))
        factors = [part[tuple(at[c] for c in word)] for part, word in zip(parts, inputs)]
        if all(factors):
            sums[tuple(at[c] for c in output)].append(reduce(mul, factors))
    return tensor([Polynomial.sum(terms) for terms in sums.values()], (size,) * len(output))


def absent(model: Model, components: tuple[Polynomial, ...], rank: int) -> tuple[int, ...]:
    """The components that are zero, and lie along a direction that has no axis."""
    places, numbered = set(model.chart.places), enumerate(indices(model.size, rank))
    return tuple(i for i, index in numbered if not components[i] and not places >= set(index))


def _fold(operation: Callable[[Any, Any], Any], parts: list[Tensor]) -> Tensor:
    """By halves, so that a long sum or product is weighed on the way at little cost."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    result = operation(_fold(operation, parts[:half]), _fold(operation, parts[half:]))
    return _weighed(result) if len(parts) > 4 else np.asarray(result, dtype=object)


def _weighed(entries: Any) -> Tensor:
    """Refuse what repeated powers, functions and definitions could blow up."""
    result = np.asarray(entries, dtype=object)
    for entry in result.flat:
        limits.spend(2 + entry.weight())
    return result


class Expander:
    """Turns checked expressions into arrays of polynomials, remembering the parts it has seen.

    On a line every tensor has one entry, and is held as a scalar.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.chart, self.size = model, model.chart, model.size
        self.seen: dict[Node, Tensor] = {}

    def __call__(self, node: Node) -> Tensor:
        if (found := self.seen.get(node)) is None:
            limits.spend(20)
            with located(node.span):
                found = _weighed(self._expand(node))
                found = self._each(self.chart.simplified, found) if self.chart.curved else found
            self.seen[node] = found = found.reshape(()) if self.size == 1 else found
        return found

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
        if self.size == 1 and node.op in ("div", "dot", "trace"):
            parts = [part.reshape(1, 1) for part in parts]
        match node.op:
            case "+":
                return _fold(add, parts)
            case "*":
                return _fold(mul, parts)
            case "neg":
                return -parts[0]
            case ",":
                return self._in_frame(np.stack(np.broadcast_arrays(*parts)), 1)
            case "inv" | "sqrt" | "^":
                fixed: dict[str, Exact] = {"inv": -1, "sqrt": Fraction(1, 2)}
                return self._raised(parts[0].item(), fixed.get(node.op) or parts[1].item())
            case "index":
                return contract(node.value, parts, self.size)
        if operator := getattr(self, f"_{node.op}", None):
            return operator(*parts)
        return parts[0].item().apply(node.op, *(part.item() for part in parts[1:]))

    def _raised(self, base: Polynomial, exponent: Exact | Polynomial) -> Polynomial:
        power = exponent.value if isinstance(exponent, Polynomial) else exponent
        if isinstance(exponent, Polynomial) and power is None:
            return base and (exponent * base.apply("log")).apply("exp")
        if power % 1 and any(map(self._may_be_negative, base.atoms())):
            return Polynomial.of(Atom(POWER, argument=base.key), power)  # sqrt(U^2) is not U
        return base**power

    def _may_be_negative(self, atom: Atom) -> bool:
        """Of a constant. Polynomials take constants as positive, but know that fields are not."""
        owner = self.model.owners[atom.name]
        signed = owner.directed or bool(owner.arguments) or min(owner.values, default=0) < 0
        return signed and not atom.orders and atom.axis < 0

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
        return self._in_frame(tensor(atoms, (quantity.width,) * quantity.rank), quantity.rank)

    def _in_frame(self, entries: Tensor, rank: int) -> Tensor:
        """With zeros for the directions that the first `rank` indices leave out."""
        whole = np.full((self.size,) * rank + entries.shape[rank:], ZERO, dtype=object)
        whole[np.ix_(*map(self.chart.directions, entries.shape[:rank]))] = entries
        return whole

    def _each(self, change: Callable[[Polynomial], Polynomial], part: Tensor) -> Tensor:
        return tensor([change(entry) for entry in part.flat], part.shape)

    def _diff(self, part: Tensor, axis: Any, times: int = 1) -> Tensor:
        return self._each(lambda entry: entry.diff(self.model.axes.index(axis), times), part)

    def _pi(self) -> Polynomial:
        return Polynomial.of(PI)

    def _dt(self, part: Tensor) -> Tensor:
        return self._diff(part, self.model.time)

    def _grad(self, part: Tensor) -> Tensor:
        slopes = np.stack([self._slope(part, k) for k in range(self.size)])
        return slopes + self._turning(part) if self.chart.curved else slopes

    def _slope(self, part: Tensor, direction: int) -> Tensor:
        return self._each(lambda entry: self.chart.slope(entry, direction), part)

    def _turning(self, part: Tensor) -> Tensor:
        """What a gradient gains as the unit vectors turn."""
        gain = np.full((self.size, *part.shape), ZERO, dtype=object)
        for (k, m, rate), slot in product(self.chart.bends, range(part.ndim)):
            into, turned = np.moveaxis(gain[k], slot, 0), np.moveaxis(part, slot, 0)
            into[k, ...] += turned[m, ...] * tensor(rate)
            into[m, ...] -= turned[k, ...] * tensor(rate)
        return gain

    def _div(self, part: Tensor) -> Tensor:
        terms = [self._slope(part[k, ...], k) for k in range(self.size)]
        if self.chart.curved:
            turning = self._turning(part)
            terms += [turning[k, k, ...] for k in range(self.size)]
        return _fold(add, terms)

    def _lap(self, part: Tensor) -> Tensor:
        return self._div(self._grad(part))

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
        left, right = ascii_lowercase[: a.ndim - 1], ascii_uppercase[: b.ndim - 1]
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
        if not part.ndim:
            return part.item().apply("abs")
        return self._raised(self._inner(part, part), Fraction(1, 2))
