"""What the `given` equations and the known constants make equal in a library."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cache
from typing import Any

from pidsl.model import limits
from pidsl.model.dimension import Exact, exact
from pidsl.model.model import Model
from pidsl.model.polynomial import ONE, Atom, Monomial, Polynomial
from pidsl.model.quantity import Role
from pidsl.model.tasks import Discover, Expression, Given
from pidsl.symbolic.library.factors import bare_field, time_order


def usable_givens(model: Model, task: Discover) -> list[Given]:
    """A given equation that evolves the fields as the target does would give the answer away."""
    order = max(1, time_order(model, task.target))
    sides = lambda given: (time_order(model, side) for side in (given.left, given.right))
    return [given for given in model.givens if max(sides(given)) < order]


def eliminated_fields(model: Model, givens: Iterable[Given]) -> dict[str, Given]:
    """The fields that an algebraic equation, such as p = rho*R*T, gives in terms of others."""
    return {field: given for field, (given, _) in _definitions(model, givens).items()}


def _definitions(model: Model, givens: Iterable[Given]) -> dict[str, tuple[Given, Expression]]:
    found: dict[str, tuple[Given, Expression]] = {}
    needs: dict[str, set[str]] = {}
    for given in sorted(givens, key=str):
        for side, other in ((given.left, given.right), (given.right, given.left)):
            field = bare_field(model, side)
            if not field or field in found:
                continue
            atoms = [atom for part in other.components for atom in part.atoms()]
            used = {model.owners[atom.name].name for atom in atoms}
            used = used.union(*(needs.get(name, ()) for name in used))
            whole = len(model.quantities[field].components) == len(side.components)
            if whole and field not in used and not any(any(atom.orders) for atom in atoms):
                needs = {key: old | used if field in old else old for key, old in needs.items()}
                found[field], needs[field] = (given, other), used
                break
    return found


def remaining_residuals(model: Model, givens: list[Given]) -> list[Polynomial]:
    """The equations that eliminate no field, in terms of the fields that remain."""
    definitions = _definitions(model, givens)
    images = {
        name: part
        for field, (_, value) in definitions.items()
        for name, part in zip(model.quantities[field].components, value.components)
    }

    def without(polynomial: Polynomial) -> Polynomial:
        while any(atom.name in images for atom in polynomial.atoms()):
            polynomial = polynomial.substitute(image)
        return polynomial

    def image(atom: Atom) -> Polynomial | None:
        return images[atom.name].derived(atom.orders) if atom.name in images else None

    spent = [given for given, _ in definitions.values()]
    return [without(r) for given in givens if given not in spent for r in given.residuals]


def trigonometry(model: Model, functions: tuple[str, ...]) -> Iterator[Polynomial]:
    """The identities between the functions of each dimensionless field."""
    for field in model.having(Role.FIELD) if len(functions) > 1 else ():
        if field.dimension.dimensionless and len(field.components) == 1:
            angle = Polynomial.of(model.atom(field.components[0]))
            sin, cos, tan = map(angle.apply, ("sin", "cos", "tan"))
            yield from (sin**2 + cos**2 - ONE, tan * cos - sin)


class StandIns:
    """Numbers in place of constants, so that terms which differ only in those look alike.

    A const vector keeps its direction; other constants get numbers with nothing in common.
    """

    def __init__(self, model: Model) -> None:
        self.numbers: dict[Any, Exact] = {}
        self._value = cache(self._value_of)
        for quantity in model.having(Role.PARAM, Role.CONST, Role.UNKNOWN):
            for name in quantity.components:
                if quantity.values and (quantity.rank or not any(quantity.values)):
                    share = model.constants[name] / (max(map(abs, quantity.values)) or 1)
                    self.numbers[model.atom(name)] = exact(Fraction(share).limit_denominator(10**6))
                else:
                    self._number(model.atom(name))

    def __call__(self, polynomial: Polynomial) -> Polynomial:
        if all(atom.orders for product in polynomial.terms for atom, _ in product):
            return polynomial
        return Polynomial.collect(self._term(*term) for term in polynomial.terms.items())

    def _term(self, product: Monomial, coefficient: Any) -> tuple[Monomial, Any]:
        limits.spend(len(product))
        varying = []
        for factor in product:
            if factor[0].orders or (value := self._value(*factor)) is None:
                varying.append(factor)
            else:
                coefficient *= value
        return tuple(varying), coefficient

    def _value_of(self, atom: Atom, power: Exact) -> Exact | None:
        if any(a.orders or a.axis >= 0 for a in Polynomial.of(atom).atoms()):
            return None
        if isinstance(power, int) and (power > 0 or self._number(atom)):
            return exact(Fraction(self._number(atom)) ** power)
        return self._number((atom, power))

    def _number(self, key: Any) -> Exact:
        return self.numbers.setdefault(key, 3 + 10 * (1 + len(self.numbers)) ** 3)
