"""Numbers as people and spreadsheets write them."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pidsl.data.store import NARROW

GAPS = {"", "-", "--", "---", "–", "—", ".", "?", "na", "n/a", "n.a.", "n.a", "nan", "none", "null"}
GAPS |= {"<na>", "nat", "missing", "nd", "n.d.", "#n/a", "#nv", "#div/0!", "#value!", "#num!"}
GAPS |= {
    "#ref!",
    "#name?",
    "#null!",
}
# How C and Fortran print what is no number.
_FAILED = re.compile(r"[-+]?nan(\(\w*\))?|[-+]?1[.,]#(?:qnan|snan|ind|inf)\w*|\*{3,}")
UNSAVED = "a formula has no saved value: open the workbook in a spreadsheet program, and save it"
_PLAIN = str.maketrans("−–dD", "--ee", "'’\u00a0\u202f\u2009") | NARROW
_SIMPLE = re.compile(r" *-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)? *")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is about one or about a thousand
_FORMS = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}(?:[{group} ]\d{{3}})+)([{mark}]\d*)?(e[-+]?\d+)?", re.I | re.A
    )
    for mark, group in (".,", ",.")
}


def is_gap(cell: Any) -> bool:
    text = str(cell).strip().lower()
    return text in GAPS or bool(_FAILED.fullmatch(text))


def number(cell: Any, decimal: str | None = ".") -> float | None:
    """The value of a cell, NaN for a gap, and None for text.

    `decimal` is what `Marks.decimal` found in the file. It settles only what the cell leaves open.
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


@dataclass(frozen=True)
class Marks:
    """What the numbers of a table show of their decimal mark."""

    shown: frozenset[str] = frozenset()  # beyond doubt, in the columns that the model uses
    open: frozenset[str] = frozenset()  # as in 1,234, in those columns
    elsewhere: frozenset[str] = frozenset()  # in other columns, which may hold labels such as 2.1

    def __or__(self, other: "Marks") -> "Marks":
        return Marks(
            self.shown | other.shown, self.open | other.open, self.elsewhere | other.elsewhere
        )

    def decimal(self, separator: str = "") -> str | None:
        """It is "" where nothing is shown: 1.234 then has a decimal point, and 1,234 is refused.

        It is None where there is reason to doubt both.
        """
        usual = {";": ",", ",": "."}.get(separator)  # of the countries that use this separator
        if self.shown:
            odd = usual in self.open and usual not in self.shown
            return None if odd or len(self.shown) > 1 else min(self.shown)
        if self.open == {usual}:
            return usual
        if self.open and self.elsewhere:  # these may confirm a decimal mark, but make no thousands
            return min(self.open) if self.open == self.elsewhere != {".", ","} else None
        return None if self.open and separator == ";" else ""

    def settled(self, separator: str) -> bool:
        """Whether more numbers with the same mark would change nothing."""
        mark = self.decimal(separator)
        return mark is not None and (bool(self.shown) or (mark != "," and separator != ";"))


def marks_of(columns: Sequence[Sequence[Any]], used: Collection[int] = (0,)) -> Marks:
    found = Marks()
    for slot, cells in enumerate(columns):
        for mark in ".,":
            texts = [cell.strip() for cell in cells if isinstance(cell, str) and mark in cell]
            clear = (text for text in texts if not _EITHER.fullmatch(text))
            if any(_FORMS[mark].fullmatch(text) and is_number(text) for text in clear):
                found |= Marks(**{"shown" if slot in used else "elsewhere": frozenset(mark)})
            elif slot in used and any(map(_EITHER.fullmatch, texts)):
                found |= Marks(open=frozenset(mark))
    return found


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
    if isinstance(cell, int | float):
        return float(cell)
    if decimal in (".", "") and isinstance(cell, str) and "_" not in cell:
        try:
            return float(cell)
        except ValueError:
            pass
    value = number(cell, decimal)
    return str(cell).strip() if value is None else value
