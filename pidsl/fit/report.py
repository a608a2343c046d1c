"""From a solution to the record of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pidsl.fit.combinations import fixed_combinations
from pidsl.fit.correlation import Drift, drift_of
from pidsl.fit.intervals import FLAT, Uncertainty, intervals_of, uncertainty_of
from pidsl.fit.objective import SHARED
from pidsl.fit.verdict import agreement_of, explained
from pidsl.fit.weighting import Solution
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.tasks import Fit
from pidsl.numerics.nonlinear import sum_of_squares
from pidsl.results.fit import FitRecord, Fitted, Mend

MOST_PROFILED = 40  # slots; of more, only the shared ones have their profiles traced


@dataclass(frozen=True, eq=False)
class Assessment:
    """What the residuals of a solution say. For `spent` and `flat`, see `uncertainty_of`."""

    solution: Solution
    spent: float = 0.0
    flat: float = FLAT
    classical: bool = False  # the intervals take the residuals as independent

    @cached_property
    def slopes(self) -> np.ndarray:
        return np.asarray(self.solution.objective.slopes(self.solution.values[None])[0])

    @property
    def fitted_each(self) -> float:
        """The numbers that were fitted, for each response."""
        return (len(self.solution.values) + self.spent) / len(self.solution.observed)

    @cached_property
    def drifts(self) -> list[Drift]:
        return [drift_of(one, self.fitted_each) for one in self.solution.observed]

    @cached_property
    def uncertainty(self) -> Uncertainty:
        found = uncertainty_of(self.solution, self.slopes, self.drifts, self.spent, self.flat)
        if not self.classical or not any(drift.share for drift in self.drifts):
            return found
        plain = uncertainty_of(self.solution, self.slopes, [Drift()] * len(self.drifts))
        return replace(plain, widening=found.widening)

    def record(
        self, model: Model, task: Fit, labels: Sequence[str], mends: Sequence[Mend | None]
    ) -> FitRecord:
        """`mends` holds one for each response. Slots that are no unknowns are left out."""
        solution, slots = self.solution, self.solution.objective.slots
        declared = np.array(
            [model.owners.get(n) in model.having(Role.UNKNOWN) for n in slots.names], bool
        )
        traced = (np.array(slots.runs) == SHARED) | (len(slots) <= MOST_PROFILED)
        ends = intervals_of(solution, self.uncertainty, declared & traced)
        constants = []
        for slot in np.flatnonzero(declared):
            key, run = slots.names[slot], slots.runs[slot]
            numbers = model.owners[key].unit.from_si(np.r_[solution.values[slot], ends[slot]])
            constants.append(
                Fitted(key, None if run == SHARED else labels[run], *map(float, numbers))
            )
        free = np.flatnonzero(declared & (self.uncertainty.flat | ~np.isfinite(ends).all(axis=1)))
        parts = zip(solution.observed, solution.noises, self.drifts, mends)
        agreements = [agreement_of(o, n, d, self.fitted_each, mend) for o, n, d, mend in parts]
        return FitRecord(
            model=model,
            lines=tuple(replace(equation, span=None) for equation in task.equations),
            constants=tuple(constants),
            agreements=tuple(agreements),
            r2=explained(solution.observed),
            runs=tuple(labels),
            free=tuple(dict.fromkeys(slots.names[slot] for slot in free)),
            combinations=tuple(fixed_combinations(model, solution, self.uncertainty, free)),
            mends=tuple(dict.fromkeys(mend for mend in mends if mend)),
            widening=self.uncertainty.widening,
            widened=not self.classical,
        )


def rival_of(record: FitRecord, assessment: Assessment, minima: np.ndarray) -> dict[str, float]:
    """Another minimum that fits as well but lies outside the intervals, in the declared units.

    The same numbers with other signs or in another order are no rival.
    """
    objective, best = assessment.solution.objective, assessment.solution.values
    count, known = len(record.constants), assessment.uncertainty
    if record.free or not count or any(constant.run for constant in record.constants):
        return {}
    least = sum_of_squares(objective.residuals(best[None]))[0]
    rise = (np.diag(known.reach) / np.diag(known.plain))[:count].min()
    names = [constant.name for constant in record.constants]
    units = [record.model.owners[key].unit for key in names]
    low, high = np.array([u.to_si(np.array(c.interval)) for u, c in zip(units, record.constants)]).T
    sizes, slack = np.abs(best[:count]), high - low
    for values in minima:
        own = values[:count]
        near = np.abs(np.abs(own)[:, None] - sizes) <= slack + 1e-6 * sizes
        if near.any(axis=0).all() or (own < 0).sum() > (best[:count] < 0).sum():
            continue
        if sum_of_squares(objective.residuals(values[None]))[0] < least + rise:
            return {key: float(unit.from_si(v)) for key, unit, v in zip(names, units, own)}
    return {}
