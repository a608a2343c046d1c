"""Which quantity an algebraic equation explains, and its value where it is not measured."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pidsl.fit.statement import Balance, bare, names_in
from pidsl.model.expression import written
from pidsl.model.factored import whole
from pidsl.model.model import Model
from pidsl.model.numeric import evaluate
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.model.quantity import Role

MEASURED = (Role.FIELD, Role.PARAM, Role.SPACE, Role.TIME)
NEWTON_STEPS = 200


@dataclass(frozen=True, eq=False)
class Explained:
    target: Atom  # what is predicted
    response: Polynomial  # what the misfit is measured in: the target, or its whole side
    misfit: Polynomial
    label: str

    @classmethod
    def by(cls, model: Model, balance: Balance) -> "Explained":
        """The target is the first measured name on the left, unless one stands alone on the right.

        Where unknowns stand beside it, the misfit is how far it is from solving the equation, to
        first order. Otherwise a fit could shrink both sides to nothing.
        """
        left, right = balance.left, balance.right
        measured = lambda part: names_in(model, [part], *MEASURED)
        has_unknown = lambda part: bool(names_in(model, [part], Role.UNKNOWN))
        if not measured(left) or has_unknown(left) and bare(right) and measured(right):
            left, right = right, left
        place = {key: i for i, key in enumerate(balance.names)}
        rank = lambda key: (key in model.axes, place.get(key, len(place)))
        target, residual = model.atom(min(measured(left), key=rank)), left - right
        if not has_unknown(left) and measured(right) and target.name not in measured(right):
            return cls(target, left, residual, str(written(left, model.axes)))
        slope = residual.partial(target)
        misfit = residual if slope.value == 1 or not slope else whole(residual) * whole(slope, -1)
        return cls(target, Polynomial.of(target), misfit, target.name)

    def solved(self, known: Mapping[Atom, Any], start: np.ndarray) -> np.ndarray:
        """The target, by Newton's method with halved steps. It is NaN where there is none."""
        slope = self.misfit.partial(self.target)
        at = lambda part, value: evaluate(part, {**known, self.target: value}.__getitem__)
        with np.errstate(all="ignore"):
            if slope.value == 1:
                return np.asarray(0 * start - at(self.misfit, 0.0))
            value, miss, stride = start, at(self.misfit, start), np.ones(len(start))
            for _ in range(NEWTON_STEPS):
                step = miss / at(slope, value)
                if not (unsettled := np.abs(step) > 1e-12 * np.abs(value)).any():
                    break
                after = at(self.misfit, trial := value - stride * step)
                better = np.abs(after) < np.abs(miss)
                value, miss = np.where(better, trial, value), np.where(better, after, miss)
                stride = np.where(better, np.minimum(1, 2 * stride), stride / 2)
            return np.where(
                np.isfinite(miss) & ~(unsettled & (np.abs(step) > 1e-8 * np.abs(value))),
                value,
                np.nan,
            )
