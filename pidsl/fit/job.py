"""Fit a system: to rows if it is algebraic, to trajectories over one axis, or else to fields."""

from typing import Any

import numpy as np

from pidsl.fit.statement import balances_of, is_algebraic
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.tasks import Fit
from pidsl.results.fit import FitRecord


def fit(model: Model, task: Fit, data: Any = None) -> FitRecord:
    balances = balances_of(model, task.equations)
    with np.errstate(all="ignore"):  # a trial that overflows is dropped for its sum of squares
        if not is_algebraic(balances):
            raise PidslError("only algebraic equations can be fitted")
        from pidsl.fit.algebraic import fit_table

        return fit_table(model, task, balances, data)
