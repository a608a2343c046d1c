"""A `let` after the `from` of a `discover` is computed from the data, and counts as measured."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from pidsl.model.components import Expander
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.quantity import Quantity, Role
from pidsl.model.tasks import Discover, Expression, Given
from pidsl.model.units import declared_unit, si_unit

ANGLES = ("atan2", "atan", "asin", "acos")


def with_derived_fields(model: Model, names: Collection[str]) -> Model:
    """These lets become fields. What is written in terms of them is multiplied out anew."""
    if not names:
        return model
    fields = {name: _field(name, model.lets[name]) for name in names}
    lets: dict[str, Expression] = {}
    other = replace(model, quantities={**model.quantities, **fields}, lets=lets)
    for name, let in model.lets.items():  # each stands after those that it uses
        if name not in names:
            lets[name] = _anew(other, let)
    givens = (Given(_anew(other, g.left), _anew(other, g.right), g.span) for g in model.givens)
    return replace(other, givens=tuple(givens))


def restated(original: Model, derived: Model, tasks: Sequence[Discover]) -> list[Discover]:
    """A question with no `from` keeps to the fields that were declared."""
    declared = tuple(field.name for field in original.having(Role.FIELD))
    anew = lambda listed: tuple(_anew(derived, each) for each in listed)
    return [
        replace(
            task,
            target=_anew(derived, task.target),
            terms=anew(task.terms),
            keep=anew(task.keep),
            inputs=task.inputs or declared,
        )
        for task in tasks
    ]


def _field(name: str, let: Expression) -> Quantity:
    if let.direction.rank:
        hint = "name each of its components with a let of its own"
        raise PidslError(f"the let {name} is no scalar, so it cannot follow `from`", hint=hint)
    unit = declared_unit("rad", None) if let.node.op in ANGLES else si_unit(let.dimension)
    return Quantity(name, Role.FIELD, unit, let.direction, (name,), span=let.node.span)


def _anew(model: Model, expression: Expression) -> Expression:
    if not any(expression.components):  # a written 0 stands for all components
        return expression
    return replace(expression, components=tuple(Expander(model)(expression.node).flat))
