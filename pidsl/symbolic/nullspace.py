"""Exact linear algebra on exponents: row reduction, null spaces and the simplest solutions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import islice
from math import gcd, lcm
from typing import Any

from pidsl.model.dimension import Dimension, Exact, exact
from pidsl.symbolic.echelon import accumulate

Vector = Mapping[Any, Exact]  # sparse: zeros are left out
EFFORT = 20_000  # columns that one search for a sparse solution may eliminate
RIVALS = 40  # equally sparse solutions that are compared


def plus(a: Vector, b: Vector, factor: Exact = 1) -> dict[Any, Exact]:
    """a + factor*b, which is a*b^factor for products of powers."""
    result = dict(a)
    accumulate(result, b, factor)
    return result


def divided(vector: Vector, divisor: Exact) -> dict[Any, Exact]:
    return plus({}, vector, exact(1 / Fraction(divisor)))


def whole(vector: Vector) -> dict[Any, int]:
    """The smallest positive multiple that has whole entries."""
    scale = lcm(*(value.denominator for value in vector.values()))
    entries = [value.numerator * (scale // value.denominator) for value in vector.values()]
    return dict(zip(vector, _shrunk(entries)))


def _shrunk(entries: list[int]) -> list[int]:
    divisor = gcd(*entries)
    return [entry // divisor for entry in entries] if divisor > 1 else entries


def _cleared(row: list[int], pivot: list[int], place: int) -> list[int]:
    """One step of elimination in whole numbers, which are many times faster than fractions."""
    if not (factor := row[place]):
        return row
    return _shrunk([a * pivot[place] - b * factor for a, b in zip(row, pivot)])


def parallel(a: Vector, b: Vector) -> bool:
    return a.keys() == b.keys() and len({Fraction(a[key]) / b[key] for key in a}) == 1


def complexity(vector: Vector) -> float:
    """How much there is to write: 1 for each factor, and a little for powers and roots."""
    return sum(1 + (abs(p.numerator) + 2 * p.denominator - 3) / 8 for p in vector.values())


def sparse(dimension: Dimension) -> dict[int, Exact]:
    return {base: exact(power) for base, power in enumerate(dimension.exponents) if power}


class Echelon:
    """A span in reduced row echelon form. The pivot of a row is its first key by `order`."""

    def __init__(
        self, vectors: Iterable[Vector] = (), order: Callable[[Any], Any] = lambda key: key
    ) -> None:
        self.rows: dict[Any, Vector] = {}
        self.order = order
        for vector in vectors:
            self.add(vector)

    def __len__(self) -> int:
        return len(self.rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Echelon) and self.rows == other.rows

    def __contains__(self, vector: Vector) -> bool:
        return not self.reduce(vector)

    def copy(self) -> "Echelon":
        twin = Echelon(order=self.order)
        twin.rows = dict(self.rows)
        return twin

    def reduce(self, vector: Vector) -> dict[Any, Exact]:
        """What is left of a vector once the rows have cleared it of every pivot."""
        rest = {key: value for key, value in vector.items() if value}
        for pivot in [key for key in rest if key in self.rows]:
            rest = plus(rest, self.rows[pivot], -rest[pivot])
        return rest

    def add(self, vector: Vector) -> bool:
        """Widen the span, and say whether the vector was new to it."""
        if not (rest := self.reduce(vector)):
            return False
        pivot = min(rest, key=self.order)
        new = divided(rest, rest[pivot])
        for key, row in self.rows.items():
            if pivot in row:
                self.rows[key] = plus(row, new, -row[pivot])
        self.rows[pivot] = new
        return True


def relations(columns: Mapping[Any, Vector]) -> dict[Any, dict[Any, Exact]]:
    """The method of repeating variables. The earliest independent columns repeat; each other
    column gets the combination of itself, taken once, and of those that comes to zero."""
    bases = {base for column in columns.values() for base in column}
    rows = [list(whole({k: c.get(base, 0) for k, c in columns.items()}).values()) for base in bases]
    pivots: dict[Any, tuple[int, list[int]]] = {}
    found: dict[Any, dict[Any, Exact]] = {}
    for place, key in enumerate(columns):
        if pivot := next((row for row in rows if row[place]), None):
            rows = [_cleared(row, pivot, place) for row in rows if row is not pivot]
            pivots = {k: (i, _cleared(row, pivot, place)) for k, (i, row) in pivots.items()}
            pivots[key] = place, pivot
        else:
            found[key] = {key: 1} | {
                k: exact(Fraction(-row[place], row[i]))
                for k, (i, row) in pivots.items()
                if row[place]
            }
    return found


class Canceller:
    """Finds the multiples of the fewest columns that cancel a vector; ties go to earlier columns.

    The problem is NP-hard, so each search gives up once its `effort` is spent.
    """

    def __init__(self, columns: Mapping[Any, Vector], effort: int = EFFORT) -> None:
        self.columns, self.effort = columns, effort
        self.places = {key: place for place, key in enumerate(columns)}
        self.bases = sorted({base for column in columns.values() for base in column})
        firsts: dict[Any, Any] = {}
        for key, column in columns.items():
            firsts.setdefault(frozenset(column.items()), key)
        self.pool = [(key, self._dense(columns[key])) for key in firsts.values()]

    def simplest(self, target: Vector) -> dict[Any, Exact] | None:
        """The best that the search finds, else the solution in the earliest columns, else None."""
        plain = self._solve([key for key, _ in self.pool], target)
        return plain and min(plain, self.search(target, len(plain)) or plain, key=self._rank)

    def search(self, target: Vector, most: int, without: Any = None) -> dict[Any, Exact] | None:
        """The best solution of at most so many columns, if the effort suffices to find one."""
        pool, budget = [pair for pair in self.pool if pair[0] != without], [self.effort]
        for size in range(1, most + 1):
            supports = _supports(pool, self._dense(target), size, budget)
            if rivals := list(islice(supports, min(RIVALS, 1 + self.effort // 100))):
                return min((self._solve(keys, target) for keys in rivals), key=self._rank)
        return None

    def _dense(self, vector: Vector) -> list[int]:
        return list(whole({base: vector.get(base, 0) for base in self.bases}).values())

    def _solve(self, keys: Iterable[Any], target: Vector) -> Any:
        found = relations({key: self.columns[key] for key in keys} | {None: target}).get(None)
        return found and {key: value for key, value in found.items() if key is not None}

    def _rank(self, vector: Vector) -> tuple[Any, ...]:
        return len(vector), complexity(vector), sorted(map(self.places.__getitem__, vector))[::-1]


def _supports(
    pool: list[tuple[Any, list[int]]], target: list[int], size: int, budget: list[int]
) -> Iterator[tuple[Any, ...]]:
    """The sets of `size` columns that span the target.

    One of them must hold the target's first base, which leaves few branches.
    """
    base = next(i for i, value in enumerate(target) if value)
    for place, (key, pivot) in enumerate(pool):
        if not pivot[base] or budget[0] <= 0:
            continue
        rest = _cleared(target, pivot, base)
        budget[0] -= 1
        if not any(rest):
            yield (key,)
        elif size > 1:
            others = [
                (k, _cleared(c, pivot, base))
                for i, (k, c) in enumerate(pool)
                if i > place or not c[base]
            ]
            budget[0] -= len(others)
            yield from ((key, *more) for more in _supports(others, rest, size - 1, budget))


def null_space(dimensions: Sequence[Dimension]) -> list[tuple[int, ...]]:
    """A basis, in small whole numbers, of the exponents that make a product dimensionless."""
    found = map(whole, relations(dict(enumerate(map(sparse, dimensions)))).values())
    return [tuple(vector.get(i, 0) for i in range(len(dimensions))) for vector in found]


def solve(dimensions: Sequence[Dimension], target: Dimension) -> tuple[Exact, ...] | None:
    """The simplest exponents that give a product this dimension, or None if none do."""
    found = Canceller(dict(enumerate(map(sparse, dimensions)))).simplest(sparse(target**-1))
    return None if found is None else tuple(found.get(i, 0) for i in range(len(dimensions)))
