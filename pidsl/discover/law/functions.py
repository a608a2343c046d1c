"""The parts of a law that are not numbers: learnt functions, and unmeasured potentials."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pidsl.discover.hypotheses.learnt import LearntTerm
from pidsl.model.expression import call, name
from pidsl.model.model import Model
from pidsl.model.series import Series
from pidsl.results.discovery import LawTerm
from pidsl.results.estimate import Estimate
from pidsl.results.functions import LearntFunction
from pidsl.symbolic.library.terms import Generator

GRAZE = 0.03  # of its greatest size: a function that dips no further below zero keeps its sign


def learnt_function(
    model: Model, term: LearntTerm, factor: float, margins: np.ndarray
) -> tuple[LearntFunction, int]:
    """The function, and the sign of its term. It is positive, if it keeps one sign.

    The term stands in the law times `factor`, and `margins` is the covariance of its weights then.
    """
    variances, axes = np.linalg.eigh(margins)
    spread, weights = axes * np.sqrt(np.maximum(variances, 0)), factor * term.series.weights
    function = LearntFunction(model, term.function, replace(term.series, weights=weights), spread)
    if not margins[0, 0]:  # its constant is lost in a potential's gradient
        return _about_its_mean(function), 1
    points = _lattice(function.series)
    values, band = function.series(*points), function.series.margin(spread, *points)
    allowed = band + GRAZE * np.abs(values).max()
    if (values > allowed).any() or np.median(values) > 0:
        return function, 1
    return replace(function, series=replace(term.series, weights=-weights)), -1


def _lattice(series: Series) -> list[np.ndarray]:
    lines = (np.linspace(low, high, 41)[4:-4] for low, high in series.ranges)
    return list(np.meshgrid(*lines, sparse=True))


def _about_its_mean(function: LearntFunction) -> LearntFunction:
    series, points = function.series, _lattice(function.series)
    centring = np.eye(len(series.weights))
    centring[0] -= [np.mean(series.mode(k, points)) for k in range(len(centring))]
    centred = replace(series, weights=centring @ series.weights)
    return replace(function, series=centred, spread=centring @ function.spread, relative=True)


def gradients(generator: Generator) -> Iterator[LawTerm]:
    """They are whatever the other terms leave, so nothing of them is fitted."""
    for field, carrier in generator.potentials.items():
        form = call("grad", name(field))
        components = tuple(generator.expand(form).flat)
        yield LawTerm(form, components, tuple(carrier.items()), Estimate(-1.0), math.nan)
