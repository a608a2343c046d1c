"""Fit equations that hold no derivative to the rows of a table."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations_with_replacement
from operator import mul
from typing import Any

import numpy as np

from pidsl.data.deviations import load_measured_table
from pidsl.data.records import Table
from pidsl.fit.appraisal import Appraisal
from pidsl.fit.objective import Slots, check_size, polish
from pidsl.fit.statement import Balance, names_in, refuse_unmeasured
from pidsl.fit.tables.per_run import least_minima_of_runs
from pidsl.fit.tables.portraits import portraits_of
from pidsl.fit.tables.response import MEASURED, Explained
from pidsl.fit.tables.rows import RowFit, RowLine, error_atom
from pidsl.fit.tables.search import JUDGING_ROWS
from pidsl.fit.tables.waves import Waves
from pidsl.fit.verdict import best_mend, gains_of
from pidsl.fit.weighting import Optimum, likeliest
from pidsl.model.errors import PidslError
from pidsl.model.expression import written
from pidsl.model.factored import whole
from pidsl.model.model import Model
from pidsl.model.numeric import evaluate
from pidsl.model.polynomial import ONE, Atom, Polynomial
from pidsl.model.quantity import Role
from pidsl.model.tasks import Fit
from pidsl.results.fit import FitRecord, Mend

MENDING_DEGREE = 3


def fit_table(model: Model, task: Fit, balances: Sequence[Balance], data: Any) -> FitRecord:
    refuse_unmeasured(model, balances)
    laws = [Explained.by(model, balance) for balance in balances]
    tables = [
        load_measured_table(model, names_in(model, [law.misfit, law.response], *MEASURED), data)
        for law in laws
    ]
    labels = sorted({key for table in tables for key in table.keys})
    equal = task.weights == "equal"
    lines = tuple(_rows(model, *pair, labels, equal) for pair in zip(laws, tables))
    slots = Slots.of(
        model, names_in(model, (law.misfit for law in laws), Role.UNKNOWN), len(labels)
    )
    check_size(sum(map(len, lines)), len(slots), all(line.stated for line in lines))
    solutions, others = _solved(fit := RowFit(lines, slots), equal)
    appraisal = Appraisal(solutions, classical=equal and not model.axes)
    mends = [_mend(model, appraisal, i, balance.line) for i, balance in enumerate(balances)]
    record = appraisal.record(model, task, labels, mends)
    portraits = [p for i, law in enumerate(laws) for p in portraits_of(appraisal, i, law, labels)]
    return replace(
        record,
        rival={} if Waves(fit).phases else appraisal.rival(model, others),  # whole turns are none
        remarks=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        portraits=tuple(portraits),
    )


def _rows(model: Model, law: Explained, table: Table, labels: list[str], equal: bool) -> RowLine:
    """The rows are sorted and then shuffled, so that nothing depends on the order they came in."""
    runs = np.array([labels.index(key) for key in table.keys])[table.run]
    errors = {} if equal else dict(sorted(table.deviations.items()))
    order = _sorting([*table.columns.values(), *errors.values(), runs])
    order = order[np.random.default_rng(0).permutation(len(order))]
    columns: dict[Atom, Any] = {model.atom(key): v[order] for key, v in table.columns.items()}
    inputs = tuple(atom for atom, v in columns.items() if atom != law.target and np.ptp(v))
    columns |= {Atom(name=key): value for key, value in model.constants.items()}
    measured = evaluate(law.response, columns.__getitem__) + np.zeros(len(order))
    if lost := int((~np.isfinite(measured)).sum()):
        hint = "leave them out with `where` in the data line"
        raise PidslError(f"{law.label} has no value in {lost} of {len(order)} rows", hint=hint)
    deviations, carried = np.full(len(order), measured.std() or abs(measured[0]) or 1.0), []
    for key, values in errors.items():
        slope = law.misfit.partial(model.atom(key))
        if key == law.target.name and not names_in(model, [slope], Role.UNKNOWN):
            deviations = np.abs(evaluate(slope, columns.__getitem__)) * values[order]
        elif key == law.target.name:  # a first-order misfit is in the target's own terms
            deviations = values[order]
        else:
            columns[error := error_atom(key)] = values[order]
            carried.append(whole(slope, 2) * Polynomial.of(error, 2))
    spread = Polynomial.sum(carried) or None
    parts = columns, measured, runs[order], deviations, inputs, law.target.name in errors, spread
    return RowLine(law.label, law.misfit, *parts)


def _sorting(columns: list[np.ndarray]) -> np.ndarray:
    """As lexsort does, which takes several times as long where the first column has no ties."""
    order = np.argsort(columns[0])
    return order if np.diff(columns[0][order]).all() else np.lexsort(columns[::-1])


def _solved(fit: RowFit, equal: bool) -> tuple[list[tuple[Optimum, float]], np.ndarray]:
    """The likeliest solutions, and other minima."""
    minima = least_minima_of_runs(fit)
    observed = fit.compared(minima[0])
    for one in observed:
        if lost := int((~np.isfinite(one.misfit)).sum()):
            cause = f"the equation for {one.name} has no value in {lost} of {len(one.misfit)} rows"
            hint = "look for a root, power or logarithm of a negative value, or a division by zero"
            raise PidslError(cause + ", whatever the unknowns" * bool(len(fit.slots)), hint=hint)
    found = [minima]

    def again(other: RowFit) -> np.ndarray:
        found.append(least_minima_of_runs(other))
        return np.asarray(polish(other, np.vstack(found[::-1]), 0).values[0])

    return likeliest(fit, minima[0], equal, again), np.vstack(found)


def _mend(model: Model, appraisal: Appraisal, index: int, number: int) -> Mend | None:
    """Among the low powers of the inputs, and their products."""
    fit: Any = appraisal.solution.objective
    line, values = fit.lines[index].taking(slice(JUDGING_ROWS)), appraisal.solution.values
    factors = [Polynomial.of(atom) for atom in line.exact_inputs]
    degrees = range(1, MENDING_DEGREE + (len(factors) < 6))
    products = (reduce(mul, c) for n in degrees for c in combinations_with_replacement(factors, n))
    terms, own = [ONE, *products, *(factor**-1 for factor in factors)], fit.on([line])
    [residuals], [slopes] = own.linearised(values[None], tuple(own.slots.places))
    columns = np.array([own.evaluated(line, term, values) for term in terms])
    gains = gains_of(residuals, slopes, columns / own.compared(values)[0].deviations)
    nodes = [written(term, model.axes) for term in terms]
    return best_mend(gains, number, nodes, len(line) - slopes.any(axis=1).sum())
