"""Tables in text files."""

import csv
import re
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from pidsl.data.cells import GAPS, column, is_number
from pidsl.data.layout import HEAD, Layout, Row, find_layout
from pidsl.data.rows import SUMMARY, Block, assemble, convert
from pidsl.data.store import Store
from pidsl.model.errors import PidslError
from pidsl.model.sources import Source
from pidsl.model.text import encoding_of

BLOCK = 1 << 20  # characters that are read at a time
# Neither #N/A nor a column that is headed # or % starts a comment.
COMMENT = re.compile(r"\s*(?:#(?!N/A|NV|[A-Z/0]+!|[,;])|%(?![,;\t])|!|//)[#%!/]* *")
_LEAD_IN = re.compile(r"(?i)^(columns?|fields|variables|units?)\s*[:=]\s*")
_WORD = re.compile(r'"[^"]*"|(?:[^\s\[(]|\[[^\[\]]*\]|\((?:[^()]|\([^()]*\))*\)|[\[(])+')


def read_text(path: Path, label: str, source: Source, wanted: Collection[str]) -> Store:
    with path.open("rb") as binary:
        sample = binary.read(BLOCK)
    if len(sample) == BLOCK:  # end between characters, in UTF-16 too
        end = max(sample.rfind(b"\n"), sample.rfind(b"\r"))
        sample = sample[: end + end % 2]
    with path.open(encoding=encoding_of(sample, label), errors="backslashreplace") as file:
        lines = _to_end_of_cell([line.lstrip("\ufeff") for line in islice(file, HEAD)], file)
        separator = max("\t;,| ", key=lambda mark: _merit(lines, mark))
        head = list(_split(label, lines, 1, separator))
        layout = find_layout(label, head, wanted, source.columns, separator)
        blocks, first = [convert(layout, layout.first_rows)], len(lines) + 1
        while lines := _to_end_of_cell(file.readlines(BLOCK), file):
            block = _regular(layout, lines, first, blocks[-1]) if len(lines) > HEAD else None
            blocks.append(block or convert(layout, _split(label, lines, first, separator)))
            first += len(lines)
    return assemble(layout, blocks)


def _to_end_of_cell(lines: list[str], file: TextIO) -> list[str]:
    """A quoted cell may go on over several lines."""
    if "".join(lines).count('"') % 2:
        for line in islice(file, HEAD):
            lines.append(line)
            if line.count('"') % 2:
                break
    return lines


def _merit(lines: list[str], separator: str) -> tuple[int, int]:
    """The right separator leaves the most digits in numbers, and rows of equal length."""
    try:
        rows = [row.cells for row in _split("", lines, 1, separator) if not row.comment]
    except PidslError:
        rows = [line.split(separator) for line in lines]
    rows = [cells for cells in rows[:: len(rows) // 40 + 1] if len(cells) > 1 or separator == " "]
    digits = [sum(map(str.isdigit, "".join(filter(is_number, cells)))) for cells in rows]
    return sum(digits), -len({len(cells) for cells, count in zip(rows, digits) if count})


def _split(label: str, lines: list[str], first: int, separator: str) -> Iterator[Row]:
    numbered = enumerate(lines, first)

    def following(start: int) -> Iterator[str]:
        yield from (line for _, line in islice(numbered, 100))
        raise PidslError(f"{label}, line {start}: a quote is never closed")

    for number, line in numbered:
        data, _, remark = line.partition(" # ")
        if data[-1:].isdigit() and (separator == " " or separator not in remark):
            line = data
        if comment := COMMENT.match(line):
            line = _LEAD_IN.sub("", line[comment.end() :])
            mark = separator if separator in line else "," if "," in line else " "
            cells = _words(line) if mark == " " else line.strip("\n\t").split(mark)
            yield Row(number, [cell.strip().rstrip(",").strip('"') for cell in cells], True)
        elif separator == " ":
            yield Row(number, _words(line))
        elif '"' in line:
            more = chain([line], following(number))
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


def _regular(layout: Layout, lines: list[str], first: int, previous: Block) -> Block | None:
    """Lines that are all plain rows of data, which Arrow reads many times faster than Python."""
    import pyarrow as pa
    from pyarrow import csv as arrow

    if layout.decimal is None:
        return None
    if layout.separator == " ":
        lines = [" ".join(line.split()) + "\n" for line in lines]
    types = [pa.string() if c.dtype == object else pa.float64() for c in previous.columns]
    types += [pa.null()] * (len(layout.first_rows[-1].cells) - len(types))
    names = list(map(str, range(len(types))))
    try:
        table = arrow.read_csv(
            pa.py_buffer("".join(lines).encode()),
            arrow.ReadOptions(column_names=names, use_threads=False),
            arrow.ParseOptions(delimiter=layout.separator),
            arrow.ConvertOptions(
                column_types=dict(zip(names, types)),
                null_values=[*GAPS, *map(str.upper, GAPS)],
                decimal_point=layout.decimal or ".",
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != len(lines):
        return None
    columns = []
    for cells in table.columns[: len(layout.names)]:
        if cells.type != pa.string():
            columns.append(np.concatenate([_floats(chunk) for chunk in cells.chunks]))
            continue
        texts = cells.to_pylist()
        if any(
            SUMMARY.fullmatch(t) or COMMENT.match(t) or t in layout.names for t in {*texts} - {""}
        ):
            return None
        columns.append(column(texts, layout.decimal))
    if np.all([c != c for c in columns], axis=0).any():
        return None
    return Block(np.arange(first, first + len(lines)), columns)


def _floats(array: Any) -> np.ndarray:
    """Arrow's own conversion would import pandas."""
    valid, data = array.buffers()
    values = np.frombuffer(data, float, len(array))
    if not array.null_count:
        return values
    known = np.unpackbits(np.frombuffer(valid, np.uint8), count=len(array), bitorder="little")
    return np.where(known, values, np.nan)
