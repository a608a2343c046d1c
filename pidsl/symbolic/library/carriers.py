"""The products of constants and parameters that have a given dimension."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import count

import numpy as np

from pidsl.model import limits
from pidsl.model.dimension import Dimension, Exact, exact
from pidsl.model.expression import Node, call, name, power, product
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.tasks import Powers
from pidsl.symbolic.lattice import MOST_POINTS, Lattice, complexity

UNKNOWN_POWERS = ((1,), (-1, 2, -2))  # the first power or, failing that, these
MOST_EXPONENTS = 60_000  # kept for one term: of many carriers, only the simplest

Held = Mapping[str, int]  # how often each directed constant already stands in the field term


@dataclass(frozen=True, eq=False)
class Carriers:
    """Products of powers of `names`, simplest first. A directed constant means its magnitude."""

    names: tuple[str, ...]
    exponents: np.ndarray  # a row for each product
    complexity: np.ndarray

    def __len__(self) -> int:
        return len(self.complexity)

    def powers(self, row: int) -> dict[str, Exact]:
        return {n: exact(Fraction(e)) for n, e in zip(self.names, self.exponents[row]) if e}


def carrier_node(model: Model, powers: Mapping[str, Exact]) -> Node:
    factors = []
    for key, exponent in sorted(powers.items(), key=lambda pair: pair[0].lower()):
        quantity = model.quantities.get(key)
        signed = quantity and quantity.directed and quantity.role != Role.UNKNOWN
        magnitude = quantity and signed and (quantity.rank or exponent % 2)
        factors.append(power(call("abs", name(key)) if magnitude else name(key), exponent))
    return product(factors)


class CarrierFinder:
    def __init__(self, model: Model, powers: Powers) -> None:
        known = model.having(Role.PARAM, Role.CONST)
        known = [q for q in known if q.role == Role.PARAM or any(q.values)]
        self.unknowns = model.having(Role.UNKNOWN)
        self.names = tuple(q.name for q in (*known, *self.unknowns))
        self.directed = np.array([q.directed for q in (*known, *self.unknowns)], dtype=bool)
        self.lattice = Lattice([q.dimension for q in known], powers, _points(len(known)))
        self.none = np.zeros((0, len(self.names)))
        self._unreachable: set[Dimension] = set()
        self._no_carriers = Carriers(self.names, self.none, np.zeros(0))
        self._found: dict[tuple[Dimension, tuple[tuple[str, int], ...]], Carriers] = {}

    def find(self, missing: Dimension, held: Held) -> Carriers:
        """`missing` is what the fields lack, counting the held constants as directions only."""
        key = missing, tuple(sorted(held.items()))
        if key not in self._found:
            rows = next((r for r in self._choices(missing, held) if len(r)), None)
            self._found[key] = self._no_carriers if rows is None else self._ranked(rows, held)
        return self._found[key]

    def _ranked(self, rows: np.ndarray, held: Held) -> Carriers:
        counts = np.array([held.get(n, 0) for n in self.names], dtype=float)
        cost = complexity(rows) + ((rows != counts) & self.directed).sum(axis=1)
        limits.spend(50 + rows.size // 20)
        order = np.lexsort((*-np.abs(rows.T)[::-1], (rows < 0).sum(axis=1), cost))
        return Carriers(self.names, rows[order] - counts, cost[order])

    def _choices(self, missing: Dimension, held: Held) -> Iterator[np.ndarray]:
        """A term holds at most one unknown, so a held one rules out the others."""
        holding = [q for q in self.unknowns if q.name in held]
        if not self.unknowns:
            yield self._of_known(missing)
            return
        blocks = [self.none if holding else self._of_known(missing)]
        for exponents in UNKNOWN_POWERS if len(holding) < 2 else ():
            for unknown in holding or self.unknowns:
                for exponent in exponents:
                    block = self._of_known(missing / unknown.dimension**exponent)
                    block[:, self.names.index(unknown.name)] = exponent
                    blocks.append(block)
            yield np.concatenate(blocks)

    def _of_known(self, missing: Dimension) -> np.ndarray:
        limits.spend(10)
        if missing in self._unreachable or not len(rows := self.lattice.solve(missing)):
            self._unreachable.add(missing)
            return self.none
        if len(rows) > (
            most := MOST_EXPONENTS // max(1, len(self.names)) // (1 + len(self.unknowns))
        ):
            rows = rows[np.argsort(complexity(rows), kind="stable")[: most + 1]]
        return np.hstack([rows, np.zeros((len(rows), len(self.unknowns)))])


def _points(constants: int) -> int:
    """Each missing dimension searches them all, so the more constants, the fewer points."""
    return min(MOST_POINTS, max(4_000, 2_000_000 // max(1, constants) ** 2))


def fresh_names(taken: Container[str]) -> Iterator[str]:
    """Names for the constants of `unknown any`."""
    return (f"c_{i}" for i in count(1) if f"c_{i}" not in taken)
