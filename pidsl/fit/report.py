"""From a solution to the record of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pidsl.fit.combinations import fixed_combinations
from pidsl.fit.correlation import Drift, drift_of
from pidsl.fit.intervals import FLAT, LEVEL, Uncertainty, intervals_of, uncertainty_of
from pidsl.fit.objective import SHARED
from pidsl.fit.verdict import agreement_of, explained
from pidsl.fit.weighting import Solution
from pidsl.model.model import Model
from pidsl.model.tasks import Fit
from pidsl.numerics.nonlinear import sum_of_squares
from pidsl.results.fit import FitRecord, Fitted, Mend

MOST_PROFILED = 12  # slots; of more, only the shared ones and the loose ones have profiles traced
LOOSE = 0.5  # a margin, over its value


@dataclass(frozen=True, eq=False)
class Assessment:
    """What the residuals of a solution say. For `spent` and `flat`, see `uncertainty_of`."""

    solutions: Sequence[tuple[Solution, float]]  # under each plausible noise, with its probability
    spent: float = 0.0
    flat: float = FLAT
    classical: bool = False  # the intervals take the residuals as independent
    known_drifts: Sequence[Drift] = ()  # where the rows have no order along which to measure them

    @property
    def solution(self) -> Solution:
        return self.solutions[0][0]

    @property
    def fitted_each(self) -> float:
        """The numbers that were fitted, for each response."""
        return (len(self.solution.values) + self.spent) / len(self.solution.observed)

    @cached_property
    def drifts(self) -> list[Drift]:
        measured = (drift_of(one, self.fitted_each) for one in self.solution.observed)
        return list(self.known_drifts or measured)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        found = uncertainty_of(self.solution, self.drifts, self.spent, self.flat)
        if not self.classical or not any(drift.share for drift in self.drifts):
            return found
        plain = uncertainty_of(self.solution, [Drift()] * len(self.drifts))
        return replace(plain, widening=found.widening)

    @cached_property
    def ends(self) -> np.ndarray:
        """Of each slot's interval. It covers what another plausible noise would make likely."""
        from scipy.special import ndtri

        values, slots = self.solution.values, self.solution.objective.slots
        loose = np.argsort(np.abs(values) / self.uncertainty.margins)[:MOST_PROFILED]
        traced = (np.array(slots.runs) == SHARED) | (len(slots) <= MOST_PROFILED)
        traced[loose] |= self.uncertainty.margins[loose] > LOOSE * np.abs(values[loose])
        ends = intervals_of(self.solution, self.uncertainty, traced)
        for other, chance in self.solutions[1:]:
            margins = replace(self, solutions=[(other, 1.0)]).uncertainty.margins
            margins = margins * max(0, ndtri(1 - (1 - LEVEL) / chance)) / ndtri(LEVEL)
            # On the scale of the profile, so that a lopsided interval stays so.
            sides = np.nan_to_num((ends - values[:, None]) / self.uncertainty.margins[:, None])
            theirs = other.values[:, None] + margins[:, None] * np.clip(sides, -1, 1)
            ends = np.c_[np.fmin(ends, theirs)[:, 0], np.fmax(ends, theirs)[:, 1]]
        return np.asarray(np.clip(ends.T, *slots.bounds).T)

    def record(
        self, model: Model, task: Fit, labels: Sequence[str], mends: Sequence[Mend | None]
    ) -> FitRecord:
        """`mends` holds one for each response."""
        solution, slots = self.solution, self.solution.objective.slots
        constants = []
        for key, run, value, ends in zip(slots.names, slots.runs, solution.values, self.ends):
            numbers = map(float, model.owners[key].unit.from_si(np.r_[value, ends]))
            constants.append(Fitted(key, None if run == SHARED else labels[run], *numbers))
        free = np.flatnonzero(self.uncertainty.flat | ~np.isfinite(self.ends).all(axis=1))
        parts = zip(solution.observed, solution.noises, self.drifts, mends)
        agreements = [agreement_of(o, n, d, self.fitted_each, mend) for o, n, d, mend in parts]
        return FitRecord(
            model=model,
            lines=tuple(replace(equation, span=None) for equation in task.equations),
            constants=tuple(constants),
            agreements=tuple(agreements),
            r2=explained(solution.observed),
            runs=tuple(labels),
            free=tuple(map(int, free)),
            combinations=tuple(fixed_combinations(model, solution, self.uncertainty, free)),
            mends=tuple(dict.fromkeys(mend for mend in mends if mend)),
            widening=self.uncertainty.widening,
            widened=not self.classical,
        )

    def rival(self, model: Model, minima: np.ndarray) -> dict[str, float]:
        """Another minimum that fits as well but lies outside the intervals, in the declared units.

        The same numbers with other signs or in another order are no rival.
        """
        objective, best, known = self.solution.objective, self.solution.values, self.uncertainty
        names = objective.slots.names
        if not np.isfinite(known.margins + self.ends.T).all() or set(objective.slots.runs) != {
            SHARED
        }:
            return {}
        least = sum_of_squares(objective.residuals(best[None]))[0]
        rise, slack = (np.diag(known.reach) / np.diag(known.plain)).min(), np.ptp(self.ends, axis=1)
        for values in minima:
            near = np.abs(np.abs(values)[:, None] - np.abs(best)) <= slack + 1e-3 * np.abs(best)
            if near.any(axis=0).all() or (values < 0).sum() > (best < 0).sum():
                continue
            if sum_of_squares(objective.residuals(values[None]))[0] < least + rise:
                return {n: float(model.owners[n].unit.from_si(v)) for n, v in zip(names, values)}
        return {}
