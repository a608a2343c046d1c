"""Exact linear algebra on sparse vectors."""

from collections.abc import Hashable, Iterable, Mapping
from fractions import Fraction
from typing import Any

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
        pivot = next(iter(rest))
        scale = rest[pivot] if abs(rest[pivot]) == 1 else 1 / Fraction(rest[pivot])
        recipe = {key: -c * scale for key, c in recipe.items()} | {label: scale}
        self.rows[pivot] = len(self.rows), {key: c * scale for key, c in rest.items()}, recipe
        return True

    def express(self, vector: Mapping[Any, Any]) -> Vector | None:
        """The vector as a combination of the labels, if it lies in the span."""
        rest, recipe = self._reduce(vector)
        return None if rest else recipe

    def _reduce(self, vector: Mapping[Any, Any]) -> tuple[Vector, Vector]:
        rest, recipe = dict(vector), {}  # type: ignore[var-annotated]
        # A row holds no older pivot, so taking the oldest first clears each pivot once.
        while pivots := [key for key in rest if key in self.rows]:
            pivot = min(pivots, key=lambda key: self.rows[key][0])
            _, row, its_recipe = self.rows[pivot]
            factor = rest[pivot]
            _accumulate(rest, row, -factor)
            _accumulate(recipe, its_recipe, factor)
        return rest, recipe


def _accumulate(total: Vector, part: Vector, factor: Any) -> None:
    for key, value in part.items():
        if new := total.get(key, 0) + factor * value:
            total[key] = new
        else:
            total.pop(key, None)
