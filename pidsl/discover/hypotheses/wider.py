"""What the user may have meant, where their own library leaves more than noise."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from pidsl.discover.hypotheses.hypothesis import DEPARTURE_COST, Hypothesis
from pidsl.discover.hypotheses.plain import stages
from pidsl.discover.study import Study, is_positive
from pidsl.model.errors import PidslError
from pidsl.model.expression import name, product
from pidsl.model.model import Model
from pidsl.model.tasks import Discover, Expression
from pidsl.symbolic.library.factors import bare_field, time_order
from pidsl.symbolic.library.terms import Generator


def of_own_order(generator: Generator) -> Generator:
    """A steady law's derivatives hold too, and can be shorter: a fin's T'' = k (T - Ta) gives
    T'''' = k T''. So derivatives beyond the target's own are a departure."""
    task = generator.task
    order = max(sum(atom.orders) for part in task.target.components for atom in part.atoms())
    if not 0 < order < task.order or time_order(generator.model, task.target):
        return generator
    return generator.varied(task=replace(task, order=order))


def admitted_departures(generator: Generator, study: Study) -> Iterator[Hypothesis]:
    """Higher derivatives in a steady law, and a positive field in the denominator."""
    if of_own_order(generator) is not generator:
        yield replace(next(stages(generator)), cost=DEPARTURE_COST)
    model, generator = generator.model, of_own_order(generator)
    for field in {factor.name: None for factor in generator.factors}:
        own = field == bare_field(model, generator.task.target)
        if (
            not own
            and not model.quantities[field].directed
            and is_positive(study, model.atom(field))
        ):
            divided = next(stages(generator.varied(task=_times(generator, field))))
            yield replace(divided, cost=DEPARTURE_COST, denominator=field)


def _times(generator: Generator, field: str) -> Discover:
    factor, task = generator.expand(name(field)).item(), generator.task
    dimension = generator.model.quantities[field].dimension

    def times(given: Expression) -> Expression:
        node, parts = product([name(field), given.node]), (factor * p for p in given.components)
        return Expression(node, dimension * given.dimension, given.direction, tuple(parts))

    terms, keep = (tuple(map(times, own)) for own in (task.terms, task.keep))
    return replace(task, target=times(task.target), terms=terms, keep=keep)


def overrulings(plain: Hypothesis) -> Iterator[Hypothesis]:
    """Libraries that overrule the model. They can only veto its law, and say what it lacks."""
    for model, task, count in _overruled(plain.generator):
        with suppress(PidslError):  # a wider library may pass a limit that the user's does not
            wider = next(stages(plain.generator.varied(model, task)))
            cost = plain.cost + count * DEPARTURE_COST
            yield replace(wider, cost=cost, admitted=False, denominator=plain.denominator)


def _overruled(generator: Generator) -> Iterator[tuple[Model, Discover, int]]:
    """Each with the number of declarations that it overrules."""
    model, task, symmetry = generator.model, generator.task, generator.symmetry
    levels = ["reflection"] * (symmetry in ("rotation", "permutation"))
    levels += ["none"] * bool(model.space and symmetry != "none")
    looser = [replace(task, symmetry=level) for level in levels]
    free = [] if model.any_unknown else [replace(model, any_unknown=True)]
    yield from ((other, task, 1) for other in free)
    yield from ((model, other, 1) for other in looser)
    yield from ((other, loosest, 2) for other in free for loosest in looser[-1:])
