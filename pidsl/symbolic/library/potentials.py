"""Unmeasured scalars, such as a pressure, that enter a law through their gradient alone."""

from collections.abc import Sequence

from pidsl.model.chart import Chart
from pidsl.model.dimension import Exact
from pidsl.model.model import Model
from pidsl.model.polynomial import Polynomial
from pidsl.model.quantity import Direction, Role
from pidsl.model.tasks import Expression, Powers
from pidsl.symbolic.library.carriers import CarrierFinder


def potentials(
    model: Model, target: Expression, finder: CarrierFinder | None = None
) -> dict[str, dict[str, Exact]]:
    """Those that a law for this target can hold and yet be fitted, by its curl.

    Each comes with the simplest product of known constants that gives its gradient the unit.
    """
    hidden = [q for q in model.having(Role.FIELD) if q.unmeasured and not q.directed]
    if not hidden or target.direction != Direction(1) or not _has_curl(model.chart, target):
        return {}
    finder, found = finder or CarrierFinder(model, Powers()), {}
    unknowns = {q.name for q in model.having(Role.UNKNOWN)}
    for field in hidden:
        carriers = finder.find(target.dimension * model.length / field.dimension, {})
        products = map(carriers.powers, range(len(carriers)))
        if (known := next((p for p in products if not p.keys() & unknowns), None)) is not None:
            found[field.name] = known
    return found


def _has_curl(chart: Chart, target: Expression) -> bool:
    return any(set(test) <= set(target.slots) for test in chart.gradient_tests)


def without_gradients(chart: Chart, vector: Sequence[Polynomial]) -> list[Polynomial]:
    """The parts of a vector that adding a gradient leaves as they are."""
    along = lambda k, m: (vector[m] * chart.scales[m]).diff(chart.places.index(k))
    return [
        along(*test) - along(*test[::-1]) if test[1:] else vector[test[0]]
        for test in chart.gradient_tests
    ]
