"""What a unit means in a declaration, and what a file's unit means for a declared quantity."""

import math
import re
from dataclasses import replace
from functools import lru_cache

from pidsl.model.dimension import Dimension
from pidsl.model.errors import PidslError
from pidsl.model.units.names import UnknownUnitError
from pidsl.model.units.readings import readings
from pidsl.model.units.unit import Unit

_TEMPERATURE = Dimension.of(K=1)
_SPELLED_OUT = {"ms": "millisecond", "mK": "millikelvin", "C": "coulomb", "F": "farad"}
_SPELLED_OUT |= {"lb": "lbm", "fps": "ft/s", "Mm": "megameter", "Ms": "megasecond"}


class UnitMismatchError(PidslError):
    """A file's unit that has another dimension than the declared one."""


@lru_cache(maxsize=1024)
def declared_unit(text: str, temperature: str | None = None) -> Unit:
    """The unit of a declaration, from the text between its brackets."""
    if not text.strip():
        raise PidslError("the unit is empty", hint="write [1] for no unit")
    units = [unit for unit, common in readings(text) if common]
    if temperature:
        units = [unit for unit, _ in readings(text) if unit.dimension == _TEMPERATURE]
        if not units:
            raise PidslError(f"only a temperature can be {temperature}, and {text} is none")
    unit = _only(text, units)
    return _on_scale(unit, temperature or unit.temperature, text)


@lru_cache(maxsize=1024)
def file_unit(text: str, declared: Unit) -> Unit:
    """The unit that takes a file's values to SI. The declared dimension picks the reading."""
    found = [unit for unit, _ in readings(re.sub(r"(?i)\s+since\s.*", "", text))]
    units = [unit for unit in found if unit.dimension == declared.dimension]
    if not units:
        raise UnitMismatchError(f"[{text}] does not convert to the declared [{declared.text}]")
    unit = _on_scale(_only(text, units), declared.temperature, declared.text)
    return replace(unit, text=text, factor=unit.factor * math.tau ** _turn(unit, declared))


def is_unit(text: str) -> bool:
    """Whether text is meant as a unit, even as one that is refused."""
    try:
        readings(text)
    except PidslError as error:
        return not isinstance(error, UnknownUnitError)
    return True


def _only(text: str, units: list[Unit]) -> Unit:
    if len(units) > 1:
        spell = lambda word: _SPELLED_OUT.get(word[0], word[0])
        shown = " or ".join(re.sub(r"[A-Za-z]+", spell, unit.reading) for unit in units)
        raise PidslError(f"{text} can be read as {shown}", hint="write the one that you mean")
    return units[0]


def _on_scale(unit: Unit, temperature: str | None, declared: str) -> Unit:
    if unit.offset and not temperature:
        hint = f"declare it as [{declared}] absolute, or as [{declared}] difference"
        raise PidslError(f"{unit.text} may be a temperature or a difference of two", hint=hint)
    if unit.temperature and temperature == "absolute":
        raise PidslError(f"{unit.text} is a difference, so it cannot be absolute")
    offset = unit.offset if temperature == "absolute" else 0.0
    return replace(unit, offset=offset, temperature=temperature)


def _turn(unit: Unit, declared: Unit) -> float:
    """The power of 2π between two units of one dimension."""
    angles = [u.radians + u.turns + u.cycles for u in (unit, declared)]
    if angles[0] == angles[1]:
        return float(unit.cycles - declared.cycles)
    # Machines label revolutions as 1/min, so a bare rate passes for radians only in SI.
    bare_rate = declared.radians and unit.dimension == Dimension.of(s=-1) and unit.factor != 1
    if unit.turns or declared.turns or bare_rate:
        cause = f"[{unit.text}] converts to [{declared.text}] with or without 2π"
        raise PidslError(cause, hint="name the angle on both sides, as rad/s, rpm and Hz do")
    return 0.0
