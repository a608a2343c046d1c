"""Find the header, the units and the start of the data among the first rows of a table."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import Any

from pidsl.data.cells import UNSAVED, Marks, is_gap, is_number, marks_of
from pidsl.data.labels import heading, known_names
from pidsl.model.errors import PidslError
from pidsl.model.sources import Source
from pidsl.model.units import is_unit

HEAD = 500  # the header must stand within this many rows
# Neither #N/A nor a column that is headed # or % starts a comment.
COMMENT = re.compile(r"\s*(?:#(?!N/A|NV|[A-Z/0]+[!?]|[,;])|%(?![,;\t])|!|//)[#%!/]* *")
NUMBERED = re.compile(r"\s*#\d")  # #3 is a label, unless the first column holds numbers
_RULE = re.compile(r"(?=.*[-=_*]{3})[-=_+:|* ]+")


class EmptyTableError(PidslError):
    """A file with a header at most, as an instrument leaves after a false start."""


@dataclass(frozen=True)
class Request:
    """What a reader is told, for all the files of one data line."""

    source: Source
    wanted: Collection[str] = ()  # the names under which the model may look for its quantities
    name_columns: bool = False  # make up names for a table that has none
    last: list[Any] = field(default_factory=list)  # what the reader learnt from the file before

    @cached_property
    def names(self) -> list[str]:
        """With those of the columns that only choose rows or label them."""
        tested = (name for test in self.source.where for name in test.names())
        return [*self.wanted, *self.source.by, *tested]


@dataclass(slots=True)
class Row:
    line: int
    cells: Sequence[Any]
    comment: bool = False
    labelled: "Row | None" = None  # the row that a comment is, if its mark is part of a label

    @property
    def width(self) -> int:
        return next((i + 1 for i in reversed(range(len(self.cells))) if self.text(i)), 0)

    @property
    def empty(self) -> bool:
        """A line drawn with dashes is empty too."""
        text = "".join(map(str, self.cells)).strip()
        return not text or bool(_RULE.fullmatch(text[:200]))

    def numeric(self) -> frozenset[int]:
        return frozenset(i for i, cell in enumerate(self.cells) if is_number(cell))

    def text(self, index: int) -> str:
        return str(self.cells[index]).strip() if index < len(self.cells) else ""


@dataclass(frozen=True)
class Layout:
    label: str
    separator: str  # " " for any white space, and "" in a workbook
    marks: Marks
    names: list[str]
    units: list[str | None]
    headings: list[list[str]]  # the rows of names and units, which may come again further down
    heading_lines: tuple[int, int]
    first_rows: list[Row]
    numeric: frozenset[int]  # the columns that hold numbers
    used: frozenset[int]  # those that the model may read
    labelled: bool  # whether the first column holds labels
    nameless: bool  # whether the names were made up

    @cached_property
    def decimal(self) -> str | None:
        return self.marks.decimal(self.separator)


def find_layout(label: str, rows: list[Row], request: Request, separator: str) -> Layout:
    """The names of `columns` replace the file's own."""
    wanted, names = request.names, request.source.columns
    first = [row.text(0) for row in rows[-40:] if not row.comment and row.numeric()]
    labelled = 2 * sum(map(is_number, first)) <= len(first)
    head = [row.labelled if labelled and row.labelled else row for row in rows if not row.empty]
    shapes = [frozenset() if row.comment else row.numeric() for row in head]
    if not any(shapes):
        if sum(not row.comment for row in head) <= 2 and not re.search(
            r"\d", str([r.cells for r in head[1:]])
        ):
            raise EmptyTableError(f"{label} has no rows of numbers")
        formulas = any(str(cell).startswith("=") for row in head for cell in row.cells)
        raise PidslError(f"{label} has no rows of numbers", hint=UNSAVED if formulas else "")
    # Titles may hold numbers too, so the pattern of the data is the one that holds the most.
    counts = Counter(shapes)
    numeric = max(reversed(counts), key=lambda shape: counts[shape] * len(shape))
    full = [i for i, shape in enumerate(shapes) if shape >= numeric]
    # A line of numbers may stand among the titles, above a row that holds the wanted names.
    named = [i for i in range(full[-1]) if not shapes[i] and _is_header(head[i], numeric, wanted)]
    body = next(i for i in full if not named or i > named[0])
    at = _header(head, body, numeric, wanted)
    if nameless := at is None and request.name_columns:
        names = tuple(f"c{number + 1}" for number in range(head[body].width))
    if at is None and not names:
        hint = "name the columns in the data line, as in: columns (x, y, u)"
        raise PidslError(f"{label} has no header above its numbers", hint=hint)
    if names and len(head[body].cells) < len(names):
        raise PidslError(f"{label} has {len(head[body].cells)} columns, not {len(names)}")
    if at is None or (names and head[at].width != len(names)):
        header = units = Row(0, ())
        start = body
        while start and shapes[start - 1] and len(head[start - 1].cells) >= len(names):
            start -= 1
    else:
        start = next(i for i in range(at + 1, body + 1) if i == body or _is_data(head[i], numeric))
        header, units = head[at], _units(head, at, start, numeric)
    _check_units(f"{label}, line {units.line}", header, units, numeric, separator)
    columns = range(len(names) or header.width)
    labels = list(names) or [header.text(i) for i in columns]
    used = frozenset(i for i in columns if known_names([labels[i]], request.wanted)) or numeric
    cells = zip_longest(*(row.cells for row in head[start:] if not row.comment))
    # A name that is merged over both rows is no unit.
    below = [unit_in(units.text(i)) if units.text(i) != header.text(i) else None for i in columns]
    return Layout(
        label,
        separator,
        marks_of(list(cells), used),
        labels,
        [below[i] or (heading(header.text(i))[1] if names else None) for i in columns],
        [[row.text(i) for i in columns] for row in (header, units)],
        (header.line, units.line),
        head[start:],
        numeric,
        used,
        labelled,
        nameless,
    )


