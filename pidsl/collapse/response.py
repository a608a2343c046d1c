"""With the groups settled, judge how well they explain a target, and seek its formula."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from pidsl.collapse.formula import find_formula
from pidsl.collapse.sample import Sample, spaced
from pidsl.collapse.surface import Surface, fit_surface
from pidsl.model.errors import PidslError
from pidsl.results.collapse import Response, group_values, product_values
from pidsl.symbolic.group import Group
from pidsl.symbolic.steady import STEADY

CURVE_ROWS = 10_000  # more only test the curve
FORMULA_ROWS = 1_000
EXPLAINED = 0.5
PLAINLY_EXPLAINED = 0.9  # what a law must reach if its misfit is as large as the output itself
TIGHT = 0.3  # an output that scatters less than this about a constant is that constant
EXACT = 1e-6


@dataclass(frozen=True, eq=False)
class Verdict:
    response: Response
    surface: Surface
    collapsed: float  # the share of the dimensionless output's variance that is explained
    scatter: float  # the typical misfit, relative to the output
    miss: float  # the mean logarithm of the target's misfit, comparable between outputs
    wild: int  # rows that lie far off, and were left out
    undefined: int  # rows in which a group or the output is not finite

    @property
    def found(self) -> bool:
        """r2 is that of the target itself, which a scale on both axes cannot inflate."""
        needed = EXPLAINED if self.scatter < 1 else PLAINLY_EXPLAINED
        shaped = self.collapsed > needed or self.scatter < TIGHT
        return self.scatter < EXACT or (self.response.r2 > EXPLAINED and shaped)


def respond(sample: Sample, output: Group, groups: Sequence[Group], factor: sp.Expr) -> Verdict:
    """The target is the first factor of `output`."""
    (target, own), *rest = output.powers
    raised = lambda y: product_values([("", own)], {"": y.ravel()}, y.size).reshape(y.shape)
    scale = product_values(rest, sample.inputs, len(sample))
    inputs = group_values(groups, sample.inputs, len(sample))
    outputs = raised(sample.targets[target]) * scale[:, None]
    finite = np.isfinite(inputs).all(axis=1) & np.isfinite(outputs).all(axis=1)
    usable = np.flatnonzero(finite & (scale != 0))
    if len(usable) < 3:
        raise PidslError(f"{output} or one of its groups is undefined in nearly every row")
    rows = usable[spaced(len(usable), CURVE_ROWS)]
    surface = fit_surface(inputs[rows], outputs[rows], scale[rows])
    unseen = _unseen(surface, inputs, outputs, usable, rows)

    readings, places = sample.readings(target)
    tested = np.isfinite(unseen).all(axis=1)[places]
    measured, predicted = raised(readings[tested]), unseen[places[tested]]
    scale, logarithmic = scale[places[tested], None], surface.curve.power == 0
    scatter = _scatter(measured * scale, predicted, logarithmic)
    r2 = 1.0 if scatter < EXACT else explained(measured, predicted / scale, logarithmic)
    misses = np.linalg.norm(measured - predicted / scale, axis=1)
    undefined = len(places) - int(np.isin(places, usable).sum())
    return Verdict(
        Response(target, output, surface.curve, r2, None, factor, sample.axis),
        surface,
        collapsed=max(explained(measured * scale, predicted, logarithmic), _weighted(surface)),
        scatter=scatter,
        miss=float(np.log(misses + 0.1 * np.quantile(misses, 0.75) + 1e-300).mean()),
        wild=len(places) - len(measured) - undefined,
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


def _logs(values: np.ndarray) -> np.ndarray:
    return np.log(np.abs(values) + 1e-300)


def _scatter(measured: np.ndarray, predicted: np.ndarray, logarithmic: bool) -> float:
    if logarithmic:
        return float(np.sqrt(np.mean((_logs(measured) - _logs(predicted)) ** 2)))
    return float(np.linalg.norm(measured - predicted) / (np.linalg.norm(measured) + 1e-300))


def explained(measured: np.ndarray, predicted: np.ndarray, logarithmic: bool) -> float:
    """The share of the variance; of the logarithm's, where the noise is proportional."""
    if logarithmic:
        measured, predicted = _logs(measured), _logs(predicted)
    variance = ((measured - measured.mean(axis=0)) ** 2).sum()
    share = 1 - ((measured - predicted) ** 2).sum() / variance
    return max(-1.0, float(np.nan_to_num(share, nan=-1)))


def _weighted(surface: Surface) -> float:
    """The share explained with each row weighed by its noise, lest a sensor's floor swamp it."""
    if surface.curve.power == 0 or surface.outputs.shape[1] > 1 or not np.ptp(surface.weights):
        return -1.0
    outputs, weights = surface.outputs[:, 0], surface.spread**-2.0
    variance = weights @ (outputs - weights @ outputs / weights.sum()) ** 2
    share = 1 - weights @ (outputs - surface.left_out[:, 0]) ** 2 / variance
    return float(np.nan_to_num(share, nan=-1))


def closed_form(verdict: Verdict, groups: Sequence[Group]) -> sp.Expr | None:
    """A short formula that does as well as the smooth curve. Whole curves have none."""
    surface, factor = verdict.surface, float(verdict.response.factor)
    if verdict.response.axis is not None:
        return None
    # Any power of a group that never varied would fit, and any curve through two of its values.
    varied = surface.inputs.std(axis=0) > STEADY * np.abs(surface.inputs).mean(axis=0)
    inputs = surface.inputs[:, varied]
    if varied.any() and len(np.unique(inputs.astype(np.float32), axis=0)) < 3:
        return None
    symbols = [sp.Symbol(group.name) for group, moves in zip(groups, varied) if moves]
    outputs, spread = surface.outputs[:, 0], surface.spread
    error = float(np.sqrt(np.mean(((outputs - surface.left_out[:, 0]) / spread) ** 2)))
    rows = spaced(len(outputs), FORMULA_ROWS)
    formula = find_formula(
        inputs[rows], factor * outputs[rows], symbols, abs(factor) * spread[rows], error
    )
    return formula.expression if formula else None
