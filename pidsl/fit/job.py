"""Fit a system: to rows if it is algebraic, to trajectories over one axis, or else to fields."""

from typing import Any

import numpy as np

from pidsl.fit.statement import balances_of, is_algebraic, names_in
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.tasks import Fit
from pidsl.results.fit import FitRecord


def fit(model: Model, task: Fit, data: Any = None) -> FitRecord:
    balances = balances_of(model, task.equations)
    learns = bool(names_in(model, (balance.residual for balance in balances), Role.FUNCTION))
    if is_algebraic(balances) and not learns:
        from pidsl.fit.tables.job import fit_table as job
    elif len(model.axes) > 1 or learns:
        from pidsl.fit.fields.job import fit_fields as job
    else:
        from pidsl.fit.trajectories.job import fit_trajectories as job
    with np.errstate(all="ignore"):  # a trial that overflows is dropped for its sum of squares
        return job(model, task, balances, data)
