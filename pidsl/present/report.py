"""The HTML report: one file with MathML and embedded figures, and no script."""

import base64
from collections.abc import Iterator, Sequence
from html import escape

from pidsl.model.model import Model
from pidsl.present.names import Name, typeset
from pidsl.present.page import Cell, Equation, Page, Table
from pidsl.present.panels import Panel
from pidsl.present.printer import FRACTION, POWER, Notation, Piece
from pidsl.present.svg import as_svg
from pidsl.present.symbolic import symbol_table

HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: white;
  max-width: 58rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccd3dc; font-size: 1.25rem }
math { font-size: 1.1em; math-style: normal }
p math { math-style: compact }
.equations, pre { background: #f3f6fa; padding: 0.6rem 1.2rem; overflow-x: auto }
.equations div { margin: 0.7rem 0; padding-left: 3rem; text-indent: -3rem }
.equations math { font-size: 1.25em; margin: 0.2rem 0; text-indent: 0 }
small { margin-left: 2rem; color: #5a6675 }
table { border-collapse: collapse; margin: 1rem 0; display: block; overflow-x: auto }
th, td { text-align: left; padding: 0.3rem 2rem 0.3rem 0; border-bottom: 1px solid #e1e6ec }
img { max-width: 100%; margin-top: 1rem; vertical-align: top }
</style>"""
GAPS = {" ": 0.25, **dict.fromkeys("·×⊗:", 0.12)}  # beside a sign, in em


class MathML(Notation):
    space = '<mspace width="0.17em"/>'

    def symbol(self, name: str, literal: bool = False) -> str:
        base, subscript, upright = Name(name) if literal else typeset(name)
        style = " style='font-weight: bold'" if self.rank(name) else ""
        style = style or " style='font-style: italic'" * (len(base) > 1 and not upright)
        text = f"<mi{style}>{escape(base)}</mi>"
        return self.script(text, f"<mi>{escape(subscript)}</mi>", "_") if subscript else text

    def sign(self, glyph: str) -> str:
        left, right = (f"{GAPS.get(end, 0)}em" for end in (glyph[0], glyph[-1]))
        return f'<mo lspace="{left}" rspace="{right}">{glyph.strip()}</mo>'

    def word(self, text: str) -> str:
        return f"<mtext>{escape(text)}</mtext>"

    def digits(self, text: str) -> str:
        return f"<mn>{text}</mn>"

    def fence(self, text: str, pair: str = "()") -> str:
        tall = str("<mfrac>" in text).lower()
        left, right = (f'<mo lspace="0" rspace="0" stretchy="{tall}">{end}</mo>' for end in pair)
        return f"<mrow>{left}{text}{right}</mrow>"

    def script(self, base: str, script: str, mark: str = "^") -> str:
        return _element("msup" if mark == "^" else "msub", base, script)

    def over(self, above: Piece, below: Piece) -> Piece:
        return Piece(_element("mfrac", above.text, below.text), FRACTION)

    def root(self, inside: Piece) -> Piece:
        return Piece(_element("msqrt", inside.text), POWER)


def _element(tag: str, *parts: str) -> str:
    return f"<{tag}>{''.join(f'<mrow>{part}</mrow>' for part in parts)}</{tag}>"


def _cell(cell: Cell, notation: MathML) -> str:
    return escape(cell) if isinstance(cell, str) else _element("math", notation(cell))


def _equation(equation: Equation, notation: MathML) -> str:
    """Each term is an element of its own, so that the browser can break the line."""
    relation = notation.sign(f" {equation.relation} ")
    parts = [*notation.terms(equation.left), relation, *notation.terms(equation.right)]
    label = f"<small>{escape(equation.label)}</small>" * bool(equation.label)
    return f"<div>{'<wbr>'.join(_element('math', part) for part in parts)}{label}</div>"


def _page(page: Page) -> Iterator[str]:
    notation = MathML(page.model)
    row = lambda tag, cells: "".join(f"<{tag}>{_cell(c, notation)}</{tag}>" for c in cells)
    yield f"<h2>{escape(page.title)}</h2>"
    for section in page.sections():
        if isinstance(section, list):
            yield f'<div class="equations">{"".join(_equation(e, notation) for e in section)}</div>'
        elif isinstance(section, Table):
            rows = [row("td" if i else "th", cells) for i, cells in enumerate(section.lines())]
            yield f"<table>{''.join(f'<tr>{cells}</tr>' for cells in rows)}</table>"
        else:
            yield f"<p>{''.join(_cell(cell, notation) for cell in section)}</p>"


def _image(model: Model, panel: Panel) -> str:
    source = "data:image/svg+xml;base64," + base64.b64encode(as_svg(model, panel).encode()).decode()
    return f'<img alt="{escape(panel.title)}" src="{source}">'


def as_report(answers: Sequence[tuple[Page, Sequence[Sequence[Panel]]]]) -> str:
    model = answers[0][0].model
    parts = [HEAD, f"<title>{escape(model.file)}</title>", f"<h1>{escape(model.file)}</h1>"]
    for page, figures in answers:
        images = "".join(_image(model, panel) for panels in figures for panel in panels)
        parts += [*_page(page), f"<div>{images}</div>"]
    parts += _page(Page(model, "Model", [symbol_table(model)]))
    return "\n".join([*parts, f"<pre>{escape(model.text)}</pre>", "</html>", ""])
