"""Numbers as people and spreadsheets write them."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

GAPS = {"", "-", "--", "---", "–", "—", ".", "?", "na", "n/a", "n.a.", "n.a", "nan", "none", "null"}
GAPS |= {"<na>", "nat", "missing", "nd", "n.d.", "#n/a", "#nv", "#div/0!", "#value!", "#num!"}
_PLAIN = str.maketrans("−–dD", "--ee", "'’\u00a0\u202f\u2009")
_SIMPLE = re.compile(r" *-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)? *")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is about one or about a thousand
_FORMS = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}(?:[{group} ]\d{{3}})+)([{mark}]\d*)?(e[-+]?\d+)?", re.I | re.A
    )
    for mark, group in (".,", ",.")
}


def is_gap(cell: Any) -> bool:
    return str(cell).strip().lower() in GAPS


def number(cell: Any, decimal: str | None = ".") -> float | None:
    """The value of a cell, NaN for a gap, and None for text.

    `decimal` is what `decimal_mark` found in the file. It settles only what the cell leaves open.
    """
    if is_gap(cell):
        return math.nan
    text = str(cell).strip().translate(_PLAIN)
    if isinstance(cell, float) or text.lower().lstrip("+-") in ("inf", "infinity", "nan"):
        return float(text)
    marks = ".,"
    if _EITHER.fullmatch(text):
        marks = "." if decimal == "" and "." in text else decimal or ""
    for mark in marks:
        if match := _FORMS[mark].fullmatch(text):
            digits = re.sub(r"\D", "", match[1]), (match[2] or ".")[1:]
            if any(digits):
                return float("-" * text.startswith("-") + ".".join(digits) + (match[3] or ""))
    return None


def is_number(cell: Any) -> bool:
    return bool(_SIMPLE.fullmatch(str(cell))) or (not is_gap(cell) and number(cell) is not None)


def decimal_mark(cells: Iterable[Any], separator: str = "") -> str | None:
    """The decimal mark that some cells show.

    It is "" if they show none: 1.234 then has a decimal point, and 1,234 is refused. It is None
    if they give reason to doubt both.
    """
    texts = [c.strip() for c in cells if isinstance(c, str) and is_number(c)]
    open_marks = {text[-4] for text in texts if _EITHER.fullmatch(text)}
    clear = [text for text in texts if not _EITHER.fullmatch(text)]
    shown = {m for text in clear for m in ".," if m in text and _FORMS[m].fullmatch(text)}
    if shown:
        return shown.pop() if len(shown) == 1 else None
    if separator == ";" and open_marks:  # the separator of countries that write a decimal comma
        return "," if open_marks == {","} else None
    return ""


def column(cells: Sequence[Any], decimal: str | None = ".") -> np.ndarray:
    """Floats, or objects if some cells hold text."""
    try:
        joined = "\0".join(cells)
        if "_" not in joined and (decimal in (".", "") or (decimal and "." not in joined)):
            plain = joined.replace(",", ".").split("\0") if decimal == "," and cells else cells
            return np.array([cell or "nan" for cell in plain], dtype=float)
    except (TypeError, ValueError):
        pass
    values = {cell: _value(cell, decimal) for cell in set(cells)}
    texts = any(isinstance(value, str) for value in values.values())
    return np.array([values[cell] for cell in cells], dtype=object if texts else float)


def _value(cell: Any, decimal: str | None) -> float | str:
    if decimal in (".", "") and isinstance(cell, str) and "_" not in cell:
        try:
            return float(cell)
        except ValueError:
            pass
    value = number(cell, decimal)
    return str(cell).strip() if value is None else value
