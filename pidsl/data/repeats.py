"""Rows with the same coordinates: a logger's repeated stamp, or runs that nothing tells apart."""

from typing import Any

import numpy as np

from pidsl.data.parts import Part
from pidsl.model.errors import PidslError
from pidsl.model.quantity import Role
from pidsl.model.wording import counted


def merged_repeats(
    part: Part,
    rows: np.ndarray,
    points: list[np.ndarray],
    cells: np.ndarray,
    fields: dict[str, Any],
) -> tuple[Any, dict[str, Any]]:
    """The index of one row for each cell, and the mean of each field there."""
    counts = np.bincount(cells)
    if counts.max() == 1:
        return slice(None), fields
    _, kept, index = np.unique(cells, return_index=True, return_inverse=True)
    most = np.mean(counts[cells] > 1) > 0.5
    steps = np.diff(points[-1])
    in_order = len(points) == 1 and ((steps >= 0).all() or (steps <= 0).all())
    column = _run_column(part, rows, index) if most or not in_order else None
    alike = all(np.array_equal(f[kept][index], f, equal_nan=True) for f in fields.values())
    if column or not (alike or in_order or (len(points) > 1 and not most)):
        same = np.flatnonzero(cells == cells[np.argmax(counts[cells] > 1)])
        raise _repeated(part, rows[same], [p[same[0]] for p in points], column)
    merged = counted(len(cells) - len(kept), "row")
    part.binder.notes.append(
        f"{part.label}: averaged {merged} with others of the same coordinates."
    )
    return kept, {name: _means(field, index) for name, field in fields.items()}


def note_replicates(part: Part, rows: np.ndarray, times: np.ndarray) -> None:
    """Repeated rows that are kept may be runs for which the model has no `by`."""
    unique, index = np.unique(times, return_inverse=True)
    if 2 * len(unique) <= len(times) and (column := _run_column(part, rows, index)):
        note = f"{part.label}: rows with the same time were taken for replicates of one run"
        part.binder.notes.append(f"{note}; if {column} tells runs apart, name it after `by`.")


def _means(values: np.ndarray, index: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(~np.isnan(values))
    known = known[np.argsort(values[known])]  # so that the order of the rows changes no last digit
    sums, counts = (np.bincount(index[known], w, index.max() + 1) for w in (values[known], None))
    return np.where(counts, sums, np.nan) / np.maximum(counts, 1)


def _run_column(part: Part, rows: np.ndarray, index: np.ndarray) -> str | None:
    """The column that tells all repeated rows apart with the fewest values."""
    binder, within = part.binder, rows if part.rows is None else part.rows[rows]
    roles = {a.variable: binder.model.owners[name].role for name, a in part.arrays.items()}
    choices = []
    for label in () if part.frames else binder.labels:
        if roles.get(label, Role.PARAM) != Role.PARAM:
            continue
        column = np.asarray(binder.fetch(label)[0])
        if column.ndim == 1 and len(column) > within.max():
            cells = column[within] if column.dtype.kind in "fiu" else column[within].astype(str)
            kinds, codes = np.unique(cells, return_inverse=True)
            if len(np.unique(index * len(kinds) + codes)) == len(rows) >= 2 * len(kinds):
                choices.append((label in roles, len(kinds), label))
    return min(choices)[2] if choices else None


def _repeated(part: Part, rows: np.ndarray, point: list[float], column: str | None) -> PidslError:
    where = ", ".join(map(part.shown, part.binder.model.axes, point))
    first = part.place(rows[0]).removeprefix(f"{part.binder.store.label}, ")
    cause = f"{part.place(rows[1])}: {where} is repeated from {first}"
    if column is None:
        hint = "tell runs apart with a column and `by`, or choose one with `where`"
        return PidslError(cause, hint=hint)
    clause = ", ".join(
        w if w.isidentifier() else f'"{w}"' for w in (*part.binder.source.by, column)
    )
    hint = f"if the rows belong to several runs, add to the data line: by {clause}"
    return PidslError(cause, hint=hint + ("" if part.binder.strict else ", or pass a list of runs"))
