"""Tables in spreadsheets. calamine reads the values; `sheet_styles` tells how they are shown."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pidsl.data.cells import marks_of
from pidsl.data.labels import heading, known_names
from pidsl.data.layout import COMMENT, HEAD, NUMBERED, Layout, Request, Row, find_layout, unit_in
from pidsl.data.rows import assemble, cells_of, convert
from pidsl.data.sheet_styles import Merged, as_shown, merged_ranges
from pidsl.data.store import Store, listing
from pidsl.model.errors import PidslError
from pidsl.model.units import is_unit

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_workbook(path: Path, label: str, request: Request) -> Store:
    """With no `sheet`, read the one that has the most of the wanted names."""
    from python_calamine import CalamineWorkbook

    tables, errors = [], []
    with CalamineWorkbook.from_path(path) as book:
        sheets = [sheet for sheet in book.sheets_metadata if "WorkSheet" in str(sheet.typ)]
        for title in _chosen(label, sheets, request.source.sheet):
            name = f"{label}, sheet {title}" if sheets[1:] else label
            sheet = book.get_sheet_by_name(title, load_merged_cells=path.suffix.lower() != ".ods")
            merged = merged_ranges(path, sheet)
            cells = sheet.to_python(skip_empty_area=False, empty_as_none=True)
            rows = _rows(as_shown(path, title, cells), merged)
            try:
                layout = find_layout(name, list(islice(rows, HEAD)), request, "")
            except PidslError as error:
                errors += error.problems
                continue
            layout = _with_shared_units(layout, cells, merged)
            tables.append((known_names(layout.names, request.names), title, layout, rows))
    if not tables:
        raise PidslError.of(errors)
    most, title, layout, rows = max(tables, key=lambda table: table[0])
    if len(titles := [table[1] for table in tables if table[0] == most]) > 1:
        hint = f'choose one in the data line, as in: sheet "{title}"'
        raise PidslError(f"{label} has data on the sheets {listing(titles)}", hint=hint)
    found = cells_of(layout, chain(layout.first_rows, rows))
    layout = replace(layout, marks=marks_of(found[1], layout.used))
    unstyled = path.suffix.lower() in (".xls", ".xlsb")
    return assemble(layout, [convert(layout, *found)], unstyled=unstyled)


def _chosen(label: str, sheets: list[Any], choice: str | int | None) -> list[str]:
    titles = [sheet.name for sheet in sheets]
    if choice is None:
        return [sheet.name for sheet in sheets if str(sheet.visible).endswith(".Visible")] or titles
    wanted = choice.strip().casefold() if isinstance(choice, str) else None
    for number, title in enumerate(titles, 1):
        if number == choice or title.strip().casefold() == wanted:
            return [title]
    raise PidslError(f"{label} has no sheet {choice}; it has: {listing(titles)}")


def _rows(rows: Iterator[list[Any]], merged: list[Merged]) -> Iterator[Row]:
    """A merged cell stands in each of its rows. Only a unit stands in each of its columns."""
    starting: dict[int, list[Merged]] = {}
    for area in merged:
        starting.setdefault(area[0][0], []).append(area)
    filling: list[tuple[int, range, Any]] = []
    for index, cells in enumerate(rows):
        for (_, left), (bottom, right) in starting.get(index, ()):
            value = cells[left] if left < len(cells) else ""
            wide = isinstance(value, str) and is_unit(unit_in(value) or "?")
            filling.append(
                (bottom, range(left, min(right + 1 if wide else left + 1, len(cells))), value)
            )
        filling = [fill for fill in filling if fill[0] >= index]
        for _, columns, value in filling:
            cells[columns.start : columns.stop] = [value] * len(columns)
        if cells and isinstance(cells[0], str) and (mark := COMMENT.match(cells[0] + ",")):
            labelled = Row(index + 1, cells) if NUMBERED.match(cells[0]) else None
            yield Row(index + 1, [cells[0][mark.end() :], *cells[1:]], True, labelled)
        else:
            yield Row(index + 1, cells)


def _with_shared_units(layout: Layout, cells: list[list[Any]], merged: list[Merged]) -> Layout:
    """A heading over several columns, as `size [mm]`, gives its unit to those that have none."""
    units = list(layout.units)
    for (top, left), (bottom, right) in merged:
        if bottom + 2 == layout.heading_lines[0] and right > left:
            text = str(cells[top][left] or "") if left < len(cells[top]) else ""
            unit = next((u for u in (heading(text)[1], unit_in(text)) if u and is_unit(u)), None)
            for slot in range(left, min(right + 1, len(units))):
                if not heading(layout.names[slot])[1]:
                    units[slot] = units[slot] or unit
    return replace(layout, units=units)
