"""Find the scales that make as many coefficients of some equations as possible equal to 1.

Each variable is written as its scale times a dimensionless variable. The size of a term is then a
product of powers of parameters and scales, and to balance two terms is one linear equation in the
exponents. A scale that is still to be found is a symbol of its own, such as t_0.
"""

from collections.abc import Callable, Iterable, Mapping
from itertools import combinations
from typing import Any

from pidsl.model.polynomial import POWER, Atom, Monomial, Polynomial, monomial
from pidsl.symbolic.group import Exponents
from pidsl.symbolic.nullspace import Echelon, plus

# The power with which a scale leaves each function.
HOMOGENEOUS = {POWER: 1, "abs": 1, "min": 1, "max": 1, "sign": 0, "atan2": 0}
BEAM = 48  # most partial balances that are kept at each step
WORK = 6_000  # the beam narrows until it, times the pairs, times the scales, is below this
PAIRED = 16  # in a longer sum, terms are balanced only against the leading one


def frozen(vector: Exponents) -> tuple[Any, ...]:
    return tuple(sorted(vector.items()))


class Sizer:
    """Splits terms into their size and their dimensionless rest.

    `scales` holds the scale of each scalar variable; every other name is a parameter.
    """

    def __init__(self, scales: Mapping[str, Exponents], axes: tuple[str, ...]) -> None:
        self.scales, self.axes = scales, axes

    def size(self, term: Monomial) -> Exponents:
        size: Exponents = {}
        for atom, power in term:
            size = plus(size, self._atom_size(atom), power)
        return size

    def _atom_size(self, atom: Atom) -> Exponents:
        if atom.function:
            return plus({}, self._reference(atom), HOMOGENEOUS.get(atom.function, 0))
        size = self.scales.get(atom.name, {atom.name: 1})
        for axis, times in zip(self.axes, atom.orders):
            if times:
                size = plus(size, self.scales[axis], -times)
        return size

    def _reference(self, atom: Atom) -> Exponents:
        """The size by which the argument of a function is divided."""
        if atom.function not in HOMOGENEOUS or not atom.argument:
            return {}
        terms = [term for term, _ in atom.argument]
        varying = (term for term in terms if any(a.name in self.scales for a, _ in term))
        return self.size(next(varying, terms[0]))

    def sums(self, terms: Iterable[Monomial], reference: Exponents) -> list[list[Exponents]]:
        """The sizes of the terms of a sum over a reference, and of each sum inside a function."""
        terms = list(terms)
        found: list[list[Exponents]] = [[plus(self.size(term), reference, -1) for term in terms]]
        for atom in sorted({atom for term in terms for atom, _ in term if atom.argument}):
            found += self.sums((term for term, _ in atom.argument), self._reference(atom))
        return found

    def rewrite(
        self, side: Polynomial, reference: Exponents, in_groups: Callable[[Exponents], Exponents]
    ) -> Polynomial:
        """A sum over a reference size, with groups in place of its parameters."""
        terms = []
        for term, coefficient in side.key:
            groups = in_groups(plus(self.size(term), reference, -1))
            factors = [(Atom(name=name), power) for name, power in groups.items()]
            for atom, power in term:
                if atom.argument:
                    inner = self.rewrite(atom.inner, self._reference(atom), in_groups)
                    if inner.value != 1 or atom.function not in (POWER, "abs", "sign"):
                        factors.append((atom._replace(argument=inner.key), power))
                elif atom.function or atom.name in self.scales:
                    factors.append((atom, power))
            terms.append((monomial(factors), coefficient))
        return Polynomial.collect(terms)


def balances(sums: list[list[Exponents]], start: Echelon, symbols: list[str]) -> list[Echelon]:
    """The ways to fix, beyond `start`, all the scales that the equations can fix.

    Every way leaves equally many groups. Each step balances one more pair of terms.
    """
    pairs: list[Exponents] = []
    for sizes in map(distinct, sums):
        pairs += sizes
        pairs += [plus(a, b, -1) for a, b in combinations(sizes * (len(sizes) <= PAIRED), 2)]
    pairs = distinct(map(start.reduce, pairs))
    beam = max(1, min(BEAM, WORK // (1 + len(pairs) * (len(symbols) - len(start)))))
    states = [(start, pairs)]
    while True:
        following: dict[Any, tuple[Echelon, list[Exponents]]] = {}
        for state, ratios in states:
            for ratio in ratios:
                if len(following) < 8 * beam and any(symbol in ratio for symbol in symbols):
                    wider = state.copy()
                    wider.add(ratio)
                    key = tuple(frozen(wider.rows.get(symbol, {})) for symbol in symbols)
                    if key not in following:
                        following[key] = wider, distinct(map(wider.reduce, ratios))
        if not following:
            return [state for state, _ in states]
        states = sorted(following.values(), key=lambda pair: len(pair[1]))[:beam]


def distinct(vectors: Iterable[Exponents]) -> list[Exponents]:
    return [dict(key) for key in sorted(set(map(frozen, vectors)))]
