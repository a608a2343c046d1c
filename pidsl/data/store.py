"""What every reader gives: the named arrays of one file or object, as they stand there."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

ROW = ("row",)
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

    def place(self, row: int) -> str:
        if self.lines is None:
            return f"{self.label}, row {row + 1}"
        return f"{self.label}, line {self.lines[row]}"


def unit_attribute(attrs: Mapping[str, Any]) -> str | None:
    texts = (as_text(attrs[key]) for key in attrs if str(key).lower() in ("units", "unit"))
    return next(texts, None) or None


def as_text(value: Any) -> str:
    value = value.item() if getattr(value, "size", 0) == 1 else value
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()


def listing(words: Any, most: int = 30) -> str:
    words = [str(word)[:40] for word in words]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if words[most:] else "")
