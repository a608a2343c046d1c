"""Units: their text, their dimension and their size in SI."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

from pidsl.model.dimension import Dimension
from pidsl.model.errors import PidslError


@dataclass(frozen=True)
class Unit:
    """A value v in this unit is `factor * v + offset` in SI."""

    text: str
    dimension: Dimension
    factor: float = 1.0
    offset: float = 0.0
    temperature: str | None = None  # "absolute" or "difference", where the declaration says which

    def to_si(self, value: Any) -> Any:
        return value * self.factor + self.offset

    def from_si(self, value: Any) -> Any:
        return (value - self.offset) / self.factor


def si_unit(dimension: Dimension) -> Unit:
    return Unit(str(dimension), dimension)


@cache
def declared_unit(text: str, temperature: str | None = None) -> Unit:
    """The unit of a declaration, from the text between its brackets."""
    import pint

    try:
        value = pint.get_application_registry()(re.sub(r"\^", "**", text))
        base = pint.Quantity(value).to_base_units()
    except Exception:
        raise PidslError(f"cannot read the unit {text}") from None
    names = {
        "kilogram": "kg",
        "meter": "m",
        "second": "s",
        "kelvin": "K",
        "ampere": "A",
        "mole": "mol",
    }
    powers = {names.get(n, n): Fraction(p).limit_denominator(100) for n, p in base.unit_items()}
    return Unit(text, Dimension.of(**powers), float(base.magnitude), 0.0, temperature)
