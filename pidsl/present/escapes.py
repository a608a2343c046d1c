"""A user's words and symbols, made safe for pdflatex with nothing but its base fonts."""

import re
import unicodedata

from pidsl.model.errors import PidslError
from pidsl.model.quantity import Quantity
from pidsl.present.names import GREEK

_COMMANDS = """∇ nabla ∂ partial · cdot × times ⊗ otimes ± pm ⊥ perp ∼ sim ~ sim ∞ infty ≤ le ≥ ge
≈ approx → to √ surd ε varepsilon ϵ epsilon ϑ vartheta ϕ phi ς varsigma ℓ ell ħ hbar \\ backslash"""
_PAIRS = _COMMANDS.split()
MATH = {  # the characters that only mathematics can set
    **{letter: f"\\{word} " for word, letter in GREEK.items()},
    **{glyph: f"\\{word} " for glyph, word in zip(_PAIRS[::2], _PAIRS[1::2])},
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο<>|−", "ABEZHIKMNOPTXo<>|-")),
    **{"^": r"\hat{\ }", '"': "''", "°": r"{{}^{\circ}}", "𝐈": r"\mathbf{I}"},
    **{raised: "{{}^" + f"{n}}}" for n, raised in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0307\u0308\u030a\u030c\u0327", "`'^~=.\"rvc"))
_LETTERS = {"ß": r"{\ss}", "ø": r"{\o}", "Ø": r"{\O}", "æ": r"{\ae}", "–": "--", "’": "'"}

_OTHERS = "varphi varrho prime ast star circ parallel langle rangle dagger min max , ; !"
_SYMBOLS = {*GREEK, *_PAIRS[1::2], *_OTHERS.split()}
_FONTS = "mathrm mathbf mathit mathcal mathsf mathbb boldsymbol text"
_MARKS = "dot ddot hat bar tilde vec overline widehat widetilde sqrt"
_ARGUMENTS = {**dict.fromkeys(f"{_FONTS} {_MARKS}".split(), 1), "frac": 2}
LONGEST_SYMBOL = 200


def _character(character: str) -> str:
    if character in _LETTERS:
        return _LETTERS[character]
    if " " <= character <= "~":
        return character
    base, *marks = list(unicodedata.normalize("NFKD", character))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return " " if character.isspace() else f"[U+{ord(character):04X}]"


def _glyphs(text: str) -> list[str]:
    """Composed characters, with look-alikes such as the micro sign replaced."""
    text = unicodedata.normalize("NFC", text)
    return [g for c in text for g in (c if c in MATH else unicodedata.normalize("NFKC", c))]


def in_text(text: str) -> str:
    """A long word, such as a path, may break anywhere."""
    spelt = lambda g: f"\\ensuremath{{{MATH[g].strip()}}}" if g in MATH else _character(g)
    return " ".join(
        (r"\allowbreak{}" if len(word) > 30 else "").join(map(spelt, _glyphs(word)))
        for word in text.split(" ")
    )


def in_math(text: str, font: str = "") -> str:
    """Letters and digits are set in `font`, if one is named."""
    parts = []
    for run in re.findall(r"[A-Za-z0-9]+|.", "".join(_glyphs(text)), re.DOTALL):
        if run.isascii() and run.isalnum():
            parts.append(f"\\{font}{{{run}}}" if font and not run.isdigit() else run)
        else:
            plain = run in "()/,.:+=?"
            parts.append(MATH.get(run) or (run if plain else f"\\text{{{_character(run)}}}"))
    return "".join(parts).replace(r"}\text{", "") if font == "text" else "".join(parts)


def grouped(latex: str) -> str:
    """TeX drops the braces around a lone accented letter, unless an empty atom stands by it."""
    return "{{}" + latex + "}"


def own_symbol(quantity: Quantity) -> str:
    """A declaration's `latex`, rewritten from its parse, so that only known mathematics passes."""
    text = (quantity.latex or "").strip().strip("$")
    tokens = re.findall(r"\\[A-Za-z]+|\\.|\S", text)[::-1]
    try:
        if not 0 < len(text) <= LONGEST_SYMBOL:
            raise ValueError(f"it must have 1 to {LONGEST_SYMBOL} characters")
        symbol = _sequence(tokens)
        if tokens:
            raise ValueError("its braces do not match")
    except ValueError as error:
        hint = r'use letters, Greek, scripts, accents and fonts, as in "\dot{m}_\mathrm{in}"'
        cause = f"the latex of {quantity.name} is refused: {error}"
        raise PidslError(cause, quantity.span, hint) from None
    return symbol


def _sequence(tokens: list[str]) -> str:
    text, used = "", ""
    while tokens and tokens[-1] != "}":
        if (mark := tokens[-1]) in "^_'":
            tokens.pop()
            if mark == "'":
                text += "'" if "^" not in used else "{}'"
            elif mark in used:
                raise ValueError(f"{mark} stands twice on one letter")
            else:
                text += f"{mark}{{{_item(tokens, bare=True)}}}"
            used += mark if mark != "'" else "^" * (tokens[-1:] not in (["'"], ["^"]))
        else:
            text, used = text + _item(tokens), ""
    return text


def _item(tokens: list[str], bare: bool = False) -> str:
    token = tokens.pop() if tokens else "the end"
    command = token[1:] if token[0] == "\\" else None
    if token == "{":
        inside = _sequence(tokens)
        if not tokens:
            raise ValueError("its braces do not match")
        tokens.pop()
        return inside if bare else grouped(inside)
    if command in _ARGUMENTS:
        font = r"\mathrm" if command == "text" else token
        return font + "".join(f"{{{_item(tokens, True)}}}" for _ in range(_ARGUMENTS[command]))
    if command and command in _SYMBOLS:
        return token + (" " if command.isalpha() else "{}")
    if len(token) == 1 and token not in "\\#$%&^_}~'":
        return token if token in "*-[]!" else in_math(token)
    raise ValueError(f"{token} is not allowed there")
