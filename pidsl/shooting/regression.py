"""A path with its errors, and the linear regression that holds about it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pidsl.numerics.linear import least_squares
from pidsl.shooting.collocation import Linearisation, linearise
from pidsl.shooting.equations import Equations
from pidsl.shooting.nodes import Nodes, before
from pidsl.shooting.whitening import Whitening

VAGUE = 1e6  # the variance of what was not measured, over that of a step's miss
LESS = 30  # a step of the drift that a linearisation still follows
VAGUEST = 1e2  # and over that of the signal


@dataclass(frozen=True, eq=False)
class Trajectory:
    """An estimate of everything that is unknown."""

    nodes: Nodes
    path: np.ndarray  # (nodes, states + sensors)
    values: np.ndarray  # of the unknowns
    sizes: np.ndarray  # how much each column of the path varies
    variances: np.ndarray  # of the samples; anything where there is none
    drift: np.ndarray  # the variance that the law's error adds to each state, in a unit of time
    floors: np.ndarray  # the least that the variances may be learnt to be
    ceilings: np.ndarray  # and the most that each column's mean may be

    @property
    def miss(self) -> float:
        """The samples' distance from the path, over their size."""
        return float(np.sqrt(np.nanmean(((self.nodes.samples - self.path) / self.sizes) ** 2)))

    @cached_property
    def noise_shares(self) -> np.ndarray:
        """The typical noise of each measured column, over its size."""
        seen = self.nodes.seen
        levels = [np.median(v[s]) for v, s in zip(self.variances.T, seen.T) if s.any()]
        return np.asarray(np.sqrt(levels) / self.sizes[seen.any(axis=0)])


@dataclass(frozen=True, eq=False)
class Regression:
    """Its rows are the samples, each less what the samples before it predict, in deviations."""

    equations: Equations
    trajectory: Trajectory
    steps: Linearisation
    vague: np.ndarray  # the variance of each column where it was not measured

    @classmethod
    def about(cls, equations: Equations, trajectory: Trajectory) -> "Regression":
        t = trajectory
        steps = linearise(equations, t.nodes, t.path, t.values, t.sizes)
        drift = t.drift / t.sizes[: len(t.drift)] ** 2 * t.nodes.steps.mean()
        miss = max(t.noise_shares.max() ** 2, drift.max())
        return cls(equations, t, steps, min(VAGUE * miss, VAGUEST) * t.sizes**2)

    def under(self, variances: np.ndarray, drift: np.ndarray) -> "Regression":
        return replace(self, trajectory=replace(self.trajectory, variances=variances, drift=drift))

    @cached_property
    def whitening(self) -> Whitening:
        t, nodes = self.trajectory, self.trajectory.nodes
        starts = nodes.fresh[:, None] * self.vague[: len(t.drift)]
        variances = np.where(nodes.seen, t.variances, self.vague)
        return Whitening(self.steps, variances, starts + nodes.steps[:, None] * t.drift)

    @cached_property
    def rows(self) -> np.ndarray:
        """The samples that tell of the law. The first ones of a run only fix its start."""
        uncertain = self.whitening.deviations**2 - self.trajectory.variances > self.vague / 3
        return np.asarray(self.trajectory.nodes.seen & ~uncertain)

    @cached_property
    def misses(self) -> np.ndarray:
        """By how much the step from each sample misses the next, before whitening."""
        off = self._off_path
        carried = np.einsum("kij,kj->ki", self.steps.transitions, before(off))
        return np.asarray(off - carried - self.steps.defects)

    @property
    def _off_path(self) -> np.ndarray:
        t = self.trajectory
        return np.where(t.nodes.seen, t.nodes.samples - t.path, 0)

    @cached_property
    def residuals(self) -> np.ndarray:
        """Whitened, and shaped as the path."""
        return self.whitening(self.misses)

    @cached_property
    def slopes(self) -> np.ndarray:
        """Whitened: by how much a unit more of each unknown lowers the residuals."""
        return self.whitening(self.steps.slopes)

    @cached_property
    def change(self) -> np.ndarray:
        """The Gauss-Newton step of the unknowns."""
        return least_squares(self.slopes[:, self.rows].T, self.residuals[self.rows])[0]

    @property
    def squares(self) -> float:
        return float(np.vdot(self.residuals, self.residuals))

    @property
    def volume(self) -> float:
        """The log-determinant of the covariance. With `squares`, -2 log likelihood."""
        return float(2 * np.log(self.whitening.deviations).sum())

    def with_less_drift(self, states: np.ndarray) -> "Regression":
        t = self.trajectory
        return (
            self.under(t.variances, t.drift / np.where(states, LESS, 1)) if states.any() else self
        )

    def wiggles(self, states: np.ndarray) -> float:
        """About how many free numbers the drift of these states is worth."""
        t = self.trajectory
        return (self.volume - self.under(t.variances, t.drift * ~states).volume) / 2

    def smoothed(self, change: np.ndarray) -> np.ndarray:
        """The likeliest path once the unknowns have changed by so much."""
        left = self.residuals - np.tensordot(change, self.slopes, 1)
        return np.asarray(self.trajectory.path + self._off_path - self.whitening.noise(left))
