"""Make equations dimensionless: their scales, the fewest groups, and what is left of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice, product
from typing import Any

from pidsl.model.dimension import exact
from pidsl.model.errors import PidslError
from pidsl.model.expression import Node
from pidsl.model.model import Model
from pidsl.model.polynomial import Monomial, Polynomial
from pidsl.model.quantity import Role
from pidsl.symbolic.balance import Sizer, balances, distinct, frozen
from pidsl.symbolic.forms import definitions, vector_forms
from pidsl.symbolic.group import Exponents, Group, numbered
from pidsl.symbolic.kinds import Cast
from pidsl.symbolic.naming import customary
from pidsl.symbolic.nullspace import Echelon, complexity, parallel, plus
from pidsl.symbolic.span import ordered
from pidsl.symbolic.variables import PARAMETERS, families

Equation = tuple[Polynomial, Polynomial]
CHOICES = 64  # combinations of declared scales that are compared


@dataclass(frozen=True)
class Scaling:
    """In `equations` and `forms`, each variable stands for itself divided by its scale."""

    scales: Mapping[str, Exponents]  # by axis and field; a vector's components share its scale
    groups: tuple[Group, ...]
    equations: tuple[Equation, ...]
    notes: tuple[str, ...] = ()
    forms: tuple[tuple[Node, Node], ...] = ()  # of `given` equations, as they were written


def nondimensionalize(
    model: Model, equations: Sequence[Equation], fixed: Mapping[str, Exponents] | None = None
) -> Scaling:
    """The simplest scaling. A parameter with a variable's dimension is that variable's scale,
    unless `fixed` gives another; the other scales make coefficients 1."""
    problem = _Problem(model, equations, fixed or {})
    return problem.scaling(problem.ranked(problem.declared())[0])


def scalings(model: Model, equations: Sequence[Equation], limit: int = 8) -> list[Scaling]:
    """The scalings that balance different terms, the simplest first.

    After those with the declared scales come those that derive the time's, then every scale.
    """
    problem = _Problem(model, equations, {})
    states: list[Echelon] = []
    starts: list[Echelon] = []
    for derived in [(), (Role.TIME,), tuple(Role)]:
        start = problem.declared(derived)
        if len(states) < limit and start not in starts:
            starts.append(start)
            states += [state for state in problem.ranked(start) if state not in states]
    return [problem.scaling(state) for state in states[:limit]]


def scale_givens(model: Model, fixed: Mapping[str, Exponents] | None = None) -> Scaling:
    """The `given` equations made dimensionless, in components and in vector form."""
    if not model.givens:
        raise PidslError(
            f"{model.file} has no equation to make dimensionless",
            hint="state one, such as: given dt(T) = alpha*lap(T)",
        )
    for given in model.givens:
        held = (model.owners[atom.name] for part in given.residuals for atom in part.atoms())
        if function := next((owner for owner in held if owner.arguments), None):
            cause = f"the function {function.name} has no scale that would make it dimensionless"
            raise PidslError(cause, given.span, "put a constant of its unit in its place")
    parts = [list(zip(g.left.components, g.right.components)) for g in model.givens]
    scaling = nondimensionalize(model, [equation for part in parts for equation in part], fixed)
    scaled = iter(scaling.equations)
    forms = []
    for given, part in zip(model.givens, parts):
        components = list(islice(scaled, len(part)))
        forms += vector_forms(model, given, scaling.scales, scaling.groups, components)
    return replace(scaling, forms=tuple(forms))


def _leading(model: Model, equation: Equation) -> tuple[Monomial, Any]:
    """The term with the highest time derivative, else the left one with the highest derivative."""

    def rank(side: int, term: Monomial) -> tuple[int, ...]:
        orders = [atom.orders for atom, _ in term if atom.orders]
        in_time = max((order[-1] for order in orders), default=0) if model.time else 0
        return in_time, bool(orders), -side, max(map(sum, orders), default=0), -len(term)

    terms = [(rank(i, t), t, c) for i, side in enumerate(equation) for t, c in side.key]
    return max(terms, key=lambda entry: entry[0])[1:] if terms else ((), 1)


class _Problem:
    """Equations with the sizes of their terms. A state is an Echelon that solves for scales."""

    def __init__(
        self, model: Model, equations: Sequence[Equation], fixed: Mapping[str, Exponents]
    ) -> None:
        self.model, self.cast, self.equations = model, Cast(model), equations
        sides = [side for equation in equations for side in equation]
        self.families = families(self.cast, sides, fixed)
        self.symbols = [family.symbol for family in self.families]
        scales = {name: {f.symbol: 1} for f in self.families for name in f.members}
        names = {atom.name for side in sides for atom in side.atoms()}
        self.vectors = [q for q in model.having(*PARAMETERS) if q.rank and names & {*q.components}]
        scales |= {name: {q.name: 1} for q in self.vectors for name in q.components}
        self.sizer = Sizer(scales, model.axes)
        self.leaders = [_leading(model, equation) for equation in equations]
        self.sums = [
            sizes
            for (left, right), (leader, _) in zip(equations, self.leaders)
            for sizes in self.sizer.sums([*left.terms, *right.terms], self.sizer.size(leader))
        ]
        self.sizes = [size for sizes in self.sums for size in distinct(sizes)]

    def _order(self, name: str) -> tuple[int, str]:
        return self.symbols.index(name) if name in self.symbols else len(self.symbols), name

    def declared(self, derived: Collection[Role] = ()) -> Echelon:
        """The state with the fixed and declared scales; of several, those with fewest groups."""
        kept = lambda family: family.role not in derived or family.dimension.dimensionless
        given = [family for family in self.families if family.options and kept(family)]
        sizes = distinct(self.sizes)
        states = [
            Echelon((plus({f.symbol: 1}, s, -1) for f, s in zip(given, scales)), self._order)
            for scales in islice(product(*(family.options for family in given)), CHOICES)
        ]
        return min(states, key=lambda state: len(Echelon(map(state.reduce, sizes))))

    def ranked(self, start: Echelon) -> list[Echelon]:
        states = [self._settled(state) for state in balances(self.sums, start, self.symbols)]
        return sorted(states, key=self._cost)

    def _settled(self, state: Echelon) -> Echelon:
        """A dimensionless variable that the equations leave free stays as it is."""
        for family in self.families:
            if family.dimension.dimensionless and family.symbol not in state.rows:
                state.add({family.symbol: 1})
        return state

    def _cost(self, state: Echelon) -> tuple[Any, ...]:
        scales = [state.reduce({symbol: 1}) for symbol in self.symbols]
        coefficients = [c for c in map(state.reduce, self.sizes) if c]
        needless = sum(bool(s) for s, f in zip(scales, self.families) if f.dimension.dimensionless)
        written = sum(map(complexity, scales)) + sum(map(complexity, distinct(coefficients))) / 4
        return needless, len(coefficients), written, list(map(frozen, scales))

    def _groups(self, coefficients: list[Exponents]) -> list[Group]:
        """Named numbers that multiply a term, other named numbers, then the coefficients."""
        span, chosen = Echelon(coefficients), Echelon()
        names = {name for coefficient in coefficients for name in coefficient}
        named = [group for group in customary(self.cast, names, span.__contains__) if group.name]
        named.sort(key=lambda g: not any(parallel(dict(g.powers), c) for c in coefficients))
        plain = [ordered(self.cast, c) for c in sorted(coefficients, key=complexity)]
        return numbered(self.model, [g for g in named + plain if chosen.add(dict(g.powers))])

    def scaling(self, state: Echelon) -> Scaling:
        groups = self._groups(distinct(map(state.reduce, self.sizes)))
        table = definitions(groups)
        in_groups = lambda size: table.reduce(state.reduce(size))
        equations = []
        for equation, (leader, number) in zip(self.equations, self.leaders):
            size = self.sizer.size(leader)
            left, right = (_over(self.sizer.rewrite(s, size, in_groups), number) for s in equation)
            equations.append((left, right))
        return Scaling(self._scales(state), tuple(groups), tuple(equations), self._notes(state))

    def _scales(self, state: Echelon) -> dict[str, Exponents]:
        scales: dict[str, Exponents] = {}
        split = [{self.cast.owner(name) for name in f.members} for f in self.families]
        for family in self.families:
            scale = dict(ordered(self.cast, state.reduce({family.symbol: 1})).powers)
            for name in family.members:
                owner = self.cast.owner(name)
                scales[owner if sum(owner in owners for owners in split) == 1 else name] = scale
        axes = [axis for axis in self.model.axes if axis in scales]
        return {name: scales[name] for name in [*axes, *sorted(scales)]}

    def _notes(self, state: Echelon) -> tuple[str, ...]:
        notes = [
            f"The equations set no scale for {', '.join(family.members)}: {family.symbol} is "
            f"any value in [{family.dimension}], such as one from the boundary or the start."
            for family in self.families
            if family.symbol not in state.rows
        ]
        notes += [
            f"In the groups {q.name} is a magnitude; in the equations it is divided by that."
            for q in self.vectors
        ]
        return tuple(notes)


def _over(side: Polynomial, number: Any) -> Polynomial:
    """Divide, since multiplying a float by its reciprocal need not give exactly 1."""

    def quotient(c: Any) -> Any:
        if isinstance(c, float) or isinstance(number, float):
            return 1 if c == number else c / number
        return exact(Fraction(c, number))

    return Polynomial({term: quotient(c) for term, c in side.terms.items()})
