"""The shortest monomials and calls of the grammar, with their values: the parts of formulas."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from pidsl.collapse.formula import constants
from pidsl.collapse.formula.fitting import evaluate
from pidsl.collapse.formula.grammar import (
    BRACKET,
    FUNCTIONS,
    PERIODIC,
    Addend,
    Call,
    Sum,
    apply,
    constant,
    scaled,
)
from pidsl.collapse.formula.length import ONE, REPEAT, TERM, power_bits
from pidsl.collapse.formula.pool import DIGITS, FormulaPool
from pidsl.collapse.formula.variables import Groups, Spellings, monomial_bits
from pidsl.collapse.sample import spaced

RECURRING = 5  # sums of the formulas so far, which count as short terms
POWERS = np.array([1, -1, 2, -2, 0.5, -0.5])


@dataclass(frozen=True, eq=False)
class Shelf:
    """Parts of one kind, shortest first. Single precision is enough to rank them."""

    bits: np.ndarray
    values: np.ndarray  # (parts, rows)
    build: Callable[[int], Any]
    kinds: np.ndarray  # the outermost function of each

    def taking(self, kept: np.ndarray) -> "Shelf":
        build = lambda i: self.build(int(kept[i]))
        return Shelf(self.bits[kept], self.values[kept], build, self.kinds[kept])

    def first(self, count: int) -> "Shelf":
        return Shelf(self.bits[:count], self.values[:count], self.build, self.kinds[:count])

    def beside(self, other: "Shelf") -> "Shelf":
        count, bits = len(self.bits), np.r_[self.bits, other.bits]
        build = lambda i: self.build(i) if i < count else other.build(i - count)
        values, kinds = np.vstack([self.values, other.values]), np.r_[self.kinds, other.kinds]
        return Shelf(bits, values, build, kinds).taking(np.argsort(bits, kind="stable"))

    def distinct(self, scaled: bool = False) -> "Shelf":
        """Those that are finite, each once; if `scaled`, its multiples count as the same."""
        probes = np.cos(np.arange(1, 4)[:, None] * np.arange(self.values.shape[1]) ** 2)
        marks = (self.values @ probes.T.astype(np.float32)).astype(float)
        sound = np.flatnonzero(np.isfinite(marks).all(axis=1) & (abs(marks).max(axis=1) < 1e15))
        marks = marks[sound, 1:] / marks[sound, :1] if scaled else marks[sound]
        keys = np.round(np.arcsinh(marks) * 3e3) @ np.pi ** np.arange(marks.shape[1])
        return self.taking(sound[np.sort(np.unique(keys, return_index=True)[1])])


def cheapest_pairs(first: np.ndarray, second: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """The two places, and the total, of the least sums of two ascending lists."""
    reaches = np.minimum(count // np.arange(1, len(first) + 1), len(second))
    i = np.repeat(np.arange(len(first)), reaches)
    j = np.arange(len(i)) - np.repeat(np.cumsum(reaches) - reaches, reaches)
    order = np.argsort(first[i] + second[j], kind="stable")[:count]
    return i[order], j[order], first[i[order]] + second[j[order]]


@cache
def lattice(groups: int, count: int, step: float = 0.5) -> np.ndarray:
    """The exponents of the shortest monomials, from the constant on, in multiples of `step`."""
    table = constants.exponents()
    order = [i for i in np.argsort(table.bits, kind="stable") if table.values[i] % step == 0]
    vectors, bits = np.zeros((1, 0)), np.zeros(1)
    for _ in range(groups):
        i, j, bits = cheapest_pairs(bits, table.bits[order], count)
        vectors = np.column_stack([vectors[i], table.values[order][j]])
    return vectors


class Head(NamedTuple):
    """function(offset + scale * shape), where a decimal scale is in units of the shape's size."""

    bits: float
    function: str
    offset: int
    scale: float
    unit: int  # 0 for an exact scale, 1 for the shape's typical size, 2 for its largest


@cache
def heads(outermost: bool) -> list[Head]:
    exact = (1, 2, 1 / 2, 3, 1 / 3, 4, 1 / 4, np.pi, 2 * np.pi, 1 / (2 * np.pi))
    decimal = constants.DECIMAL + DIGITS
    scales = [(constants.coefficient_bits(scale) or 0, scale, 0) for scale in exact]
    scales += [(decimal + abs(np.log(s)) / 2, s, 1) for s in (0.1, 0.3, 0.9, 2.7, 8)]
    scales += [(decimal, s, 2) for s in (0.7, 0.95)]
    turns = [(decimal + np.log2(s) / 2, s, 2) for s in np.arange(1.6, 40, 1.5)]
    turns += [(2.5, s, 0) for s in (2, 1 / 2)]  # half and double angles are common
    return sorted(
        Head(
            function.bits + bits + ONE * (offset and not (outermost and name == BRACKET)),
            name,
            offset,
            sign * scale,
            unit,
        )
        for name, function in FUNCTIONS.items()
        for offset in {BRACKET: (1,), "log": (0, 1)}.get(name, (0,))
        for bits, scale, unit in scales + turns * (name in PERIODIC)
        for sign in ((1,) if function.parity else (1, -1))
    )


