"""The values that a fit's algebraic lines give for new rows."""

from typing import Any

import numpy as np

from pidsl.data.load import load_table
from pidsl.data.records import Table
from pidsl.fit.statement import balances_of, is_algebraic, names_in
from pidsl.fit.tables.response import MEASURED, Explained
from pidsl.model.errors import PidslError
from pidsl.model.polynomial import Atom
from pidsl.results.fit import FitRecord


def predict(record: FitRecord, data: Any, run: str | None) -> dict[str, np.ndarray]:
    """In the declared units. A line may use what the lines before it predict."""
    model = record.model
    balances = balances_of(model, record.lines)
    if not is_algebraic(balances):
        instead = "simulate" if len(model.axes) == 1 else "to_pde"
        raise PidslError("only algebraic equations predict rows", hint=f"use `{instead}`")
    laws = [Explained.by(model, balance) for balance in balances]
    inputs: dict[str, None] = {}
    for i, law in enumerate(laws):
        made = {earlier.target.name for earlier in laws[: i + 1]}
        inputs |= dict.fromkeys(
            n for n in names_in(model, [law.misfit], *MEASURED) if n not in made
        )
    table = (
        load_table(model, inputs, data, keep_gaps=True)
        if inputs
        else Table({}, run=np.zeros(1, int))
    )
    known = {model.atom(key): values for key, values in table.columns.items()}
    known |= {Atom(name=key): value for key, value in _values(record, table, run).items()}
    for law in laws:
        seen = next(p.measured for p in record.portraits if p.response == law.target.name)
        known[law.target] = law.solved(known, np.full(len(table.run), np.median(seen)))
    targets = (law.target for law in laws)
    return {atom.name: model.owners[atom.name].unit.from_si(known[atom]) for atom in targets}


def _values(record: FitRecord, table: Table, run: str | None) -> dict[str, Any]:
    if run is not None or len(record.runs) == 1 or not any(c.run for c in record.constants):
        return record.values(record.runs[0] if run is None else run)
    if not table.keys or set(table.keys) - set(record.runs):
        hint = f'give the rows their `by` column, or name one, as in run="{record.runs[0]}"'
        raise PidslError(
            "an unknown differs between runs, and these rows are of no fitted run", hint=hint
        )
    each = [record.values(key) for key in table.keys]
    return {name: np.array([values[name] for values in each])[table.run] for name in each[0]}
