"""Find the identities that the data obeys, such as div(V) = 0 and p = rho*R*T."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, islice, product

import numpy as np

from pidsl.discover.hypotheses.plain import STAGES
from pidsl.discover.selection.carriers import Parameters
from pidsl.discover.selection.score import excess
from pidsl.model import expression
from pidsl.model.expression import Node, call, name, number
from pidsl.model.model import Model
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.model.quantity import Quantity, Role
from pidsl.model.tasks import Discover, Expression, Given
from pidsl.numerics.system import System
from pidsl.results.estimate import Estimate
from pidsl.results.findings import Finding
from pidsl.symbolic.echelon import Echelon
from pidsl.symbolic.library.carriers import carrier_node
from pidsl.symbolic.library.givens import usable_givens
from pidsl.symbolic.library.terms import Generator
from pidsl.weak.discretisation import Discretisation
from pidsl.weak.projection import Projection, natural_size

EXACT = 1e-3  # of the size of its parts
NEAR = 0.02
ROUNDING = 1e-7  # of the size that a sum could have
ROUND_OFF = 1e-11
VISIBLE = 0.3  # an identity can be seen only if the noise is below this share of its parts


@dataclass(frozen=True)
class Identity:
    left: Node
    right: Node
    residuals: tuple[Polynomial, ...]
    error: float  # beyond the noise, relative to its parts
    algebraic: bool = False

    @property
    def exact(self) -> bool:
        return self.error < EXACT

    def __str__(self) -> str:
        return f"{self.left} = {self.right}"


def find_identities(generator: Generator, layouts: Sequence[Discretisation]) -> list[Identity]:
    """Those that hold, exactly or nearly, and that the model does not already give."""
    candidates = [(a, b, _difference(generator, a, b)) for a, b in _differential(generator)]
    candidates = [candidate for candidate in candidates if generator.vector(candidate[2])]
    errors = imbalances(generator.model, layouts, [residuals for *_, residuals in candidates])
    found = [Identity(*parts, error) for parts, error in zip(candidates, errors) if error < NEAR]
    products = islice(_algebraic(generator, layouts), 3)
    return found + [identity for identity in products if generator.vector(identity.residuals)]


def _difference(generator: Generator, left: Node, right: Node) -> tuple[Polynomial, ...]:
    return tuple(generator.expand(call("+", left, call("neg", right))).flat)


def _offered(generator: Generator) -> list[Quantity]:
    """The fields that the library is made of."""
    names = {factor.name for factor in generator.factors}
    return [field for field in generator.model.having(Role.FIELD) if field.name in names]


def _differential(generator: Generator) -> Iterator[tuple[Node, Node]]:
    """The divergence or the curl of a vector is zero, or is another field."""
    model, size, fields = generator.model, len(generator.model.space), _offered(generator)
    for vector in (q for q in fields if q.rank == 1 and size > 1 and generator.task.order):
        dimension = vector.dimension / model.quantities[model.space[0]].dimension
        for op, rank, turned in (("div", 0, False), ("curl", size - 2, True)):
            derived = call(op, name(vector.name))
            yield derived, number(0)
            for q in (q for q in fields if (q.dimension, q.rank) == (dimension, rank)):
                if not q.direction.fixed and turned == (q.direction.odd != vector.direction.odd):
                    yield derived, name(q.name)


def imbalances(
    model: Model, layouts: Sequence[Discretisation], sums: Sequence[Sequence[Polynomial]]
) -> list[float]:
    """How far each sum is from zero beyond its noise, relative to the sizes of its parts.

    It is 1 where the noise is too large to show that they cancel.
    """
    found = _balances(model, layouts, sums)
    return np.where(found[..., 1] < VISIBLE, found[..., 0], 1).max(axis=0).tolist()


def _balances(
    model: Model, layouts: Sequence[Discretisation], sums: Sequence[Sequence[Polynomial]]
) -> np.ndarray:
    """For each run and sum: its relative size beyond noise and rounding, and in all."""
    found = np.zeros((len(layouts), len(sums), 2))
    parts = [
        (i, j, Polynomial({m: c}))
        for i, components in enumerate(sums)
        for j, component in enumerate(components)
        for m, c in component.terms.items()
    ]
    rows = Projection(model, layouts)([[part] for *_, part in parts]) if parts else []
    for (r, run), (i, components) in product(enumerate(rows), enumerate(sums)):
        mixture = np.array(
            [[(a, b) == (i, j) for j in range(len(components))] for a, b, _ in parts]
        )
        size = (run.values[..., mixture.any(axis=1)] ** 2).sum()
        total, noise = (((values @ mixture) ** 2).sum() for values in (run.values, run.noise))
        visible = (
            size > len(run.progress) * (ROUNDING * natural_size(model, layouts[r], components)) ** 2
        )
        beyond = excess(run.independent, total, noise)
        found[r, i] = np.sqrt(np.array([beyond, total]) / size) if visible else (0, 1)
    return found


def false_givens(
    model: Model, task: Discover, layouts: Sequence[Discretisation], orders: tuple[int, ...]
) -> dict[Given, float]:
    """The given equations that the data contradicts, with how far. They would spoil the law.

    Derivatives can be taken only along the axes that have `orders`.
    """
    layout, known = layouts[0], {*model.constants, *model.axes, *layouts[0].run.params}

    def measurable(atom: Atom) -> bool:
        windowed = all(map(int.__le__, map(bool, atom.orders), map(bool, orders)))
        return atom.name in known or (
            atom.name in layout.surveys and (windowed or layout.pointwise)
        )

    givens = usable_givens(model, task)
    givens = [g for g in givens if all(measurable(a) for r in g.residuals for a in r.atoms())]
    errors = _balances(model, layouts, [given.residuals for given in givens])[..., 0].max(axis=0)
    return {given: float(error) for given, error in zip(givens, errors) if error > NEAR}


def _algebraic(generator: Generator, layouts: Sequence[Discretisation]) -> Iterator[Identity]:
    """One positive field is a constant times a product of one or two others."""
    offered = {field.name for field in _offered(generator)}
    names = [n for n in _positive_fields(generator.model, layouts) if n in offered]
    if len(names) < 2:
        return
    samples = np.array([np.concatenate([la.surveys[n].samples for la in layouts]) for n in names])
    logs = np.log(samples[:, (samples > 0).all(axis=0)])
    relative = lambda n: np.mean(
        [(la.surveys[n].noise / la.surveys[n].mean) ** 2 for la in layouts]
    )
    covariance, noises = np.cov(logs), np.array([relative(n) for n in names])
    for left, count in product(range(len(names)), (1, 2)):
        others = [i for i in range(len(names)) if i > left or (i != left and count == 2)]
        for right in combinations(others, count):
            powers = np.eye(len(names))[left] - np.isin(range(len(names)), right)
            variance, least = powers @ covariance @ powers, np.diag(covariance)[powers != 0].min()
            beyond = variance - 1.3 * noises @ powers**2
            if variance < VISIBLE**2 * least and beyond < EXACT**2 * least:
                value = float(np.exp(powers @ logs.mean(axis=1)))
                estimate = Estimate(value, value * (1e-4 + 0.1 * np.sqrt(max(variance, 0))))
                yield _product_identity(
                    generator, layouts, names[left], [names[i] for i in right], estimate
                )


def _product_identity(
    generator: Generator,
    layouts: Sequence[Discretisation],
    left: str,
    others: list[str],
    value: Estimate,
) -> Identity:
    """Spell the constant with the declared ones, where they give it with a round number."""
    model = generator.model
    dimension = model.dimension_of({left: 1} | dict.fromkeys(others, -1))
    carriers, constant = generator.carriers.find(dimension, {}), number(float(f"{value.value:.4g}"))
    for row, size in enumerate(
        Parameters(model, [layouts[0].run.params]).of(carriers.names, carriers.exponents[:6])[0]
    ):
        known = all(model.quantities[n].role != Role.UNKNOWN for n in carriers.powers(row))
        if known and (ratio := value.scaled(1 / size).round):
            constant = expression.product(
                [number(ratio), carrier_node(model, carriers.powers(row))]
            )
            break
    right = expression.product([constant, *map(name, others)])
    bare = (
        generator.expand(expression.product(map(name, others))).item().scaled(Fraction(value.value))
    )
    return Identity(name(left), right, (generator.expand(name(left)).item() - bare,), 0.0, True)


def _positive_fields(model: Model, layouts: Sequence[Discretisation]) -> list[str]:
    """The scalar fields that vary, and stay above zero but for their noise."""

    def positive(name: str, layout: Discretisation) -> bool:
        survey = layout.surveys.get(name)
        return bool(
            survey
            and survey.deviation > 1e-9 * survey.mean
            and np.nanmin(survey.samples) > -min(survey.mean / 10, 3 * survey.noise * survey.white)
        )

    fields = (q.name for q in model.having(Role.FIELD) if not q.directed)
    return [name for name in fields if all(positive(name, layout) for layout in layouts)]


def findings(
    generator: Generator, identities: Sequence[Identity], false: Mapping[Given, float]
) -> Iterator[Finding]:
    """`generator` knows none of the identities."""
    for given, error in false.items():
        yield Finding.of("false_given", equation=str(given), error=error)
    terms = list(islice(generator.terms(), STAGES[0])) if identities else []
    for identity in identities:
        reduced, span = Generator(generator.model, generator.task, identity.residuals), Echelon()
        tied = [str(t.form) for t in terms if not span.add(reduced.vector(t.components), t)]
        near = None if identity.exact else identity.error
        yield Finding.of("identity", equation=str(identity), error=near, tied=tied)


def vanishing(model: Model, target: Expression, layouts: Sequence[Discretisation]) -> float | None:
    """How nearly the target's own parts cancel, as those of div(V) can, if they do."""
    parts = [target.components[i] for i in target.slots]
    if min(len(part.terms) for part in parts) < 2:
        return None
    [imbalance] = imbalances(model, layouts, [parts])
    return imbalance if imbalance < NEAR else None


def is_round_off(
    model: Model, target: Expression, layouts: Sequence[Discretisation], systems: Sequence[System]
) -> bool:
    """The rounding errors of a constant field can fit one another perfectly."""
    sizes = (ROUND_OFF * natural_size(model, layout, target.components) for layout in layouts)
    return all(np.abs(s.values[..., -1]).max() <= size for s, size in zip(systems, sizes))
