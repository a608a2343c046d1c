"""Admit a weak term that the model itself leads one to expect.

Selection is strict, since among many candidates some fit systematic errors. But a user who
declares an unknown has named a term in advance, and a coefficient of exactly 1 is no accident.
Such a term need only stand clear of the scatter, as the light damping of a filmed pendulum does.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pidsl.discover import uncertainty
from pidsl.discover.fit import CLEAN, Fit
from pidsl.discover.selection import Solution, solve
from pidsl.model.dimension import Exact
from pidsl.model.quantity import Role

CLEAR = 4.0  # standard errors
HOPEFULS = 4


def with_expected_terms(fit: Fit) -> Fit:
    while fit.selection and fit.best.subset and fit.best.residual > CLEAN**2:
        trials = (_admitted(fit, column, unit) for column, unit in _hopefuls(fit))
        if (better := next(filter(None, trials), None)) is None:
            break
        fit = replace(fit, best=better)
    return fit


def _unknowns(fit: Fit, column: int) -> dict[str, Exact]:
    """The powers of the declared unknowns in a column."""
    term, powers = fit.terms[fit.dictionary.term[column]], fit.dictionary.powers(column)
    return term.unknowns(fit.generator.model, powers)


def _hopefuls(fit: Fit) -> Iterator[tuple[int, bool]]:
    """Columns to test, each with whether its coefficient must be 1."""
    assert fit.selection
    dictionary, subset = fit.dictionary, fit.best.subset
    after = fit.selection.pool.extensions([subset])[1][0]
    fresh = np.array([block.fresh for block in dictionary.blocks])[dictionary.block]
    weights = np.array([term.weight for term in fit.terms])[dictionary.term]
    light = weights <= max(term.weight for term in fit.chosen) + 1
    gains = (fit.best.least - after) * dictionary.independent > CLEAR**2 / 4 * fit.best.least
    columns = np.flatnonzero(gains & light & ~fresh)
    used = {name for other in subset for name in _unknowns(fit, other)}
    declared = {q.dimension for q in fit.generator.model.having(Role.UNKNOWN) if q.name not in used}
    for column in columns[np.argsort(dictionary.cost[columns], kind="stable")][:HOPEFULS].tolist():
        own = _unknowns(fit, column)
        if not own:
            yield column, fit.terms[dictionary.term[column]].missing not in declared
        elif not used & own.keys() and set(own.values()) == {1}:
            yield column, False


def _admitted(fit: Fit, column: int, unit: bool) -> Solution | None:
    dictionary = fit.dictionary
    trial = solve(dictionary, (*fit.best.subset, column))
    errors = np.sqrt(np.diag(uncertainty.scatter(dictionary, trial)))
    if (np.abs(trial.coefficients) < CLEAR * errors).any():
        return None
    to_number = dictionary.scale / dictionary.norm[column]
    miss = abs(abs(trial.coefficients[-1]) - 1 / to_number)
    return trial if not unit or miss < 2.5 * errors[-1] else None
