"""Text tables, workbooks and Parquet files."""

import csv
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from pidsl.data.cells import is_number
from pidsl.data.layout import HEAD, Row, read_rows
from pidsl.data.objects import from_frame
from pidsl.data.store import Store, heading, listing, tidy
from pidsl.model.errors import PidslError
from pidsl.model.tasks import Source
from pidsl.model.text import encoding_of

SAMPLE_BYTES = 1 << 18
_COMMENT = re.compile(r"""\s*(?:#(?![A-Z/0]+[!,;\t\n]|[,;])|%(?![,;\t])|!|//)[#%!/]*[ ]*""")
_LEAD_IN = re.compile(r"(?i)^(columns?|fields|variables|units?)\s*[:=]\s*")
_WORD = re.compile(r'"[^"]*"|(?:[^\s\[(]|\[[^\]]*\]|\((?:[^()]|\([^()]*\))*\)|[\[(])+')


def read_text(path: Path, label: str, source: Source, wanted: Collection[str]) -> Store:
    with path.open("rb") as binary:
        sample = binary.read(SAMPLE_BYTES)
    if len(sample) == SAMPLE_BYTES:  # end between characters, in UTF-16 too
        end = max(sample.rfind(b"\n"), sample.rfind(b"\r"))
        sample = sample[: end + end % 2]
    with path.open(encoding=encoding_of(sample, label), errors="backslashreplace") as file:
        head = [line.lstrip("\ufeff") for line in islice(file, HEAD)]
        separator = max("\t;,| ", key=lambda mark: _merit(head[-50:] + head[:50], mark))
        rows = _split(chain(head, file), separator)
        return read_rows(label, rows, wanted, source.columns, separator)


def _merit(lines: list[str], separator: str) -> tuple[int, int]:
    """The right separator leaves the most digits in numbers, and rows of equal length."""
    rows = [row.cells for row in _split(lines, separator) if not row.comment]
    rows = [cells for cells in rows if len(cells) > 1 or separator == " "]
    digits = [sum(sum(map(str.isdigit, c)) for c in cells if is_number(c)) for cells in rows]
    return sum(digits), -len({len(cells) for cells, count in zip(rows, digits) if count})


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        comment = None if line[:1].isdigit() else _COMMENT.match(line)
        if comment:
            line = _LEAD_IN.sub("", line[comment.end() :])
            mark = separator if separator in line else "," if "," in line else " "
            yield Row(number, _words(line) if mark == " " else line.split(mark), True)
        elif separator == " ":
            yield Row(number, _words(line))
        elif '"' in line:  # a quoted cell may go on over the next lines
            more = chain([line], (following for _, following in numbered))
            yield Row(number, next(csv.reader(more, delimiter=separator, skipinitialspace=True)))
        else:
            yield Row(number, line.rstrip("\n").split(separator))


def _words(line: str) -> list[str]:
    """Split at spaces, but keep `V [m s-1]` in one piece."""
    if not re.search(r'["\[(]', line):
        return line.split()
    words: list[str] = []
    for word in _WORD.findall(line):
        if words and word[0] in "[(" and words[-1][-1:] not in "])":
            words[-1] += f" {word}"
        else:
            words.append(word.strip('"'))
    return words


def read_workbook(path: Path, label: str, source: Source, wanted: Collection[str]) -> Store:
    from openpyxl import load_workbook

    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles, which do not matter here
        sheets = load_workbook(file, read_only=True, data_only=True).worksheets
        titles = [sheet.title for sheet in sheets]
        if source.sheet is None:
            sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        else:
            keys = [(n, sheet.title.strip().casefold()) for n, sheet in enumerate(sheets, 1)]
            choice = source.sheet if isinstance(source.sheet, int) else source.sheet.casefold()
            sheets = [sheet for sheet, key in zip(sheets, keys) if choice in key]
        if not sheets:
            raise PidslError(f"{label} has no sheet {source.sheet}; it has: {listing(titles)}")
        stores, errors = {}, []
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs record a wrong size
            cells = (["" if c is None else c for c in r] for r in sheet.iter_rows(values_only=True))
            rows = (_sheet_row(number, row) for number, row in enumerate(cells, 1))
            name = f"{label}, sheet {sheet.title}" if len(titles) > 1 else label
            try:
                stores[sheet.title] = read_rows(name, rows, wanted, source.columns, "")
            except PidslError as error:
                errors.append(error)
    if not stores:
        raise errors[-1]
    return _best_sheet(label, stores, {tidy(word).casefold() for word in wanted})


def _sheet_row(number: int, cells: list[object]) -> Row:
    if cells and isinstance(cells[0], str) and (comment := _COMMENT.match(cells[0] + ",")):
        return Row(number, [cells[0][comment.end() :], *cells[1:]], True)
    return Row(number, cells)


def _best_sheet(label: str, stores: dict[str, Store], wanted: set[str]) -> Store:
    known = {
        title: len(wanted & {n.casefold() for v in store.variables for n in (v, heading(v)[0])})
        for title, store in stores.items()
    }
    best = [title for title in stores if known[title] == max(known.values())]
    if len(best) > 1:
        hint = f'choose one: data "{label}" sheet "{best[0]}"'
        raise PidslError(f"{label} has data on the sheets {listing(best)}", hint=hint)
    return stores[best[0]]


def read_parquet(path: Path, label: str, source: Source, wanted: Collection[str]) -> Store:
    import pandas as pd

    return from_frame(pd.read_parquet(path), label)
