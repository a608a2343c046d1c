"""What a model of fields may have left out: its geometry, a pressure, a coefficient that varies.

Each is a hypothesis that overrules the model, and knows the line that would declare it.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from pidsl.discover.exploration import with_functions
from pidsl.discover.fields.study import WeakStudy
from pidsl.discover.hypotheses.hypothesis import DEPARTURE_COST, Hypothesis, priced
from pidsl.discover.hypotheses.plain import inner_unknowns
from pidsl.discover.selection import uncertainty
from pidsl.discover.selection.ranking import Candidate, Ranking
from pidsl.discover.verdict.verdict import explains
from pidsl.model.dimension import Dimension
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.quantity import Direction, Quantity, Role
from pidsl.model.recharting import in_chart, radial_charts, space_line
from pidsl.model.series import ModeSum
from pidsl.model.units import si_unit
from pidsl.numerics.linear import least_squares
from pidsl.symbolic.group import declared_names, unused
from pidsl.symbolic.library.functions import function_terms, functions_in
from pidsl.symbolic.library.terms import Generator

LIGHTEST = 30  # terms: what was forgotten shows in the main ones
MODES = 12  # of a coefficient, at first
TRIED = 3
TELLING = 0.3  # the share of a misfit that a varying coefficient must take up, to be tried


def with_forgotten(ranking: Ranking, study: WeakStudy) -> Ranking:
    """For as long as the best law leaves more than noise."""
    leader = ranking.leader
    for models in (_with_pressure(leader), _curved(leader, study)):
        for hypothesis in () if ranking.candidates[0].near_noise else _lightest(leader, models):
            ranking = ranking.tried(hypothesis)
    undivided = (
        c for c in ranking.candidates if c.hypothesis.admitted and not c.hypothesis.denominator
    )
    leader = next(undivided)
    for variation in () if ranking.candidates[0].near_noise else _likeliest(leader, study):
        ranking = _with_variation(ranking, leader, study, variation)
    return ranking


def _lightest(leader: Candidate, models: Iterator[tuple[Generator, str]]) -> Iterator[Hypothesis]:
    for generator, line in models:
        terms = (t for t in generator.terms(synonyms=True) if not functions_in(t))
        usable = (t for t in terms if not inner_unknowns(generator.model, t))
        with suppress(PidslError):  # this library may pass a limit that the user's does not
            library = priced(list(islice(usable, LIGHTEST)))
            yield _overruling(leader.hypothesis, generator, line).over(library)


def _overruling(plain: Hypothesis, generator: Generator, line: str) -> Hypothesis:
    cost = plain.cost + DEPARTURE_COST
    return replace(plain, generator=generator, library={}, cost=cost, admitted=False, line=line)


def _with_pressure(leader: Candidate) -> Iterator[tuple[Generator, str]]:
    """It would also take up any error of a gradient that a good law holds, and mean nothing."""
    generator = leader.hypothesis.generator
    model, target = generator.model, generator.task.target
    forms = [target.node, *(term.form for term in leader.terms)]
    if explains(leader) and any(form.op == "grad" for form in forms):
        return
    if not generator.potentials and target.direction == Direction(1):
        name, unit = unused("p", declared_names(model)), si_unit(target.dimension * model.length)
        pressure = Quantity(name, Role.FIELD, unit, components=(name,), unmeasured=True)
        if (other := generator.varied(_declaring(model, pressure))).potentials:
            yield other, f"field {name} [{unit.text}] unmeasured"


def _curved(leader: Candidate, study: WeakStudy) -> Iterator[tuple[Generator, str]]:
    model, task = leader.hypothesis.generator.model, leader.hypothesis.generator.task
    order = max([2, *(factor.space for term in leader.terms for factor in term.fields)])
    for chart in radial_charts(model):
        low, _ = study.extent(model.atom(chart.frame[0]))
        if low >= 0 and (
            moved := in_chart(model, replace(task, order=min(order, task.order)), chart)
        ):
            yield Generator(*moved), space_line(moved[0])


def _declaring(model: Model, quantity: Quantity) -> Model:
    return replace(model, quantities={**model.quantities, quantity.name: quantity})


class _Variation(NamedTuple):
    share: float  # of the misfit that it takes up
    name: str
    dimension: Dimension
    direction: Direction
    axis: str


def _likeliest(leader: Candidate, study: WeakStudy) -> list[_Variation]:
    """The coefficients or sources, each with the axis along which it takes up most residual.

    This needs no integration: each row is taken to have the coefficient of its centre.
    """
    dictionary, solution, model = (
        leader.dictionary,
        leader.solution,
        leader.hypothesis.generator.model,
    )
    designs = uncertainty.weighted(dictionary, solution)
    design = np.concatenate([d.reshape(-1, d.shape[2]) for d in designs])
    centres = np.concatenate(
        [np.tile(rows.centres, (len(d), 1)) for rows, d in zip(study.projection.rows, designs)]
    )
    count = int(min(MODES, dictionary.independent / 4))
    variations, misfit = [], max(solution.residual - solution.noise, 1e-300)
    for place, axis in enumerate(model.axes):
        low, high = study.extent(model.atom(axis))
        series = ModeSum(((low, high),), np.zeros(0))
        if high > low and count > 1:
            shapes = np.column_stack([series.mode(k, [centres[:, place]]) for k in range(count)])
            for column, key, dimension, direction in _coefficients(leader, design):
                if key in model.quantities and axis in model.quantities[key].arguments:
                    continue
                columns = np.hstack([design[:, :-1], column[:, None] * shapes])
                left = np.sum(least_squares(columns, design[:, -1])[1] ** 2)
                gain = solution.residual - left * (1 + count / dictionary.independent)
                variations.append(_Variation(gain / misfit, key, dimension, direction, axis))
    # A function of the wrong argument is bent so far that its rows tell little.
    declared = {function.name for function in model.having(Role.FUNCTION)}
    likely = (each for each in variations if each.share > TELLING or each.name in declared)
    best = {each.name: each for each in sorted(likely, key=_share)}
    return sorted(best.values(), key=_share)[-TRIED:]


def _share(variation: _Variation) -> float:
    return variation.share


def _coefficients(
    leader: Candidate, design: np.ndarray
) -> Iterator[tuple[np.ndarray, str, Dimension, Direction]]:
    """The rows of each term with an unknown, and of a source in each component."""
    generator, dictionary = leader.hypothesis.generator, leader.dictionary
    model, target = generator.model, generator.task.target
    for i, (column, term) in enumerate(zip(leader.solution.subset, leader.terms)):
        unknowns = [k for k, p in term.unknowns(model, dictionary.powers(column)).items() if p == 1]
        if held := [*functions_in(term), *unknowns]:
            quantity = model.quantities[held[0]]
            yield design[:, i], quantity.name, quantity.dimension, quantity.direction
        elif dictionary.block_of(column).fresh:
            yield design[:, i], unused("k", declared_names(model)), term.missing, Direction()
    if target.direction.rank > 1:
        return
    weights = dictionary.weights
    for row, slot in enumerate(target.slots):
        # In a curl, a source along any axis leaves much the same trace.
        own = [
            w * (bool(generator.potentials) | (np.arange(len(w)) == row))[:, None] for w in weights
        ]
        direction = target.direction.at((slot,) * target.direction.rank)
        source = np.concatenate([w.ravel() for w in own])
        yield source, unused("f", declared_names(model)), target.dimension, direction


def _with_variation(
    ranking: Ranking, leader: Candidate, study: WeakStudy, variation: _Variation
) -> Ranking:
    plain, (_, shown, dimension, direction, axis) = leader.hypothesis, variation
    model = plain.generator.model
    unit = model.quantities[shown].unit if shown in model.quantities else si_unit(dimension)
    name = unused(shown, declared_names(model))
    function = Quantity(name, Role.FUNCTION, unit, direction, (name,), arguments=(axis,))
    generator = plain.generator.varied(_declaring(model, function))
    along = "".join(f" along {model.chart.frame[i]}" for i in direction.fixed or ())
    line = f"unknown {shown}({axis}) [{unit.text}]{along}"
    library = {term: cost for term, cost in plain.library.items() if term in leader.terms}
    light = {term: cost for term, cost in plain.library.items() if term.weight <= 3}
    hypothesis = _overruling(plain, generator, line).over(light | library)
    modes = {name: study.projection.modes(function)}
    return with_functions(ranking, hypothesis, priced(function_terms(generator, function)), modes)
