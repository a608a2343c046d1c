"""Learn from a fit's residuals which rows are wild and how the noise varies."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pidsl.collapse import noise
from pidsl.collapse.span.projection import RESOLUTION, SpanFit, SpanProblem, State, assess, refine
from pidsl.results.curve import untransform

MANY_WILD = 0.03  # of the rows


def robust_fit(problem: SpanProblem, fitter: Callable[[SpanProblem], SpanFit]) -> SpanFit:
    """A fit to the rows that are not wild. Each pass judges all the rows anew."""
    kept, fit = np.arange(len(problem)), fitter(problem)
    for _ in range(3):
        weights, tame = _judge(problem, fit, kept)
        if np.array_equal(tame, kept) and np.allclose(weights[kept], fit.problem.weights, rtol=0.5):
            break
        kept = tame
        fit = fitter(replace(problem, weights=weights).take(kept))
    return fit


def _judge(problem: SpanProblem, fit: SpanFit, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights for all rows, and the rows that are not wild."""
    residual, fitted = _residuals(problem, fit, kept)
    weights = _weights(problem, fit, residual, fitted)
    tame = _tame(residual * weights, fit)
    for _ in range(3):  # wild rows bend the curve towards themselves, and so hide one another
        if np.array_equal(tame, kept):
            break
        kept = tame
        fit = refine(assess(replace(problem, weights=weights).take(kept), fit.shape), 3)
        tame = _tame(_residuals(problem, fit, kept)[0] * weights, fit)
    return weights, tame


def _residuals(
    problem: SpanProblem, fit: SpanFit, kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The size of each row's residual, and its fitted value."""
    state: State = fit.state()
    fitted = fit.basis.design(problem.points @ fit.shape.span) @ state.weights
    with np.errstate(all="ignore"):
        residual = problem.transformed(fit.shape.trend, fit.shape.power) - fitted
    # Between the fitted and the left-out residual, which is large for a sound row at the edge.
    residual[kept] = np.sqrt(np.abs(state.residual * fit.left_out)) / state.rows
    if len(kept) < (1 - MANY_WILD) * len(problem):  # then a row at the edge is as suspect as any
        residual[kept] = fit.left_out / state.rows
    return np.nan_to_num(np.linalg.norm(residual, axis=1), nan=1e100, posinf=1e100), fitted


def _tame(residual: np.ndarray, fit: SpanFit) -> np.ndarray:
    return noise.tame(residual, min(1.0, np.sqrt(fit.problem.floor) / RESOLUTION))


def _weights(
    problem: SpanProblem, fit: SpanFit, residual: np.ndarray, fitted: np.ndarray
) -> np.ndarray:
    """Let the noise vary with the output and with its scale, where that is clearly likelier."""
    plain, power = np.ones(len(problem)), fit.shape.power
    if problem.errors is not None:  # as a share of the transformed output, near enough
        sizes = np.linalg.norm(problem.transformed(fit.shape.trend, 1), axis=1)
        spread = np.log(problem.errors) + power * np.log(np.maximum(sizes, 1e-300))
        return np.exp(spread.mean() - spread)
    if len(problem) < 40 or np.median(residual) ** 2 < 10 * problem.floor:
        return plain
    size = np.linalg.norm(untransform(fitted, power), axis=1)
    size = np.log(size + np.quantile(size, 0.1) + 1e-300)
    scale = problem.points @ fit.shape.trend - problem.shift
    design = np.column_stack([plain, size - size.mean(), scale - scale.mean()])
    if not np.isfinite(design).all():
        return plain
    logs = np.log(np.clip(residual, *np.quantile(residual, [0.03, 0.97])) + 1e-300)
    spread = design @ np.linalg.lstsq(design, logs, rcond=1e-6)[0]
    models = [np.maximum(spread, np.quantile(spread, 0.02)), *_sensors(size, scale, power)]
    spread = min(models, key=lambda model: np.var(logs - model))
    if spread.std() < max(0.4, 5 / np.sqrt(len(problem))):
        return plain
    return np.exp(spread.mean() - spread)


def _sensors(size: np.ndarray, scale: np.ndarray, power: float) -> list[np.ndarray]:
    """Logarithms of the noise of a sensor: a share of the reading, and a floor in its own unit."""
    reading = size + scale
    floors = np.quantile(reading, np.linspace(0.05, 0.95, 10))
    return [power * size + np.logaddexp(0, 2 * (floor - reading)) / 2 for floor in floors]