class Stock:
    """About `count` calls, nested up to three deep, and the monomials to go with them."""

    def __init__(self, pool: FormulaPool, count: int, rows: int, picks: int) -> None:
        self.rows, self.count, self.picks = spaced(len(pool.noise), rows), count, picks
        self.groups = Groups(pool.data.groups.values[:, self.rows])
        self.monomials = _monomials(self.groups, pool.spellings, max(60, count // 25))
        sums = dict.fromkeys(c.argument for c in pool.recurring() if len(c.argument) > 1)
        held = self._held([(Call(BRACKET, terms),) for terms in sums][:RECURRING], 2 * REPEAT)
        one = constant(1.0, len(self.groups))
        terms = short = self.monomials.beside(
            replace(held, build=lambda i: one.times(*held.build(i)))
        )
        for share in (16, 4):
            inner = self._calls(terms, count // share)
            terms = short.beside(_products(self.monomials, _raised(inner), count // share))
        self.calls, self._terms = self._calls(terms, count), terms

    def terms(self, near: np.ndarray, held: Iterable[Addend] = ()) -> list[tuple[Shelf, Shelf]]:
        """The two factors of a new term: the longer its monomial may be, the shorter its call.

        It may be a short step from the monomial `near`, and repeat the calls of a `held` term.
        """
        monomials, cofactors = (
            self._near(np.nan_to_num(near) * self.groups.positive),
            self.cofactors,
        )
        own = {calls: 0 for t in held if t.calls for calls in (t.calls, *zip(t.calls))}
        repeats = self._held(list(own), REPEAT)
        reach = int(self.count**0.37) // (2 if held else 1) + 8
        return [
            (monomials, cofactors.first(1).beside(repeats)),
            (monomials.first(reach), cofactors.first(len(cofactors.bits) // (2 if held else 1))),
            (monomials.first(reach // 3), self.functions),
        ]

    def _held(self, products: Sequence[tuple[Call, ...]], bits: float) -> Shelf:
        """Products of calls that some formula holds already, and so are cheap."""
        one, count = constant(1.0, len(self.groups)), len(products)
        values = np.array([evaluate((one.times(*calls),), self.groups) for calls in products], "f")
        values = values.reshape(count, len(self.rows))
        return Shelf(
            np.full(count, bits), values, products.__getitem__, np.zeros(count, int)
        ).distinct()

    def _near(self, exponents: np.ndarray) -> Shelf:
        short = self.monomials
        if not exponents.any():
            return short
        build = lambda i: Addend(1.0, tuple((exponents + short.build(i).exponents).tolist()))
        values = short.values * self.groups.monomials(exponents).astype(np.float32)
        return short.beside(Shelf(short.bits + REPEAT, values, build, short.kinds)).distinct()

    @cached_property
    def cofactors(self) -> Shelf:
        """1, and the shortest powers of calls."""
        one = Shelf(np.zeros(1), self.monomials.values[:1], lambda i: (), np.full(1, -1))
        return one.beside(_raised(self.calls.first(self.count // 9)))

    @cached_property
    def functions(self) -> Shelf:
        """1, and the calls that are no brackets."""
        calls = self.calls.taking(np.flatnonzero(self.calls.kinds > 0)[: self.count // 3])
        alone = replace(calls, bits=calls.bits + 1, build=lambda i: (calls.build(i),))
        return self.cofactors.first(1).beside(alone)

    @cached_property
    def factors(self) -> Shelf:
        """The logarithm of each call, less the power law in it.

        A group that is not positive has no power law, and so is a factor like any other.
        """
        groups, calls = self.groups, self.calls
        odd = np.eye(len(groups))[~groups.positive]
        bare = lambda i: Call(BRACKET, (Addend(1.0, tuple(odd[i].tolist())),))
        values = groups.monomials(odd).astype(np.float32)
        calls = calls.beside(Shelf(np.zeros(len(odd)), values, bare, np.full(len(odd), -1)))
        logs = np.log(np.maximum(abs(calls.values), np.float32(1e-30)))
        terms, kind = self._terms, list(FUNCTIONS).index("exp")
        raising = lambda i: Call("exp", (terms.build(i),))
        bits, kinds = terms.bits + FUNCTIONS["exp"].bits + ONE, np.full(len(terms.bits), kind)
        calls = replace(calls, values=logs).beside(Shelf(bits, terms.values, raising, kinds))
        logs = calls.values
        frame = np.linalg.qr(np.vstack([np.ones(logs.shape[1]), groups.logs[groups.positive]]).T)[0]
        logs -= (logs @ frame.astype(np.float32)) @ frame.T.astype(np.float32)
        logs[np.einsum("ij,ij->i", logs, logs) < 1e-7 * logs.shape[1]] = np.nan
        return Shelf(calls.bits, logs, calls.build, calls.kinds).distinct(scaled=True)

    def _calls(self, terms: Shelf, count: int) -> Shelf:
        shapes, table = _shapes(terms, count // 3), heads(count == self.count)
        h, s, bits = cheapest_pairs(np.array([head.bits for head in table]), shapes.bits, count)
        adds_one = np.array([head.offset == 1 or head.function == "exp" for head in table])
        h, s, bits = (part[~(adds_one[h] & (shapes.kinds[s] < 0))] for part in (h, s, bits))
        sizes = abs(shapes.values) + np.float32(1e-30)
        units = np.array([np.ones(len(sizes)), np.sqrt(sizes).mean(axis=1) ** 2, sizes.max(axis=1)])
        offsets, scales, unit = np.array([head[2:] for head in table])[h].T
        scales = scales / units[unit.astype(int), s]
        kinds = np.array([list(FUNCTIONS).index(head.function) for head in table])[h]
        values = np.empty((len(h), sizes.shape[1]), dtype=np.float32)
        for kind, name in enumerate(FUNCTIONS):
            own = np.flatnonzero(kinds == kind)
            arguments = shapes.values[s[own]] * scales[own, None].astype(np.float32)
            values[own] = apply(name, arguments + offsets[own, None].astype(np.float32))
            if name in PERIODIC:  # too many turns for the rows to follow
                values[own[abs(scales[own]) * units[1, s[own]] > sizes.shape[1] / 4]] = np.nan

        def build(i: int) -> Call:
            lead = (constant(1.0, len(self.groups)),) * table[h[i]].offset
            return Call(table[h[i]].function, lead + scaled(shapes.build(s[i]), float(scales[i])))

        return Shelf(bits, values, build, kinds).distinct()


def _monomials(groups: Groups, spellings: Spellings, count: int) -> Shelf:
    short = lattice(len(groups), count)
    vectors = np.vstack(short @ np.linalg.inv(spellings.changes)).round(12) + 0.0
    bits = np.tile([monomial_bits(row) for row in short.tolist()], len(spellings.changes))
    order = np.argsort(bits, kind="stable")
    order = order[np.sort(np.unique(vectors[order], axis=0, return_index=True)[1])][:count]
    build = lambda i: Addend(1.0, tuple(vectors[order[i]].tolist()))
    values = groups.monomials(vectors[order]).astype(np.float32)
    finite = np.flatnonzero(np.isfinite(values).all(axis=1))
    return Shelf(bits[order], values, build, np.zeros(len(order), dtype=int)).taking(finite)


def _raised(calls: Shelf) -> Shelf:
    prices = np.array([power_bits(power) for power in POWERS])
    p, c, bits = cheapest_pairs(prices, calls.bits, len(calls.bits))
    values = calls.values[c]
    for i, power in enumerate(POWERS[1:].tolist(), 1):
        values[p == i] **= power
    build = lambda i: (calls.build(c[i])._replace(power=float(POWERS[p[i]])),)
    return Shelf(bits, values, build, calls.kinds[c]).distinct()


def _products(monomials: Shelf, calls: Shelf, count: int) -> Shelf:
    prices = calls.bits + ONE * (calls.kinds == 0)  # or brackets in brackets would fill the stock
    calls = replace(calls, bits=prices).taking(np.argsort(prices, kind="stable"))
    m, c, bits = cheapest_pairs(monomials.bits, calls.bits, count)
    m, c, bits = (part[(m > 0) | (calls.kinds[c] > 0)] for part in (m, c, bits))  # no bare bracket
    build = lambda i: monomials.build(m[i]).times(*calls.build(c[i]))
    return Shelf(bits, monomials.values[m] * calls.values[c], build, calls.kinds[c])


def _shapes(terms: Shelf, count: int) -> Shelf:
    """Each term but the constant, and the sums and differences of two. Kind -1 holds a 1.

    A difference is the likelier: it is how a law measures from an origin.
    """
    i, j, bits = cheapest_pairs(terms.bits, terms.bits, count)
    i, j, bits = (np.repeat(part[i < j], 2) for part in (i, j, bits))
    signs = np.resize([-1, 1], len(i)).astype(np.float32)

    def pair(k: int) -> Sum:
        return terms.build(i[k]), terms.build(j[k]).scaled(float(signs[k]))

    values = terms.values[i] + signs[:, None] * terms.values[j]
    single = Shelf(
        terms.bits[1:], terms.values[1:], lambda k: (terms.build(k + 1),), terms.kinds[1:]
    )
    shapes = single.beside(
        Shelf(bits + ONE * (signs > 0), values, pair, np.where(i == 0, -1, 0))
    ).first(count)
    return Shelf(shapes.bits + TERM, shapes.values, shapes.build, shapes.kinds)
