"""Pages as LaTeX: bare mathematics, the body of a document, or a whole document."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from pidsl.present.escapes import MATH, grouped, in_math, in_text, own_symbol
from pidsl.present.names import Name, typeset
from pidsl.present.page import Cell, Equation, Page, Table, filled
from pidsl.present.printer import FRACTION, POWER, Notation, Piece
from pidsl.present.symbolic import symbol_table

LINE_POINTS = 380  # by `width`, which errs on the wide side; the document's line has 455
WIDTHS = {" ": 0, ",": 2, "(": 4.5, ")": 4.5, "+": 12, "-": 12, "=": 13}
LINES_TOGETHER = 16  # a page can break only between such runs of an equation's lines
ROWS_TOGETHER = 24
PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[margin=25mm]{geometry}
\usepackage{amsmath,amssymb,graphicx}
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\begin{document}
\raggedright"""
FIT = (  # shrinks what cannot be broken, if it is wider than the line
    r"\providecommand{\pidslfit}[1]{{\sbox0{#1}%" + "\n"
    r"  \ifdim\wd0>\linewidth\resizebox{0.99\linewidth}{!}{\usebox0}\else\usebox0\fi}}"
)


class Latex(Notation):
    space = r"\,"

    def symbol(self, name: str, literal: bool = False) -> str:
        quantity = self.model.quantities.get(name)
        if quantity and quantity.latex is not None:
            return own_symbol(quantity)
        base, subscript, upright = Name(name) if literal else typeset(name)
        text = in_math(base, "mathrm" if upright else "mathit" * (len(base) > 1))
        if self.rank(name):
            text = rf"\boldsymbol{{{text}}}"
        below = in_math(subscript, "mathrm" * (len(subscript) > 1))
        return f"{text.strip()}_{{{below.strip()}}}" if subscript else text

    def sign(self, glyph: str) -> str:
        return r"\text{ in }" if glyph == "in" else "".join(MATH.get(c, c) for c in glyph)

    def word(self, text: str) -> str:
        return in_math(text, "mathrm")

    def fence(self, text: str, pair: str = "()") -> str:
        if r"\frac" in text or pair == "||":
            return rf"\left{pair[0]}{text}\right{pair[1]}"
        return pair[0] + text + pair[1]

    def script(self, base: str, script: str, mark: str = "^") -> str:
        taken = (mark in base or "'" in base) and not base.endswith((")", "|"))
        return (grouped(base) if taken else base.strip()) + f"{mark}{{{script}}}"

    def over(self, above: Piece, below: Piece) -> Piece:
        return Piece(rf"\frac{{{above.text}}}{{{below.text}}}", FRACTION)

    def root(self, inside: Piece) -> Piece:
        return Piece(rf"\sqrt{{{inside.text}}}", POWER)


def tidy(latex: str) -> str:
    """Drop the spaces after commands, except where a letter follows."""
    return re.sub(r"(\\[A-Za-z]+) (?![A-Za-z\[])", r"\1", latex)


def width(latex: str) -> float:
    """In points, roughly. Fractions and scripts are counted as if they stood on the line."""
    unseen = r"\\(math..|boldsymbol|text|ensuremath|allowbreak|left|right|frac)|[{}^_ ]"
    spaced = re.sub(r"\\(cdot|o?times|pm|sim|qquad)|:", "+", latex)
    glyphs = re.sub(r"\\(?:[A-Za-z]+|(,))", lambda m: m[1] or "x", re.sub(unseen, " ", spaced))
    return sum(WIDTHS.get(glyph, 9 if glyph.isupper() else 6) for glyph in glyphs)


def _rows(equations: Sequence[Equation], notation: Latex) -> list[tuple[str, str]]:
    """The two columns of an `aligned`. A long left side is broken as the right one is."""
    rows, lefts = [], [notation.terms(equation.left) for equation in equations]
    indent = max((w for t in lefts if (w := width("".join(t))) < LINE_POINTS / 2.5), default=0)
    for equation, left in zip(equations, lefts):
        right = notation.terms(equation.right)
        right[0] = f"{notation.sign(equation.relation)} {right[0]}"
        if equation.label:
            right.append(rf"\qquad {in_math(equation.label, 'text')}")
        front = "".join(left) if width("".join(left)) <= indent else ""
        pieces = right if front else left + right
        room = 0 if equation.listed else LINE_POINTS - indent
        first, *rest = map("".join, filled(pieces, map(width, pieces), room))
        rows += [(front, first), *(("", r"\quad {}" + line) for line in rest)]
    return rows


def _aligned(rows: Sequence[tuple[str, str]]) -> str:
    if len(rows) == 1:
        return " ".join(rows[0])
    # The braces keep a row that starts with [ or * from being read as an option of \\.
    guarded = (("{}" if a[:1] in ("[", "*") else "") + f"{a} &{b}" for a, b in rows)
    return "\\begin{aligned}\n" + " \\\\\n".join(guarded) + "\n\\end{aligned}"


def as_math(page: Page, notes: bool = False) -> str:
    """The answer, for use between $ signs or in an equation environment."""
    rows = _rows(page.answer, Latex(page.model))
    said = [] if rows else [page.title, *(b for b in page.blocks if isinstance(b, str))]
    said += page.notes if notes else []
    rows += [("", in_math(line, "text")) for text in said for line in textwrap.wrap(text, 80)]
    return tidy(_aligned(rows))


def _cell(cell: Cell, notation: Latex) -> str:
    return in_text(cell) if isinstance(cell, str) else f"${notation(cell) or '{}'}$"


def _displays(equations: Sequence[Equation], notation: Latex) -> Iterator[str]:
    rows = _rows(equations, notation)
    for start in range(0, len(rows), LINES_TOGETHER):
        part = rows[start : start + LINES_TOGETHER]
        math = _aligned(part)
        if sum(max(map(width, column)) for column in zip(*part)) > LINE_POINTS + 20:
            math = rf"\pidslfit{{$\displaystyle {math}$}}"
        yield f"\\[\n{math}\n\\]"


def _tabulars(table: Table, notation: Latex) -> Iterator[str]:
    header, *rows = ([_cell(c, notation) for c in row] for row in table.lines())
    line = lambda cells: "{}" + " & ".join(cells) + r" \\"
    for start in range(0, len(rows), ROWS_TOGETHER):
        lines = [r"\begin{center}\renewcommand{\arraystretch}{1.35}"]
        lines += [rf"\pidslfit{{\begin{{tabular}}{{{'l' * len(header)}}}\hline", line(header)]
        lines += [r"\hline", *map(line, rows[start : start + ROWS_TOGETHER])]
        yield "\n".join([*lines, r"\hline\end{tabular}}", r"\end{center}"])


def as_body(pages: Sequence[Page]) -> str:
    """For \\input in a document that loads amsmath, amssymb and graphicx."""
    model = pages[0].model
    notation, parts = Latex(model), [FIT]
    for page in (*pages, Page(model, "Symbols", [symbol_table(model)])):
        parts.append(f"\n\\subsection*{{{in_text(page.title)}}}")
        for section in page.sections():
            if isinstance(section, list):
                parts += _displays(section, notation)
            elif isinstance(section, Table):
                parts += _tabulars(section, notation)
            else:
                parts.append("\n" + "".join(_cell(cell, notation) for cell in section))
    return tidy("\n".join(parts)) + "\n"


def as_document(pages: Sequence[Page]) -> str:
    title = f"\\section*{{{in_text(pages[0].model.file)}}}"
    return f"{PREAMBLE}\n{title}\n{as_body(pages)}\\end{{document}}\n"
