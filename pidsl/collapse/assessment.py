"""With the groups settled, judge how well they explain a target."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from pidsl.collapse.noise import likeliest
from pidsl.collapse.sample import Sample, spaced
from pidsl.collapse.span.surface import Surface, fit_surface
from pidsl.model.errors import PidslError
from pidsl.results.collapse import Response, group_values, product_values
from pidsl.symbolic.group import Group

CURVE_ROWS = 10_000  # more only test the curve
EXPLAINED = 0.5
PLAINLY_EXPLAINED = 0.9  # what a law must reach if its misfit is as large as the output itself
TIGHT = 0.3  # an output that scatters less than this about a constant is that constant
EXACT = 1e-6


@dataclass(frozen=True, eq=False)
class Assessment:
    response: Response
    unseen: np.ndarray  # each row's target, in its power, as predicted without it; NaN if left out
    collapsed: float  # the share of the dimensionless output's variance that is explained
    scatter: float  # the typical misfit, relative to the output
    even: bool  # whether the misfit is of one size whatever the target's
    miss: float  # the mean logarithm of the target's misfit, comparable between outputs
    wild: int  # rows that lie far off, and were left out
    undefined: int  # rows in which a group or the output is not finite

    @property
    def found(self) -> bool:
        """r2 is the target's own. Its scale alone can inflate it, if the misfit grows with that."""
        needed = EXPLAINED if self.scatter < 1 else PLAINLY_EXPLAINED
        shaped = self.even or self.collapsed > needed or self.scatter < TIGHT
        return self.scatter < EXACT or (self.response.r2 > EXPLAINED and shaped)


def raised(target: np.ndarray, output: Group) -> np.ndarray:
    """The target, which is the first factor of `output`, in its power there."""
    own = output.powers[0][1]
    return product_values([("", own)], {"": target.ravel()}, target.size).reshape(target.shape)


def scaling(sample: Sample, output: Group) -> np.ndarray:
    """What the target's power is multiplied by."""
    return product_values(output.powers[1:], sample.inputs, len(sample))


def respond(
    sample: Sample,
    output: Group,
    groups: Sequence[Group],
    factor: sp.Expr,
    unseen: np.ndarray | None = None,
) -> Assessment:
    """The smooth curve is judged, unless a formula's predictions are given."""
    target, scale = output.powers[0][0], scaling(sample, output)
    inputs = group_values(groups, sample.inputs, len(sample))
    outputs = raised(sample.targets[target], output) * scale[:, None]
    finite = np.isfinite(inputs).all(axis=1) & np.isfinite(outputs).all(axis=1)
    usable = np.flatnonzero(finite & (scale != 0))
    if len(usable) < 3:
        raise PidslError(f"{output} or one of its groups is undefined in nearly every row")
    rows = usable[spaced(len(usable), CURVE_ROWS)]
    errors = sample.take(rows).relative_errors(target) if output.powers[0][1] == 1 else None
    surface = fit_surface(inputs[rows], outputs[rows], scale[rows], errors)
    if unseen is None:
        unseen = _unseen(surface, inputs, outputs, usable, rows) / scale[:, None]

    readings, places = sample.readings(target)
    tested = np.isfinite(unseen).all(axis=1)[places]
    measured, predicted = raised(readings[tested], output), unseen[places[tested]]
    scale, logarithmic = scale[places[tested], None], surface.curve.power == 0
    weights, even = _weights(measured * scale, predicted * scale, scale[:, 0])
    scatter = _scatter(measured * scale, predicted * scale, weights, logarithmic)
    r2 = 1.0 if scatter < EXACT else explained(measured, predicted, logarithmic)
    ways = ((logarithmic, np.ones(len(weights))), (False, weights))
    misses = np.linalg.norm(measured - predicted, axis=1)
    undefined = len(places) - int(np.isin(places, usable).sum())
    return Assessment(
        Response(target, output, surface.curve, r2, None, factor, sample.axis),
        unseen,
        collapsed=max(explained(measured * scale, predicted * scale, *way) for way in ways),
        scatter=scatter,
        even=even,
        miss=float(np.log(misses + 0.1 * np.quantile(misses, 0.75) + 1e-300).mean()),
        wild=max(0, len(places) - len(measured) - undefined),
        undefined=undefined,
    )


def _unseen(
    surface: Surface, inputs: np.ndarray, outputs: np.ndarray, usable: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Each row's output, as predicted without it; NaN for a row that is wild or undefined."""
    unseen = np.full_like(outputs, np.nan)
    unseen[rows[surface.kept]] = surface.left_out
    others = np.setdiff1d(usable, rows, assume_unique=True)
    if len(others):  # as many of these count as wild as did of the fitted rows
        predicted = surface.curve(inputs[others])
        misses = np.linalg.norm(outputs[others] - predicted, axis=1)
        if surface.curve.power == 0:
            misses = np.abs(_logs(outputs[others, 0]) - _logs(predicted[:, 0]))
        tame = np.argsort(misses)[: round(len(others) * len(surface.kept) / len(rows))]
        unseen[others[tame]] = predicted[tame]
    return unseen


def _weights(outputs: np.ndarray, fitted: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, bool]:
    """By each row's noise, lest a sensor's floor swamp the output; and whether there is no more."""
    if outputs.shape[1] > 1 or np.array_equal(outputs, fitted):
        return np.ones(len(outputs)), False
    deviations = likeliest(outputs[:, 0], fitted[:, 0], scale, np.arange(len(outputs)))
    return deviations.min() / deviations, bool(
        np.allclose(deviations * scale[0], deviations[0] * scale, atol=0)
    )


def _logs(values: np.ndarray) -> np.ndarray:
    return np.log(np.abs(values) + 1e-300)


def _scatter(
    measured: np.ndarray, predicted: np.ndarray, weights: np.ndarray, logarithmic: bool
) -> float:
    if logarithmic:
        return float(np.sqrt(np.mean((_logs(measured) - _logs(predicted)) ** 2)))
    size = lambda values: np.linalg.norm(values * weights[:, None])
    return float(size(measured - predicted) / (size(measured) + 1e-300))


def explained(
    measured: np.ndarray,
    predicted: np.ndarray,
    logarithmic: bool,
    weights: np.ndarray | None = None,
) -> float:
    """The share of the variance; of the logarithm's, where the noise is proportional."""
    if logarithmic:
        measured, predicted = _logs(measured), _logs(predicted)
    mean = lambda values: np.average(
        values, axis=0, weights=None if weights is None else weights**2
    )
    share = (
        1 - mean((measured - predicted) ** 2).sum() / mean((measured - mean(measured)) ** 2).sum()
    )
    return max(-1.0, float(np.nan_to_num(share, nan=-1)))
