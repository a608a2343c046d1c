"""The parsers of the grammars in the folder `grammar`."""

from functools import cache
from pathlib import Path

from lark import Lark

_PACKAGE = Path(__file__).resolve().parents[1]


def grammar_folder() -> Path:
    """A wheel holds the grammars inside the package; a checkout holds them beside it."""
    inside = _PACKAGE / "grammar"
    return inside if inside.is_dir() else _PACKAGE.parent / "grammar"


@cache
def parser(name: str, *start: str) -> Lark:
    text = (grammar_folder() / f"{name}.lark").read_text(encoding="utf-8")
    return Lark(text, parser="lalr", start=list(start or ["start"]), propagate_positions=True)
