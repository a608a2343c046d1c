"""What calamine leaves out: which cells show a percentage, or a formula with no saved value."""

import re
import warnings
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

Merged = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, counted from 0
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')  # of a number format: text that is only shown
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"
_TABLE, _OFFICE = _ODS % "table", _ODS % "office"


def as_shown(path: Path, title: str, rows: list[list[Any]]) -> Iterator[list[Any]]:
    """A cell that shows 12% holds 0.12, which a header in [%] would shrink once more."""
    if path.suffix.lower() == ".ods":
        for cell, top, left, bottom, right in _ods_cells(path, title):
            for row in rows[top:bottom] if cell.get(f"{_OFFICE}value-type") == "percentage" else ():
                row[left:right] = map(_percent, row[left:right])
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        yield from (["" if value is None else value for value in row] for row in rows)
        return
    for values, cells in zip_longest(rows, _xlsx_cells(path, title), fillvalue=()):
        yield [_shown(value, cell) for value, cell in zip_longest(values, cells)]


def _percent(value: Any) -> Any:
    return f"{100 * value:.15e}%" if type(value) in (int, float) else value


def _shown(value: Any, cell: Any) -> Any:
    if value is None:
        return (
            "=" + str(cell.value).lstrip("=") if cell is not None and cell.data_type == "f" else ""
        )
    style = getattr(cell, "number_format", None) or ""
    return _percent(value) if "%" in style and "%" in _LITERAL.sub("", style) else value


def _xlsx_cells(path: Path, title: str) -> Iterator[Any]:
    from openpyxl import load_workbook

    with path.open("rb") as file:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles that do not matter here
            sheet = load_workbook(file, read_only=True)[title]
        sheet.reset_dimensions()  # some programs record a wrong size
        yield from sheet.iter_rows()


def merged_ranges(path: Path, sheet: Any) -> list[Merged]:
    if path.suffix.lower() != ".ods":
        return sheet.merged_cell_ranges or []
    span = lambda cell, what: int(cell.get(f"{_TABLE}number-{what}-spanned", 1)) - 1
    return [
        ((top, left), (top + span(cell, "rows"), left + span(cell, "columns")))
        for cell, top, left, _, _ in _ods_cells(path, sheet.name)
        if span(cell, "rows") or span(cell, "columns")
    ]


def _ods_cells(path: Path, title: str) -> Iterator[tuple[Any, int, int, int, int]]:
    """Each cell, and the rows and columns over which it is repeated."""
    with ZipFile(path) as archive:
        tables = ElementTree.fromstring(archive.read("content.xml")).iter(f"{_TABLE}table")
    top = 0
    for row in next(t for t in tables if t.get(f"{_TABLE}name") == title).iter(
        f"{_TABLE}table-row"
    ):
        bottom, left = top + int(row.get(f"{_TABLE}number-rows-repeated", 1)), 0
        for cell in row:
            right = left + int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            yield cell, top, left, bottom, right
            left = right
        top = bottom
