"""The rows of a model's tables that give no value, each with its line and its reason."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pidsl.data import zeros
from pidsl.data.opening import open_sources
from pidsl.data.parts import TESTED, Part
from pidsl.data.records import Dropped
from pidsl.data.selection import selected, with_tested
from pidsl.data.splitting import split
from pidsl.model.model import Model
from pidsl.model.quantity import Role


def dropped_rows(model: Model, names: Sequence[str], data: Any = None) -> list[Dropped]:
    """A gap counts in the columns of `names`. A row with several reasons has the first of them."""
    found = []
    for binders in open_sources(model, data):
        tables = [Part(b, b.bind(names), b.store.label) for b in binders if b.table]
        runs = [selected(run) for part in tables for run in split(with_tested(part), False)]
        runs = [run.without(TESTED) for run in runs]
        for run in runs:
            if run.excluded:
                run.drop(np.arange(run.size), f"fails {run.excluded.partition(': ')[0]}")
                continue
            for name, array in run.arrays.items():
                run.drop(np.flatnonzero(np.isnan(array.values)), f"a gap or a marker in {name}")
        for run, name, rows in _failed_zeros(model, [run for run in runs if not run.excluded]):
            run.drop(rows, f"a zero in {name}, taken for a failed reading")
        for store, drops in ((part.binder.store, part.binder.dropped) for part in tables):
            line = lambda row, lines=store.lines: int(row + 1 if lines is None else lines[row])
            reasons = {line(row): reason for rows, reason in drops[::-1] for row in rows}
            found += [
                Dropped(store.label, *item)
                for item in sorted((reasons | dict(store.skipped)).items())
            ]
    return found


def _failed_zeros(model: Model, runs: list[Part]) -> Iterator[tuple[Part, str, np.ndarray]]:
    """As the loaders judge them: along each series, and among all the rows of a table."""
    if not runs or model.space or not runs[0].binder.source.guesses_markers:
        return
    columns = [{n: np.broadcast_to(a.values, r.size) for n, a in r.arrays.items()} for r in runs]
    outputs = zeros.explained(model)
    series = model.time in columns[0] and runs[0].having(Role.FIELD)
    if not series:
        whole = {name: np.concatenate([own[name] for own in columns]) for name in columns[0]}
        masked = zeros.masked_columns(whole, outputs)
    for run, own in zip(runs, columns):
        if series:
            order = np.argsort(own[str(model.time)])
            masked = zeros.masked_fields(model, {n: c[order] for n, c in own.items()}, outputs)
        yield from ((run, name, np.flatnonzero(own[name] == 0)) for name in masked)
