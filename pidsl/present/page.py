"""A page: what is said about a model or a result, before it is given a notation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pidsl.model.expression import Node
from pidsl.model.model import Model

Cell = str | Node  # words, or mathematics


@dataclass(frozen=True)
class Equation:
    left: Node
    right: Node
    relation: str = "="
    label: str = ""
    listed: bool = False  # each term of the right side has a line to itself


@dataclass(frozen=True)
class Table:
    header: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]

    def lines(self) -> list[tuple[Cell, ...]]:
        """The header and the rows, without the columns that are empty."""
        columns = zip(self.header, *self.rows)
        return list(zip(*(column for column in columns if any(column[1:]) or not self.rows)))


Block = Equation | Table | str | tuple[Cell, ...]  # the last two are paragraphs


@dataclass(frozen=True)
class Page:
    model: Model
    title: str
    blocks: Sequence[Block]
    notes: Sequence[str] = ()
    answering: int | None = None  # how many of the blocks are the answer, if not all

    @property
    def answer(self) -> list[Equation]:
        """What `latex()` and notebooks show."""
        return [block for block in self.blocks[: self.answering] if isinstance(block, Equation)]

    def sections(self) -> list[list[Equation] | Table | tuple[Cell, ...]]:
        """The blocks and then the notes, with neighbouring equations together."""
        sections: list[list[Equation] | Table | tuple[Cell, ...]] = []
        for block in (*self.blocks, *(f"Note: {note}" for note in self.notes)):
            if not isinstance(block, Equation):
                sections.append((block,) if isinstance(block, str) else block)
            elif sections and isinstance(sections[-1], list):
                sections[-1].append(block)
            else:
                sections.append([block])
        return sections


def filled(pieces: Iterable[str], widths: Iterable[float], room: float) -> list[list[str]]:
    """Break a run of pieces into lines that fit. A piece that is too wide has its own line."""
    lines: list[list[str]] = []
    used = room
    for piece, width in zip(pieces, widths):
        if not lines or used + width > room:
            lines.append([])
            used = 0
        lines[-1].append(piece)
        used += width
    return lines
