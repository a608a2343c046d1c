"""Integrate by parts: write a polynomial as derivatives of the least differentiated products.

The decomposition is linear. So where a sum of terms is a total derivative, as the terms of
div(rho*outer(V, V)) are, what cannot be moved in each of them cancels exactly in the sum.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from math import comb, prod
from operator import sub

from pidsl.model.polynomial import LEARNT, Atom, Monomial, Polynomial, monomial
from pidsl.symbolic.echelon import Echelon
from pidsl.symbolic.relations import Relations

# Exact elimination over more products than this is slow, and gains little: a term with so many
# factors and derivatives keeps most of them anyway. It is differenced as it stands.
LARGEST_FAMILY = 130
LEVEL = "mean of "  # before a field's name, it makes that of a constant

Orders = tuple[int, ...]
Family = tuple[tuple[str, ...], Orders]  # the factors' names, and their derivatives in all


def is_homogeneous(residual: Polynomial) -> bool:
    """Whether an identity is a sum of single derivatives of one order, as div(V) = 0 is."""
    linear = all(len(m) == 1 and m[0][1] == 1 and m[0][0].orders for m in residual.terms)
    return linear and len({sum(atom.orders) for atom in residual.atoms()}) == 1


@lru_cache(maxsize=16)
def integrator(axes: int, identities: tuple[Polynomial, ...]) -> "Integrator":
    return Integrator(axes, identities)


class Integrator:
    """Linear identities let more be moved: with div(V) = 0, dot(V, grad(V)) is a divergence."""

    def __init__(self, axes: int, identities: tuple[Polynomial, ...]) -> None:
        self.unmoved = (0,) * axes
        self.relations = Relations(identities)
        self.trades = [list(identity.atoms()) for identity in identities]
        self._spans: dict[Family, tuple[Echelon, Iterator[None]]] = {}
        self._done: dict[Monomial, dict[Orders, Polynomial]] = {}

    def __call__(self, polynomial: Polynomial) -> dict[Orders, Polynomial]:
        """The polynomial is the sum of each value, differentiated as its key says."""
        parts = defaultdict(list)
        for factors, coefficient in self.relations.reduce(polynomial).terms.items():
            known = Polynomial({tuple(f for f in factors if not holds_field(f[0])): coefficient})
            measured = tuple(f for f in factors if holds_field(f[0]))
            for orders, inner in self._monomial(measured).items():
                for moved, part in _behind(known, orders, inner):
                    parts[moved].append(part)
        return {
            orders: total for orders, items in parts.items() if (total := Polynomial.sum(items))
        }

    def _monomial(self, factors: Monomial) -> dict[Orders, Polynomial]:
        if through := _through_a_function(factors):
            return {through[0]: through[1], self.unmoved: through[2]}
        whole = all(not atom.function and isinstance(p, int) and p > 0 for atom, p in factors)
        if not whole or not any(any(atom.orders) for atom, _ in factors):
            return {self.unmoved: Polynomial({factors: 1})}
        if factors not in self._done:
            self._done[factors] = self._decompose(factors)
        return self._done[factors]

    def _decompose(self, factors: Monomial) -> dict[Orders, Polynomial]:
        relatives = self._relatives(_family(factors))
        size = sum(prod(comb(n + len(names), n) for n in total) for names, total in relatives)
        if size > LARGEST_FAMILY and len(factors) + factors[0][1] > 2:
            whole = Polynomial({factors: 1})
            return (
                integrator(len(self.unmoved), ())(whole) if self.trades else {self.unmoved: whole}
            )
        span, growth = self._span(relatives)
        while (recipe := span.express({factors: 1})) is None:
            next(growth)
        pieces = defaultdict(list)
        for (orders, inner), coefficient in recipe.items():
            pieces[orders].append((inner, coefficient))
        return {orders: Polynomial.collect(pairs) for orders, pairs in pieces.items()}

    def _span(self, relatives: list[Family]) -> tuple[Echelon, Iterator[None]]:
        if relatives[0] not in self._spans:
            span = Echelon()
            self._spans[relatives[0]] = span, self._grow(span, relatives)
        return self._spans[relatives[0]]

    def _relatives(self, family: Family) -> list[Family]:
        """The families that the identities connect to this one."""
        found = [family]
        for names, total in found:
            for old, new in (pair for atoms in self.trades for pair in product(atoms, repeat=2)):
                orders = tuple(t - a + b for t, a, b in zip(total, old.orders, new.orders))
                if old.name in names and all(map(int.__ge__, total, old.orders)):
                    at = names.index(old.name)
                    other = tuple(sorted((*names[:at], new.name, *names[at + 1 :]))), orders
                    found += [other] if other not in found else []
        return sorted(found)

    def _grow(self, span: Echelon, families: list[Family]) -> Iterator[None]:
        """Add derivatives of products, pausing after each number of derivatives left inside."""
        for inside in range(max(sum(total) for _, total in families) + 1):
            generators = {
                (tuple(t - k for t, k in zip(total, kept)), inner)
                for names, total in families
                for kept in product(*(range(t + 1) for t in total))
                if sum(kept) == inside
                for inner in _distributions(names, kept)
            }
            lowest = lambda pair: (max(sum(atom.orders) for atom, _ in pair[1]), pair)
            for orders, inner in sorted(generators, key=lowest):
                derived = self.relations.reduce(Polynomial({inner: 1}).derived(orders))
                span.add(derived.terms, (orders, inner))
            yield


def varies(atom: Atom) -> bool:
    return bool(atom.orders) or atom.axis >= 0 or any(map(varies, atom.inner.atoms()))


def holds_field(atom: Atom) -> bool:
    return any(map(holds_field, atom.inner.atoms())) if atom.function else bool(atom.orders)


def _behind(
    known: Polynomial, orders: Orders, inner: Polynomial
) -> Iterator[tuple[Orders, Polynomial]]:
    """Leibniz's rule backwards: take a factor, such as 1/r, inside a derivative of `inner`.

    The pieces cancel for a constant, but their sums do so only nearly. So `inner` is taken about
    its level, lest a large mean leak into them.
    """
    if not any(orders) or not any(atom.axis >= 0 for atom in known.atoms()):
        yield orders, inner * known
        return
    if not any(atom.function or any(atom.orders) for m in inner.terms for atom, _ in m):
        inner -= inner.substitute(lambda atom: Polynomial.of(Atom(name=LEVEL + atom.name)))
    for taken in product(*(range(n + 1) for n in orders)):
        count = (-1) ** sum(taken) * prod(map(comb, orders, taken))
        yield tuple(map(sub, orders, taken)), inner * _derived(known, taken).scaled(count)


@lru_cache(maxsize=4096)
def _derived(known: Polynomial, orders: Orders) -> Polynomial:
    return known.derived(orders)


def _through_a_function(factors: Monomial) -> tuple[Orders, Polynomial, Polynomial] | None:
    """D(c) times a derivative of c is that derivative of D's antiderivative, and a rest.

    In div(D*grad(c)) the rests cancel.
    """
    if len(factors) != 2 or factors[0][1] != 1 or factors[1][1] != 1:
        return None
    (slope, _), (function, _) = factors
    if function.function != LEARNT or slope.function or not any(slope.orders):
        return None
    if slope.name != next(function.inner.atoms()).name:
        return None
    primitive = Polynomial.of(function.derived(0, -1))
    return slope.orders, primitive, Polynomial({factors: 1}) - primitive.derived(slope.orders)


def _family(factors: Monomial) -> Family:
    atoms = [atom for atom, power in factors for _ in range(int(power))]
    return tuple(sorted(a.name for a in atoms)), tuple(map(sum, zip(*(a.orders for a in atoms))))


def _distributions(names: tuple[str, ...], orders: Orders) -> set[Monomial]:
    """Every product of these fields that has these derivatives in all."""
    if len(names) == 1:
        return {((Atom(name=names[0], orders=orders), 1),)}
    return {
        monomial(((Atom(name=names[0], orders=own), 1), *rest))
        for own in product(*(range(n + 1) for n in orders))
        for rest in _distributions(names[1:], tuple(n - k for n, k in zip(orders, own)))
    }
