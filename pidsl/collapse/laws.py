"""Give a reduction its formulas. A law has the last word on the groups and the output."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pidsl.collapse import frame
from pidsl.collapse.assessment import TIGHT, Assessment, respond
from pidsl.collapse.exponents.customary import is_simple, named
from pidsl.collapse.formula.verdict import Shortlist, shortlist
from pidsl.collapse.offers import Written, written
from pidsl.collapse.reduction import Reduction
from pidsl.collapse.wording import Wording, change_of_basis, plainest
from pidsl.symbolic.group import Group


def with_formulas(reduction: Reduction) -> Reduction:
    found = [dict(g.powers) for g in reduction.groups if reduction.found and is_simple(g)]
    groups = frame.search_groups(reduction, found)
    searches = [_search(reduction, assessment, groups) for assessment in reduction.assessments]
    if all(found.lawful for found in searches):
        lawful = _with_laws(reduction, groups, searches)
        # A few wild rows can be matched by chance, so a loose law needs the curve to agree.
        tight = all(assessment.scatter < TIGHT for assessment in lawful.assessments)
        if lawful.found and (reduction.found or tight or not groups):
            return lawful
    groups = named(reduction.model, groups, reduction.groups if reduction.found else ())
    offers = [
        _offers(reduction, assessment, found, groups, assessment.response.output)
        for assessment, found in zip(reduction.assessments, searches)
    ]
    assessments = [_offering(*parts, law=False) for parts in zip(reduction.assessments, offers)]
    first = assessments[0].response.shortlist
    places = frame.beyond(reduction.sample) if len(first) > 1 and first[0].explains else {}
    decisive = {name: float(values[searches[0].decisive]) for name, values in places.items()}
    return replace(reduction, assessments=assessments, decisive=decisive)


def _search(reduction: Reduction, assessment: Assessment, groups: list[Group]) -> Shortlist:
    readings, rows = frame.readings(reduction, assessment, assessment.response.output, groups)
    sample, response = reduction.sample, assessment.response
    fitted = frame.curve(reduction, response, sample.whole.take(rows)) * readings.scale
    kept = np.isfinite(assessment.unseen[sample.readings(response.target)[1][rows], 0])
    return shortlist(readings, fitted, np.flatnonzero(kept))


def _with_laws(reduction: Reduction, groups: list[Group], searches: list[Shortlist]) -> Reduction:
    """The reduction to just the groups that the laws need, in their plainest wording."""
    task, wordings = reduction.task, []
    for output, assessment, found in zip(task.outputs, reduction.assessments, searches):
        wording = Wording(found.formulas[0].terms, groups, assessment.response.output)
        wordings.append(wording if searches[1:] else plainest(reduction, output, wording))
    kept = list(reduction.groups)
    if reduction.is_open:
        kept = [*kept[: len(task.known)], *(g for wording in wordings for g in wording.used)]
        kept = named(reduction.model, list({frozenset(g.powers): g for g in kept}.values()))
    assessments, sample, constants = [], reduction.sample, reduction.constants
    for assessment, found, wording in zip(reduction.assessments, searches, wordings):
        change = change_of_basis(
            reduction, Wording((), groups, assessment.response.output), wording
        )
        found = found.rebased(*change)
        basis = named(reduction.model, wording.groups, kept)
        offers = _offers(reduction, assessment, found, basis, wording.output)
        constants = offers[0].offer.constants
        sample = sample.with_constants({c.name: c.unit.to_si(c.estimate.value) for c in constants})
        judged = respond(sample, wording.output, kept, assessment.response.factor, offers[0].unseen)
        assessments.append(_offering(judged, offers, law=True))
    return replace(
        reduction, sample=sample, groups=kept, assessments=assessments, constants=constants
    )


def _offers(
    reduction: Reduction,
    assessment: Assessment,
    found: Shortlist,
    groups: Sequence[Group],
    output: Group,
) -> list[Written]:
    readings, rows = frame.readings(reduction, assessment, output, groups)
    offers = [written(reduction, readings, rows, found, f, groups, output) for f in found.formulas]
    return offers[:1] + [each for each in offers[1:] if each.explains_any]


def _offering(assessment: Assessment, offers: list[Written], law: bool) -> Assessment:
    listed = tuple(each.offer for each in offers if law or assessment.found or each.explains_any)
    formula = listed[0].formula if law else None
    return replace(
        assessment, response=replace(assessment.response, formula=formula, shortlist=listed)
    )
