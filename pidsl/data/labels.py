"""What the label of a column or variable says: a name, and perhaps a unit."""

import math
import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

from pidsl.model.errors import PidslError
from pidsl.model.units import Unit, UnitMismatchError, UnknownUnitError, file_unit, is_unit
from pidsl.model.units.names import listed

_WIDE = str.maketrans("（）［］", "()[]")
_HEADINGS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r"(.+?)(?:\s+in)?[\s_,/]*\[([^\[\]]*)\][^\[\]]*",  # V [mm/s]
        r"([^/]+?)\s*/\s*(\(.*\))",  # V / (mm/s)
        r"(.+?)(?:\s+in)?[\s_,]*\(((?:[^()]|\([^()]*\))*)\)",  # V (mm/s)
        r"(.+?)(?:\s*/|,|\s+in\s)(.+)",  # V / mm s-1
    )
]


def tidy(text: str) -> str:
    """One spelling for names that look alike, such as the two letters µ."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("\ufeff", "").split())


@lru_cache(maxsize=4096)
def heading(label: str, table: bool = True) -> tuple[str, str | None]:
    """The name in a label, and the text that stands where a unit would."""
    if not table and not label.endswith(("]", ")")):  # flow/u is the u of a group or struct
        return tidy(re.split(r"[/.]", label)[-1]), None
    for pattern in _HEADINGS if len(label) < 200 else ():
        if match := pattern.fullmatch(label.strip().translate(_WIDE)):
            return tidy(match[1]), match[2].strip() or None
    return tidy(label), None


@lru_cache(maxsize=1024)
def matches(labels: tuple[str, ...], table: bool, word: str, taken: frozenset[str]) -> list[str]:
    """The labels that best answer to a word: as they are, without a unit, or in another case.

    `taken` holds the other words that are looked for, which keep a label of their own spelling.
    """
    word = tidy(word)
    forms = {label: (tidy(label), heading(label, table)[0]) for label in labels}
    for level in (0, 1):
        if found := [label for label in labels if forms[label][level] == word]:
            return [label for label in found if is_unit(heading(label, table)[1] or "1")] or found
    rivals = {other for other in taken if other != word and other.casefold() == word.casefold()}
    if rivals - {name for names in forms.values() for name in names}:
        return []  # the label might as well be meant for the rival
    alike = lambda name: name.casefold() == word.casefold() and name not in rivals
    return [label for label in labels if any(map(alike, forms[label]))]


def known_names(labels: Collection[str], wanted: Collection[str]) -> int:
    """How many of the wanted names the labels answer to."""
    names = {name.casefold() for label in labels for name in (tidy(label), heading(label)[0])}
    return len(names & {tidy(word).casefold() for word in wanted})


def unit_beside(label: str, text: str | None, given: str, declared: Unit) -> Unit:
    """A unit from an attribute, a row of units or the values. The label must not contradict it."""
    unit = file_unit(given, declared)
    headed = text and label[-1] in "])" and is_unit(text) and file_unit(text, declared)
    if headed and not math.isclose(headed.to_si(1.0), unit.to_si(1.0)):
        raise PidslError(f"it has two units, [{text}] and [{given}]")
    return unit


def unit_within(label: str, text: str, declared: Unit, name: str, whole: bool) -> Unit | None:
    """A model that names the `whole` of `T (wall)` or `x/L` says that all of it is a name."""
    try:
        return file_unit(text, declared)
    except (UnknownUnitError, UnitMismatchError) as error:
        if "[" in label or (isinstance(error, UnitMismatchError) and label.endswith(")")):
            raise
        if whole:
            return None
        hint = f'if "{text}" is part of the name, write: with {name} = "{label}"'
        raise PidslError(error.problems[0].cause, hint=hint) from None


def doubt(label: str, text: str | None, declared: Unit) -> str | None:
    """A note on a label whose end was not taken for a unit: that of d_m may be a subscript."""
    told = f'"{label}" was read in the declared [{declared.text}]'
    unit = listed(suffix := label.rpartition("_")[2]) if "_" in label else None
    if unit and unit.dimension == declared.dimension and unit.factor != declared.factor:
        return f"{told}; if it is in {suffix}, declare [{suffix}]."
    return f"{told}." if text else None
