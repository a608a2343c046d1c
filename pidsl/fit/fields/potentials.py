"""Take an unmeasured pressure or potential out of a vector equation, by way of its curl."""

from collections.abc import Sequence
from dataclasses import replace

from pidsl.fit.statement import Balance, names_in
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.polynomial import ZERO, Polynomial
from pidsl.model.quantity import Role
from pidsl.model.tasks import Given
from pidsl.symbolic.library.potentials import without_gradients


def without_potential(
    model: Model, line: Given, balances: Sequence[Balance]
) -> tuple[Sequence[Balance], tuple[int, ...]]:
    """A line's balances without the terms that add up to a gradient of unmeasured fields.

    If there are such terms, the direction of each balance follows.
    """
    hidden = {field for field, owner in model.owners.items() if owner.unmeasured}
    holds = lambda product: any(a.name in hidden for a in Polynomial({product: 1}).atoms())
    gradient = [Polynomial({m: c for m, c in r.terms.items() if holds(m)}) for r in line.residuals]
    slots = tuple(i for i, residual in enumerate(line.residuals) if residual)
    in_balances = hidden & {*names_in(model, (b.residual for b in balances), Role.FIELD)}
    if not in_balances or line.left.direction.rank != 1 or len(slots) != len(balances):
        return balances, ()
    tests = [test for test in model.chart.gradient_tests if set(test) <= set(slots)]
    if not tests or any(map(model.chart.simplified, without_gradients(model.chart, gradient))):
        return balances, ()
    rests = [line.residuals[slot] - gradient[slot] for slot in slots]
    if lost := {*names_in(model, gradient, Role.UNKNOWN)} - {*names_in(model, rests, Role.UNKNOWN)}:
        cause = f"{min(lost)} only scales the unmeasured {min(in_balances)}, so no data can fix it"
        raise PidslError(cause, line.span, "make it a const, or take it into the unmeasured field")
    return [replace(b, left=rest, right=ZERO) for b, rest in zip(balances, rests)], slots
