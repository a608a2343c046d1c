"""The samples less their likeliest trajectories, as a least-squares problem in the unknowns."""

from dataclasses import dataclass, replace

import numpy as np

from pidsl.fit.objective import Observed, Slots
from pidsl.fit.trajectories.course import Course
from pidsl.fit.trajectories.descent import Effort, Trials, descended
from pidsl.fit.trajectories.sweep import Sweep, Weights
from pidsl.numerics.nonlinear import Bounds, Minima

FINEST = 1e-6  # of a response's size: the steps are no more exact, so no sample counts as such
SETTLING = 6  # sweeps in which a path may follow its values
REMEMBERED = 200_000  # nodes, of the latest solutions


@dataclass(eq=False)
class Shooting:
    """The initial values are fitted within each trial, as linear unknowns are projected out."""

    course: Course
    weights: Weights
    known: Trials  # the solutions so far; a new one starts from the nearest

    def __post_init__(self) -> None:
        self.slots: Slots = self.course.slots

    def minimised(self, starts: np.ndarray, bounds: Bounds, steps: int, gain: float) -> Minima:
        fixed = bounds if steps else (starts, starts)
        effort = Effort(min(steps, 40) + SETTLING, max(gain, 1e-9), idle=1)
        found = descended(self.course, self.weights, self._near(starts), fixed, effort)
        most = max(len(starts), REMEMBERED // len(self.course.nodes))
        self.known = Trials.joined([found[np.isfinite(found.squares)], self.known])[: most + 1]
        return Minima.of(found.values, found.squares)

    def _distances(self, values: np.ndarray) -> np.ndarray:
        scale = self.weights.units(values)[:, None]
        return np.asarray((np.abs(values[:, None] - self.known.values) / scale).sum(axis=2))

    def _near(self, values: np.ndarray) -> Trials:
        return replace(self.known[self._distances(values).argmin(axis=1)], values=values)

    def solved(self, values: np.ndarray) -> Trials:
        if self._distances(values).min(axis=1).any():
            self.minimised(values, self.slots.bounds, 0, 1e-6)
        return self._near(values)

    def sweep(self, values: np.ndarray) -> Sweep:
        return Sweep(self.course, self.weights, values, self.solved(values).paths)

    def _at_samples(self, columns: np.ndarray) -> np.ndarray:
        """From (..., nodes, columns) to (..., rows), over the deviations."""
        seen, deviations = self.course.nodes.seen, self.weights.deviations
        parts = [
            columns[..., seen[:, i], i] / deviations[seen[:, i], i] for i in self.course.measured
        ]
        return np.concatenate(parts, axis=-1)

    def residuals(self, values: np.ndarray) -> np.ndarray:
        return self._at_samples(self.course.nodes.samples - self.solved(values).paths)

    def slopes(self, values: np.ndarray) -> np.ndarray:
        return -self._at_samples(self.sweep(values).sensitivities())

    def compared(self, values: np.ndarray) -> list[Observed]:
        course, nodes, [path] = self.course, self.course.nodes, self.solved(values[None]).paths
        found = []
        for i in course.measured:
            rows, axis = nodes.seen[:, i], course.system.model.axes[0]
            measured, inputs = nodes.samples[rows, i], {axis: nodes.times[rows]}
            parts = (
                measured - path[rows, i],
                self.weights.deviations[rows, i],
                nodes.runs[rows],
                inputs,
            )
            stated = bool(np.isfinite(nodes.stated[rows, i]).all())
            found.append(Observed(course.columns[i].name, measured, *parts, stated))
        return found

    def weighted(self, deviations: list[np.ndarray]) -> "Shooting":
        new, course = self.weights.deviations.copy(), self.course
        for i, own in zip(course.measured, deviations):
            new[course.nodes.seen[:, i], i] = own * max(1, FINEST * course.sizes[i] / own.max())
        return Shooting(course, replace(self.weights, deviations=new), self.known)
