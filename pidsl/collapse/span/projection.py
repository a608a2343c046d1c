"""Fit output = exp(trend·z) * f(span·z), with z the whitened logarithms of the groups.

f is linear in its weights and is solved for at every step (variable projection), while
Gauss-Newton turns the span and moves the trend.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pidsl.collapse.span.smooth import Smoother, cross_validate, place_basis
from pidsl.collapse.span.space import complement, orthonormal
from pidsl.numerics.nonlinear import walk_down
from pidsl.results.curve import RadialBasis

RESOLUTION = 2e-4  # misfits below this share of the output's variation are not told apart


@dataclass(frozen=True, eq=False)
class SpanProblem:
    """The dimensionless output is `values * exp(shift)`, with a geometric mean of 1.

    That makes the residuals of its logarithm, its root and itself comparable.
    """

    points: np.ndarray
    values: np.ndarray  # (rows, columns)
    shift: np.ndarray
    weights: np.ndarray
    index: np.ndarray  # which of the original rows these are
    level: float  # the logarithm of what was divided out
    floor: float
    errors: np.ndarray | None  # the stated error of each value, as a share of it

    @classmethod
    def of(
        cls, points: np.ndarray, values: np.ndarray, shift: np.ndarray, errors: np.ndarray | None
    ) -> "SpanProblem":
        sizes = np.linalg.norm(values, axis=1)
        nonzero = sizes > 0
        logs = np.log(sizes[nonzero]) + shift[nonzero] if nonzero.any() else np.zeros(1)
        variation = np.linalg.norm(values.std(axis=0)) / max(sizes.mean(), 1e-300)
        floor = (RESOLUTION * np.clip(variation, 1e-6, 1)) ** 2
        return cls(
            points,
            values,
            shift - logs.mean(),
            np.ones(len(points)),
            np.arange(len(points)),
            logs.mean(),
            floor,
            errors,
        )

    def __len__(self) -> int:
        return len(self.points)

    @property
    def positive(self) -> bool:
        return self.values.shape[1] == 1 and bool((self.values > 0).all())

    def take(self, rows: np.ndarray) -> "SpanProblem":
        parts = ("points", "values", "shift", "weights", "index", "errors")
        held = {part: getattr(self, part) for part in parts}
        return replace(self, **{part: v[rows] for part, v in held.items() if v is not None})

    def power_law(self, loose: np.ndarray) -> np.ndarray:
        """The trend along these columns that best explains the output's size."""
        sizes = np.linalg.norm(self.values, axis=1)
        rows = sizes > 0
        design = np.hstack([self.points @ loose, np.ones((len(sizes), 1))])[rows]
        return loose @ np.linalg.lstsq(design, np.log(sizes[rows]) + self.shift[rows])[0][:-1]

    def transformed(self, trend: np.ndarray, power: float) -> np.ndarray:
        exponent = np.clip(self.shift - self.points @ trend, -200, 200)[:, None]
        if power == 0:
            return np.log(self.values) + exponent
        scaled = self.values * np.exp(exponent)
        return scaled if power == 1 else scaled**power / power


@dataclass(frozen=True, eq=False)
class Orientation:
    span: np.ndarray  # orthonormal columns
    trend: np.ndarray
    power: float  # of the output's transform; 0 is the logarithm
    pinned: int  # the first columns of the span stay as they are
    loose: np.ndarray  # the trend may move along these columns

    @property
    def size(self) -> int:
        return int(self.span.shape[1])

    @cached_property
    def freedom(self) -> int:
        """How many numbers the search fitted, beyond those of f."""
        turning = (len(self.span) - self.size) * (self.size - self.pinned)
        across = orthonormal(np.hstack([self.span, self.loose])).shape[1] - self.size
        return turning + (across if self.power == 0 else self.loose.shape[1])


