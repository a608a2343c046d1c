"""Gauss-Newton for many trial solutions at once, each with a path and values of its own.

The trials are laid end to end as further runs, so one banded factor serves them all.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pidsl.fit.trajectories.course import Course
from pidsl.numerics.nonlinear import Bounds, damped_steps, sum_of_squares, within_bounds
from pidsl.shooting.collocation import linearise
from pidsl.shooting.nodes import before
from pidsl.shooting.whitening import Whitening

VAGUE = 1e7  # the variance of what was not measured, over that of a sample
CERTAIN = 1e-6  # likewise, of a given value
STEEPEST = 1e4  # a step that magnifies a change by more than this has blown up
REACH = 1.5  # of a value, or of its logarithm: the most that it changes in a sweep
STRIDE = 3  # in sizes: a linearisation is not trusted to move a path farther


@dataclass(frozen=True, eq=False)
class Trials:
    values: np.ndarray  # (trials, slots)
    paths: np.ndarray  # (trials, nodes, columns)
    squares: np.ndarray
    signed: np.ndarray  # whether its values keep their signs, and move by factors

    def __getitem__(self, which: np.ndarray | slice) -> "Trials":
        return Trials(
            self.values[which], self.paths[which], self.squares[which], self.signed[which]
        )


@dataclass(frozen=True, eq=False)
class Weights:
    """What a path is judged by."""

    deviations: np.ndarray  # (nodes, columns), where there is a sample
    typical: np.ndarray  # a size for each slot, in case its value is near 0
    horizon: float = np.inf  # the steps in which the law's own error may grow to that of a sample
    lean: float = 0.0  # of the steps, if they are the crude ones for a stiff law


class Sweep:
    """The linear regression that holds about each trial. One that blew up has infinite squares."""

    def __init__(
        self, course: Course, weights: Weights, values: np.ndarray, paths: np.ndarray
    ) -> None:
        self.course, self.paths, count = course, paths, len(course.system.rates)
        self.units = np.maximum(np.abs(values), 1e-3 * weights.typical)
        self.sizes = _sizes(course, paths)
        equations, nodes = course.side_by_side(values, self.units)
        self.equations, self.lean = equations, weights.lean
        flat = lambda part: np.broadcast_to(part, paths.shape).reshape(-1, paths.shape[2])
        changes = np.zeros(len(course.places))
        steps = linearise(
            equations, nodes, flat(paths), changes, np.median(self.sizes, axis=(0, 1)), weights.lean
        )

        scales = flat(self.sizes)
        growth = np.abs(steps.transitions * scales[:, None] / scales[:, :, None])[:, :count]
        whole = (
            steps.defects.sum(axis=1)
            + steps.slopes.sum(axis=(0, 2))
            + steps.transitions.sum(axis=(1, 2))
        )
        wild = ~np.isfinite(whole) | (growth > STEEPEST).any(axis=(1, 2))
        self.blown = wild.reshape(len(values), -1).any(axis=1)
        for part in (
            steps.defects,
            steps.transitions,
            steps.gains,
            steps.slopes.transpose(1, 0, 2),
        ):
            part[np.repeat(self.blown, len(course.nodes))] = 0

        noise = (noise_share(course, weights) * scales) ** 2
        given = np.arange(paths.shape[2]) >= len(course.system.parts)
        variances = np.where(given, CERTAIN * noise, flat(weights.deviations) ** 2)
        errs = equations.forced.astype(bool) & np.isfinite(course.sizes[:count])
        drift = (
            np.outer((nodes.steps > 1e-3 * np.roll(nodes.steps, 1)) / weights.horizon, errs)
            + VAGUE * nodes.fresh[:, None]
        )
        variances = np.where(nodes.seen, variances, VAGUE * noise)
        self.whitening, self.steps = Whitening(steps, variances, drift * noise[:, :count]), steps
        self.off = np.where(nodes.seen, nodes.samples - flat(paths), 0)
        self.residuals = self.whitened(self.off, steps.defects).reshape(len(values), -1)
        self.squares = np.where(self.blown, np.inf, sum_of_squares(self.residuals))

    def whitened(self, off: np.ndarray, defects: np.ndarray | float) -> np.ndarray:
        """How the step from each sample misses the next, if they lie so far off the path."""
        carried = np.einsum("kij,kj->ki", self.steps.transitions, before(off))
        return self.whitening(off - carried - defects)

    @cached_property
    def _lowering(self) -> np.ndarray:
        """(unknowns, trials, nodes, columns), for a change of one unit."""
        return self.whitening(self.steps.slopes).reshape(-1, *self.paths.shape)

    def by_slot(self, slopes: np.ndarray) -> np.ndarray:
        """From an array shaped as `_lowering` to (trials, slots, nodes, columns), in SI."""
        found = np.zeros((*self.units.shape, *slopes.shape[2:]))
        for places, own in zip(self.course.places, slopes):
            found[:, places, np.arange(len(places))] = own / self.units[:, places, None]
        return found

    @cached_property
    def slopes(self) -> np.ndarray:
        """Of the whitened residuals, as (trials, slots, rows)."""
        return -self.by_slot(self._lowering).reshape(*self.units.shape, self.residuals.shape[1])

    def move(self, residuals: np.ndarray) -> np.ndarray:
        """To the likeliest paths, if these whitened residuals are left."""
        noise = self.whitening.noise(residuals.reshape(self.off.shape))
        move = np.nan_to_num((self.off - noise).reshape(self.paths.shape))
        return np.asarray(np.clip(move, -STRIDE * self.sizes, STRIDE * self.sizes))

    def sensitivities(self) -> np.ndarray:
        """How the likeliest paths move with each slot, as (trials, slots, nodes, columns)."""
        moves = [self.whitening.noise(part.reshape(self.off.shape)) for part in self._lowering]
        return self.by_slot(np.reshape(moves, self._lowering.shape))


def noise_share(course: Course, weights: Weights) -> float:
    """The usual deviation of a sample, over the size of its column."""
    seen = course.nodes.seen
    shares = [
        np.median(weights.deviations[seen[:, i], i]) / course.sizes[i]
        for i in course.measured
        if seen[:, i].any()
    ]
    return float(np.exp(np.mean(np.log(shares))))


def _sizes(course: Course, paths: np.ndarray) -> np.ndarray:
    """(trials, 1, columns). An unmeasured state is as large as it is on each trial's path."""
    own = np.abs(paths).max(axis=1)[:, [course.columns.index(atom) for atom in course.columns]]
    own = np.where(own > 0, own, np.nanmax(course.sizes))
    return np.asarray(np.where(np.isfinite(course.sizes), course.sizes, own)[:, None])


