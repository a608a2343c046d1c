"""Rewrite expressions with known equations, so that equal ones look the same."""

from collections.abc import Iterable
from itertools import combinations
from typing import Any

from pidsl.model.polynomial import ONE, Atom, Monomial, Polynomial


class Relations:
    """Each equation `residual = 0` is solved for its highest derivative.

    That derivative is then replaced wherever it, or a derivative of it, stands: div(V) = 0 turns
    v_y into -u_x, and v_xy into -u_xx.
    """

    def __init__(self, residuals: Iterable[Polynomial] = ()) -> None:
        self.rules: dict[Atom, Polynomial] = {}
        self.powers: dict[Atom, tuple[int, Polynomial]] = {}  # such as cos^2 = 1 - sin^2
        self._images: dict[Atom, Polynomial | None] = {}
        for residual in sorted(filter(None, residuals), key=lambda r: (_highest(r), r.key)):
            self._solve(self.reduce(residual))
        for (a, left), (b, right) in combinations(list(self.rules.items()), 2):
            if a.name == b.name:  # both rules reach a common derivative, and must agree there
                common = tuple(map(max, a.orders, b.orders))
                self._solve(self.reduce(_raise(left, a, common) - _raise(right, b, common)))

    def __bool__(self) -> bool:
        return bool(self.rules or self.powers)

    def _solve(self, residual: Polynomial) -> None:
        variables = {a for m in residual.terms for a, _ in m if a.orders or any(a.inner.atoms())}
        highest = [a for a in variables if sum(a.orders) == _highest(residual)]
        highest.sort(key=lambda a: a.function)
        for atom in sorted(highest, key=lambda a: (a.orders[::-1], a.name), reverse=True):
            holding = {m: c for m, c in residual.terms.items() if atom in dict(m)}
            rest = residual - Polynomial(holding)
            power = dict(next(iter(holding)))[atom]
            cofactor = Polynomial(holding) * Polynomial.of(atom, -power)
            alone = len(holding) == 1 and atom not in {*rest.atoms(), *cofactor.atoms()}
            if not alone or not isinstance(power, int) or power < 1:
                continue
            if power > 1:
                self.powers[atom] = power, -rest * cofactor**-1
            elif atom.orders:
                self.rules[atom] = -rest * cofactor**-1
            else:
                continue
            self._images.clear()
            return

    def reduce(self, polynomial: Polynomial) -> Polynomial:
        if any(self._image(atom) is not None for atom in polynomial.atoms()):
            polynomial = polynomial.substitute(self._image)
        if self.powers:
            polynomial = Polynomial.sum(self._lower(*term) for term in polynomial.terms.items())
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
        term = Polynomial({product: coefficient})
        for atom, power in product:
            limit, image = self.powers.get(atom, (0, ONE))
            if 0 < limit <= power:
                return self.reduce(term * Polynomial.of(atom, -limit) * image)
        return term


def _highest(polynomial: Polynomial) -> int:
    return max((sum(atom.orders) for atom in polynomial.atoms()), default=0)


def _raise(image: Polynomial, lead: Atom, orders: tuple[int, ...]) -> Polynomial:
    return image.derived(want - have for want, have in zip(orders, lead.orders))
