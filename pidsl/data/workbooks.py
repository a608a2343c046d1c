"""Tables in Excel workbooks."""

import re
import warnings
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pidsl.data.delimited import COMMENT
from pidsl.data.layout import HEAD, Row, find_layout, known_names
from pidsl.data.rows import assemble, convert
from pidsl.data.store import Store, listing
from pidsl.model.errors import PidslError
from pidsl.model.sources import Source


def read_workbook(path: Path, label: str, source: Source, wanted: Collection[str]) -> Store:
    """With no `sheet`, read the one that has the most of the wanted names."""
    from openpyxl import load_workbook

    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles, which do not matter here
        sheets = load_workbook(file, read_only=True, data_only=True).worksheets
        tables, errors = [], []
        for sheet in _chosen(label, sheets, source.sheet):
            name, rows = f"{label}, sheet {sheet.title}" if sheets[1:] else label, _rows(sheet)
            try:
                layout = find_layout(name, list(islice(rows, HEAD)), wanted, source.columns, "")
                tables.append((known_names(layout.names, wanted), sheet.title, layout, rows))
            except PidslError as error:
                errors += error.problems
        if not tables:
            raise PidslError.of(errors)
        most, title, layout, rows = max(tables, key=lambda table: table[0])
        if len(titles := [table[1] for table in tables if table[0] == most]) > 1:
            hint = f'choose one in the data line, as in: sheet "{title}"'
            raise PidslError(f"{label} has data on the sheets {listing(titles)}", hint=hint)
        blocks = [convert(layout, layout.first_rows)]
        while block := list(islice(rows, 10 * HEAD)):
            blocks.append(convert(layout, block))
    return assemble(layout, blocks)


def _chosen(label: str, sheets: list[Any], choice: str | int | None) -> list[Any]:
    if choice is None:
        return [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    wanted = choice.strip().casefold() if isinstance(choice, str) else None
    for number, sheet in enumerate(sheets, 1):
        if number == choice or sheet.title.strip().casefold() == wanted:
            return [sheet]
    raise PidslError(f"{label} has no sheet {choice}; it has: {listing(s.title for s in sheets)}")


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record a wrong size
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_shown(cell) for cell in row]
        if cells and isinstance(cells[0], str) and (mark := COMMENT.match(cells[0] + ",")):
            yield Row(number, [cells[0][mark.end() :], *cells[1:]], True)
        else:
            yield Row(number, cells)


def _shown(cell: Any) -> Any:
    """A cell that shows 12% holds 0.12, which a header in [%] would shrink once more."""
    if type(cell.value) in (int, float) and re.search(r'(?<![\\"])%', cell.number_format):
        return f"{100 * cell.value:.15e}%"
    return "" if cell.value is None else cell.value
