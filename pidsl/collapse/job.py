"""Answer a `collapse` line."""

from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp

from pidsl.collapse import remarks
from pidsl.collapse.intervals import free_exponents
from pidsl.collapse.response import Verdict, respond
from pidsl.collapse.sample import Sample, load_sample, searchable, spaced
from pidsl.collapse.scaling import Answer, Question, answer
from pidsl.collapse.snap import Catalogue
from pidsl.collapse.space import Space
from pidsl.model.dimension import BASE_NAMES, BASE_UNITS, DIMENSIONLESS, exact
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.polynomial import ONE
from pidsl.model.symbols import to_sympy
from pidsl.model.tasks import Collapse, Output
from pidsl.results.collapse import CollapseRecord, group_values
from pidsl.symbolic.basis import basis_of_span, output_group
from pidsl.symbolic.group import Exponents, Group
from pidsl.symbolic.lattice import dimension_matrix
from pidsl.symbolic.naming import named_groups
from pidsl.symbolic.nullspace import solve

PLOTTED_ROWS = 2_000


def collapse(
    model: Model, task: Collapse, data: Any = None, formula: bool = True
) -> CollapseRecord:
    """With `formula` off, the search for a closed form is skipped."""
    for output in task.outputs:
        check_units(model, task, output.name)
    sample = load_sample(model, task, data)
    searched = sample.take(searchable(sample))
    dimensions = [model.owners[name].dimension for name in task.inputs]
    lawful = Space(task.inputs, dimensions, searched.logs())
    unitless = [DIMENSIONLESS] * len(dimensions)
    space = lawful if task.constrained else Space(task.inputs, unitless, lawful.logs)
    questions = [_question(model, task, o, lawful, space, searched) for o in task.outputs]
    answers = [answer(question, task) for question in questions]
    groups = _groups(model, task, space, answers, sample)
    outputs = [_output(model, task, space, *pair, groups) for pair in zip(task.outputs, answers)]
    doubts = [
        remarks.missing_quantity(model, output.name, question, best)
        for output, question, best in zip(task.outputs, questions, answers)
        if task.constrained and task.groups is None and task.method == "projection"
    ]
    seek = formula and not any(doubts)
    verdicts = [
        respond(sample, output.name, group, groups, _factor(output), seek)
        for output, group in zip(task.outputs, outputs)
    ]
    found = all(verdict.found for verdict in verdicts) and not any(doubts)
    notes = [*filter(None, doubts), *_verdict_notes(verdicts, groups, any(doubts))]
    if found:
        span = max(len(a.groups) - len(a.plain) for a in answers)
        notes += remarks.relevance_notes(space, groups + outputs, span)
    notes += remarks.steady_notes(model, lawful, searched, groups + outputs)
    notes += [*sample.notes, *remarks.row_notes(sample, len(searched), verdicts)]
    values = group_values(groups, sample.take(verdicts[0].rows).inputs, len(verdicts[0].rows))
    shown = sample.take(spaced(len(sample), PLOTTED_ROWS))
    return CollapseRecord(
        model=model,
        found=found,
        method=task.method,
        rows=len(sample),
        input_groups=tuple(groups),
        responses=tuple(verdict.response for verdict in verdicts),
        ranges=_ranges(groups, sample, values),
        exponents=free_exponents(space, answers, groups, outputs) if found else {},
        notes=tuple(notes),
        points={name: np.array(v) for name, v in (shown.inputs | shown.targets).items()},
    )


def _ranges(groups: list[Group], sample: Sample, fitted: np.ndarray) -> np.ndarray:
    values = group_values(groups, sample.inputs, len(sample))
    values = np.where(np.isfinite(values), values, fitted[:1])
    return np.array([values.min(axis=0), values.max(axis=0)])


