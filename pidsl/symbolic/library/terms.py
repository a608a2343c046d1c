"""List a library's terms: admissible in dimension, direction and symmetry, and independent."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import islice
from math import factorial
from typing import Any

import numpy as np

from pidsl.model import limits
from pidsl.model.components import Expander, Tensor, indices
from pidsl.model.covariance import transposition_sign
from pidsl.model.dimension import Dimension, Exact
from pidsl.model.errors import PidslError, all_of, located
from pidsl.model.expression import Node, call, written
from pidsl.model.model import Model
from pidsl.model.polynomial import ONE, Polynomial
from pidsl.model.quantity import Role
from pidsl.model.tasks import Discover, Expression
from pidsl.symbolic.echelon import Echelon, Vector, as_vector
from pidsl.symbolic.library import factors
from pidsl.symbolic.library.carriers import CarrierFinder, Carriers
from pidsl.symbolic.library.contractions import contractions, wirings
from pidsl.symbolic.library.factors import Product
from pidsl.symbolic.library.givens import (
    StandIns,
    eliminated_fields,
    remaining_residuals,
    trigonometry,
    usable_givens,
)
from pidsl.symbolic.library.orbits import Scalars, mirror_bits, orbits
from pidsl.symbolic.library.potentials import potentials, without_gradients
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

    def unknowns(self, model: Model, carrier: Mapping[str, Exact]) -> dict[str, Exact]:
        """The powers of the declared unknowns in this term times a carrier."""
        held, names = factors.held(self.directions), (q.name for q in model.having(Role.UNKNOWN))
        totals = {name: carrier.get(name, 0) + held.get(name, 0) for name in names}
        return {name: power for name, power in totals.items() if power}


def component_form(model: Model, entries: Tensor) -> Node:
    if not entries.ndim:
        return written(entries.item(), model.axes)
    return call(",", *(component_form(model, entries[i, ...]) for i in range(len(entries))))


class Generator:
    """Yields terms lightest first, so a caller can take as many as it can afford."""

    def __init__(self, model: Model, task: Discover, identities: Iterable[Polynomial] = ()) -> None:
        self.model, self.task, self.expand = model, task, Expander(model)
        self.identities = tuple(identities)
        self.scalars, self.stand_ins = Scalars(self.expand), StandIns(model)
        self.carriers = CarrierFinder(model, task.powers)
        givens = usable_givens(model, task)
        self.eliminated = eliminated_fields(model, givens)
        self.potentials = potentials(model, task.target, self.carriers)
        unmeasured = (field.name for field in model.having(Role.FIELD) if field.unmeasured)
        excluded = {*self.eliminated, *unmeasured, factors.bare_field(model, task.target) or ""}
        if task.inputs:
            offered = {(model.quantities.get(n) or model.owners.get(n)) for n in task.inputs}
            excluded |= {field.name for field in model.having(Role.FIELD) if field not in offered}
        self.factors = factors.field_factors(model, task, excluded)
        self.directions = factors.direction_products(model)
        self._admissible: dict[Dimension, list[tuple[Product, Carriers]]] = {}
        with limits.library_budget(), located(task.span):
            self.residuals = remaining_residuals(model, givens)
            known = [*self.residuals, *self.identities, *trigonometry(model, task.functions)]
            self.relations = Relations(map(self.stand_ins, known))
        direction, self.size = task.target.direction, model.size
        self.symmetry, self.fixed = task.symmetry, direction.fixed or ()
        loose = direction.fixed is None or direction.rank + len(self.fixed) > 2
        if task.symmetry in ("none", "reflection") or loose or self.size < 2:
            self.symmetry, self.fixed = "none" if task.symmetry == "none" else "reflection", ()
        self.transposition = 0  # the sign that a term of rank 2 shares with its transpose
        if direction.rank + len(self.fixed) == 2:
            self.transposition = transposition_sign(model, task.target.components, direction)

    def varied(self, model: Model | None = None, task: Discover | None = None) -> "Generator":
        return Generator(model or self.model, task or self.task, self.identities)

    def terms(self, synonyms: bool = False) -> Iterator[Term]:
        """Independent terms. `synonyms` adds those that are sums of others.

        A fit wants them: a law that is one term in one basis is several in another.
        """
        span, target = Echelon(), self.task.target
        span.add(self.vector(target.components), "target")
        steady, seen = not factors.time_order(self.model, target), set()
        for term, vector in self._budgeted():
            seen_in_data = any(term.components[slot] for slot in target.slots)
            if not (vector and seen_in_data) or (
                steady and is_multiple(term.components, target.components)
            ):
                continue
            line = line_of(vector)
            if line in seen:
                continue
            seen.add(line)
            if (
                span.add(vector, term)
                or synonyms
                and term.form.nameable
                and "target" not in (span.express(vector) or ())
            ):
                yield term

    def _budgeted(self) -> Iterator[tuple[Term, Vector]]:
        candidates = self._candidates()
        while True:
            with limits.library_budget(), located(self.task.span):
                if (term := next(candidates, None)) is None:
                    return
                vector = self.vector(term.components)
            yield term, vector

    def all(self) -> tuple[Term, ...]:
        """Counting is far quicker than building, so too large a library is refused at once."""
        with limits.library_budget(), located(self.task.span):
            count = 0.0
            for fields, missing in factors.products(self.factors, self.task):
                for directions, _ in self.admissible(missing):
                    if (count := count + self._count(directions + fields)) > limits.LIBRARY_TERMS:
                        cause = f"this library has more than {limits.LIBRARY_TERMS} candidates"
                        raise PidslError(cause, hint="lower `degree` or `order`")
        return tuple(self.terms())

    def _count(self, product: Product) -> float:
        """About how many candidates `_invariants` gives."""
        direction = self.task.target.direction
        limits.spend(20)
        if self.symmetry == "rotation":
            found = wirings(product, self.size, direction.rank + len(self.fixed), direction.axial)
            return sum(1 for _ in islice(found, limits.LIBRARY_TERMS + 1))
        by_bits, slots = self.scalars.count(product), list(indices(self.size, direction.rank))
        if self.symmetry == "none":
            return by_bits.total() * len(slots)
        count = sum(by_bits[mirror_bits(direction.at(slot).odd)] for slot in slots)
        return count / (factorial(self.size) if self.symmetry == "permutation" else 1)

    def vector(self, components: Iterable[Polynomial]) -> Vector:
        """Terms are dependent when a combination with constant coefficients vanishes.

        Beside an unmeasured potential, it is enough that the combination is a gradient.
        """
        components = list(components)
        if self.potentials and len(components) == self.size:
            components = without_gradients(self.model.chart, components)
        reduced = (self.relations.reduce(self.stand_ins(part)) for part in components)
        return as_vector(map(self.model.chart.simplified, reduced))

    def span(self, terms: Iterable[Term]) -> Callable[[Term], bool]:
        """A test of whether a term is a sum of these, with constant coefficients."""
        span = Echelon()
        for term in terms:
            span.add(self.vector(term.components), term)
        return lambda term: span.express(self.vector(term.components)) is not None

    def admissible(self, missing: Dimension) -> list[tuple[Product, Carriers]]:
        """The known directions that a product can take, those with the simplest carrier first."""
        if (found := self._admissible.get(missing)) is None:
            limits.spend(5 * len(self.directions))
            found = [(d, self.carriers.find(missing, factors.held(d))) for d in self.directions]
            found = [pair for pair in found if len(pair[1]) or self.model.any_unknown]
            found.sort(key=lambda pair: pair[1].complexity[0] if len(pair[1]) else np.inf)
            self._admissible[missing] = found
        return found

    def _candidates(self) -> Iterator[Term]:
        yield from all_of(partial(self._own_term, term) for term in self.task.terms)
        for fields, missing in factors.products(self.factors, self.task):
            for directions, carriers in self.admissible(missing):
                lacking = missing
                for factor in directions:
                    lacking = lacking / self.model.quantities[factor.name].dimension
                for form, entries in self._invariants(directions + fields):
                    form = form or component_form(self.model, entries)
                    limits.spend(20 + 25 * sum(len(part.terms) for part in entries.flat))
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
            for form in contractions(product, self.size, rank, direction.axial):
                whole = self.expand(form)
                if (entries := self._like_target(whole)) is not whole:
                    other = call("transpose", form)
                    form = call("+", form, other if self.transposition > 0 else call("neg", other))
                yield (form, entries) if named else (None, self._component(entries))
            return
        slots = [self.fixed + index for index in indices(self.size, direction.rank)]
        odd = None if self.symmetry == "none" else mirror_bits(direction.at(self.fixed).odd)
        for whole in orbits(self.scalars, product, slots, odd, self.symmetry == "permutation"):
            yield None, self._component(self._like_target(self.scalars.written(whole)))

    def _like_target(self, whole: Tensor) -> Tensor:
        """The symmetric or antisymmetric part, where the target is so."""
        if not self.transposition:
            return whole
        image = whole.T if self.transposition > 0 else -whole.T
        return whole if (whole == image).all() else whole + image

    def _component(self, whole: Tensor) -> Tensor:
        return _normalised(np.asarray(whole[self.fixed], dtype=object))


def line_of(vector: Vector) -> frozenset[Any]:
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


def is_multiple(term: tuple[Polynomial, ...], target: tuple[Polynomial, ...]) -> bool:
    """Whether a term is the target times underived fields: where those barely vary, it fits."""
    part, whole = next(((a, b) for a, b in zip(term, target) if b), (ONE, ONE))
    lead = Polynomial(dict(whole.key[:1])) ** -1
    ratios = (Polynomial({m: c}) * lead for m, c in part.terms.items())
    return len(part.terms) == len(whole.terms) and any(
        all(p > 0 and not any(atom.orders) for atom, p in next(iter(ratio.terms)))
        and all(a == b * ratio for a, b in zip(term, target))
        for ratio in ratios
    )
