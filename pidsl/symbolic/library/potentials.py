"""Unmeasured scalars, such as a pressure, that enter a law through their gradient alone."""

from collections.abc import Sequence

from pidsl.model.chart import Chart
from pidsl.model.model import Model
from pidsl.model.polynomial import Polynomial
from pidsl.model.quantity import Direction, Quantity, Role
from pidsl.model.tasks import Expression


def potentials(model: Model, target: Expression) -> list[Quantity]:
    """Those that a law for this target can hold and yet be fitted, by its curl."""
    if target.direction != Direction(1):
        return []
    return [q for q in model.having(Role.FIELD) if q.unmeasured and not q.directed]


def without_gradients(chart: Chart, vector: Sequence[Polynomial]) -> list[Polynomial]:
    """The parts of a vector that adding a gradient leaves as they are."""
    along = lambda k, m: (vector[m] * chart.scales[m]).diff(chart.places.index(k))
    return [
        along(*test) - along(*test[::-1]) if test[1:] else vector[test[0]]
        for test in chart.gradient_tests
    ]