@dataclass(frozen=True, eq=False)
class SpanFit:
    problem: SpanProblem
    shape: Orientation
    basis: RadialBasis
    ridge: float
    left_out: np.ndarray  # each row's weighted residual, had it been left out of f

    @property
    def errors(self) -> np.ndarray:
        """Squared errors by row, enlarged for the optimism of having fitted the shape to them."""
        spare = len(self.left_out) - len(self.basis.centres) - self.shape.size - 1
        cells, freedom = max(spare, 1) * self.left_out.shape[1], self.shape.freedom
        optimism = (cells + freedom) / max(cells - freedom, 0.5)
        return (self.left_out**2).sum(axis=1) * optimism

    @cached_property
    def loss(self) -> float:
        loss = float(self.errors.mean())
        return loss + self.problem.floor if np.isfinite(loss) else np.inf

    def state(self) -> "State":
        return State(self.problem, self.shape, self.basis, self.ridge)


class State:
    """A shape with its best f."""

    def __init__(
        self, problem: SpanProblem, shape: Orientation, basis: RadialBasis, ridge: float
    ) -> None:
        self.problem, self.shape, self.basis = problem, shape, basis
        self.latent = problem.points @ shape.span
        self.design, self.rows = basis.design(self.latent), problem.weights[:, None]
        self.smoother = Smoother(self.design * self.rows, 1 + shape.size, ridge)
        self.output = problem.transformed(shape.trend, shape.power)
        self.weights = self.smoother.solve(self.output * self.rows)
        self.fitted = self.design @ self.weights
        self.residual = (self.output - self.fitted) * self.rows
        self.squares = float((self.residual**2).sum()) + self.smoother.penalty(self.weights)

    def slopes(self) -> np.ndarray:
        return self.basis.slopes(self.latent, self.design, self.weights)

    @cached_property
    def across(self) -> np.ndarray:
        return complement(self.shape.span)

    def jacobian(self) -> np.ndarray:
        """How the residual falls as the span turns, and as the trend moves."""
        shape, points = self.shape, self.problem.points
        slopes = self.slopes()[:, :, None, shape.pinned :]
        turns = ((points @ self.across)[:, None, :, None] * slopes).reshape(*self.output.shape, -1)
        pull = np.ones_like(self.output) if shape.power == 0 else shape.power * self.output
        moves = pull[:, :, None] * (points @ shape.loose)[:, None, :]
        whole = np.concatenate([turns, moves], axis=2) * self.rows[:, :, None]
        flat = whole.reshape(len(points), -1)
        flat = flat - self.smoother.design @ self.smoother.solve(flat)
        return flat.reshape(self.output.size, -1)

    def quadratic(self) -> tuple[np.ndarray, np.ndarray]:
        """A turn or a trend that changes nothing must not be taken."""
        jacobian = self.jacobian()
        normal = jacobian.T @ jacobian
        stiffness = 1e-11 * np.trace(normal) + 1e-14 * len(jacobian)
        return normal + stiffness * np.eye(len(normal)), jacobian.T @ self.residual.ravel()

    def moved(self, step: np.ndarray) -> "State":
        shape = self.turned(step / max(1, np.abs(step).max()))
        return State(self.problem, shape, self.basis, self.smoother.ridge)

    def turned(self, step: np.ndarray) -> Orientation:
        across = self.across
        shape, split = self.shape, len(step) - self.shape.loose.shape[1]
        span = shape.span.copy()
        span[:, shape.pinned :] += across @ step[:split].reshape(
            across.shape[1], shape.size - shape.pinned
        )
        return replace(
            shape, span=orthonormal(span), trend=shape.trend + shape.loose @ step[split:]
        )


def descend(state: State, steps: int) -> State:
    """With the basis and the ridge held."""
    return walk_down(state, steps, 0.1 / len(state.problem), 1e-6 * state.problem.floor)


def assess(problem: SpanProblem, shape: Orientation, richness: float = 1) -> SpanFit:
    latent, rows = problem.points @ shape.span, problem.weights[:, None]
    basis = place_basis(latent, richness)
    output = problem.transformed(shape.trend, shape.power) * rows
    return SpanFit(
        problem, shape, basis, *cross_validate(basis.design(latent) * rows, 1 + shape.size, output)
    )


def refine(fit: SpanFit, steps: int = 12, richness: float = 1) -> SpanFit:
    """Descend, then place the basis and choose the ridge anew; again while that pays."""
    while fit.shape.freedom:
        better = assess(fit.problem, descend(fit.state(), steps).shape, richness)
        if not better.loss < 0.7 * fit.loss or steps < 5:
            return better if better.loss < 1.2 * fit.loss else fit
        fit = better
    return fit
