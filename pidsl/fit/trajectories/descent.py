"""Gauss-Newton for many trials at once. Each sweep moves their values and their paths together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pidsl.fit.trajectories.course import Course
from pidsl.fit.trajectories.sweep import Sweep, Weights
from pidsl.numerics.nonlinear import Bounds, damped_steps, sum_of_squares, within_bounds

REACH = 1.5  # of a value, or of its logarithm: the most that it changes in a sweep
DAMPINGS = 0.4 ** np.arange(40)[::-1]  # over the length of the gradient


@dataclass(frozen=True, eq=False)
class Trials:
    values: np.ndarray  # (trials, slots)
    paths: np.ndarray  # (trials, nodes, columns)
    squares: np.ndarray
    signed: np.ndarray  # whether its values keep their signs, and move by factors

    def __getitem__(self, which: np.ndarray | slice) -> "Trials":
        return Trials(*(part[which] for part in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence["Trials"]) -> "Trials":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts))))


@dataclass(frozen=True)
class Effort:
    sweeps: int
    gain: float  # a trial stops once it gains less than this share of its squares
    idle: int = 0  # the first sweeps, in which only the paths move


def descended(
    course: Course, weights: Weights, start: Trials, bounds: Bounds, effort: Effort
) -> Trials:
    low, high = (np.broadcast_to(end, start.values.shape) for end in bounds)
    if found := _Descent(course, weights, start, low, high).after(effort):
        return found
    if len(start.values) == 1:
        return replace(start, squares=np.full(1, np.inf))
    # One trial has spoilt the factor for all, so find out which.
    alone = lambda own: descended(course, weights, start[own], (low[own], high[own]), effort)
    return Trials.joined([alone(half) for half in np.array_split(np.arange(len(low)), 2)])


class _Descent:
    """Each trial stands at its last good point, and tries a share of the step from there."""

    def __init__(
        self, course: Course, weights: Weights, start: Trials, low: np.ndarray, high: np.ndarray
    ) -> None:
        self.course, self.weights, self.low, self.high = course, weights, low, high
        self.values, self.paths = np.clip(start.values, low, high), start.paths.copy()
        self.change, self.move = np.zeros_like(self.values), np.zeros_like(self.paths)
        self.squares, self.share = np.full(len(low), np.inf), np.zeros(len(low))
        self.reach, self.signed = np.full(len(low), REACH), start.signed

    def after(self, effort: Effort) -> Trials | None:
        active = np.arange(len(self.values))
        for turn in range(effort.sweeps):
            if not len(active):
                break
            values, paths = self._tried(active)
            if (now := Sweep(self.course, self.weights, values, paths)).spoilt:
                return None
            active = active[self._go_on(active, values, now, effort.gain, turn < effort.idle)]
        return Trials(self.values, self.paths, self.squares, self.signed)

    def _tried(self, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        share = self.share[active, None]
        values, change = self.values[active], share * self.change[active]
        factors = np.exp(change / (values + 1e-300))
        values = np.where(self.signed[active, None], values * factors, values + change)
        paths = self.paths[active] + share[:, None] * self.move[active]
        return np.clip(values, self.low[active], self.high[active]), paths

    def _go_on(
        self, active: np.ndarray, values: np.ndarray, now: Sweep, gain: float, idle: bool
    ) -> np.ndarray:
        """Keep each point that is better, and plan the next step. Says which trials go on."""
        share, last = self.share[active], self.squares[active]
        # With no step taken, the squares only correct those of a path that was not yet settled.
        better = (now.squares <= last * (1 + gain)) | (share == 0)
        growth = np.where(better, np.where(share == 1, 2, 1), 0.4)
        self.reach[active] = np.minimum(self.reach[active] * growth, REACH)
        change = 0 * values if idle or not values.size else self._change(active, values, now)
        lowered = (
            now.residuals + (change[:, None] @ now.slopes)[:, 0] if change.any() else now.residuals
        )
        kept, settled = active[better], now.move(now.residuals)
        self.values[kept], self.squares[kept] = values[better], now.squares[better]
        self.paths[kept], self.change[kept] = (now.paths + settled)[better], change[better]
        if change.any():
            self.move[kept] = (now.move(lowered) - settled)[better]
        self.share[active] = np.where(better, change.any(axis=1), (share > 0.1) * share / 4)
        hope, slack = now.squares - sum_of_squares(lowered), gain * now.squares + 1e-6
        done = better & (np.abs(now.squares - last) <= 10 * slack) & (hope <= slack) & (not idle)
        return np.asarray(~done & np.isfinite(self.squares[active]))

    def _change(self, active: np.ndarray, values: np.ndarray, now: Sweep) -> np.ndarray:
        low, high = self.low[active], self.high[active]
        sizes = np.maximum(np.abs(values), self.weights.typical * ~self.signed[active, None])
        slopes = within_bounds(now.slopes, now.residuals, values, low, high)
        step = _trusted_steps(slopes, now.residuals, sizes * self.reach[active, None])
        return np.asarray(np.clip(values + step, low, high) - values)


def _trusted_steps(slopes: np.ndarray, residuals: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """The Gauss-Newton step, or else the least damped one that stays within the limits.

    The damping is in units of the limits, so it first holds back what the data hardly fixes.
    """
    free = damped_steps(slopes, residuals, np.full((len(slopes), 1), 1e-12))
    scaled = slopes * limits[:, :, None]
    squares, axes = np.linalg.eigh(scaled @ scaled.transpose(0, 2, 1))
    pulls = (scaled @ residuals[:, :, None]).transpose(0, 2, 1) @ axes
    dampings = np.linalg.norm(pulls, axis=2, keepdims=True) * DAMPINGS[:, None]
    damped = -(pulls / (np.abs(squares)[:, None] + dampings + 1e-300)) @ axes.transpose(0, 2, 1)
    steps = np.concatenate([free, damped * limits[:, None]], axis=1)
    within = (np.abs(steps) <= 1.001 * limits[:, None]).all(axis=2)
    return np.asarray(steps[np.arange(len(steps)), within.argmax(axis=1)])
