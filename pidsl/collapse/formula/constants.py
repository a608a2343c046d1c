"""The numbers that a formula may hold exactly, and the bits that it takes to state each."""

import math
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np
import sympy as sp

DECIMAL = 4.0  # bits for a number that is in no table, before those of its digits
LOOSE = 0.02
PLACES = 9  # to which a number must match an entry


class Numbers(NamedTuple):
    """In ascending order. A coefficient is listed by the logarithm of its size."""

    values: np.ndarray
    bits: np.ndarray
    recipes: np.ndarray  # rows of (p, q, k, r), for the r-th root of p/q times pi to the k
    places: dict[float, int]

    @classmethod
    def of(cls, values: np.ndarray, bits: np.ndarray, recipes: np.ndarray) -> "Numbers":
        order = np.lexsort((bits, values.round(PLACES)))
        keys, firsts = np.unique(values[order].round(PLACES), return_index=True)
        kept = order[firsts]
        places = dict(zip(keys.tolist(), range(len(keys))))
        return cls(values[kept], bits[kept], recipes[kept], places)

    def place(self, value: float) -> int | None:
        return self.places.get(round(value, PLACES))

    def nearest(self, value: float, deviation: float) -> tuple[float, float, float]:
        """The entry that best stands for a measured value: it, its bits, and those of the miss."""
        low, high = self.values.searchsorted((value - 5 * deviation, value + 5 * deviation))
        if low == high:
            return value, np.inf, np.inf
        misses = ((self.values[low:high] - value) / deviation) ** 2 / math.log(4)
        if deviation > LOOSE:  # some root or multiple of pi lies near any such number
            misses[(self.recipes[low:high, 2:] != (0, 1)).any(axis=1)] = np.inf
        best = (self.bits[low:high] + misses).argmin()
        return self.values[low + best], self.bits[low + best], misses[best]

    def exact(self, place: int) -> sp.Expr:
        p, q, k, root = map(int, self.recipes[place])
        return (sp.Rational(Fraction(p, q)) * sp.pi**k) ** sp.Rational(1, root)


@cache
def exponents() -> Numbers:
    p, q = (grid.ravel() for grid in np.mgrid[-12:13, 1:9])
    bits = np.where(p == 0, 0, 2 + 1.5 * np.log2(np.maximum(abs(p), 1))) + 2.2 * np.log2(q)
    return Numbers.of(p / q, bits, np.column_stack([p, q, 0 * p, 0 * p + 1]))


@cache
def coefficients() -> Numbers:
    """Fractions, their multiples by powers of pi, and the roots of those; 23/1000 is a decimal."""
    pairs = [(p, q) for q in range(1, 1025) if q % 25 for p in range(1, 1024 // q + 1)]
    pair, k, root = (grid.ravel() for grid in np.mgrid[: len(pairs), -5:6, 1:3])
    p, q = np.array(pairs)[pair].T
    bits = 1.5 * (1 + (p > 1) + (q > 1) + np.log2(p * q)) + (p * q > 2)
    bits += 3 * (k != 0) + 2 * abs(k) + 5 * (root - 1)
    short = bits < 30
    values = (np.log(p / q) + k * np.log(np.pi)) / root
    return Numbers.of(values[short], bits[short], np.column_stack([p, q, k, root])[short])


def decimal_bits(value: float) -> float:
    """Of an exponent, or a coefficient's logarithm, that is in no table. Large ones are rare."""
    return DECIMAL + math.log2(1 + value * value / 4)


def exponent_bits(value: float) -> float | None:
    """None for a decimal."""
    table = exponents()
    return None if (place := table.place(value)) is None else table.bits.item(place)


def coefficient_bits(value: float) -> float | None:
    table = coefficients()
    place = table.place(math.log(abs(value) or 1))  # 0 is as plain as 1
    return None if place is None else table.bits.item(place)
