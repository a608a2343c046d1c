"""One attempt at a collapse: the groups that some rows suggest, tried on the whole table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pidsl.collapse.forms import input_groups, is_simple, output_forms, per, stated_factor
from pidsl.collapse.response import Verdict, respond
from pidsl.collapse.sample import Sample, searchable
from pidsl.collapse.scaling import Answer, Question, answer, by_projection
from pidsl.collapse.snap import Catalogue
from pidsl.collapse.space import Space
from pidsl.model.dimension import DIMENSIONLESS
from pidsl.model.model import Model
from pidsl.model.tasks import Collapse, Output
from pidsl.symbolic.group import Exponents, Group
from pidsl.symbolic.lattice import dimension_matrix
from pidsl.symbolic.naming import named_groups

# Prices, in the logarithm of the misfit.
CLEARLY_NEARER = 0.03  # of a further group, or of an unusual output
REDUCES_NOTHING = 0.5
UNCONFIRMED = 0.2  # of a group that the rows of another sign did not ask for


@dataclass(frozen=True, eq=False)
class Attempt:
    """The lists, but for `groups`, have an entry for each target."""

    model: Model
    task: Collapse
    sample: Sample
    searched: Sample  # the rows in which the exponents were sought
    questions: list[Question]
    answers: list[Answer]
    groups: Sequence[Group] = ()
    verdicts: Sequence[Verdict] = ()

    @classmethod
    def of(cls, model: Model, task: Collapse, sample: Sample, rows: np.ndarray) -> "Attempt":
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
        return [verdict.response.output for verdict in self.verdicts]

    @property
    def found(self) -> bool:
        return all(verdict.found for verdict in self.verdicts)

    def misfit(self, price: float) -> float:
        """The logarithm of the typical misfit, with a price on each group."""
        return sum(verdict.miss for verdict in self.verdicts) + price * len(self.groups)

    @property
    def is_open(self) -> bool:
        """Whether the number of groups is for the data to decide."""
        return self.task.groups is None and self.task.method == "projection"

    @property
    def simple(self) -> bool:
        return all(map(is_simple, self.groups[len(self.task.known) :]))

    @cached_property
    def narrower(self) -> list["Attempt"]:
        """Attempts at the same output with fewer groups.

        A power law has none: its groups merge into one that no engineer would use.
        """
        task, count, best = self.task, len(self.groups), self.answers[0]
        if not self.is_open or task.known or len(self.answers) > 1 or len(best.plain) == count:
            return []
        scaling = self.space.vectors([per(dict(self.outputs[0].powers), task.outputs[0].name)])
        question = replace(self.questions[0], scalings=Catalogue.of(scaling, scaling[:0]))
        sizes = range(1, count if count == self.space.size else min(count, 2))
        answers = [by_projection(replace(question, fixed=True), size) for size in sizes]
        attempts = [self.answered([each]) for each in answers]
        return [each for each in attempts if each.found]

    def reduced(self) -> "Attempt":
        """This attempt, or one with fewer groups if this one reduces nothing.

        If the search found fewer directions than the table has, and only their exact form takes
        all of three or more, the answer tells the user nothing: one nearly as good is preferred.
        """
        if not max(self.answers[0].free.shape.size, 2) < self.space.size == len(self.groups):
            return self
        limit = self.misfit(CLEARLY_NEARER) + REDUCES_NOTHING
        near = (a for a in self.narrower if a.simple and a.misfit(CLEARLY_NEARER) <= limit)
        return next(near, self)

    def answered(self, answers: list[Answer]) -> "Attempt":
        vectors = [self.space.powers(vector) for each in answers for vector in each.groups]
        return replace(self, answers=answers).spanning(vectors)

    def spanning(self, vectors: Sequence[Exponents]) -> "Attempt":
        """The attempt with these input groups, and the outputs that suit them."""
        groups = input_groups(self.model, self.task, vectors, self.sample)
        pairs = zip(self.task.outputs, self.answers)
        return replace(self, groups=groups, verdicts=[self._judge(*p, groups) for p in pairs])

    def _judge(self, output: Output, best: Answer, groups: list[Group]) -> Verdict:
        free: list[Exponents] = [dict(group.powers) for group in groups]
        free += map(self.space.powers, self.space.steady_groups)
        forms = output_forms(self.model, output, self.space.powers(best.scaling), free, self.sample)
        if len(self.task.outputs) > 1:
            forms = [f if f.title else replace(f, name=f"Pi_{output.name}") for f in forms]
        verdicts = [respond(self.sample, form, groups, stated_factor(output)) for form in forms]
        rank = lambda v: (not v.found, v.miss + CLEARLY_NEARER * (v is not verdicts[0]))
        return min(verdicts, key=rank)


def best_attempt(model: Model, task: Collapse, sample: Sample) -> Attempt:
    attempts = (Attempt.of(model, task, sample, rows) for rows in searchable(sample))
    return min(attempts, key=lambda attempt: (not attempt.found, attempt.misfit(UNCONFIRMED)))


def _question(
    model: Model, task: Collapse, output: Output, lawful: Space, space: Space, sample: Sample
) -> Question:
    target, named = output.name, named_groups(model, [*task.inputs, output.name])
    forms = [dict(group.powers) for group in named]
    linear = space.vectors(per(form, target) for form in forms if abs(form.get(target, 0)) == 1)
    if output.group:
        scalings = Catalogue.of(space.vectors([per(output.group.powers(), target)]), linear[:0])
    else:
        scalings = Catalogue.of(linear, lawful.products(model.owners[target].dimension ** -1))
    groups = Catalogue.of(space.vectors(f for f in forms if target not in f), space.simple_groups)
    known = space.vectors(group.powers() for group in task.known)
    dimensions = dimension_matrix(lawful.dimensions)
    return Question(
        space, sample.targets[target], scalings, groups, known, bool(output.group), dimensions
    )
