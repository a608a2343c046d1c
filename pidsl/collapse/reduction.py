"""One reduction of a table to groups: those that some rows suggest, tried on the whole table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pidsl.collapse.assessment import EXACT, Assessment, respond
from pidsl.collapse.exponents.answer import Answer, SpanQuestion, answer, by_projection
from pidsl.collapse.exponents.customary import (
    input_groups,
    is_simple,
    output_forms,
    per,
    stated_factor,
)
from pidsl.collapse.exponents.intervals import Intervals, free_exponents
from pidsl.collapse.exponents.snap import Catalogue
from pidsl.collapse.sample import Sample, searchable
from pidsl.collapse.span.space import Space
from pidsl.model.dimension import DIMENSIONLESS
from pidsl.model.model import Model
from pidsl.model.tasks import Collapse, Output
from pidsl.results.discovery import Constant
from pidsl.symbolic.group import Exponents, Group
from pidsl.symbolic.lattice import dimension_matrix
from pidsl.symbolic.naming import named_groups

# Prices, in the logarithm of the misfit.
CLEARLY_NEARER = 0.03  # of a further group, or of an unusual output
UNCONFIRMED = 0.25  # of a group that only exact exponents, or only the rows of one sign, ask for


@dataclass(frozen=True, eq=False)
class Reduction:
    """The lists, but for `groups`, have an entry for each target."""

    model: Model
    task: Collapse
    sample: Sample
    searched: Sample  # the rows in which the exponents were sought
    questions: list[SpanQuestion]
    answers: list[Answer]
    groups: Sequence[Group] = ()
    assessments: Sequence[Assessment] = ()
    constants: tuple[Constant, ...] = ()  # the unknowns, with the values that `sample` gives them

    decisive: Mapping[str, float] = field(default_factory=dict)  # where rival formulas differ most

    @classmethod
    def of(cls, model: Model, task: Collapse, sample: Sample, rows: np.ndarray) -> "Reduction":
        searched = sample.take(rows)
        dimensions = [model.owners[name].dimension for name in task.inputs]
        lawful = Space(task.inputs, dimensions, searched.logs())
        unitless = [DIMENSIONLESS] * len(dimensions)
        space = lawful if task.constrained else Space(task.inputs, unitless, lawful.logs)
        questions = [_question(model, task, o, lawful, space, searched) for o in task.outputs]
        answers = [answer(question, task) for question in questions]
        return cls(model, task, sample, searched, questions, answers).answered(answers)

    @property
    def space(self) -> Space:
        return self.questions[0].space

    @property
    def outputs(self) -> list[Group]:
        return [assessment.response.output for assessment in self.assessments]

    @property
    def found(self) -> bool:
        return all(assessment.found for assessment in self.assessments)

    @property
    def known(self) -> list[Exponents]:
        return known_groups(self.task, self.sample)

    @property
    def is_exact(self) -> bool:
        return all(assessment.scatter < EXACT for assessment in self.assessments)

    def misfit(self, price: float) -> float:
        """The logarithm of the typical misfit, with a price on each group."""
        return sum(assessment.miss for assessment in self.assessments) + price * len(self.groups)

    @property
    def is_open(self) -> bool:
        """Whether the number of groups is for the data to decide."""
        return self.task.groups is None and self.task.method == "projection"

    @property
    def simple(self) -> bool:
        return all(map(is_simple, self.groups[len(self.known) :]))

    @cached_property
    def narrower(self) -> list["Reduction"]:
        """Attempts at the same output with fewer groups.

        A power law has none: its groups merge into one that no engineer would use.
        """
        task, count, best = self.task, len(self.groups), self.answers[0]
        if not self.is_open or self.known or len(self.answers) > 1 or len(best.plain) == count:
            return []
        scaling = self.space.vectors([per(dict(self.outputs[0].powers), task.outputs[0].name)])
        question = replace(self.questions[0], scalings=Catalogue.of(scaling, scaling[:0]))
        sizes = range(1, count if count == self.space.size else min(count, 2))
        answers = [by_projection(replace(question, fixed=True), size) for size in sizes]
        attempts = [self.answered([each]) for each in answers]
        return [each for each in attempts if each.found]

    def sharing(self, first: "Reduction") -> Intervals:
        """The free exponents of the first reduction, if this one has no other groups."""
        key = lambda group: frozenset(group.powers)
        names = {key(group): group.name for group in (*self.groups, *self.outputs)}
        if not set(map(key, self.groups)) <= set(map(key, first.groups)):
            return {}
        free = free_exponents(first.space, first.answers, first.groups, first.outputs)
        shared = (g for g in (*first.groups, *first.outputs) if key(g) in names and g.name in free)
        return {names[key(group)]: free[group.name] for group in shared}

    def answered(self, answers: list[Answer]) -> "Reduction":
        vectors = [self.space.powers(vector) for each in answers for vector in each.groups]
        return replace(self, answers=answers).spanning(vectors)

    def spanning(self, vectors: Sequence[Exponents]) -> "Reduction":
        """The attempt with these input groups, and the outputs that suit them."""
        groups = input_groups(self.model, self.known, vectors, self.sample)
        pairs = zip(self.task.outputs, self.answers)
        return replace(self, groups=groups, assessments=[self._judge(*p, groups) for p in pairs])

    def _judge(self, output: Output, best: Answer, groups: list[Group]) -> Assessment:
        free: list[Exponents] = [dict(group.powers) for group in groups]
        free += map(self.space.powers, self.space.steady_groups)
        forms = output_forms(self.model, output, self.space.powers(best.scaling), free, self.sample)
        if len(self.task.outputs) > 1:
            forms = [f if f.title else replace(f, name=f"Pi_{output.name}") for f in forms]
        assessments = [respond(self.sample, form, groups, stated_factor(output)) for form in forms]
        rank = lambda v: (not v.found, v.miss + CLEARLY_NEARER * (v is not assessments[0]))
        return min(assessments, key=rank)


def best_reduction(model: Model, task: Collapse, sample: Sample) -> Reduction:
    score = lambda reduction: (not reduction.found, reduction.misfit(UNCONFIRMED))
    best = min((Reduction.of(model, task, sample, rows) for rows in searchable(sample)), key=score)
    asked = best.answers[0].free.shape.size
    fewer = best.narrower if asked < len(best.groups) else []
    return min([best, *(r for r in fewer if r.simple)], key=score)


def known_groups(task: Collapse, sample: Sample) -> list[Exponents]:
    """A switch has no powers to combine with others, and so is a group of its own."""
    known: list[Exponents] = [group.powers() for group in task.known]
    switches: list[Exponents] = [{name: 1} for name in sample.switches if {name: 1} not in known]
    return (known + switches)[: task.groups]


def _question(
    model: Model, task: Collapse, output: Output, lawful: Space, space: Space, sample: Sample
) -> SpanQuestion:
    target, named = output.name, named_groups(model, [*task.inputs, output.name])
    forms = [dict(group.powers) for group in named]
    linear = space.vectors(per(form, target) for form in forms if abs(form.get(target, 0)) == 1)
    if output.group:
        scalings = Catalogue.of(space.vectors([per(output.group.powers(), target)]), linear[:0])
    else:
        scalings = Catalogue.of(linear, lawful.products(model.owners[target].dimension ** -1))
    groups = Catalogue.of(space.vectors(f for f in forms if target not in f), space.simple_groups)
    known = space.vectors(known_groups(task, sample))
    dimensions = dimension_matrix(lawful.dimensions)
    values, errors = sample.targets[target], sample.relative_errors(target)
    return SpanQuestion(
        space, values, scalings, groups, known, bool(output.group), dimensions, errors
    )
