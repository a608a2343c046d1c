"""From a solution to the record of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pidsl.fit.combinations import fixed_combinations
from pidsl.fit.correlation import Drift, drift_of
from pidsl.fit.objective import SHARED
from pidsl.fit.profiles import intervals_of
from pidsl.fit.uncertainty import FLAT, LEVEL, Uncertainty, uncertainty_of
from pidsl.fit.verdict import agreement_of, explained
from pidsl.fit.weighting import Optimum
from pidsl.model.model import Model
from pidsl.model.tasks import Fit
from pidsl.numerics.linear import least_squares
from pidsl.numerics.nonlinear import sum_of_squares
from pidsl.results.fit import Agreement, FitRecord, Fitted, Mend

MOST_PROFILED = 12  # slots; of more, only the shared ones and the loose ones have profiles traced
MOST_DIFFERING = 300  # runs times unknowns
LOOSE = 0.5  # a margin, over its value


@dataclass(frozen=True, eq=False)
class Appraisal:
    """What the residuals of a solution say. For `spent` and `flat`, see `uncertainty_of`."""

    solutions: Sequence[tuple[Optimum, float]]  # under each plausible noise, with its probability
    spent: float = 0.0
    flat: float = FLAT
    classical: bool = False  # the intervals take the residuals as independent
    known_drifts: Sequence[Drift] = ()  # where the rows have no order along which to measure them

    @property
    def solution(self) -> Optimum:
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
            margins = replace(
                self, solutions=[(other, 1.0)], known_drifts=self.drifts
            ).uncertainty.margins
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
        bounded = (self.ends[:, 0] == slots.low) & (self.ends[:, 1] == slots.high)
        free = np.flatnonzero(bounded | ~np.isfinite(self.ends).all(axis=1))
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
            differing=self.differing(agreements),
            widening=self.uncertainty.widening,
            widened=not self.classical,
        )

    def differing(self, agreements: Sequence[Agreement]) -> tuple[str, ...]:
        """The fewest unknowns that would mend a systematic misfit, if each run had its own."""
        solution, slots = self.solution, self.solution.objective.slots
        runs = np.concatenate([one.runs for one in solution.observed])
        shared, count = np.flatnonzero(np.array(slots.runs) == SHARED), runs.max() + 1
        too_many = count * len(shared) > min(MOST_DIFFERING, len(runs) / 2)
        if count < 2 or too_many or max(one.systematic for one in agreements) < 0.3:
            return ()
        rows = slice(None, None, 1 + len(runs) // 5000)
        residuals = np.concatenate([one.misfit / one.deviations for one in solution.observed])[rows]
        slopes, own = solution.slopes[:, rows], runs[rows] == np.arange(count)[:, None]

        def left(chosen: Sequence[int]) -> float:
            columns = np.vstack([slopes, *(slopes[slot] * own for slot in chosen)])
            return float(
                sum_of_squares(least_squares(columns.T, residuals)[1])
                / (len(residuals) - len(chosen) * (count - 1))
            )

        chosen: list[int] = []
        while len(chosen) < len(shared):
            chosen.append(
                min((int(s) for s in shared if s not in chosen), key=lambda s: left([*chosen, s]))
            )
            if left(chosen) < left([]) / 2:
                return tuple(sorted(slots.names[slot] for slot in chosen))
        return ()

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
