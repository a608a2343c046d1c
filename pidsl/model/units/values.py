"""Quantities of pint and of sympy.physics.units, as a magnitude and the text of a unit."""

import sys
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from pidsl.model.dimension import exact, spell_powers
from pidsl.model.errors import PidslError
from pidsl.model.units.names import listed
from pidsl.model.units.readings import RIVALS


def unit_of_value(value: Any) -> tuple[float | tuple[float, ...], str]:
    """The magnitude of a scalar or a vector, and its unit. A plain number has the unit 1."""
    magnitude, text = split_quantity(value)
    try:
        array = np.asarray(magnitude, dtype=float)
    except (TypeError, ValueError):
        raise PidslError(f"{str(value)[:60]} is not a number with a unit") from None
    return tuple(array.ravel().tolist()) if array.ndim else float(array), text or "1"


def split_quantity(value: Any) -> tuple[Any, str | None]:
    """The magnitude and the unit of a quantity. Anything else comes back as it is, with None."""
    if hasattr(type(value), "unit_items"):
        return value.magnitude, _spell(value.unit_items())
    sympy = sys.modules.get("sympy")
    if sympy and isinstance(value, sympy.MatrixBase):
        value = list(value)
    elif sympy and isinstance(value, sympy.Expr):
        return _from_sympy(value)
    if isinstance(value, list | tuple) and {*map(type, value)} - {float, int, str}:
        parts = [split_quantity(item) for item in value]
        texts = {text for magnitude, text in parts if text or np.any(magnitude != 0)}
        if len(texts) > 1:
            raise PidslError("the entries of a vector must all have the same unit")
        return [magnitude for magnitude, _ in parts], next(iter(texts), None)
    return value, None


def _from_sympy(value: Any) -> tuple[float, str | None]:
    from sympy.physics.units import Quantity
    from sympy.physics.units.prefixes import Prefix

    value = value.replace(lambda part: isinstance(part, Prefix), lambda part: part.scale_factor)
    number, units = value.as_independent(Quantity, as_Add=False)
    powers = {} if units == 1 or value == 0 else units.as_powers_dict()
    if (
        not number.is_real
        or not number.is_number
        or any(not isinstance(u, Quantity) for u in powers)
    ):
        raise PidslError(f"{str(value)[:60]} is not a number times a unit")
    return float(number), _spell((str(u.name), p) for u, p in powers.items()) if powers else None


def _spell(powers: Iterable[tuple[str, Any]]) -> str:
    """Symbols where they have one meaning, and full names elsewhere."""
    spelled = []
    for name, power in powers:
        symbol = unit.text if (unit := listed(name)) else name
        exponent = exact(Fraction(float(power)).limit_denominator(100))
        spelled.append((name if symbol in RIVALS else symbol, exponent))
    return spell_powers(spelled)
