"""What every reader gives: the named arrays of one file or object, as they stand there."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pidsl.model.units import Unit

ROW, NODE = ("row",), ("node",)
COMPONENT = "#component"  # an axis of a mesh's vector, which has three even in a plane
CLOCK = {"axis": "T"}  # the attributes of a variable that is the time, whatever its name
NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # full-width signs to ASCII
Dims = tuple[str | None, ...]


@dataclass(frozen=True)
class Variable:
    values: Any  # whatever numpy can convert; it may not have been read yet
    dims: Dims | None = None
    unit: str | None = None
    attrs: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Store:
    label: str
    variables: Mapping[str, Variable]
    lines: Any = None  # where each row of a table stands in its file
    notes: tuple[str, ...] = ()
    skipped: tuple[tuple[int, str], ...] = ()  # lines that hold no row of the table, and why

    def place(self, row: int) -> str:
        if self.lines is None:
            return f"{self.label}, row {row + 1}"
        return f"{self.label}, line {self.lines[row]}"


@dataclass(frozen=True, slots=True)
class Array:
    """The SI values of one scalar name, without axes of length one."""

    values: Any
    dims: Dims
    variable: str = ""
    unit: Unit | None = None  # the store's own
    epoch: float | None = None  # the date of a clock's zero, in seconds from 1970
    single: bool = False  # whether it was stored in single precision
    of_day: bool = False  # whether it was written as times of day, with no date

    def squeezed(self) -> "Array":
        if 1 not in self.values.shape:
            return self
        dims = tuple(dim for dim, size in zip(self.dims, self.values.shape) if size != 1)
        return replace(self, values=self.values.squeeze(), dims=dims)

    def taken(self, dim: str, index: np.ndarray) -> "Array":
        """Ascending positions along one axis, if the array has it. A stretch costs no copy."""
        if dim not in self.dims:
            return self
        key = slice(index[0], index[-1] + 1) if index[-1] - index[0] < len(index) else index
        return replace(self, values=self.values[(*[slice(None)] * self.dims.index(dim), key)])


def run_key(cell: Any) -> str:
    """One spelling for a label, so that 7, 7.0 and 007 are the same. That of a gap is empty."""
    text = unicodedata.normalize("NFC", as_text(cell)).translate(NARROW)
    if text in ("nan", "None", "<NA>", "NaT"):
        return ""
    try:
        return text if "_" in text else f"{float(text):.15g}"
    except ValueError:
        return text


def unit_attribute(attrs: Mapping[str, Any]) -> str | None:
    texts = (as_text(attrs[key]) for key in attrs if str(key).lower() in ("units", "unit"))
    return next(texts, None) or None


def as_text(value: Any) -> str:
    value = value.item() if getattr(value, "size", 0) == 1 else value
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()


def listing(words: Any, most: int = 30) -> str:
    words = [str(word)[:40] for word in words]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if words[most:] else "")
