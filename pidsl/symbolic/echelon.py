"""Exact linear algebra on long sparse vectors, such as the terms of a library.

Rows stay as they were added, each with its recipe, so adding one costs little however many there
are. For the few exponents of a dimensionless group, `nullspace.Echelon` keeps the canonical form.
"""

from collections.abc import Hashable, Iterable, Mapping
from fractions import Fraction
from typing import Any

from pidsl.model import limits
from pidsl.model.polynomial import Polynomial

Vector = dict[Any, Any]


def as_vector(components: Iterable[Polynomial]) -> Vector:
    return {(i, m): c for i, part in enumerate(components) for m, c in part.terms.items()}


class Echelon:
    """The span of the vectors added so far, each known by a label."""

    def __init__(self) -> None:
        self.rows: dict[Hashable, tuple[int, Vector, Vector]] = {}  # pivot: age, row, its recipe

    def add(self, vector: Mapping[Any, Any], label: Hashable) -> bool:
        """Add a vector, and say whether it enlarged the span."""
        rest, recipe = self._reduce(vector)
        if not rest:
            return False
        # A pivot of ±1 keeps the numbers whole, and taking pivots in order keeps the rows short.
        pivot = min([key for key, value in rest.items() if abs(value) == 1] or rest)
        scale = rest[pivot] if abs(rest[pivot]) == 1 else 1 / Fraction(rest[pivot])
        row: Vector = {}
        accumulate(row, rest, scale)
        its_recipe = {label: scale}
        accumulate(its_recipe, recipe, -scale)
        self.rows[pivot] = len(self.rows), row, its_recipe
        return True

    def express(self, vector: Mapping[Any, Any]) -> Vector | None:
        """The vector as a combination of the labels, if it lies in the span."""
        rest, recipe = self._reduce(vector)
        return None if rest else recipe

    def _reduce(self, vector: Mapping[Any, Any]) -> tuple[Vector, Vector]:
        rest = dict(vector)
        recipe: Vector = {}
        # A row holds no older pivot, so taking the oldest first clears each pivot once.
        while pivots := [key for key in rest if key in self.rows]:
            pivot = min(pivots, key=lambda key: self.rows[key][0])
            _, row, its_recipe = self.rows[pivot]
            factor = rest[pivot]
            limits.spend(len(rest) // 2 + 2 * len(row) + 2 * len(its_recipe))
            accumulate(rest, row, -factor)
            accumulate(recipe, its_recipe, factor)
        return rest, recipe


def accumulate(total: Vector, part: Mapping[Any, Any], factor: Any) -> None:
    """Add a multiple of `part` to `total`. Zeros are left out, and whole numbers stay int."""
    for key, value in part.items():
        if new := total.get(key, 0) + factor * value:
            total[key] = new.numerator if type(new) is Fraction and new.denominator == 1 else new
        else:
            total.pop(key, None)
