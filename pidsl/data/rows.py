"""Turn the rows under a header into columns. Blocks keep a long file's text out of memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pidsl.data.cells import column, is_gap, is_number
from pidsl.data.layout import Layout, Row
from pidsl.data.store import ROW, Store, Variable, listing
from pidsl.data.summaries import names_a_summary, summary_rows
from pidsl.model.errors import PidslError
from pidsl.model.wording import counted

Skipped = list[tuple[int, str]]


@dataclass(frozen=True)
class Block:
    lines: np.ndarray
    columns: list[np.ndarray]
    skipped: Sequence[tuple[int, str]] = ()


def cells_of(layout: Layout, rows: Iterable[Row]) -> tuple[list[int], list[Sequence[Any]], Skipped]:
    """The lines that hold data, their cells column by column, and the lines that were skipped."""
    skipped: Skipped = []
    data = list(_data(layout, rows, skipped))
    cells = zip(*(row.cells for row in data)) if data else [()] * len(layout.names)
    return [row.line for row in data], list(cells), skipped


def convert(
    layout: Layout, lines: list[int], cells: list[Sequence[Any]], skipped: Skipped
) -> Block:
    return Block(np.array(lines, int), [column(own, layout.decimal) for own in cells], skipped)


def _data(layout: Layout, rows: Iterable[Row], skipped: Skipped) -> Iterator[Row]:
    """The rows of data, all of one width."""
    width = len(layout.names)
    for row in rows:
        row = row.labelled if row.labelled and layout.labelled else row
        if row.comment and len(row.cells) == width and len(row.numeric()) >= width / 2:
            skipped.append((row.line, "commented out"))
        if row.comment or row.empty:
            continue
        texts = [str(cell).strip() for cell in row.cells]
        fitted = (texts + [""] * width)[:width]
        if fitted in layout.headings:
            continue
        filled = [text for text in texts if text]
        remark = len(filled) == 1 < width or len(texts) != width
        if remark and not any(map(is_number, filled)) and not all(map(is_gap, filled)):
            skipped.append((row.line, "a remark"))
        elif not any(map(is_number, texts[width:])) and (
            layout.separator != " " or len(texts) >= width
        ):
            yield Row(row.line, (*row.cells, *[""] * width)[:width])
        elif names_a_summary(filled[0]):
            skipped.append((row.line, "a summary"))
        else:
            cause = f"{layout.label}, line {row.line}: {row.width} cells stand under {width} names"
            raise PidslError(cause, hint="give each column one name, and each row one cell in it")


def assemble(layout: Layout, blocks: list[Block], **attrs: Any) -> Store:
    lines = np.concatenate([block.lines for block in blocks])
    columns = [np.concatenate([block.columns.pop(0) for block in blocks]) for _ in layout.names]
    skipped = [entry for block in blocks for entry in block.skipped]
    if summaries := summary_rows(columns):
        skipped += [(int(line), "a summary") for line in lines[summaries]]
        lines, columns = np.delete(lines, summaries), [_without(c, summaries) for c in columns]
    variables: dict[str, Variable] = {}
    for name, unit, values in zip(layout.names, layout.units, columns):
        if name:
            own = {"repeated": name in variables, "nameless": layout.nameless}
            variables[name] = Variable(values, ROW, unit, own | attrs)
    skipped.sort()
    where = listing((line for line, _ in skipped), 5)
    rows = f"{counted(len(skipped), 'row')} of remarks, comments or totals (line {where})"
    notes = (f"{layout.label}: skipped {rows}.",) if skipped else ()
    return Store(layout.label, variables, lines, notes, tuple(skipped))


def _without(values: np.ndarray, rows: list[int]) -> np.ndarray:
    values = np.delete(values, rows)
    texts = values.dtype == object and any(isinstance(cell, str) for cell in values)
    return values if texts else values.astype(float)