def _is_header(row: Row, numeric: frozenset[int], wanted: Collection[str]) -> bool:
    texts = [row.text(i) for i in numeric]
    return not row.comment and all(texts) and known_names(texts, wanted) > len(texts) / 2


def _header(head: list[Row], body: int, numeric: frozenset[int], wanted: Any) -> int | None:
    """Of the rows that name every column, the one with the most wanted names, or else the last."""

    def merit(at: int) -> tuple[Any, ...]:
        row = head[at]
        known = known_names([row.text(i) for i in range(row.width)], wanted)
        # The first column may be an index with no name.
        covers = all(row.text(i) or i == 0 < row.width - 1 for i in numeric)
        fits = covers and row.width <= len(head[body].cells)
        names = not known and _share(row, numeric) < 1
        return fits and known, known, fits, covers, not row.comment, names, at

    # An oscilloscope numbers its channels, above a row of units.
    channels = lambda at: not head[at].numeric() >= numeric and _only_units(head[at + 1], numeric)
    rows = [at for at in range(body) if not _is_data(head[at], numeric) or channels(at)]
    best = max(map(merit, rows), default=(False,) * 4)
    return best[-1] if any(best[:4]) else None


def _only_units(row: Row, numeric: frozenset[int]) -> bool:
    return all(map(row.text, numeric)) and not row.numeric() and _share(row, numeric) == 1


def _is_data(row: Row, numeric: frozenset[int]) -> bool:
    """Whether a row holds a value. Beside a unit, 1 is a unit too, and beside names inf is one."""
    texts = [] if row.comment else [row.text(i) for i in numeric]
    words = [text for text in texts if not is_number(text) and not is_gap(text)]
    if not words:
        return any(text not in ("", "-") for text in texts)
    ones = {"1"} if any(is_unit(unit_in(word) or "") for word in words) else set()
    return any(is_number(text) and text not in ones and not text.isalpha() for text in texts)


def unit_in(cell: str) -> str | None:
    inner = re.fullmatch(r"\[(.*)\]|\(((?:[^()]|\([^()]*\))*)\)|in (.{2,})", cell)
    text = (inner[inner.lastindex or 0] if inner else cell).strip()
    return None if is_gap(text) and text != "-" else text


def _share(row: Row, numeric: frozenset[int]) -> float:
    """The share of the cells above numbers that are units."""
    texts = [text for i in numeric if (text := unit_in(row.text(i)))]
    return sum(map(is_unit, texts)) / max(len(texts), 1)


def _units(head: list[Row], at: int, start: int, numeric: frozenset[int]) -> Row:
    """The row of units. Text under a header that has none is taken for units, known or not."""
    share = lambda row: _share(row, numeric)
    below = [
        row for row in head[at + 1 : start] if row.width > 1 or len(numeric) == 1 or share(row)
    ]
    above = [row for row in head[max(at - 1, 0) : at] if all(map(row.text, numeric))]
    above = [row for row in above if not _is_data(row, numeric)]
    bare = not any("[" in head[at].text(i) for i in numeric)
    rows = [row for row in below if share(row) > 0.5 or (bare and not row.comment)]
    return max(rows or [row for row in above if share(row) == 1], key=share, default=Row(0, ()))


def _check_units(
    place: str, header: Row, units: Row, numeric: frozenset[int], separator: str
) -> None:
    if (texts := [units.text(i) for i in sorted(numeric) if unit_in(units.text(i))]) and not _share(
        units, numeric
    ):
        hint = "if this line holds no units, start it with #"
        raise PidslError(f"{place}: {texts[0][:40]!r} is neither a number nor a unit", hint=hint)
    if separator == " " and units.width not in (0, header.width):
        hint = "put each unit in brackets, as in [m s-1], and [-] for none"
        raise PidslError(
            f"{place}: {units.width} units stand under {header.width} names", hint=hint
        )
