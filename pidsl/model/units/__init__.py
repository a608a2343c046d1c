"""Units: their text, their dimension and their size in SI."""

from pidsl.model.units.meaning import UnitMismatchError, declared_unit, file_unit, is_unit
from pidsl.model.units.names import UnknownUnitError
from pidsl.model.units.unit import Unit, si_unit
from pidsl.model.units.values import split_quantity, unit_of_value

__all__ = [
    "Unit",
    "UnitMismatchError",
    "UnknownUnitError",
    "declared_unit",
    "file_unit",
    "is_unit",
    "si_unit",
    "split_quantity",
    "unit_of_value",
]