def descended(
    course: Course,
    weights: Weights,
    start: Trials,
    bounds: Bounds,
    sweeps: int,
    gain: float,
    idle: int = 0,
) -> Trials:
    """Each trial after so many sweeps, or once it gains less than a share of its squares.

    In the first `idle` sweeps only the paths move.
    """
    try:
        return _Descent(course, weights, start, bounds).after(sweeps, gain, idle)
    except np.linalg.LinAlgError:  # one trial has spoilt the factor for all, so find out which
        if len(start.values) == 1:
            return replace(start, squares=np.full(1, np.inf))
    low, high = (np.broadcast_to(end, start.values.shape) for end in bounds)
    halves = np.array_split(np.arange(len(start.values)), 2)
    return joined(
        [
            descended(course, weights, start[h], (low[h], high[h]), sweeps, gain, idle)
            for h in halves
        ]
    )


def joined(parts: list[Trials]) -> Trials:
    return Trials(
        *(
            np.concatenate([getattr(p, key) for p in parts])
            for key in ("values", "paths", "squares", "signed")
        )
    )


def _trusted_steps(slopes: np.ndarray, residuals: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """The Gauss-Newton step, or else the least damped one that stays within the limits."""
    free = damped_steps(slopes, residuals, np.full((len(slopes), 1), 1e-12))
    scaled = slopes * limits[:, :, None]
    squares, axes = np.linalg.eigh(scaled @ scaled.transpose(0, 2, 1))
    pulls = (scaled @ residuals[:, :, None]).transpose(0, 2, 1) @ axes
    dampings = np.linalg.norm(pulls, axis=2, keepdims=True) * 0.4 ** np.arange(40)[::-1, None]
    damped = -(pulls / (np.abs(squares)[:, None] + dampings + 1e-300)) @ axes.transpose(0, 2, 1)
    steps = np.concatenate([free, damped * limits[:, None]], axis=1)
    within = (np.abs(steps) <= 1.001 * limits[:, None]).all(axis=2)
    return np.asarray(steps[np.arange(len(steps)), within.argmax(axis=1)])


class _Descent:
    """Each trial stands at its last good point, and tries a share of the step from there."""

    def __init__(self, course: Course, weights: Weights, start: Trials, bounds: Bounds) -> None:
        self.course, self.weights, count = course, weights, len(start.values)
        self.low, self.high = (np.broadcast_to(end, start.values.shape) for end in bounds)
        self.values, self.paths = np.clip(start.values, *bounds), start.paths.copy()
        self.change, self.move = np.zeros_like(self.values), np.zeros_like(self.paths)
        self.squares, self.share = np.full(count, np.inf), np.zeros(count)
        self.reach, self.signed = np.full(count, REACH), start.signed

    def after(self, sweeps: int, gain: float, idle: int) -> Trials:
        active = np.arange(len(self.values))
        for turn in range(sweeps):
            if len(active):
                active = active[self._sweep(active, gain, turn < idle)]
        return Trials(self.values, self.paths, self.squares, self.signed)

    def _sweep(self, active: np.ndarray, gain: float, idle: bool) -> np.ndarray:
        """Whether each active trial goes on."""
        share, last = self.share[active], self.squares[active]
        values, change = self.values[active], share[:, None] * self.change[active]
        values = np.where(
            self.signed[active, None], values * np.exp(change / (values + 1e-300)), values + change
        )
        values = np.clip(values, self.low[active], self.high[active])
        paths = self.paths[active] + share[:, None, None] * self.move[active]
        now = Sweep(self.course, self.weights, values, paths)
        if np.isnan(now.whitening.deviations[0, 0]):
            raise np.linalg.LinAlgError
        # With no step taken, the squares only correct those of a path that was not yet settled.
        better = (now.squares <= last * (1 + gain)) | (share == 0)
        kept, change = active[better], np.zeros_like(values)
        lowered = now.residuals
        if values.size and not idle:
            reach = self.reach[active] * np.where(better, np.where(share == 1, 2, 1), 0.4)
            self.reach[active] = reach = np.minimum(reach, REACH)
            units = np.maximum(np.abs(values), self.weights.typical * ~self.signed[active, None])
            slopes = within_bounds(
                now.slopes, now.residuals, values, self.low[active], self.high[active]
            )
            change = _trusted_steps(slopes, now.residuals, units * reach[:, None])
            change = np.clip(values + change, self.low[active], self.high[active]) - values
            lowered = now.residuals + (change[:, None] @ now.slopes)[:, 0]
        settled = now.move(now.residuals)
        self.values[kept], self.squares[kept] = values[better], now.squares[better]
        self.paths[kept], self.change[kept] = (paths + settled)[better], change[better]
        if change.any():
            self.move[kept] = (now.move(lowered) - settled)[better]
        self.share[active] = np.where(
            better, change.any(axis=1), np.where(share > 0.1, share / 4, 0)
        )
        hope, slack = now.squares - sum_of_squares(lowered), gain * now.squares + 1e-6
        done = better & (np.abs(now.squares - last) <= 10 * slack) & (hope <= slack) & (not idle)
        return np.asarray(~done & np.isfinite(self.squares[active]))
