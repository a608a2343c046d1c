"""Answer questions in the weak form."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from pidsl.discover import exploration
from pidsl.discover.answer import Answer, answer
from pidsl.discover.fields import identities
from pidsl.discover.fields.forgotten import with_forgotten
from pidsl.discover.fields.maps import field_map
from pidsl.discover.fields.study import WeakStudy
from pidsl.discover.hypotheses import wider
from pidsl.discover.hypotheses.plain import stages, with_own_terms
from pidsl.discover.methods import thresholded
from pidsl.discover.selection.ranking import Ranking
from pidsl.model.errors import PidslError, located
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.tasks import Discover
from pidsl.results.discovery import Law
from pidsl.results.findings import Finding
from pidsl.symbolic.library.potentials import potentials
from pidsl.symbolic.library.terms import Generator
from pidsl.weak.discretisation import Discretisation, discretise, highest_order
from pidsl.weak.projection import Projection

Layouts = Sequence[Discretisation]


def answers(
    model: Model,
    tasks: Sequence[Discover],
    runs: Sequence[Any],
    fitted: Mapping[str, float],
    selector: Any,
) -> Iterator[tuple[Discover, Answer]]:
    @cache
    def prepared(orders: tuple[int, ...], pointwise: bool) -> tuple[Layouts, list[Finding]]:
        tally: Counter[str] = Counter()
        layouts = discretise(model, runs, orders, pointwise, tally)
        return layouts, [Finding.of(key, count=n) for key, n in sorted(tally.items()) if n]

    for task in tasks:
        with located(task.span):
            asked, lowered = _within_order(model, with_own_terms(model, task), runs)
            layouts, mended = prepared(_orders(model, asked), task.method == "stls")
            record, findings = _answer(model, asked, layouts, fitted, selector)
        yield task, (record, [*findings, *lowered, *mended])


def rank(generator: Generator, study: WeakStudy) -> Ranking:
    if functions := generator.model.having(Role.FUNCTION):
        study.systems(generator, [])  # this fixes the rows
    modes = {function.name: study.projection.modes(function) for function in functions}
    ranking = exploration.first_ranking(stages(wider.of_own_order(generator)), study, modes=modes)
    ranking = exploration.with_departures(ranking, wider.admitted_departures(generator, study))
    return exploration.challenged(with_forgotten(exploration.with_shortest_forms(ranking), study))


def _left_out(generator: Generator) -> Iterator[Finding]:
    model, target = generator.model, generator.task.target
    for field in model.having(Role.FIELD):
        if field.unmeasured and field.name not in {*generator.potentials, *generator.eliminated}:
            lacking = target.dimension * model.length / field.dimension
            vector = target.direction.rank == 1 and not field.directed and not lacking.dimensionless
            yield Finding.of("unmeasured", field=field.name, unit=lacking if vector else None)


def _within_order(
    model: Model, task: Discover, runs: Sequence[Any]
) -> tuple[Discover, list[Finding]]:
    order, axis, samples = highest_order(model, runs)
    if not 0 < order < task.order:
        return task, []
    lowered = Finding.of("short_axis", order=order, axis=axis, samples=samples)
    return replace(task, order=order), [lowered]


def _orders(model: Model, task: Discover) -> tuple[int, ...]:
    """The highest derivative along each axis. To be rid of a potential takes one more."""
    written = np.max([atom.orders for atom in task.atoms() if atom.orders], axis=0).tolist()
    curl, space = bool(potentials(model, task.target)), len(model.space)
    return tuple(max(n, task.order) + curl if a < space else n for a, n in enumerate(written))


def _answer(
    model: Model, task: Discover, layouts: Layouts, fitted: Mapping[str, float], selector: Any
) -> Answer:
    """An exact identity among derivatives counts as given. Selection copes with the others."""
    false = identities.false_givens(model, task, layouts, _orders(model, task))
    plain = Generator(replace(model, givens=tuple(g for g in model.givens if g not in false)), task)
    obeyed = identities.find_identities(plain, layouts)
    known = tuple(r for each in obeyed if each.exact and not each.algebraic for r in each.residuals)
    generator = Generator(plain.model, task, known) if known else plain
    study = WeakStudy(Projection(model, layouts))
    if task.method == "stls" or selector is not None:
        for function in model.having(Role.FUNCTION):
            cause = f"only the default method can learn the function {function.name}"
            raise PidslError(cause, function.span, "leave out `method` and any selector")
        record, findings = thresholded.answer(generator, study, fitted, selector)
    else:
        relations = (*plain.residuals, *(r for each in obeyed for r in each.residuals))
        ranking = rank(generator, study)
        record, findings = answer(model, task, ranking, fitted, relations)
        record = replace(record, map=field_map(ranking.leader, study) if model.space else None)
        findings += _left_out(ranking.leader.hypothesis.generator)
    systems = study.systems(generator, [])
    if identities.is_round_off(model, task.target, layouts, systems):
        record = replace(record, law=None, others=())
        findings = [Finding.of("zero", target=str(task.target))]
    elif (
        not record.found and (left := identities.vanishing(model, task.target, layouts)) is not None
    ):
        zero = Law(model, task.target, (), (), left)
        record, findings = replace(record, law=zero, r2=1 - left**2, others=()), []
    findings += identities.findings(plain, obeyed, false)
    if dropped := sum(system.dropped for system in systems):
        total = dropped + sum(len(system.progress) for system in systems)
        findings.append(Finding.of("windows_dropped", count=dropped, total=total))
    shares = lambda name: [layout.surveys[name].noise_share for layout in layouts]
    noise = {name: float(np.median(shares(name))) for name in layouts[0].surveys}
    return replace(record, noise=noise), findings
