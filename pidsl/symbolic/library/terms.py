"""List a library's terms: admissible in dimension, direction and symmetry, and independent."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np

from pidsl.model import limits
from pidsl.model.components import Expander, Tensor, indices
from pidsl.model.dimension import Dimension, exact
from pidsl.model.errors import PidslError
from pidsl.model.expression import Node, call, written
from pidsl.model.model import Model
from pidsl.model.polynomial import ONE, Atom, Polynomial
from pidsl.model.tasks import Discover, Expression, Given
from pidsl.symbolic.echelon import Echelon, Vector, as_vector
from pidsl.symbolic.library import factors
from pidsl.symbolic.library.carriers import CarrierFinder, Carriers
from pidsl.symbolic.library.contractions import contractions
from pidsl.symbolic.library.factors import Product
from pidsl.symbolic.library.orbits import mirror_bits, orbits
from pidsl.symbolic.relations import Relations


@dataclass(frozen=True, eq=False)
class Term:
    """A field term. With no `carriers`, only a constant of its own can admit it."""

    form: Node  # its op is "," if it has no vector form
    components: tuple[Polynomial, ...]
    missing: Dimension  # that of its coefficient
    carriers: Carriers
    fields: Product = ()  # with `directions`, what it is a product of; none for a user's term
    directions: Product = ()

    @property
    def weight(self) -> int:
        return len(self.directions) + sum(1 + f.space + f.time for f in self.fields)


def component_form(model: Model, entries: Tensor) -> Node:
    if not entries.ndim:
        return written(entries.item(), model.axes)
    return call(",", *(component_form(model, entries[i, ...]) for i in range(len(entries))))


def usable_givens(model: Model, task: Discover) -> list[Given]:
    """A given equation that evolves the fields as the target does would give the answer away."""
    order = max(1, factors.time_order(model, task.target))
    sides = lambda given: (factors.time_order(model, side) for side in (given.left, given.right))
    return [given for given in model.givens if max(sides(given)) < order]


def eliminated_fields(model: Model, givens: Iterable[Given]) -> dict[str, Given]:
    """The fields that an algebraic equation, such as p = rho*R*T, gives in terms of others."""
    found: dict[str, Given] = {}
    for given in sorted(givens, key=str):
        for side, other in ((given.left, given.right), (given.right, given.left)):
            field = factors.bare_field(model, side)
            atoms = [atom for part in other.components for atom in part.atoms()]
            owners = {model.owners[atom.name].name for atom in atoms}
            whole = field and model.quantities[field].rank == side.direction.rank
            plain = all(not any(atom.orders) for atom in atoms)
            if field and whole and plain and not owners & {field, *found}:
                found[field] = given
                break
    return found


class Generator:
    """Yields terms lightest first, so a caller can take as many as it can afford."""

    def __init__(self, model: Model, task: Discover, identities: Iterable[Polynomial] = ()) -> None:
        self.model, self.task, self.expand = model, task, Expander(model)
        self.carriers = CarrierFinder(model, task.powers)
        givens = usable_givens(model, task)
        self.eliminated = eliminated_fields(model, givens)
        excluded = {*self.eliminated, factors.bare_field(model, task.target) or ""}
        self.factors = factors.field_factors(model, task, excluded)
        self.directions = factors.direction_products(model)
        self.residuals = [
            r for g in givens if g not in self.eliminated.values() for r in g.residuals
        ]
        self.relations = Relations([*self.residuals, *identities, *self._pythagoras()])
        direction, self.size = task.target.direction, len(model.space)
        self.shape = (self.size,) * direction.rank
        target = np.array(task.target.components, dtype=object).reshape(self.shape)
        self.symmetric = direction.rank == 2 and bool((target == target.T).all())
        self.symmetry, self.fixed = task.symmetry, direction.fixed or ()
        loose = direction.fixed is None or direction.rank + len(self.fixed) > 2
        if task.symmetry in ("none", "reflection") or loose or self.size < 2:
            self.symmetry, self.fixed = "none" if task.symmetry == "none" else "reflection", ()

    def _pythagoras(self) -> Iterator[Polynomial]:
        for factor in self.factors:
            if factor.node.op == "cos" and "sin" in self.task.functions:
                angle = self.expand(factor.node.args[0]).item()
                yield angle.apply("sin") ** 2 + angle.apply("cos") ** 2 - ONE

    def terms(self, synonyms: bool = False) -> Iterator[Term]:
        """Independent terms. `synonyms` adds those that are sums of others.

        A fit wants them: a law that is one term in one basis is several in another.
        """
        span, target = Echelon(), self.task.target
        span.add(self.vector(target.components), "target")
        steady, seen = not factors.time_order(self.model, target), set()
        for term in self._candidates():
            vector = self.vector(term.components)
            if not vector or (steady and _is_multiple(term.components, target.components)):
                continue
            line = _line(vector)
            if line in seen:
                continue
            seen.add(line)
            if span.add(vector, term):
                yield term
            elif synonyms and term.form.nameable and "target" not in (span.express(vector) or ()):
                yield term

    def all(self) -> tuple[Term, ...]:
        terms = tuple(islice(self.terms(), limits.LIBRARY_TERMS + 1))
        if len(terms) > limits.LIBRARY_TERMS:
            cause = f"this library has more than {limits.LIBRARY_TERMS} terms"
            raise PidslError(cause, self.task.span, "lower `degree` or `order`")
        return terms

    def vector(self, components: Iterable[Polynomial]) -> Vector:
        """Terms are dependent when a combination with constant coefficients vanishes."""
        parts = [self.relations.reduce(part) for part in components]
        if any(self._stand_in(atom) is not None for part in parts for atom in part.atoms()):
            parts = [part.substitute(self._stand_in) for part in parts]
        return as_vector(parts)

    def _stand_in(self, atom: Atom) -> Polynomial | None:
        """A const keeps its direction; other constants get numbers with nothing in common."""
        if atom.orders or atom.axis >= 0:
            return None
        owner = self.model.owners[atom.name]
        if owner.rank and any(owner.values):
            share = self.model.constants[atom.name] / max(map(abs, owner.values))
            return Polynomial.number(exact(Fraction(share).limit_denominator(10**6)))
        return Polynomial.number(3 + 10 * (1 + sorted(self.model.owners).index(atom.name)) ** 3)

    def admissible(self, missing: Dimension) -> list[tuple[Product, Carriers]]:
        """The known directions that a product can take, those with the simplest carrier first."""
        found = [(d, self.carriers.find(missing, factors.held(d))) for d in self.directions]
        found = [pair for pair in found if len(pair[1]) or self.model.any_unknown]
        return sorted(found, key=lambda pair: pair[1].complexity[0] if len(pair[1]) else np.inf)

    def _candidates(self) -> Iterator[Term]:
        yield from map(self._own_term, self.task.terms)
        for fields, missing in factors.products(self.factors, self.task):
            for directions, carriers in self.admissible(missing):
                lacking = missing
                for factor in directions:
                    lacking = lacking / self.model.quantities[factor.name].dimension
                for form, entries in self._invariants(directions + fields):
                    form = form or component_form(self.model, entries)
                    yield Term(form, tuple(entries.flat), lacking, carriers, fields, directions)

    def _own_term(self, term: Expression) -> Term:
        missing = self.task.target.dimension / term.dimension
        carriers = self.carriers.find(missing, {})
        if not len(carriers) and not self.model.any_unknown:
            cause = f"{term} needs a coefficient in [{missing}], and the constants make none"
            raise PidslError(cause, term.node.span, f"declare one: unknown c [{missing}]")
        return Term(term.node, term.components, missing, carriers)

    def _invariants(self, product: Product) -> Iterator[tuple[Node | None, Tensor]]:
        direction = self.task.target.direction
        rank = direction.rank + len(self.fixed)
        if self.symmetry == "rotation":
            named = not self.fixed and all(factor.node.op != "," for factor in product)
            for form in contractions(product, self.size, rank, factors.is_axial(direction)):
                entries = self.expand(form)[(*self.fixed, ...)]
                if self.symmetric and (entries != entries.T).any():
                    form, entries = call("+", form, call("transpose", form)), entries + entries.T
                yield (form, entries) if named else (None, _normalised(entries))
            return
        slots = [self.fixed + index for index in indices(self.size, direction.rank)]
        odd = None if self.symmetry == "none" else mirror_bits(direction.at(self.fixed).odd)
        for whole in orbits(self.expand, product, slots, odd, self.symmetry == "permutation"):
            entries = whole[(*self.fixed, ...)]
            yield None, _normalised(entries + entries.T if self.symmetric else entries)


def _line(vector: Vector) -> frozenset[Any]:
    """The same for all multiples of a vector."""
    lead = vector[min(vector)]
    scale = lead if abs(lead) == 1 else 1 / Fraction(lead)
    return frozenset((key, value * scale) for key, value in vector.items())


def _normalised(entries: Tensor) -> Tensor:
    lead = next((part.key[0][1] for part in entries.flat if part), 1)
    if lead == 1:
        return entries
    scale = Polynomial.number(1 / Fraction(lead))
    return np.array([part * scale for part in entries.flat], dtype=object).reshape(entries.shape)


def _is_multiple(term: tuple[Polynomial, ...], target: tuple[Polynomial, ...]) -> bool:
    """Whether a term is the target times underived fields: where those barely vary, it fits."""
    part, whole = next(((a, b) for a, b in zip(term, target) if b), (ONE, ONE))
    lead = Polynomial(dict(whole.key[:1])) ** -1
    ratios = (Polynomial({m: c}) * lead for m, c in part.terms.items())
    return len(part.terms) == len(whole.terms) and any(
        all(p > 0 and not any(atom.orders) for atom, p in next(iter(ratio.terms)))
        and all(a == b * ratio for a, b in zip(term, target))
        for ratio in ratios
    )
