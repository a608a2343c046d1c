"""A fitted number and how well the data fixes it."""

import math
from dataclasses import dataclass
from fractions import Fraction

FINEST = 3e-6  # nearer than this is the same number, however narrow the interval
LARGEST_ROUND = 12.5
ROUND_DENOMINATORS = (1, 2, 3, 4, 5, 6, 8, 10, 12)


@dataclass(frozen=True)
class Estimate:
    value: float
    margin: float = 0.0  # half the width of the 95% interval
    leeway: float = 0.0  # how far it may be rounded by itself, if that is known; terms may cancel

    @property
    def interval(self) -> tuple[float, float]:
        return self.value - self.margin, self.value + self.margin

    def scaled(self, factor: float) -> "Estimate":
        return Estimate(self.value * factor, self.margin * abs(factor), self.leeway * abs(factor))

    @property
    def slack(self) -> float:
        """How far the printed number may lie from the value."""
        return min(self.margin, self.leeway or self.margin)

    @property
    def round(self) -> Fraction | None:
        """A value such as 1, 1/3 or 2/5 inside the interval, if luck would rarely put one there."""
        if not math.isfinite(self.value) or abs(self.value) > LARGEST_ROUND:
            return None
        for denominator in ROUND_DENOMINATORS:
            near = Fraction(round(self.value * denominator), denominator)
            luck = 2 * self.margin * (denominator if abs(near) == 1 else denominator**2 / 2)
            if (
                near
                and abs(near - self.value) <= max(self.slack, FINEST * abs(near))
                and luck < 0.2
            ):
                return near
        return None
