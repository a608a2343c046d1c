"""Pages as text for a terminal."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence

from pidsl.model.expression import Node, name, product, spell
from pidsl.model.wording import harmless
from pidsl.present.names import lettered
from pidsl.present.numbers import supported
from pidsl.present.page import Cell, Equation, Page, Table, filled
from pidsl.present.printer import ATOM, FRACTION, POWER, PRODUCT, Notation, Piece, factors_of

COLUMNS = 100
_RAISED = dict(zip("0123456789−T", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ᵀ"))


class Text(Notation):
    stacked = False

    def symbol(self, name: str, literal: bool = False) -> str:
        return name if literal else lettered(name)

    def sign(self, glyph: str) -> str:
        return unicodedata.normalize("NFKC", glyph)

    def word(self, text: str) -> str:
        return text

    def fence(self, text: str, pair: str = "()") -> str:
        return pair[0] + text + pair[1]

    def script(self, base: str, script: str, mark: str = "^") -> str:
        if mark == "^" and set(script) <= _RAISED.keys():
            return base + "".join(map(_RAISED.__getitem__, script))
        return base + mark + (script if re.fullmatch(r"−?[\w.⊥]+", script) else self.fence(script))

    def over(self, above: Piece, below: Piece) -> Piece:
        return Piece(f"{self.within(above, PRODUCT)}/{self.within(below, FRACTION)}", PRODUCT)

    def root(self, inside: Piece) -> Piece:
        return Piece("√" + self.within(inside, ATOM), POWER)

    def operand(self, node: Node) -> str:
        """Single letters close up, as in ∇(ρT), unless they would spell another name."""
        letters = [self(factor) for factor in factors_of(node)]
        closed = "".join(letters)
        if len(closed) == len(letters) > 1 and closed.isalpha() and closed not in self.spellings:
            return self.fence(closed)
        return super().operand(node)


class Ascii(Text):
    """The language's own spelling, for JSON and for terminals that have no Greek."""

    def __call__(self, node: Node) -> str:
        return spell(self._plain(node))

    def terms(self, node: Node) -> list[str]:
        return re.split("(?= [-+] )", self(node))

    def sign(self, glyph: str) -> str:
        return glyph.replace("∼", "~")

    def _plain(self, node: Node) -> Node:
        match node.op:
            case "estimate" | "fitted":
                value, margin, exponent = supported(node.value)
                tens = f"e{exponent}" if exponent else ""
                shown = margin and node.op == "estimate"
                return name(f"{value}{tens} +- {margin}{tens}" if shown else value + tens)
            case "unit" | "words":
                return name(node.value)
            case "row" | "list" | "relation":
                glue = {"row": " ", "list": ", "}.get(node.op) or f" {self.sign(node.value)} "
                return name(glue.join(map(self, node.args)))
        args = tuple(map(self._plain, node.args))
        plain = Node({"ratio": "*", "of": "f"}.get(node.op, node.op), args, node.value)
        return product(factors_of(plain)) if plain.op == "*" else plain


def as_text(page: Page, ascii: bool = False) -> str:
    notation = (Ascii if ascii else Text)(page.model)
    parts = [page.title]
    for section in page.sections():
        if isinstance(section, list):
            lines = list(_equations(section, notation))
        elif isinstance(section, Table):
            lines = list(_table(section, notation))
        else:
            text = "".join(_cell(cell, notation) for cell in section)
            lines = textwrap.wrap(text, COLUMNS - 2, break_long_words=False, break_on_hyphens=False)
        parts.append("\n".join(f"  {line}".rstrip() for line in lines))
    return harmless("\n\n".join(parts))


def as_line(page: Page) -> str:
    notation = Text(page.model)
    return "; ".join(f"{notation(e.left)} {e.relation} {notation(e.right)}" for e in page.answer)


def _cell(cell: Cell, notation: Notation) -> str:
    return cell if isinstance(cell, str) else notation(cell)


def _equations(equations: Sequence[Equation], notation: Notation) -> Iterator[str]:
    broken = []
    for equation in equations:
        left = f"  {notation(equation.left)} {notation.sign(equation.relation)} "
        indent, terms = min(len(left) - 2, COLUMNS // 3), notation.terms(equation.right)
        room = 0 if equation.listed else COLUMNS - 2 - indent
        first, *rest = map("".join, filled(terms, map(len, terms), room))
        broken.append([left + first, *(" " * indent + line.lstrip() for line in rest)])
    column = max((len(lines[-1]) for lines, e in zip(broken, equations) if e.label), default=0)
    for lines, equation in zip(broken, equations):
        yield from lines[:-1]
        yield f"{lines[-1]:{column}}    {equation.label}"


def _table(table: Table, notation: Notation) -> Iterator[str]:
    rows = [[_cell(cell, notation) for cell in row] for row in table.lines()]
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        yield "  " + "   ".join(cell.ljust(width) for cell, width in zip(row, widths))
