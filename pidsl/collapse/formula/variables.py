"""The groups in which a formula is written."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pidsl.collapse.formula import constants

LOG_OF_ZERO = -1e4  # finite, so that 0^0 is 1, and low enough that 0^0.1 is 0


@dataclass(frozen=True, eq=False)
class Groups:
    """Their values, as (groups, rows). In logarithms and signs, a monomial is a matrix product."""

    values: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def logs(self) -> np.ndarray:
        zeros = np.full(self.values.shape, LOG_OF_ZERO)
        return np.log(abs(self.values), out=zeros, where=self.values != 0)

    @cached_property
    def positive(self) -> np.ndarray:
        return np.asarray((self.values > 0).all(axis=1))

    @cached_property
    def signs(self) -> dict[int, np.ndarray]:
        return {i: np.where(v < 0, -1.0, 1.0) for i, v in enumerate(self.values) if (v < 0).any()}

    @cached_property
    def centre(self) -> np.ndarray:
        return np.where(self.positive, self.logs.mean(axis=1), 0)

    def monomials(self, exponents: np.ndarray) -> np.ndarray:
        product = np.exp(exponents @ self.logs)
        for i, sign in self.signs.items():
            product *= sign ** exponents[..., i, None]
        return product


@dataclass(frozen=True, eq=False)
class Spellings:
    """The bases in which a monomial may be spelt. It costs the bits of its shortest spelling.

    So a formula's length does not depend on which of the textbook's bases it was found in.
    """

    changes: np.ndarray  # (bases, groups, groups): from our exponents to theirs; the first is ours
    outputs: np.ndarray  # (bases, groups): the monomial that makes our output into theirs
    unknowns: np.ndarray  # (1 + groups, unknowns): their powers in the output and in each group
    _known: dict[tuple, float] = field(default_factory=dict)

    @classmethod
    def plain(cls, groups: int) -> "Spellings":
        return cls(np.eye(groups)[None], np.zeros((1, groups)), np.zeros((1 + groups, 0)))

    def bits(self, exponents: tuple[float, ...], outermost: bool = False) -> float:
        """An outermost monomial shares its work with the output's scaling."""
        key = exponents, outermost
        if key not in self._known:
            if not _is_exact(exponents):
                return monomial_bits(exponents)
            vectors = np.array(exponents) + outermost * self.outputs
            others = np.einsum("bi,bij->bj", vectors, self.changes).tolist()
            self._known[key] = min(monomial_bits(other) for other in others if _is_exact(other))
        return self._known[key]

    def absorbed(self, exponents: Sequence[float], outermost: bool) -> np.ndarray:
        """The powers of the unknowns that a term's coefficient stands for."""
        return np.r_[-float(outermost), exponents] @ self.unknowns


def _is_exact(exponents: Sequence[float]) -> bool:
    return None not in map(constants.exponent_bits, exponents)


def monomial_bits(exponents: Sequence[float]) -> float:
    """Which groups it holds, and their exponents."""
    held = [exponent for exponent in exponents if constants.exponent_bits(exponent) != 0]
    costs = (constants.exponent_bits(e) or constants.decimal_bits(e) for e in held)
    return math.log2(math.comb(len(exponents), len(held))) + sum(costs)