def check_units(model: Model, task: Collapse, target: str) -> None:
    """Before any data is read: some product of the inputs must cancel the target's unit."""
    dimension = model.owners[target].dimension
    dimensions = [model.owners[name].dimension for name in task.inputs]
    if solve(dimensions, dimension) is not None:
        return
    absent = [
        f"{word} [{unit}]"
        for i, (word, unit) in enumerate(zip(BASE_NAMES, BASE_UNITS))
        if dimension.exponents[i] and not any(d.exponents[i] for d in dimensions)
    ]
    why = (
        f"no input has {' or '.join(absent)} in its unit"
        if absent
        else "no product of the inputs has that unit"
    )
    hint = "a quantity that matters is missing: declare it as a param or a const"
    raise PidslError(f"no group can hold {target} [{dimension}]: {why}", task.span, hint)


def _question(
    model: Model, task: Collapse, output: Output, lawful: Space, space: Space, sample: Sample
) -> Question:
    target, named = output.name, named_groups(model, [*task.inputs, output.name])
    forms = [dict(group.powers) for group in named]
    linear = space.vectors(_per(form, target) for form in forms if abs(form.get(target, 0)) == 1)
    scalings = Catalogue.of(linear, lawful.products(model.owners[target].dimension ** -1))
    if output.group:
        scalings = Catalogue.of(space.vectors([_per(output.group.powers(), target)]), linear[:0])
    groups = Catalogue.of(space.vectors(f for f in forms if target not in f), space.simple_groups)
    known = space.vectors(group.powers() for group in task.known)
    dimensions = dimension_matrix(lawful.dimensions)
    return Question(
        space, sample.targets[target], scalings, groups, known, bool(output.group), dimensions
    )


def _per(powers: Exponents, name: str) -> Exponents:
    return {key: exact(Fraction(power) / powers[name]) for key, power in powers.items()}


def _groups(
    model: Model, task: Collapse, space: Space, answers: list[Answer], sample: Sample
) -> list[Group]:
    known = [group.powers() for group in task.known]
    vectors = [space.powers(vector) for answer in answers for vector in answer.groups]
    groups = basis_of_span(model, vectors, known) if vectors or known else []
    forms = [dict(group.powers) for group in groups]
    safe = [*forms[: len(known)], *(_safe(form, sample) for form in forms[len(known) :])]
    return groups if safe == forms else basis_of_span(model, [], safe)


def _safe(powers: Exponents, sample: Sample) -> Exponents:
    """The power of a group that keeps the sign of an input, and does not divide by a zero."""
    for name, power in powers.items():
        values = sample.inputs[name]
        if (values < 0).any() and (values > 0).any() and power % 2 != 1:
            return _per(powers, name)
    if any(power < 0 and (sample.inputs[name] == 0).any() for name, power in powers.items()):
        return {name: -power for name, power in powers.items()}
    return powers


def _output(
    model: Model, task: Collapse, space: Space, output: Output, best: Answer, groups: list[Group]
) -> Group:
    target = output.name
    if output.group:
        powers = output.group.powers()
        group = output_group(model, target, _per(powers, target), [])
        if powers[target] != 1:
            group = Group("Pi_0", tuple(powers.items()))
    else:
        steady = [space.powers(vector) for vector in space.steady_groups]
        free = [dict(group.powers) for group in groups] + steady
        group = output_group(model, target, {target: 1, **space.powers(best.scaling)}, free)
    name = group.name if group.title or len(task.outputs) == 1 else f"Pi_{target}"
    return Group(name, tuple(sorted(group.powers, key=lambda pair: pair[0] != target)), group.title)


def _factor(output: Output) -> sp.Expr:
    """The number in an output such as 8*F/(pi*rho*V^2*D^2)."""
    if not output.group:
        return sp.S.One
    return to_sympy(output.group.components[0].substitute(lambda atom: ONE), ())


def _verdict_notes(verdicts: list[Verdict], groups: list[Group], doubted: bool) -> list[str]:
    notes = []
    for verdict in verdicts:
        response = verdict.response
        if not verdict.found and not doubted:
            notes.append(
                f"No group of the inputs explains {response.target}: the best attempt leaves a "
                f"scatter of {verdict.scatter:.0%} on rows that it has not seen."
            )
        elif verdict.found and not groups and verdict.scatter > 1e-3:
            notes.append(
                f"{response.output} scatters by {100 * verdict.scatter:.2g}% about its constant."
            )
    return notes
