"""The monomials, and the functions of them, from which formulas are assembled."""

from collections.abc import Iterable
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from .terms import FUNCTIONS, Call, Groups

PLAIN_CALLS = 150


@cache
def lattice(count: int, limit: int) -> np.ndarray:
    """The `limit` shortest whole vectors with `count` entries, from zero on."""
    reach = next((r for r in range(1, 8) if (2 * r + 1) ** count > 2 * limit), 8)
    vectors = np.array(list(product(range(reach, -reach - 1, -1), repeat=count)), dtype=float)
    return vectors[np.argsort((abs(vectors) ** 1.5).sum(axis=1), kind="stable")[:limit]]


class Family(NamedTuple):
    """Calls of one function, each on `constant + a * monomial[i]` and what `second` says."""

    function: str
    constant: int
    rows: np.ndarray  # of (a, i, b, j)
    second: str = ""  # "+" adds b * monomial[j]; a function's name multiplies by it of monomial[j]


class Dictionary:
    """Monomials in the groups, and functions of short sums of them, on the rows of `groups`."""

    def __init__(self, groups: Groups) -> None:
        self.groups = groups
        whole = lattice(groups.count, min(9 * 5 ** (groups.count - 1), 130))
        shorter = whole[: len(whole) // 2 + 1]
        exponents = np.concatenate([whole, shorter / 2, shorter * 2])
        exponents = exponents[np.sort(np.unique(exponents, axis=0, return_index=True)[1])]
        monomials = groups.monomials(exponents)
        defined = (abs(monomials) < 1e100).all(axis=1)
        self.exponents, self.monomials = exponents[defined], monomials[defined]

        self.families = self._families()
        values = [self._values(family) for family in self.families]
        kept = [np.isfinite(v).all(axis=1) & (np.ptp(v, axis=1) > 1e-3) for v in values]
        self.family = np.concatenate([np.full(k.sum(), n) for n, k in enumerate(kept)])
        self.rows = np.concatenate([f.rows[k] for f, k in zip(self.families, kept)])
        self.values = np.concatenate([v[k] for v, k in zip(values, kept)])
        self.logs = np.log(np.maximum(abs(self.values), np.float32(1e-30)))
        self.plain = self._plain()

    def _families(self) -> list[Family]:
        """Arguments are scaled by the numbers that laws hold, and to the size of the data."""
        sizes = abs(self.monomials[1:])
        typical, largest = 1 / sizes.mean(axis=1)[:, None], 1 / sizes.max(axis=1)[:, None]
        one = np.ones_like(typical)

        def scaled(*scales: np.ndarray) -> np.ndarray:
            a = np.hstack(scales)
            i = np.repeat(np.arange(1, len(a) + 1), a.shape[1])
            return np.column_stack(np.broadcast_arrays(a.ravel(), i, 0, 0))

        def paired(pairs: Iterable[tuple[int, int]], *scales: tuple[float, float]) -> np.ndarray:
            return np.reshape([(a, i, b, j) for i, j in pairs for a, b in scales], (-1, 4))

        simple = np.flatnonzero((self.exponents % 1 == 0).all(axis=1))[
            1 : 6 * self.groups.count + 7
        ]
        phases = paired(combinations(simple, 2), (1, -1), (1, 1), (0.5, -0.5))
        tilts = paired(product(simple, simple[:12]), (1, 1), (-1, 1))
        # With few groups there is room to scan for a frequency that is no natural number.
        turns = np.arange(1.5, 3 + 40 / self.groups.count**2, 1.5)
        angles = scaled(one * [1, 2, 1 / 2, np.pi, 2 * np.pi], largest * turns)
        rates = scaled(one * [1, 1 / 2, 1 / (2 * np.pi)], typical * [0.5, 2])
        terms = scaled(one * [1, -1], typical * [0.3, 1, 4, -1], largest * [-0.6, -0.95])
        logarithms = scaled(one, largest / 5, typical * [30, 1e3, 1e5])
        # The logarithm of a power is a multiple of the logarithm: keep one of each direction.
        primitive = [
            np.gcd.reduce(e.astype(int)) == 1 and not (e % 1).any() and tuple(e) > tuple(-e)
            for e in self.exponents[1:]
        ]
        return [
            *(Family(name, 0, angles) for name in ("sin", "cos")),
            *(Family(name, 0, phases, "+") for name in ("sin", "cos", "sinc")),
            Family("exp", 0, scaled(-one, -largest)),
            Family("log", 0, logarithms[np.repeat(primitive, 5).astype(bool)]),
            Family("log", 1, scaled(one)),
            Family("bracket", 1, terms),
            *(Family("bracket", 1, tilts, name) for name in ("sin", "cos")),
            Family("exp+1", 0, scaled(one, typical * [2, -2])),
            *(
                Family(name, 0, rates)
                for name in ("exp-1", "1-exp", "tanh", "cosh", "sinh", "atan")
            ),
            Family("asin", 0, scaled(one, largest * 0.9)),
        ]

    def _values(self, family: Family) -> np.ndarray:
        """A row for each call. Single precision is enough to rank them, and much faster."""
        a, i, b, j = family.rows.T
        total = a[:, None] * self.monomials[i.astype(int)]
        if family.second:
            other = b[:, None] * self.monomials[j.astype(int)]
            total = (
                total + other
                if family.second == "+"
                else total * FUNCTIONS[family.second].value(other)
            )
        if family.function in ("sin", "cos", "sinc"):  # too many turns for the rows to follow
            total[abs(total).mean(axis=1) > self.groups.rows / 4 + 10] = np.nan
        return FUNCTIONS[family.function].value((family.constant + total).astype(np.float32))

    def _plain(self) -> np.ndarray:
        """The simplest calls, simplest first: few enough to try as a factor of every monomial."""
        a, i, b, j = self.rows.T
        rarity = {"sin": 0, "cos": 0, "exp": 1.2, "log": 1.2, "tanh": 1.4}
        lengths = abs(self.exponents).sum(axis=1) + 2 * (self.exponents % 1 != 0).any(axis=1)
        cost = np.array([rarity.get(f.function, np.inf) + 2 * f.constant for f in self.families])
        cost = cost[self.family] + lengths[i.astype(int)] + lengths[j.astype(int)]
        return np.argsort(cost + 2.5 * (abs(a) != 1) + (b > 0), kind="stable")[:PLAIN_CALLS]

    def radicands(self, count: int) -> list[Call]:
        """The simplest positive sums of 1 and a whole monomial, added or subtracted."""
        whole = np.flatnonzero((self.exponents % 1 == 0).all(axis=1))[1:]
        one, monomial = self.groups.constant(1), self.groups.monomial
        calls = [
            Call("bracket", (one, monomial(self.exponents[i], sign)))
            for i in whole
            for sign in (1, -1)
            if (1 + sign * self.monomials[i] > 0).all()
        ]
        return calls[:count]

    def call(self, index: int) -> Call:
        function, constant, _, second = self.families[self.family[index]]
        groups, (a, i, b, j) = self.groups, self.rows[index]
        first, other = (
            groups.term(a, self.exponents[int(i)]),
            groups.term(b, self.exponents[int(j)]),
        )
        if function == "log" and not constant:  # free exponents would repeat the outer coefficient
            first = groups.monomial(self.exponents[int(i)], a, free=True)
        if second in FUNCTIONS:
            first = first.times(Call(second, (other,)))
        terms = (first, other) if second == "+" else (first,)
        return Call(function, (groups.constant(constant), *terms) if constant else terms)
