"""What a careful colleague would add to a collapse."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from pidsl.collapse.projection import Fit, Shape, assess, refine
from pidsl.collapse.response import CURVE_ROWS, Verdict
from pidsl.collapse.sample import SEARCH_ROWS, Sample, spaced
from pidsl.collapse.scaling import Answer, Question, answer
from pidsl.collapse.search import SCOUT_ROWS
from pidsl.collapse.snap import Catalogue
from pidsl.collapse.space import Space, orthonormal
from pidsl.model.dimension import DIMENSIONLESS, Dimension
from pidsl.model.model import Model
from pidsl.model.tasks import Collapse
from pidsl.results.collapse import product_values
from pidsl.symbolic.basis import basis_of_span
from pidsl.symbolic.group import Group

DECISIVE = 3.0  # the ratio of squared errors at which one fit overrules another
SYSTEMATIC = 0.1  # a misfit below this may be the measurement's own, and needs stronger evidence


def listed(names: list[str]) -> str:
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


def steady_notes(model: Model, space: Space, sample: Sample, used: list[Group]) -> Iterator[str]:
    vectors = [space.powers(vector) for vector in space.steady_groups]
    appearances = [name for group in used for name, _ in group.powers]
    for group in basis_of_span(model, vectors) if vectors else ():
        value = np.median(product_values(group.powers, sample.inputs, len(sample)))
        names = [name for name, _ in group.powers]
        best = min(sorted(names), key=lambda n: (n in model.constants, appearances.count(n)))
        label = f"{group.name} = {group}" if group.title else str(group)
        yield (
            f"{label} never varied (it is {value:.4g}), so the law holds for that value only, and "
            f"the table cannot fix the exponents of {listed(names)} apart from it. Vary {best} next."
        )


def relevance_notes(space: Space, used: list[Group], span: int) -> Iterator[str]:
    present = {name for group in used for name, _ in group.powers}
    tied = {name for vector in space.steady_groups for name in space.powers(vector)}
    if idle := [name for name in space.names if name not in present | tied]:
        yield f"{listed(idle)} {'does' if len(idle) == 1 else 'do'} not matter in this data."
    if span > 1:
        yield "The data fixes only the span of the groups: their products would serve as well."


def row_notes(sample: Sample, searched: int, verdicts: list[Verdict]) -> Iterator[str]:
    total = len(sample)
    if searched < total:
        why = (
            "spread over the table"
            if searched == SEARCH_ROWS
            else "with no input zero or of the rarer sign"
        )
        yield f"The exponents were sought in {searched} of the {total} rows, those {why}."
    if total > 2 * CURVE_ROWS:
        yield f"The curve was fitted to {CURVE_ROWS} rows spread over the table, and tested on all."
    elif total > CURVE_ROWS:
        yield f"The curve was fitted to {CURVE_ROWS} of the {total} rows, spread over the table."
    for verdict in verdicts:
        target = verdict.response.target
        if verdict.undefined:
            yield f"{verdict.undefined} row(s) divide by zero in a group of {target}, and are left out."
        if verdict.wild and verdict.found:
            yield f"{verdict.wild} row(s) lie far from the curve of {target}; the fit and r2 leave them out."


def missing_quantity(model: Model, target: str, question: Question, best: Answer) -> str | None:
    """If a fit that ignores units does decisively better, say what unit would mend it."""
    space, fit = question.space, best.fit
    rows = spaced(len(space.logs), SCOUT_ROWS)
    unitless = Space(space.names, [DIMENSIONLESS] * len(space.names), space.logs[rows])
    if (
        unitless.size == space.size
        or fit.loss < 10 * fit.problem.floor
        or len(rows) < 3 * unitless.size
    ):
        return None
    if _settled(fit) and not _room_to_improve(space, unitless, fit, best):
        return None
    empty = unitless.null[:0]
    scalings, groups = (
        Catalogue.of(empty, v) for v in (unitless.products(DIMENSIONLESS), unitless.simple_groups)
    )
    other = answer(
        Question(unitless, question.values[rows], scalings, groups, empty), Collapse((), ())
    )
    decisive = DECISIVE if fit.loss > SYSTEMATIC**2 else DECISIVE**3
    if not _settled(other.fit) or other.fit.loss * decisive > fit.loss:
        return None
    dimension = lambda vector: _dimension(space, vector)
    lacks = [
        (dimension(other.scaling) * model.owners[target].dimension),
        *map(dimension, other.groups),
    ]
    units = list(dict.fromkeys(f"[{_plainest(d)}]" for d in lacks if not d.dimensionless))
    if not units:
        return None
    return (
        f"A fit that ignores units explains {target} far better, so a quantity is probably missing "
        f"or a unit is wrong. It asks for a constant in {listed(units)}, or a power of it."
    )


def _settled(fit: Fit) -> bool:
    """Whether the fit leaves little of the target's variation."""
    values = fit.problem.values
    sizes = np.linalg.norm(values, axis=1)
    spread = min(1.0, float(np.linalg.norm(values.std(axis=0)) / max(sizes.mean(), 1e-300)))
    return fit.loss < 0.1 * spread**2


def _room_to_improve(space: Space, unitless: Space, fit: Fit, best: Answer) -> bool:
    """Whether freeing the exponents of this very fit helps, which is quick to try."""
    problem, shape = fit.problem, best.free.shape
    rows = problem.take(spaced(len(problem), SCOUT_ROWS))
    points = space.logs[rows.index] @ unitless.to_exponents
    across = unitless.whiten(space.to_exponents.T).T
    span = orthonormal(across @ shape.span)
    start = Shape(span, across @ shape.trend, shape.power, 0, np.eye(unitless.size))
    before = assess(replace(rows, points=points), start)
    return refine(before, 4).loss * 1.5 < before.loss


def _dimension(space: Space, vector: np.ndarray) -> Dimension:
    total = DIMENSIONLESS
    for name, power in space.powers(vector).items():
        total = total * space.dimensions[space.names.index(name)] ** Fraction(
            power
        ).limit_denominator(12)
    return total


def _plainest(dimension: Dimension) -> Dimension:
    """Its power with the first exponent positive, and no common factor."""
    exponents = [Fraction(e) for e in dimension.exponents if e]
    whole = int(np.lcm.reduce([e.denominator for e in exponents]))
    common = int(np.gcd.reduce([int(e * whole) for e in exponents]))
    return dimension ** Fraction(whole if exponents[0] > 0 else -whole, common)
