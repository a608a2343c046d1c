"""With the groups settled, fit the curve through all the rows and seek its formula."""

from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from pidsl.collapse.formula import find_formula
from pidsl.collapse.noise import robust_fit
from pidsl.collapse.projection import Fit, Problem, Shape, assess, refine
from pidsl.collapse.sample import Sample, spaced
from pidsl.collapse.scaling import principal_axes
from pidsl.collapse.search import best_transform
from pidsl.model.errors import PidslError
from pidsl.results.collapse import Response, group_values, product_values
from pidsl.results.curve import Curve, flatten, untransform
from pidsl.symbolic.group import Group

CURVE_ROWS = 10_000  # more only test the curve
FORMULA_ROWS = 1_000
CURVE_COMPONENTS = 20
EXPLAINED = 0.5
TIGHT = 0.3  # an output that scatters less than this about a constant is that constant


@dataclass(frozen=True, eq=False)
class Verdict:
    response: Response
    found: bool
    scatter: float  # the typical misfit, relative to the output
    wild: int  # rows that lie far off, and were left out
    undefined: int  # rows in which a group or the output is not finite
    rows: np.ndarray  # those that the curve was fitted to


def respond(
    sample: Sample, target: str, output: Group, groups: list[Group], factor: sp.Expr, search: bool
) -> Verdict:
    powers = dict(output.powers)
    own = powers.pop(target)
    values = sample.targets[target]
    values = (
        values
        if own == 1
        else product_values([(target, own)], {target: values.ravel()}, values.size).reshape(
            values.shape
        )
    )
    scale = product_values(powers.items(), sample.inputs, len(sample))
    inputs = group_values(groups, sample.inputs, len(sample))
    with np.errstate(invalid="ignore"):
        outputs = values * scale[:, None]
    usable = np.flatnonzero(
        np.isfinite(inputs).all(axis=1) & np.isfinite(outputs).all(axis=1) & (scale != 0)
    )
    if len(usable) < 3:
        raise PidslError(f"{output} or one of its groups is undefined in nearly every row")
    rows = usable[spaced(len(usable), CURVE_ROWS)]
    curve, fit, left_out = _fit_curve(inputs[rows], outputs[rows], scale[rows])
    wild, rows = len(rows) - len(left_out), rows[fit.problem.index]
    tested, predicted = rows, left_out
    if len(usable) > 2 * CURVE_ROWS:
        tested, predicted = _test(curve, inputs, outputs, usable, rows, left_out, wild / len(rows))
    r2 = explained(values[tested], predicted / scale[tested, None], curve.power == 0)
    scatter = float(
        np.sqrt(((outputs[rows] - left_out) ** 2).sum() / max((outputs[rows] ** 2).sum(), 1e-300))
    )
    if fit.shape.power == 0:
        scatter = float(np.sqrt(np.mean(np.log(outputs[rows] / left_out) ** 2)))
    shaped = explained(outputs[rows], left_out, curve.power == 0) > EXPLAINED
    found = scatter < 1e-6 or (r2 > EXPLAINED and (shaped or scatter < TIGHT))
    response = Response(
        target,
        output,
        curve,
        max(r2, 1.0) if scatter < 1e-6 and r2 < 0 else r2,
        None,
        factor,
        sample.axis,
    )
    if found and search and sample.axis is None:
        formula = _formula(
            groups, inputs[rows], outputs[rows, 0], left_out[:, 0], fit, float(factor)
        )
        response = replace(response, formula=formula)
    return Verdict(response, found, scatter, wild, len(sample) - len(usable), rows)


def _test(
    curve: Curve,
    inputs: np.ndarray,
    outputs: np.ndarray,
    usable: np.ndarray,
    rows: np.ndarray,
    left_out: np.ndarray,
    wild: float,
) -> tuple[np.ndarray, np.ndarray]:
    """All rows with their predictions, less the same share of wild ones as in the fit."""
    predicted = np.zeros_like(outputs)
    predicted[usable] = curve(inputs[usable])
    predicted[rows] = left_out
    misses = np.linalg.norm(outputs - predicted, axis=1)[usable]
    if curve.power == 0:
        misses = np.abs(np.log(np.abs(outputs[usable, 0] / predicted[usable, 0]) + 1e-300))
    tested = usable[misses <= np.quantile(misses, 1 - wild)]
    return tested, predicted[tested]


