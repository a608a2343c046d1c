"""Find the header, the units and the data among the rows of a text file or a sheet."""

import re
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from pidsl.data.cells import column, decimal_mark, is_gap, is_number
from pidsl.data.store import ROW, Store, Variable, counted, heading, listing, tidy
from pidsl.model.errors import PidslError
from pidsl.model.units import is_unit

HEAD = 500  # the header must stand within this many rows
BLOCK = 5_000
_SUMMARY = re.compile(
    r"(?i)\s*(total|sum|summe|mean|average|avg|mittelwert|median|std|stdev|std\.? dev\.?)s?:?\s*"
)
_FORGOTTEN_HEADER = 'name the columns in the model, as in data "file.csv" columns (x, y, u)'


@dataclass(slots=True)
class Row:
    line: int
    cells: Sequence[Any]
    comment: bool = False

    @property
    def width(self) -> int:
        return max((i + 1 for i, cell in enumerate(self.cells) if str(cell).strip()), default=0)

    @property
    def rule(self) -> bool:
        return bool(
            re.fullmatch(r"[-=_+:|* ]*[-=_*]{3}[-=_+:|* ]*", " ".join(map(str, self.cells))[:200])
        )

    def numeric(self) -> frozenset[int]:
        return frozenset(i for i, cell in enumerate(self.cells) if is_number(cell))

    def text(self, index: int) -> str:
        return str(self.cells[index]).strip() if index < len(self.cells) else ""


def read_rows(
    label: str, rows: Iterator[Row], wanted: Collection[str], names: Sequence[str], separator: str
) -> Store:
    """`wanted` are the names that the model may look for; `names` replace the file's own."""
    head = [row for row in islice(rows, HEAD) if row.width and not row.rule]
    shapes = [frozenset() if row.comment else row.numeric() for row in head]
    if not any(shapes):
        raise PidslError(f"{label} has no rows of numbers")
    # Titles may hold numbers too, so the pattern of the data is the one that holds the most.
    weights = Counter({shape: count * len(shape) for shape, count in Counter(shapes).items()})
    [(numeric, _)] = weights.most_common(1)
    body = next(i for i, shape in enumerate(shapes) if shape >= numeric)
    at = _header(head, body, numeric, {tidy(word).casefold() for word in wanted})
    if at is None and not names:
        raise PidslError(f"{label} has no header above its numbers", hint=_FORGOTTEN_HEADER)
    if names and at is not None and not all(head[at].text(i) for i in numeric):
        at = None
    if at is None:
        start = next(i for i, shape in enumerate(shapes) if 2 * len(shape) >= len(numeric))
        header, units = Row(0, names), Row(0, ())
    else:
        start = next(i for i in range(at + 1, len(head) + 1) if _is_data(head[i:], numeric))
        header, units = head[at], _units(head, at, start, numeric)
    labels = list(names) or [header.text(i) for i in range(header.width)]
    if names and max(numeric) < len(names) - 1 and len(head[body].cells) < len(names):
        raise PidslError(f"{label} has {len(head[body].cells)} columns, not {len(names)}")
    decimal = decimal_mark(chain(*(r.cells for r in head[start:] if not r.comment)), separator)
    skipped: list[int] = []
    data = _data(label, chain(head[start:], rows), (header, units), len(labels), separator, skipped)
    lines, columns = _columns(data, len(labels), decimal)
    variables: dict[str, Variable] = {}
    for i, (name, values) in enumerate(zip(labels, columns)):
        unit = _unit_text(units.text(i)) or (heading(header.text(i))[1] if names else None)
        if name:
            variables[name] = Variable(values, ROW, unit, {"repeated": name in variables})
    note = f"{label}: skipped {counted(len(skipped), 'row')} of text or totals (line "
    return Store(label, variables, lines, (f"{note}{listing(skipped, 5)}).",) if skipped else ())


