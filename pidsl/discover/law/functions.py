"""The parts of a law that are not numbers: learnt functions, and unmeasured potentials."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pidsl.discover.hypotheses.learnt import LearntTerm
from pidsl.model.expression import call, name
from pidsl.model.model import Model
from pidsl.results.discovery import LawTerm
from pidsl.results.estimate import Estimate
from pidsl.results.functions import LearntFunction
from pidsl.symbolic.library.terms import Generator

GRAZE = 0.03  # of its greatest size: a function that dips no further below zero keeps its sign


def learnt_function(
    model: Model, term: LearntTerm, factor: float, margins: np.ndarray
) -> tuple[LearntFunction, int]:
    """The function, and the sign of its term. It is positive, if it keeps one sign.

    The term stands in the law times `factor`, and `margins` is the covariance of its parts then.
    """
    series = replace(term.series, weights=factor * term.series.weights)
    function = LearntFunction.of(model, term.function, series, term.modes, margins)
    _, values, band = function.well_within()
    if (
        function.relative
        or np.median(values) > 0
        or (values > band + GRAZE * np.abs(values).max()).any()
    ):
        return function, 1
    return replace(function, series=replace(series, weights=-series.weights)), -1


def gradients(generator: Generator) -> Iterator[LawTerm]:
    """They are whatever the other terms leave, so nothing of them is fitted."""
    for field, carrier in generator.potentials.items():
        form = call("grad", name(field))
        components = tuple(generator.expand(form).flat)
        yield LawTerm(form, components, tuple(carrier.items()), Estimate(-1.0), math.nan)