def explained(measured: np.ndarray, predicted: np.ndarray, logarithmic: bool) -> float:
    """The share of the variance; of the logarithm's, where the noise is proportional."""
    if logarithmic:
        measured, predicted = (np.log(np.abs(v) + 1e-300) for v in (measured, predicted))
    variance = ((measured - measured.mean(axis=0)) ** 2).sum()
    with np.errstate(all="ignore"):
        share = 1 - ((measured - predicted) ** 2).sum() / variance
    return float(np.nan_to_num(share, nan=-1, neginf=-1))


def _fit_curve(
    inputs: np.ndarray, outputs: np.ndarray, scale: np.ndarray
) -> tuple[Curve, Fit, np.ndarray]:
    """The curve, its fit, and the output of each row that it kept, had that row been left out."""
    knees = np.array([_knee(column) for column in inputs.T])
    flat = flatten(inputs, knees)
    centre = flat.mean(axis=0)
    variances, directions = np.linalg.eigh((flat - centre).T @ (flat - centre) / len(flat))
    varied = variances > max(1e-16, 1e-8 * variances.max(initial=0))
    whitening = (directions[:, varied] / np.sqrt(variances[varied]))[:, ::-1]
    whitening = whitening * np.sign(np.cos(np.arange(len(whitening))) @ whitening + 1e-12)
    axes = principal_axes(outputs, CURVE_COMPONENTS)
    shift = np.log(np.abs(scale))
    problem = Problem.of(
        (flat - centre) @ whitening, outputs @ axes / np.abs(scale)[:, None], shift
    )
    fit = robust_fit(problem, _best_curve)
    shape, state = fit.shape, fit.state()
    curve = Curve(
        knees,
        centre,
        whitening,
        fit.basis,
        state.weights @ axes.T,
        shape.power,
        problem.level,
        shape.trend,
    )
    left_out = untransform(state.output - fit.left_out / state.rows, shape.power) @ axes.T
    return curve, fit, left_out * np.exp(problem.level + fit.problem.points @ shape.trend)[:, None]


def _knee(values: np.ndarray) -> float:
    """Where the logarithm gives way to a straight line through zero; 0 for a positive group."""
    if (values > 0).all():
        return 0.0
    sizes = np.abs(values[values != 0])
    mixed = (values > 0).any() and (values < 0).any()
    return float(np.quantile(sizes, 0.5 if mixed else 0.1)) if len(sizes) else 1.0


def _best_curve(problem: Problem) -> Fit:
    frame = np.eye(problem.points.shape[1])
    size, level = len(frame), np.zeros(len(frame))
    power_law = problem.power_law(frame)
    shapes = [Shape(frame, trend, 1, size, frame) for trend in (level, power_law)]
    fit = refine(min((assess(problem, shape) for shape in shapes), key=lambda f: f.loss), 4)
    if problem.positive:
        logarithmic = assess(problem, Shape(frame, power_law, 0, size, frame))
        fit = best_transform(fit if fit.loss < 0.97 * logarithmic.loss else logarithmic, (0.5,))
    richer = assess(problem, fit.shape, 2.5) if size else fit
    return richer if (richer.left_out**2).sum() < 0.8 * (fit.left_out**2).sum() else fit


def _formula(
    groups: list[Group],
    inputs: np.ndarray,
    outputs: np.ndarray,
    left_out: np.ndarray,
    fit: Fit,
    factor: float,
) -> sp.Expr | None:
    shape, problem = fit.shape, fit.problem
    trend = np.exp(problem.level + problem.points @ shape.trend)
    spread = np.abs(left_out) ** (1 - shape.power) * trend**shape.power / problem.weights
    spread = np.maximum(spread, 1e-3 * trend * (0 < shape.power < 1))
    error = float(np.sqrt(np.mean(((outputs - left_out) / spread) ** 2)))
    rows, symbols = spaced(len(outputs), FORMULA_ROWS), [sp.Symbol(g.name) for g in groups]
    formula = find_formula(
        inputs[rows], factor * outputs[rows], symbols, abs(factor) * spread[rows], error
    )
    return formula.expression if formula else None
