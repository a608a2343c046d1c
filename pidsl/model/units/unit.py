"""A unit, once it has been read."""

from dataclasses import dataclass, field
from typing import Any

from pidsl.model.dimension import Dimension, Exact


@dataclass(frozen=True)
class Unit:
    """A value v in this unit is `factor * v + offset` in SI.

    Angles have no dimension, so their powers are kept apart: they decide where 2π belongs.
    """

    text: str
    dimension: Dimension
    factor: float = 1.0
    offset: float = 0.0
    temperature: str | None = None  # "absolute" or "difference", where the declaration says which
    radians: Exact = 0  # rad, deg
    turns: Exact = 0  # rev, rpm: the factor counts each as 2π
    cycles: Exact = 0  # Hz: the factor counts each as 1
    reading: str = field(default="", compare=False)  # the text with explicit * / and ^

    def to_si(self, value: Any) -> Any:
        return value * self.factor + self.offset

    def from_si(self, value: Any) -> Any:
        return (value - self.offset) / self.factor

    def explain(self) -> str:
        """How the text was read, as in `N*mm = 0.001 kg*m^2/s^2`."""
        reading, si = self.reading or self.text, str(self.dimension)
        size = si if self.factor == 1 else f"{self.factor:.6g} {si}".removesuffix(" 1")
        text = reading if size == reading else f"{reading} = {size}"
        if self.offset:
            return f"{text}, with 0 at {self.offset:.6g} K"
        return f"{text}, {self.temperature}" if self.temperature else text


def si_unit(dimension: Dimension) -> Unit:
    return Unit(str(dimension), dimension)
