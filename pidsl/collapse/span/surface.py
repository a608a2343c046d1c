"""Fit the smooth curve, or surface, of a dimensionless output over settled groups."""

from dataclasses import dataclass

import numpy as np

from pidsl.collapse.exponents.answer import principal_axes
from pidsl.collapse.span.projection import Orientation, SpanFit, SpanProblem, assess, refine
from pidsl.collapse.span.robust import robust_fit
from pidsl.collapse.span.search import best_transform
from pidsl.results.curve import Curve, flatten, untransform

CURVE_COMPONENTS = 20


@dataclass(frozen=True, eq=False)
class Surface:
    """The arrays hold the rows that are not wild."""

    curve: Curve
    kept: np.ndarray  # which rows those are
    left_out: np.ndarray  # each row's output as predicted without that row


def fit_surface(
    inputs: np.ndarray, outputs: np.ndarray, scale: np.ndarray, errors: np.ndarray | None
) -> Surface:
    """`scale` is what the target was multiplied by: its noise may follow either of the two."""
    knees = np.array([_knee(column) for column in inputs.T])
    flat = flatten(inputs, knees)
    centre = flat.mean(axis=0)
    whitening = _whitening(flat - centre)
    axes, sizes = principal_axes(outputs, CURVE_COMPONENTS), np.abs(scale)
    whole = SpanProblem.of(
        (flat - centre) @ whitening, outputs @ axes / sizes[:, None], np.log(sizes), errors
    )
    fit = robust_fit(whole, _best_curve)
    problem, power, trend, state = fit.problem, fit.shape.power, fit.shape.trend, fit.state()
    numbers = state.weights @ axes.T
    curve = Curve(knees, centre, whitening, fit.basis, numbers, power, problem.level, trend)
    level = np.exp(problem.level + problem.points @ trend)
    left_out = untransform(state.output - fit.left_out / state.rows, power) @ axes.T
    return Surface(curve, problem.index, left_out * level[:, None])


def _knee(values: np.ndarray) -> float:
    """Where the logarithm gives way to a straight line through zero; 0 for a positive group."""
    if (values > 0).all():
        return 0.0
    sizes = np.abs(values[values != 0])
    mixed = (values > 0).any() and (values < 0).any()
    return float(np.quantile(sizes, 0.5 if mixed else 0.1)) if len(sizes) else 1.0


def _whitening(centred: np.ndarray) -> np.ndarray:
    variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
    varied = variances > max(1e-16, 1e-8 * variances.max(initial=0))
    whitening = (directions[:, varied] / np.sqrt(variances[varied]))[:, ::-1]
    return whitening * np.sign(np.cos(np.arange(len(whitening))) @ whitening + 1e-12)


def _best_curve(problem: SpanProblem) -> SpanFit:
    frame = np.eye(problem.points.shape[1])
    size, level = len(frame), np.zeros(len(frame))
    if np.mean(~problem.values.any(axis=1)) > 0.05:  # zeros let a trend grow at no cost
        return assess(problem, Orientation(frame, level, 1, size, frame[:, :0]), 2.5)
    power_law = problem.power_law(frame)
    shapes = [Orientation(frame, trend, 1, size, frame) for trend in (level, power_law)]
    fit = refine(min((assess(problem, shape) for shape in shapes), key=lambda f: f.loss), 4)
    if problem.positive:
        logarithmic = assess(problem, Orientation(frame, power_law, 0, size, frame))
        fit = best_transform(fit if fit.loss < 0.97 * logarithmic.loss else logarithmic, (0.5,))
    richer = assess(problem, fit.shape, 2.5) if size else fit
    return richer if (richer.left_out**2).sum() < 0.8 * (fit.left_out**2).sum() else fit
