"""Rewrite expressions with known equations, so that equal ones look the same."""

from collections.abc import Iterable, Iterator
from typing import Any

from pidsl.model import limits
from pidsl.model.dimension import Exact
from pidsl.model.polynomial import Atom, Monomial, Polynomial, monomial

MOST_CONSEQUENCES = 30  # equations derived from the given ones


class Relations:
    """Each equation `residual = 0` is solved for its highest derivative.

    That derivative is then replaced wherever it, or a derivative of it, stands: div(V) = 0 turns
    v_y into -u_x, and v_xy into -u_xx. An equation that cannot be solved so replaces its leading
    product, as in sin^2 = 1 - cos^2. Every replacement is lower in `_rank`, so rewriting ends.
    It never changes a value, but may miss a remote consequence of nonlinear equations.
    """

    def __init__(self, residuals: Iterable[Polynomial] = ()) -> None:
        self.rules: dict[Atom, Polynomial] = {}
        self.products: dict[Monomial, Polynomial] = {}
        self._images: dict[Atom, Polynomial | None] = {}
        given = sorted(filter(None, residuals), key=lambda r: (_highest(r), r.key))
        waiting = [(residual, True) for residual in given]
        for residual, original in waiting:
            room = len(given) + MOST_CONSEQUENCES - len(waiting)
            consequences = self._solve(self.reduce(residual), original)
            waiting += [(new, False) for new in consequences if new][:room]

    def __bool__(self) -> bool:
        return bool(self.rules or self.products)

    def _solve(self, residual: Polynomial, original: bool) -> list[Polynomial]:
        """Make a rule of an equation, and return the further equations that follow."""
        residual = _without_denominators(residual)
        lead = max(residual.terms, key=_ranks, default=())
        if not any(atom.orders for atom in Polynomial({lead: 1}).atoms()):
            return []
        top, power = max(lead, key=lambda factor: _rank(factor[0]))
        rest = Polynomial({m: c for m, c in residual.terms.items() if m != lead})
        image = -rest * Polynomial({(): residual.terms[lead]}) ** -1
        self._images.clear()
        if top.orders and power == 1 and top not in rest.atoms():
            image *= Polynomial({tuple(f for f in lead if f[0] != top): 1}) ** -1
            consequences = list(self._crossed(top, image))
            self.rules[top] = image
            return consequences
        self.products[lead] = image
        axes = max(len(atom.orders) for atom in residual.atoms())
        return [residual.diff(axis) for axis in range(axes)] if original else []

    def _crossed(self, lead: Atom, image: Polynomial) -> Iterator[Polynomial]:
        """Two rules for one field reach a common derivative, and must agree there."""
        for other, its_image in self.rules.items():
            common = tuple(map(max, lead.orders, other.orders))
            if other.name == lead.name and sum(common) <= limits.ORDER:
                yield _raise(image, lead, common) - _raise(its_image, other, common)

    def reduce(self, polynomial: Polynomial) -> Polynomial:
        while self:
            if self.rules and any(self._image(atom) is not None for atom in polynomial.atoms()):
                polynomial = polynomial.substitute(self._image)
            if not self.products:
                break
            lowered = Polynomial.sum(self._lower(*term) for term in polynomial.terms.items())
            if lowered == polynomial:
                break
            polynomial = lowered
        return polynomial

    def _image(self, atom: Atom) -> Polynomial | None:
        if atom not in self._images:
            self._images[atom] = next(
                (
                    self.reduce(_raise(image, lead, atom.orders))
                    for lead, image in self.rules.items()
                    if lead.name == atom.name and all(map(int.__le__, lead.orders, atom.orders))
                ),
                None,
            )
        return self._images[atom]

    def _lower(self, product: Monomial, coefficient: Any) -> Polynomial:
        powers = dict(product)
        limits.spend(4 + len(self.products))
        for lead, image in self.products.items():
            if all(powers.get(atom, 0) >= power for atom, power in lead):
                cofactor = monomial((*product, *((atom, -power) for atom, power in lead)))
                return Polynomial({cofactor: coefficient}) * image
        return Polynomial({product: coefficient})


def _rank(atom: Atom) -> tuple[Any, ...]:
    """Constants, then fields by their derivatives; a function stands above what it holds."""
    if not atom.function:
        return sum(atom.orders), atom.orders[::-1], atom.name, 0, atom
    inner = [_rank(held) for product in atom.inner.terms for held, _ in product]
    *highest, depth, _ = max(inner, default=(0, (), "", 0, None))
    return *highest, depth + 1, atom


def _ranks(product: Monomial) -> list[tuple[Any, ...]]:
    return sorted(((_rank(atom), power) for atom, power in product), reverse=True)


def _without_denominators(residual: Polynomial) -> Polynomial:
    lowest: dict[Atom, Exact] = {}
    for product in residual.terms:
        for atom, power in product:
            lowest[atom] = min(power, lowest.get(atom, 0))
    return residual * Polynomial({monomial((a, -p) for a, p in lowest.items()): 1})


def _highest(polynomial: Polynomial) -> int:
    return max((sum(atom.orders) for atom in polynomial.atoms()), default=0)


def _raise(image: Polynomial, lead: Atom, orders: tuple[int, ...]) -> Polynomial:
    return image.derived(want - have for want, have in zip(orders, lead.orders))
