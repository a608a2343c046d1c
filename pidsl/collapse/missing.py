"""Notice that a quantity is missing: a fit that ignores units then does far better."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from pidsl.collapse.exponents.answer import Answer, SpanQuestion, by_projection
from pidsl.collapse.exponents.snap import Catalogue
from pidsl.collapse.sample import spaced
from pidsl.collapse.span.projection import Orientation, SpanFit, assess, refine
from pidsl.collapse.span.search import SCOUT_ROWS
from pidsl.collapse.span.space import Space, orthonormal
from pidsl.model.dimension import DIMENSIONLESS, Dimension
from pidsl.model.model import Model
from pidsl.model.wording import listed
from pidsl.symbolic.nullspace import solve

ROWS_PER_EXPONENT = 5
DECISIVE = 3.0  # the ratio of squared errors at which one fit overrules another
SYSTEMATIC = 0.05  # a misfit below this may be the measurement's own, and needs stronger evidence


def missing_quantity(model: Model, target: str, question: SpanQuestion, best: Answer) -> str | None:
    """If a fit that ignores units does decisively better, say what unit would mend it."""
    space, other = question.space, _better_without_units(question, best)
    if other is None:
        return None
    lacks = [_dimension(space, vector) for vector in (other.scaling, *other.groups)]
    lacks[0] *= model.owners[target].dimension
    # An input that never varied is no part of that fit, but may well supply the unit.
    fixed = [name for name, varied in zip(space.names, space.varied) if not varied]
    supplies = [model.owners[name].dimension for name in fixed]
    units = [f"[{_plainest(lack)}]" for lack in lacks if solve(supplies, lack) is None]
    if not units:
        return None
    return (
        f"A fit that ignores units explains {target} far better, so a quantity is probably missing "
        f"or a unit is wrong. It asks for a constant in {listed(list(dict.fromkeys(units)))}, "
        f"or a power of it{f' times powers of {listed(fixed)}' if fixed else ''}."
    )


def _better_without_units(question: SpanQuestion, best: Answer) -> Answer | None:
    space, fit = question.space, best.fit
    rows = spaced(len(space.logs), SCOUT_ROWS)
    unitless = Space(space.names, [DIMENSIONLESS] * len(space.names), space.logs[rows])
    if not space.size < unitless.size <= len(rows) / 3 or fit.loss < 10 * fit.problem.floor:
        return None
    if _settled(fit) and not _room_to_improve(space, unitless, fit, best):
        return None
    empty = unitless.null[:0]
    scalings = Catalogue.of(empty, unitless.products(DIMENSIONLESS))
    groups = Catalogue.of(empty, unitless.simple_groups)
    other = by_projection(
        SpanQuestion(unitless, question.values[rows], scalings, groups, empty), None
    )
    decisive = DECISIVE if fit.loss > SYSTEMATIC**2 else DECISIVE**3
    # The snapped fit may hold decimal exponents as if they were given: the free one pays for them.
    loss = max(other.fit.loss, other.free.loss)
    trusted = other.free.left_out.size >= ROWS_PER_EXPONENT * other.free.shape.freedom
    return other if trusted and _settled(other.fit) and loss * decisive <= fit.loss else None


def _settled(fit: SpanFit) -> bool:
    """Whether the fit leaves little of the target's variation."""
    values = fit.problem.values
    sizes = np.linalg.norm(values, axis=1)
    spread = min(1.0, float(np.linalg.norm(values.std(axis=0)) / max(sizes.mean(), 1e-300)))
    return fit.loss < 0.1 * spread**2


def _room_to_improve(space: Space, unitless: Space, fit: SpanFit, best: Answer) -> bool:
    """Whether freeing the exponents of this very fit helps, which is quick to try."""
    problem, shape = fit.problem, best.free.shape
    rows = problem.take(spaced(len(problem), SCOUT_ROWS))
    points = space.logs[rows.index] @ unitless.to_exponents
    across = unitless.whiten(space.to_exponents.T).T
    span = orthonormal(across @ shape.span)
    start = Orientation(span, across @ shape.trend, shape.power, 0, np.eye(unitless.size))
    before = assess(replace(rows, points=points), start)
    return refine(before, 4).loss * 1.5 < before.loss


def _dimension(space: Space, vector: np.ndarray) -> Dimension:
    total = DIMENSIONLESS
    for dimension, power in zip(space.dimensions, vector):
        total *= dimension ** Fraction(power).limit_denominator(12)
    return total


def _plainest(dimension: Dimension) -> Dimension:
    """Its power with the first exponent positive, and no common factor."""
    exponents = [Fraction(e) for e in dimension.exponents if e]
    whole = int(np.lcm.reduce([e.denominator for e in exponents]))
    common = int(np.gcd.reduce([int(e * whole) for e in exponents]))
    return dimension ** Fraction(whole if exponents[0] > 0 else -whole, common)
