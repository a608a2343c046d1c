"""Turn the rows under a header into columns. Blocks keep a long file's text out of memory."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pidsl.data.cells import column, is_gap, is_number
from pidsl.data.layout import Layout, Row
from pidsl.data.store import ROW, Store, Variable, listing
from pidsl.model.errors import PidslError
from pidsl.model.wording import counted

SUMMARY = re.compile(
    r"(?i)\s*(total|sum|summe|mean|average|avg|mittelwert|median|std|std?\.? ?dev\.?)s?:?\s*"
)


@dataclass(frozen=True)
class Block:
    lines: np.ndarray
    columns: list[np.ndarray]
    skipped: tuple[int, ...] = ()


def convert(layout: Layout, rows: Iterable[Row]) -> Block:
    skipped: list[int] = []
    data = list(_data(layout, rows, skipped))
    cells = zip(*(row.cells for row in data)) if data else [()] * len(layout.names)
    columns = [column(texts, layout.decimal) for texts in cells]
    return Block(np.array([row.line for row in data], int), columns, tuple(skipped))


def _data(layout: Layout, rows: Iterable[Row], skipped: list[int]) -> Iterator[Row]:
    """The rows of data, all of one width."""
    width = len(layout.names)
    for row in rows:
        if row.comment or row.empty:
            continue
        texts = [str(cell).strip() for cell in row.cells]
        fitted = (texts + [""] * width)[:width]
        if fitted in layout.headings:
            continue
        filled = [text for text in texts if text]
        remark = len(filled) == 1 < width or len(texts) != width
        words = remark and not any(map(is_number, filled)) and not all(map(is_gap, filled))
        if words or (SUMMARY.fullmatch(filled[0]) and not _usual(filled[0], layout)):
            skipped.append(row.line)
        elif any(map(is_number, texts[width:])) or (layout.separator == " " and len(texts) < width):
            cause = f"{layout.label}, line {row.line}: {row.width} cells stand under {width} names"
            raise PidslError(cause, hint="give each column one name, and each row one cell in it")
        else:
            yield Row(row.line, (*row.cells, *[""] * width)[:width])


def _usual(label: str, layout: Layout) -> bool:
    """Where many rows start with "mean", it is the name of a case and marks no total."""
    rows = layout.first_rows[:20]
    return sum(row.text(0) == label for row in rows) > max(2, len(rows) / 5)


def assemble(layout: Layout, blocks: list[Block]) -> Store:
    variables: dict[str, Variable] = {}
    for name, unit in zip(layout.names, layout.units):
        values = np.concatenate([block.columns.pop(0) for block in blocks])
        if name:
            variables[name] = Variable(values, ROW, unit, {"repeated": name in variables})
    skipped = [line for block in blocks for line in block.skipped]
    rows = f"{counted(len(skipped), 'row')} of text or totals (line {listing(skipped, 5)})"
    notes = (f"{layout.label}: skipped {rows}.",) if skipped else ()
    return Store(layout.label, variables, np.concatenate([b.lines for b in blocks]), notes)
