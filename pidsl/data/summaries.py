"""Rows that sum up other rows, such as Mean or Grand Total, and so are no measurements."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

_DEVIATION = lambda values: np.std(values, ddof=1)
_STATISTICS: dict[str, Callable[[np.ndarray], Any]] = {
    r"(grand |sub-?)?total|sum|summe|gesamt": np.sum,
    r"mean|average|avg|mittelwert": np.mean,
    r"median": np.median,
    r"std|std?\.? ?dev|standard deviation": _DEVIATION,
    r"count": len,
}
# These also name cases, people and countries, so their numbers must bear them out.
_DOUBTFUL: dict[str, Callable[[np.ndarray], Any]] = {
    r"min|minimum": np.min,
    r"max|maximum": np.max,
    r"s\.?d|sigma": _DEVIATION,
    r"s\.?e\.?m?|std?\.? ?err(or)?|standard error": lambda v: _DEVIATION(v) / len(v) ** 0.5,
    r"var|variance": lambda values: _DEVIATION(values) ** 2,
    r"cv|%? ?rsd": lambda values: 100 * _DEVIATION(values) / np.mean(values),
    r"range": np.ptp,
    r"n": len,
    r".+ total": np.sum,
    r".+ (mean|average)": np.mean,
}
_RULES = _STATISTICS | _DOUBTFUL
_LABEL = re.compile(
    "(?:"
    + "|".join(f"(?P<rule{i}>{p})" for i, p in enumerate(_RULES))
    + r")s?\.? ?(?:\(.*\)|%)?:?",
    re.I,
)
ROUNDING = 0.01


def summary_rows(columns: list[np.ndarray]) -> list[int]:
    labels = _labels(columns)
    if not labels:
        return []
    as_number = lambda cell: cell if isinstance(cell, float) else np.nan
    numbers = np.array([[*map(as_number, c)] if c.dtype == object else c for c in columns]).T
    data = np.delete(np.arange(len(numbers)), list(labels))
    counts, found = Counter(labels.values()), set()
    edges = np.unique(np.r_[0, np.searchsorted(data, list(labels))])
    overall: dict[int, Any] = {}
    for row, rule in labels.items():
        end = np.searchsorted(data, row)
        group = data[edges[max(int(np.searchsorted(edges, end)) - 1, 0)] : end]
        if rule not in overall:
            overall[rule] = _statistic(rule, numbers[data])
        # Where many rows start with "mean", it may be the name of a case.
        plain = rule < len(_STATISTICS) and counts[rule] <= max(2, len(numbers) / 5)
        stated = (overall[rule], _statistic(rule, numbers[group]))
        if plain or any(_agrees(numbers[row], values) for values in stated):
            found.add(row)
    # A doubtful row is one too if it stands in a block with others.
    blocks = {np.searchsorted(data, row) for row in found}
    return sorted(row for row in labels if np.searchsorted(data, row) in blocks)


def names_a_summary(text: str) -> bool:
    return bool(_LABEL.fullmatch(text[:80]))


def _labels(columns: list[np.ndarray]) -> dict[int, int]:
    """The rule of each row that a statistic's name starts."""
    labels: dict[int, int] = {}
    for slot, cells in enumerate(columns):
        texts = {cell for cell in cells if isinstance(cell, str)} if cells.dtype == object else ()
        rules = {t: int(str(m.lastgroup)[4:]) for t in texts if (m := _LABEL.fullmatch(t[:80]))}
        for row in [row for row, cell in enumerate(cells) if cell in rules] if rules else ():
            if all(column[row] != column[row] for column in columns[:slot]):
                labels[row] = rules[cells[row]]
    return dict(sorted(labels.items()))


def _statistic(rule: int, rows: np.ndarray) -> np.ndarray:
    of = list(_RULES.values())[rule]
    known = (column[~np.isnan(column)] for column in rows.T)
    with np.errstate(all="ignore"):
        return np.array([of(values) if len(values) > 1 else np.nan for values in known], float)


def _agrees(row: np.ndarray, values: np.ndarray) -> bool:
    filled = ~np.isnan(row)
    return bool(filled.any() and np.isclose(row, values, ROUNDING, 0)[filled].all())
