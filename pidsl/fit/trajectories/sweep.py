"""Linearise many trial solutions at once, each with a path and values of its own.

The trials are laid end to end as further runs, so one banded factor serves them all.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pidsl.fit.trajectories.course import Course
from pidsl.numerics.nonlinear import sum_of_squares
from pidsl.shooting.collocation import linearise
from pidsl.shooting.nodes import before
from pidsl.shooting.whitening import Whitening

VAGUE = 1e7  # the variance of what was not measured, over that of a sample
CERTAIN = 1e-6  # likewise, of a given value
STEEPEST = 1e4  # a step that magnifies a change by more than this has blown up
STRIDE = 3  # in sizes: a linearisation is not trusted to move a path farther


@dataclass(frozen=True, eq=False)
class Weights:
    """What a path is judged by."""

    deviations: np.ndarray  # (nodes, columns), where there is a sample
    typical: np.ndarray  # a size for each slot
    horizon: float = np.inf  # the steps in which the law's own error may grow to that of a sample
    lean: float = 0.0  # of the steps, if they are the crude ones for a stiff law

    def units(self, values: np.ndarray) -> np.ndarray:
        """The sizes of values, of which some may be near 0."""
        return np.asarray(np.maximum(np.abs(values), 1e-3 * self.typical))

    def noise_share(self, course: Course) -> float:
        """The usual deviation of a sample, over the size of its column."""
        usual = lambda i: np.median(self.deviations[course.nodes.seen[:, i], i]) / course.sizes[i]
        return float(np.exp(np.mean([np.log(usual(i)) for i in course.measured])))


class Sweep:
    """The linear regression that holds about each trial. One that blew up has infinite squares.

    `values` is (trials, slots), and `paths` is (trials, nodes, columns).
    """

    def __init__(
        self, course: Course, weights: Weights, values: np.ndarray, paths: np.ndarray
    ) -> None:
        self.course, self.weights, self.paths = course, weights, paths
        self.units, self.sizes = weights.units(values), _sizes(course, paths)
        self.equations, nodes = course.side_by_side(values, self.units)
        path, usual = np.concatenate(paths), np.median(self.sizes, axis=(0, 1))
        unchanged = np.zeros(len(course.places))
        self.steps = linearise(self.equations, nodes, path, unchanged, usual, weights.lean)
        self.blown = self._cleared()
        self.whitening = Whitening(self.steps, *self._variances())
        self.off = np.where(nodes.seen, nodes.samples - path, 0)
        self.residuals = self.whitened(self.off, self.steps.defects).reshape(len(values), -1)
        self.squares = np.where(self.blown, np.inf, sum_of_squares(self.residuals))

    def _end_to_end(self, part: np.ndarray) -> np.ndarray:
        return np.concatenate(np.broadcast_to(part, self.paths.shape))

    def _cleared(self) -> np.ndarray:
        """Which trials blew up. Their steps are set to zero, or they would spoil the factor."""
        steps, sizes = self.steps, self._end_to_end(self.sizes)
        parts = steps.defects, steps.transitions, steps.gains, steps.slopes.transpose(1, 0, 2)
        total = sum(part.reshape(len(part), -1).sum(axis=1) for part in parts)
        growth = np.abs(steps.transitions * sizes[:, None] / sizes[:, :, None])
        steep = (growth[:, : len(self.equations.states)] > STEEPEST).any(axis=(1, 2))
        blown = (steep | ~np.isfinite(total)).reshape(len(self.paths), -1).any(axis=1)
        for part in parts:
            part[np.repeat(blown, len(self.course.nodes))] = 0
        return np.asarray(blown)

    def _variances(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each sample, and of what each step adds to each state.

        Only a state whose size the data shows may err. Any other could absorb every misfit.
        """
        course, weights, nodes = self.course, self.weights, self.steps.nodes
        noise = (weights.noise_share(course) * self._end_to_end(self.sizes)) ** 2
        is_given = np.arange(len(course.columns)) >= len(course.system.parts)
        sampled = np.where(is_given, CERTAIN * noise, self._end_to_end(weights.deviations) ** 2)
        count = len(self.equations.states)
        errs = self.equations.forced.astype(bool) & np.isfinite(course.sizes[:count])
        lasts = nodes.steps > 1e-3 * before(nodes.steps)  # unlike the step across a switch
        added = np.outer(lasts, errs) / weights.horizon + VAGUE * nodes.fresh[:, None]
        return np.where(nodes.seen, sampled, VAGUE * noise), added * noise[:, :count]

    @property
    def spoilt(self) -> bool:
        """Whether round-off in some trial has left no factor for any."""
        return bool(np.isnan(self.whitening.deviations[0, 0]))

    def whitened(self, off: np.ndarray, defects: np.ndarray | float) -> np.ndarray:
        """How the step from each sample misses the next, if they lie so far off the path."""
        carried = np.einsum("kij,kj->ki", self.steps.transitions, before(off))
        return self.whitening(off - carried - defects)

    @cached_property
    def _lowering(self) -> np.ndarray:
        """(unknowns, trials, nodes, columns), for a change of one unit."""
        return self.whitening(self.steps.slopes).reshape(-1, *self.paths.shape)

    def _by_slot(self, slopes: np.ndarray) -> np.ndarray:
        """From an array shaped as `_lowering` to (trials, slots, nodes, columns), in SI."""
        found = np.zeros((*self.units.shape, *slopes.shape[2:]))
        for places, own in zip(self.course.places, slopes):
            found[:, places, np.arange(len(places))] = own / self.units[:, places, None]
        return found

    @cached_property
    def slopes(self) -> np.ndarray:
        """Of the whitened residuals, as (trials, slots, rows)."""
        return -self._by_slot(self._lowering).reshape(*self.units.shape, self.residuals.shape[1])

    def move(self, residuals: np.ndarray) -> np.ndarray:
        """To the likeliest paths, if these whitened residuals are left."""
        noise = self.whitening.noise(residuals.reshape(self.off.shape))
        move = np.nan_to_num((self.off - noise).reshape(self.paths.shape))
        return np.asarray(np.clip(move, -STRIDE * self.sizes, STRIDE * self.sizes))

    def sensitivities(self) -> np.ndarray:
        """How the likeliest paths move with each slot, as (trials, slots, nodes, columns)."""
        moves = [self.whitening.noise(part.reshape(self.off.shape)) for part in self._lowering]
        return self._by_slot(np.reshape(moves, self._lowering.shape))


def _sizes(course: Course, paths: np.ndarray) -> np.ndarray:
    """(trials, 1, columns). An unmeasured state is as large as it is on each trial's path.

    The column of a given value takes the size of its state.
    """
    own = np.abs(paths).max(axis=1)[:, [course.columns.index(atom) for atom in course.columns]]
    own = np.where(own > 0, own, np.nanmax(course.sizes))
    return np.asarray(np.where(np.isfinite(course.sizes), course.sizes, own)[:, None])