def _header(head: list[Row], body: int, numeric: frozenset[int], wanted: set[str]) -> int | None:
    """The row that best names the columns."""

    def merit(at: int) -> tuple[Any, ...]:
        row = head[at]
        words = [row.text(i) for i in range(row.width) if not is_number(row.cells[i])]
        known = wanted & {n.casefold() for w in words for n in (tidy(w), heading(w)[0])}
        covers = all(row.text(i) or i == 0 < row.width - 1 for i in numeric)
        fits = row.width <= len(head[body].cells)
        return covers and fits, len(known), covers, not row.comment, len(set(words))

    merits = {at: merit(at) for at in range(body) if not _is_data(head[at : at + 1], numeric)}
    if not merits:
        return None
    best = max(merits, key=lambda at: (*merits[at][:2], merits[at][2:], at))
    if not merits[best][1]:  # with no name to go by, a row of units is not the header
        named = [at for at in merits if merits[at][0] and _share(head[at], numeric) != 1]
        best = max(named, key=lambda at: (not head[at].comment, at), default=best)
    return best if any(merits[best][1:3]) else None


def _is_data(rows: list[Row], numeric: frozenset[int]) -> bool:
    """Whether the first row holds a value. In a row of units, 1 is no value."""
    if not rows or rows[0].comment:
        return not rows
    texts = [rows[0].text(i) for i in numeric]
    words = [text for text in texts if not is_number(text) and not is_gap(text)]
    if words:
        ones = {"1"} if any(is_unit(_unit_text(word) or "") for word in words) else set()
        return any(is_number(text) and text not in ones for text in texts)
    return any(text not in ("", "-") for text in texts)


def _unit_text(cell: str) -> str | None:
    inner = re.fullmatch(r"\[(.*)\]|\(((?:[^()]|\([^()]*\))*)\)|in (.{2,})", cell)
    return (inner[inner.lastindex or 0] if inner else cell).strip() or None


def _share(row: Row, numeric: frozenset[int]) -> float:
    """The share of the cells above numbers that are units."""
    texts = [text for i in numeric if (text := _unit_text(row.text(i)))]
    return sum(map(is_unit, texts)) / max(len(texts), 1)


def _units(head: list[Row], at: int, start: int, numeric: frozenset[int]) -> Row:
    """The row of units. Text under a header that has none is taken for units, known or not."""
    share = lambda row: _share(row, numeric)
    below = [row for row in head[at + 1 : start] if row.width > 1 or len(numeric) == 1]
    above = [row for row in head[max(at - 1, 0) : at] if all(map(row.text, numeric))]
    bare = not any("[" in head[at].text(i) for i in numeric)
    rows = [row for row in below if share(row) > 0.5 or (bare and not row.comment)]
    return max(rows or [row for row in above if share(row) == 1], key=share, default=Row(0, ()))


def _data(
    label: str,
    rows: Iterable[Row],
    headings: tuple[Row, Row],
    width: int,
    separator: str,
    skipped: list[int],
) -> Iterator[Row]:
    """The rows of data, all of one width."""
    repeats = [[row.text(i) for i in range(width)] for row in headings]
    for row in rows:
        cells = row.cells
        if row.comment or not cells:
            continue
        first = str(cells[0])
        if len(cells) == width and first[:1].isdigit() and cells[-1] != "":
            yield row
            continue
        texts = [str(cell).strip() for cell in cells]
        filled = [text for text in texts if text]
        if not filled or (texts + [""] * width)[:width] in repeats:
            continue
        remark = len(filled) == 1 or len(cells) != width
        words = remark and not any(map(is_number, filled)) and not all(map(is_gap, filled))
        if words or _SUMMARY.fullmatch(first):
            skipped.append(row.line)
            continue
        if any(map(is_number, texts[width:])) or (separator == " " and len(cells) < width):
            cause = f"{label}, line {row.line}: {row.width} cells stand under {width} names"
            raise PidslError(cause, hint="give each column one name, and each row one cell in it")
        row.cells = [*cells, *[""] * width][:width]
        yield row


def _columns(rows: Iterator[Row], width: int, decimal: str | None) -> tuple[Any, list[np.ndarray]]:
    """Converting a block at a time keeps the text of a long file out of memory."""
    lines = array("q")
    blocks: list[list[np.ndarray]] = [[np.empty(0)] for _ in range(width)]
    while block := list(islice(rows, BLOCK)):
        lines.extend([row.line for row in block])
        for parts, cells in zip(blocks, zip(*[row.cells for row in block])):
            parts.append(column(cells, decimal))
    return lines, [np.concatenate(blocks.pop(0)) for _ in range(width)]
