"""Physical dimensions: exact exponents of the seven SI base units."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from operator import add, sub

Exact = int | Fraction

BASE_UNITS = ("kg", "m", "s", "K", "A", "mol", "cd")
BASE_NAMES = ("mass", "length", "time", "temperature", "current", "amount", "luminous intensity")


def exact(number: Exact) -> Exact:
    """Whole numbers as int, which adds and hashes many times faster than Fraction."""
    return number.numerator if number.denominator == 1 else number


def spell_power(name: str, power: Exact) -> str:
    if power == 1:
        return name
    return f"{name}^{power}" if power.denominator == 1 else f"{name}^({power})"


def spell_powers(powers: Iterable[tuple[str, Exact]]) -> str:
    """A product of powers as the language writes it: kg/(m*s^2)."""
    powers = list(powers)
    above = "*".join(spell_power(name, power) for name, power in powers if power > 0) or "1"
    below = [spell_power(name, -power) for name, power in powers if power < 0]
    if not below:
        return above
    return f"{above}/{below[0]}" if len(below) == 1 else f"{above}/({'*'.join(below)})"


@dataclass(frozen=True, order=True)
class Dimension:
    exponents: tuple[Exact, ...] = (0,) * len(BASE_UNITS)

    @classmethod
    def of(cls, **powers: Exact) -> "Dimension":
        """Dimension.of(m=1, s=-1) is a speed."""
        return cls(tuple(exact(powers.get(unit, 0)) for unit in BASE_UNITS))

    def __mul__(self, other: "Dimension") -> "Dimension":
        return Dimension(tuple(map(add, self.exponents, other.exponents)))

    def __truediv__(self, other: "Dimension") -> "Dimension":
        return Dimension(tuple(map(sub, self.exponents, other.exponents)))

    def __pow__(self, power: Exact) -> "Dimension":
        return Dimension(tuple(exact(a * power) for a in self.exponents))

    @property
    def dimensionless(self) -> bool:
        return not any(self.exponents)

    def __str__(self) -> str:
        return spell_powers(zip(BASE_UNITS, self.exponents))


DIMENSIONLESS = Dimension()
