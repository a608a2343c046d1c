"""How a name is written: rho_l is ρ with a subscript, Cv is C with one, and Re is upright."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

from pidsl.symbolic.kinds import catalogue

_WORDS = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma
tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"""
GREEK = dict(zip(_WORDS.split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", strict=True))
_NAME = re.compile(r"(.+?)(?:_(.+)|([0-9]+))?")


class Name(NamedTuple):
    base: str
    subscript: str = ""
    upright: bool = False


@cache
def _numbers() -> set[str]:
    names = (entry.get("name", "") for entry in catalogue()["catalogue"]["numbers"])
    return {name for name in names if len(name) > 1}


def greek(word: str) -> str:
    if word.startswith("Delta") and len(word) == 6:
        return "Δ" + word[5]
    return GREEK.get(word, word)


def lettered(name: str) -> str:
    """For a terminal: the name as it was declared, with its Greek letters."""
    if re.fullmatch(r"Pi_[0-9]+", name):
        return "Π" + name[3:].translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))
    return re.sub(r"[^\W\d_]+", lambda word: greek(word[0]), name)


def typeset(name: str) -> Name:
    match = _NAME.fullmatch(unicodedata.normalize("NFKC", name))
    base, subscript = (match[1], match[2] or match[3] or "") if match else (name, "")
    subscript = {"inf": "∞", "infty": "∞"}.get(subscript, greek(subscript).replace("_", ","))
    if base in _numbers():
        return Name(base, subscript, upright=True)
    base = "ε" if base == "eps" else greek(base)
    # Cv and cp have a subscript; dT and dp are differences.
    if not subscript and re.fullmatch("[A-Za-ce-z][a-z]", base):
        return Name(base[0], base[1])
    return Name(base, subscript)
