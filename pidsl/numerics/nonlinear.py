"""Nonlinear least squares from many starts at once.

A problem is a function from sets of unknowns (sets, unknowns) to residuals (sets, rows), so one
call of numpy serves every start. Unknowns that enter linearly are best eliminated inside it, with
`linear.least_squares` (variable projection).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self, TypeVar

import numpy as np

from pidsl.numerics.linear import solve_normal

Residuals = Callable[[np.ndarray], np.ndarray]
Slopes = Callable[[np.ndarray], np.ndarray]  # of the residuals, as (sets, unknowns, rows)
Bounds = tuple[np.ndarray, np.ndarray]  # for all sets, or for each; equal bounds pin an unknown

NUDGE = 1e-7  # of an unknown's size, for a difference quotient
ROUND = 10  # steps of a search, after which the worse half of its starts is dropped
POLISHED = 2


@dataclass(frozen=True, eq=False)
class Minima:
    """Best first. A start that blew up has an infinite sum of squares."""

    values: np.ndarray  # (sets, unknowns)
    squares: np.ndarray
    origins: np.ndarray  # the start that each came from

    @classmethod
    def of(cls, values: np.ndarray, squares: np.ndarray) -> "Minima":
        order = np.argsort(squares, kind="stable")
        return cls(values[order], squares[order], order)


def sum_of_squares(residuals: np.ndarray) -> np.ndarray:
    squares = np.einsum("...i,...i->...", residuals, residuals)
    return np.where(np.isfinite(squares), squares, np.inf)


def jacobian(
    residuals: Residuals, values: np.ndarray, here: np.ndarray, floors: np.ndarray | float = 0.0
) -> np.ndarray:
    """Forward differences, as (sets, unknowns, rows). `here` holds the residuals at `values`."""
    sets, count = values.shape
    nudges = NUDGE * np.maximum(np.abs(values), floors)
    nudges = np.where(nudges > 0, nudges, NUDGE)
    moved = values[:, None] + nudges[:, None] * np.eye(count)
    changes = residuals(moved.reshape(-1, count)).reshape(sets, count, -1) - here[:, None]
    return np.nan_to_num(changes / nudges[:, :, None], posinf=0, neginf=0)


def descend(
    residuals: Residuals,
    starts: np.ndarray,
    steps: int = 100,
    floors: np.ndarray | float = 0.0,
    bounds: Bounds | None = None,
    tolerance: float = 1e-10,
    slopes: Slopes | None = None,
) -> Minima:
    """Levenberg-Marquardt from each start, until its relative gain is below the tolerance.

    With no `slopes` it takes differences, for which `floors` holds the size of each unknown that
    may pass through zero.
    """
    low, high = (np.broadcast_to(end, np.shape(starts)) for end in bounds or (-np.inf, np.inf))
    values = np.clip(starts, low, high).astype(float)
    with np.errstate(all="ignore"):
        here = np.array(residuals(values))
        squares, damping = sum_of_squares(here), np.full(len(values), 1e-3)
        active = np.flatnonzero(np.isfinite(squares) & bool(values.size))
        for _ in range(steps):
            if not len(active):
                break
            now, ends = values[active], (low[active], high[active])
            local = slopes(now) if slopes else jacobian(residuals, now, here[active], floors)
            local = within_bounds(local, here[active], now, *ends) if bounds else local
            dampings = damping[active, None] * np.array([1e-2, 1, 1e2])
            trials = now[:, None] + damped_steps(local, here[active], dampings)
            trials = np.clip(trials, ends[0][:, None], ends[1][:, None])
            there = residuals(trials.reshape(-1, values.shape[1])).reshape(*dampings.shape, -1)
            after = sum_of_squares(there)
            best = np.arange(len(active)), after.argmin(axis=1)
            gain = 1 - after[best] / squares[active]
            won, better = gain > 0, active[gain > 0]
            values[better], here[better] = trials[best][won], there[best][won]
            squares[better] = after[best][won]
            damping[active] = np.where(won, np.maximum(dampings[best], 1e-20), 1e4 * dampings[:, 1])
            active = active[np.where(won, gain > tolerance, damping[active] < 1e6)]
    return Minima.of(values, squares)


def within_bounds(
    slopes: np.ndarray, residuals: np.ndarray, values: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """An unknown that is pushed against its bound takes no part in the step."""
    uphill = (slopes @ residuals[:, :, None])[..., 0]
    held = (values <= low) & (uphill > 0) | (values >= high) & (uphill < 0) | (low == high)
    return slopes * ~held[:, :, None] if held.any() else slopes


def damped_steps(slopes: np.ndarray, residuals: np.ndarray, dampings: np.ndarray) -> np.ndarray:
    """The step for each set and each of its dampings, with Marquardt's scaling."""
    lengths = np.sqrt(sum_of_squares(slopes))
    lengths = np.where(lengths > 0, lengths, 1)
    scaled = slopes / lengths[:, :, None]
    squares, axes = np.linalg.eigh(scaled @ scaled.transpose(0, 2, 1))
    pulls = (scaled @ residuals[:, :, None]).transpose(0, 2, 1) @ axes
    along = pulls / (np.maximum(squares, 1e-16)[:, None] + dampings[:, :, None])
    return np.asarray(-(along @ axes.transpose(0, 2, 1)) / lengths[:, None])


def search(
    residuals: Residuals,
    starts: np.ndarray,
    field: int = 96,
    floors: np.ndarray | float = 0.0,
    bounds: Bounds | None = None,
    slopes: Slopes | None = None,
) -> Minima:
    """The least minima that many starts lead to: the best `field` race, and the last two finish."""
    minima = descend(residuals, starts, 0, floors, bounds)
    while field > POLISHED:
        minima = descend(residuals, minima.values[:field], ROUND, floors, bounds, 1e-6, slopes)
        field //= 2
    return descend(residuals, minima.values[:POLISHED], 500, floors, bounds, 1e-13, slopes)


class Point(Protocol):
    """One start of a problem that knows its own derivatives, and how to take a step."""

    squares: float

    def quadratic(self) -> tuple[np.ndarray, np.ndarray]:
        """Gauss-Newton's curvature, and the downhill slope."""

    def moved(self, step: np.ndarray) -> Self: ...


P = TypeVar("P", bound=Point)


def walk_down(point: P, steps: int, tolerance: float, least: float = 0.0) -> P:
    """Levenberg-Marquardt from one point, until a step gains less than the tolerance.

    For unknowns that are no plain vector, as a subspace is not, or residuals that are too dear to
    difference. Steps that halve the sum of squares are free: the fit is racing to an exact answer.
    """
    damping = 1e-4
    while steps > 0 and least < point.squares < np.inf:
        curvature, slope = point.quadratic()
        for _ in range(5):
            step = solve_normal(curvature, slope, damping)
            if not np.isfinite(step).all() or not step.any():
                return point
            if (trial := point.moved(step)).squares < point.squares * (1 + 1e-9):
                break
            damping = max(30 * damping, 1e-6)
        else:
            break
        gain, point = 1 - trial.squares / point.squares, trial
        if gain < tolerance:
            break
        steps, damping = steps - (gain < 0.5), max(damping / 20, 1e-14)
    return point
