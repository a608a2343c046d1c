"""Lines that are all plain rows of data, which Arrow splits many times faster than Python.

It takes only blocks that it reads exactly as `rows` would, so a file's length changes no value.
"""

from typing import Any

import numpy as np

from pidsl.data.cells import GAPS, column
from pidsl.data.layout import COMMENT, Layout
from pidsl.data.rows import Block

_NULLS = sorted({spelt for gap in GAPS for spelt in (gap, gap.upper(), gap.title())} | {"NaN"})


def regular_block(layout: Layout, lines: list[str], first: int, texts: list[bool]) -> Block | None:
    """`texts` marks the columns that hold more than numbers."""
    import pyarrow as pa
    from pyarrow import csv

    while lines and lines[-1].isspace():
        lines = lines[:-1]
    if layout.separator == " ":
        lines = [" ".join(line.split()) + "\n" for line in lines]
    text = "".join(lines)
    bracketed = layout.separator == " " and any(mark in text for mark in '"[(')
    if layout.decimal is None or bracketed or " # " in text or ' "' in text:
        return None
    types = [pa.string() if own else pa.float64() for own in texts]
    types += [pa.null()] * (len(layout.first_rows[-1].cells) - len(types))
    names = list(map(str, range(len(types))))
    try:
        table = csv.read_csv(
            pa.py_buffer(text.encode()),
            csv.ReadOptions(column_names=names, use_threads=False),
            csv.ParseOptions(delimiter=layout.separator),
            csv.ConvertOptions(
                column_types=dict(zip(names, types)),
                null_values=_NULLS,
                decimal_point=layout.decimal or ".",
            ),
        )
    except pa.ArrowInvalid:
        return None
    cells = [own.to_pylist() if text else own for own, text in zip(table.columns, texts)]
    if len(table) != len(lines) or (texts[0] and any(map(COMMENT.match, {*cells[0]}))):
        return None
    columns = [
        column(own, layout.decimal) if text else _floats(own) for own, text in zip(cells, texts)
    ]
    numbers = [values == values for values, text in zip(columns, texts) if not text]
    if not np.any(numbers, axis=0).all():  # a row with no number may be a remark or a header
        return None
    return Block(np.arange(first, first + len(lines)), columns)


def _floats(cells: Any) -> np.ndarray:
    """Arrow's own conversion would import pandas."""
    array = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    valid, data = array.buffers()
    values = np.frombuffer(data, float, len(array))
    if not array.null_count:
        return values
    known = np.unpackbits(np.frombuffer(valid, np.uint8), count=len(array), bitorder="little")
    return np.where(known, values, np.nan)
