"""Pose the search for a formula: the groups that it may use, and their values."""

from collections.abc import Sequence
from itertools import combinations, islice

import numpy as np

from pidsl.collapse.assessment import CURVE_ROWS, Assessment, raised, scaling
from pidsl.collapse.exponents.customary import input_groups, is_simple
from pidsl.collapse.formula.variables import Groups, Spellings
from pidsl.collapse.formula.verdict import Readings
from pidsl.collapse.reduction import Reduction
from pidsl.collapse.sample import Sample, spaced
from pidsl.collapse.span.space import independent
from pidsl.results.collapse import Response, group_values
from pidsl.symbolic.group import Exponents, Group
from pidsl.symbolic.lattice import complexity

MOST_GROUPS = 6
SPELLINGS = 24
PLACES = 400
STRETCH, FARTHEST = 1.25, 1.5  # of an input's range in logarithms, and of its ends


def search_groups(reduction: Reduction, leading: Sequence[Exponents]) -> list[Group]:
    """Every group that varied, these first; or only those that were found, if there are many.

    A smooth curve can miss a weak group, or bend a span to mimic a second one. A formula cannot.
    """
    space, found = reduction.space, list(reduction.groups)
    if reduction.is_open and reduction.task.constrained and space.size <= MOST_GROUPS:
        varied = space.simple_groups[~space.steady(space.simple_groups)]
        others = [space.powers(v) for v in independent(varied, space.whiten(varied))]
        found = input_groups(
            reduction.model, [*reduction.known, *leading], others, reduction.sample
        )
    vectors = space.vectors(dict(group.powers) for group in found)
    moving = np.flatnonzero(~space.steady(vectors))
    return [found[i] for i in independent(moving, space.whiten(vectors[moving]))]


def readings(
    reduction: Reduction, assessment: Assessment, output: Group, groups: Sequence[Group]
) -> tuple[Readings, np.ndarray]:
    """The table in these groups, and which of its rows that holds."""
    sample, target = reduction.sample.whole, assessment.response.target
    scale = scaling(sample, output) * float(assessment.response.factor)
    outputs = raised(sample.targets[target][:, 0], output) * scale
    values = group_values(groups, sample.inputs, len(sample))
    rows = np.flatnonzero(np.isfinite(values).all(axis=1) & np.isfinite(outputs) & (scale != 0))
    settings = reduction.sample.readings(target)[1]
    copies = np.r_[False, (np.diff(settings[rows]) == 0) & (np.diff(outputs[rows]) == 0)]
    rows = rows[~copies][spaced(np.sum(~copies), CURVE_ROWS)]  # a copy of a row is no evidence
    places = beyond(reduction.sample)
    stated = _stated(reduction, assessment)
    return Readings(
        Groups(np.ascontiguousarray(values[rows].T)),
        outputs[rows],
        scale[rows],
        Groups(group_values(groups, places, min(len(reduction.sample), PLACES)).T),
        spellings(reduction, output, groups),
        None if stated is None else abs(stated * scale)[rows],
    ), rows


def beyond(sample: Sample) -> dict[str, np.ndarray]:
    """Where a user would go next: the rows, with the range of each input a little wider."""
    wider = {}
    for name, values in sample.take(spaced(len(sample), PLACES)).inputs.items():
        if (values > 0).all():
            logs = np.log(values)
            reach = np.ptp(logs) / 2
            factor = min(STRETCH - 1, np.log(FARTHEST) / max(reach, 1e-300))
            wider[name] = values * np.exp(factor * (logs - logs.min() - reach))
        else:
            wider[name] = values * (1 if name in sample.switches else STRETCH)
    return wider


def curve(reduction: Reduction, response: Response, sample: Sample) -> np.ndarray:
    """The target's power, by the smooth curve."""
    groups = group_values(reduction.groups, sample.inputs, len(sample))
    return np.asarray(response.curve(groups)[:, 0] / scaling(sample, response.output))


def _stated(reduction: Reduction, assessment: Assessment) -> np.ndarray | None:
    """The error bar of the target's power, with the inputs' errors carried through the curve."""
    sample, response = reduction.sample.whole, assessment.response
    if response.target not in sample.errors:
        return None

    target, error = sample.targets[response.target][:, 0], sample.errors[response.target]
    variance = (
        raised(abs(target) + error, response.output) - raised(abs(target), response.output)
    ) ** 2
    for name in sorted(sample.errors.keys() & sample.inputs.keys()):
        moved = sample.moved(name)
        variance += (
            np.nan_to_num(
                curve(reduction, response, moved) - curve(reduction, response, sample),
                posinf=0,
                neginf=0,
            )
            ** 2
        )
    return np.sqrt(variance)


def spellings(reduction: Reduction, output: Group, groups: Sequence[Group]) -> Spellings:
    """In a textbook's basis, each group holds one quantity that no other does."""
    space, count = reduction.space, len(groups)
    basis = space.vectors(dict(group.powers) for group in groups)
    own = space.vector(dict(output.powers))
    places = [space.names.index(constant.name) for constant in reduction.constants]
    options: dict[bytes, tuple[float, np.ndarray, np.ndarray]] = {}
    signless = all((values > 0).all() for values in reduction.sample.inputs.values())
    held = np.flatnonzero(basis.any(axis=0) & (signless and all(map(is_simple, groups))))
    for columns in map(list, islice(combinations(held, count), 500 * bool(count))):
        if abs(np.linalg.det(basis[:, columns])) > 1e-9:
            inverse = np.linalg.inv(basis[:, columns])
            theirs = (inverse @ basis).round(9) + 0.0
            option = complexity(theirs).sum(), basis[:, columns], -own[columns] @ inverse
            options.setdefault(theirs.tobytes(), option)
    plainest = sorted(options.values(), key=lambda option: option[0])[:SPELLINGS]
    return Spellings(
        np.array([np.eye(count), *(option[1] for option in plainest)]),
        np.array([np.zeros(count), *(option[2] for option in plainest)]),
        np.vstack([own, basis])[:, places],
    )
