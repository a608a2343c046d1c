"""Tables in text files."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TextIO

from pidsl.data import tecplot
from pidsl.data.cells import is_number, marks_of
from pidsl.data.layout import COMMENT, HEAD, NUMBERED, Layout, Request, Row, find_layout
from pidsl.data.regular import regular_block
from pidsl.data.rows import Block, assemble, cells_of, convert
from pidsl.data.store import Store
from pidsl.model.errors import PidslError
from pidsl.model.text import encoding_of
from pidsl.model.units.names import listed

BLOCK = 1 << 20  # characters that are read at a time
COMPRESSED = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zip": "zipfile"}
_LEAD_IN = re.compile(r"(?i)^(columns?|fields|variables|units?)\s*[:=]\s*")
_WORD = re.compile(r'"[^"]*"|(?:[^\s\[(]|\[[^\[\]]*\]|\((?:[^()]|\([^()]*\))*\)|[\[(])+')
_DAVIS = {4: "xyuv", 5: "xyuvw", 6: "xyzuvw"}  # its vector files name no columns


def read_text(path: Path, label: str, request: Request) -> Store:
    encoding = _encoding(path, label)
    reopen = lambda: _open(path, "rt", encoding=encoding, errors="backslashreplace")
    with reopen() as file:
        head = _to_end_of_cell(list(islice(file, HEAD)), file)
        head[:1] = [line.lstrip("\ufeff") for line in head[:1]]
        if head and head[0].startswith("#!TDV"):
            raise PidslError(f"{label} is binary Tecplot", hint="export it as text")
        if tecplot.is_tecplot(head):
            return tecplot.read_tecplot("".join(head) + file.read(), label, request.wanted)
        if store := _like_the_last(head, file, label, request):
            return store
    separator = max("\t;,| ", key=lambda mark: _merit(head, mark))
    layout = find_layout(label, _named(list(_split(label, head, 1, separator))), request, separator)
    blocks = _blocks(layout, reopen, len(head)) if layout.marks.settled(separator) else None
    if blocks is None:  # the first rows do not show the decimal mark, or later ones contradict it
        for first, lines in _rest(reopen, len(head)):
            cells = cells_of(layout, _split(label, lines, first, separator))[1]
            layout = replace(layout, marks=layout.marks | marks_of(cells, layout.used))
        blocks = _blocks(layout, reopen, len(head), final=True) or []
    texts = [cells.dtype == object for cells in blocks[0].columns]
    request.last[:] = [layout, _preamble(layout, head), texts]
    return assemble(layout, blocks)


def _open(path: Path, mode: str, **how: Any) -> Any:
    library = COMPRESSED.get(path.suffix.lower())
    if library != "zipfile":
        return (import_module(library).open if library else open)(path, mode, **how)
    members = [item for item in import_module(library).Path(path).iterdir() if item.is_file()]
    if len(members) != 1:
        raise PidslError(f"{path.name} must hold one table", hint="unpack it, and name its files")
    return members[0].open(mode.replace("t", ""), **how)


def _encoding(path: Path, label: str) -> str:
    """Only a part that is not plain ASCII can tell it, wherever that stands."""
    file: IO[bytes]
    with _open(path, "rb") as file:
        while (sample := file.read(BLOCK)) and sample.isascii():
            pass
    if len(sample) == BLOCK:  # end between characters, in UTF-16 too
        end = max(sample.rfind(b"\n"), sample.rfind(b"\r"))
        sample = sample[: end + end % 2]
    return "utf-8" if sample.isascii() else encoding_of(sample, label)


def _rest(reopen: Any, head: int) -> Iterator[tuple[int, list[str]]]:
    """Blocks of the lines below the head, each with the number of its first line."""
    with reopen() as file:
        first = 1 + len(list(islice(file, head)))
        while lines := _to_end_of_cell(file.readlines(BLOCK), file):
            yield first, lines
            first += len(lines)


def _blocks(layout: Layout, reopen: Any, head: int, final: bool = False) -> list[Block] | None:
    """Nothing if a cell changes what is known of the decimal mark, unless that is `final`."""
    blocks = [convert(layout, *cells_of(layout, layout.first_rows))]
    for first, lines in _rest(reopen, head):
        texts = [cells.dtype == object for cells in blocks[-1].columns]
        texts = [text and slot not in layout.numeric for slot, text in enumerate(texts)]
        if len(lines) < HEAD or not (block := regular_block(layout, lines, first, texts)):
            found = cells_of(layout, _split(layout.label, lines, first, layout.separator))
            marks = layout.marks | marks_of(found[1], layout.used)
            if not final and marks.decimal(layout.separator) != layout.decimal:
                return None
            block = convert(layout, *found)
        blocks.append(block)
    return blocks


def _preamble(layout: Layout, head: list[str]) -> list[str]:
    """The lines above the data. The digits of a title may change from frame to frame."""
    lines = enumerate(head[: layout.first_rows[0].line - 1], 1)
    return [line if n in layout.heading_lines else re.sub(r"\d+", "0", line) for n, line in lines]


def _like_the_last(head: list[str], file: TextIO, label: str, request: Request) -> Store | None:
    """Finding a header takes longer than reading a frame, so a series of them finds it once."""
    if not request.last or not request.source.along:
        return None
    layout, preamble, texts = request.last
    if _preamble(layout, head) != preamble:
        return None
    layout, lines = replace(layout, label=label), head[len(preamble) :] + file.readlines()
    block = regular_block(layout, lines, len(preamble) + 1, texts)
    return assemble(layout, [block]) if block else None


def _named(rows: list[Row]) -> list[Row]:
    """DaVis starts with a line that ends as: "position" "mm" "position" "mm" "velocity" "m/s"."""
    words = " ".join(map(str, rows[0].cells)) if rows and rows[0].comment else ""
    if not re.match(r"DaVis \S+ \S+vector", words) or len(rows) < 2 or rows[1].width not in _DAVIS:
        return rows
    units = rows[0].cells[7::2] or ["1"]
    names = [f"{n} [{units[0 if n in 'xyz' else -1]}]" for n in _DAVIS[rows[1].width]]
    return [Row(rows[0].line, names), *rows[1:]]


def _to_end_of_cell(lines: list[str], file: TextIO) -> list[str]:
    """A quoted cell may go on over several lines."""
    if "".join(lines).count('"') % 2:
        for line in islice(file, HEAD):
            lines.append(line)
            if line.count('"') % 2:
                break
    return lines


def _is_value(cell: str, separator: str) -> bool:
    """A number, or one with its unit, as 5 mm. Between tabs, any word may follow it."""
    size, _, word = cell.strip().partition(" ")
    remark = listed(word) or (separator == "\t" and not re.search(r"\d", word))
    return is_number(cell) or (is_number(size) and bool(remark))


def _merit(lines: list[str], separator: str) -> tuple[int, int]:
    """The right separator leaves the most digits in numbers, and rows of equal length."""
    try:
        every = (row.labelled or row for row in _split("", lines, 1, separator))
        rows = [row.cells for row in every if not row.comment]
    except PidslError:
        rows = [line.split(separator) for line in lines]
    rows = [cells for cells in rows[:: len(rows) // 40 + 1] if len(cells) > 1 or separator == " "]
    values = ([cell for cell in cells if _is_value(cell, separator)] for cells in rows)
    digits = [sum(map(str.isdigit, "".join(cells))) for cells in values]
    return sum(digits), -len({len(cells) for cells, count in zip(rows, digits) if count})


def _split(label: str, lines: list[str], first: int, separator: str) -> Iterator[Row]:
    numbered = enumerate(lines, first)

    def following(start: int) -> Iterator[str]:
        yield from (line for _, line in islice(numbered, 100))
        raise PidslError(f"{label}, line {start}: a quote is never closed")

    def cells(number: int, line: str) -> list[str]:
        if separator == " ":
            return _words(line)
        if '"' not in line:
            return line.rstrip("\n").split(separator)
        more = chain([line], following(number))
        return next(csv.reader(more, delimiter=separator, skipinitialspace=True))

    for number, line in numbered:
        data, _, remark = line.partition(" # ")
        if data[-1:].isdigit() and (separator == " " or separator not in remark):
            line = data
        if not (comment := COMMENT.match(line)):
            yield Row(number, cells(number, line))
            continue
        numbered_row = NUMBERED.match(line) and not line.count('"') % 2
        labelled = Row(number, cells(number, line)) if numbered_row else None
        line = _LEAD_IN.sub("", line[comment.end() :])
        mark = separator if separator in line else "," if "," in line else " "
        words = _words(line) if mark == " " else line.strip("\n\t").split(mark)
        yield Row(number, [word.strip().rstrip(",").strip('"') for word in words], True, labelled)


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
