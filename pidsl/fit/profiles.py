"""The ends of intervals, from the profile of the likelihood.

A slot is moved, and the others are refitted, until the sum of squares has risen as far as the
linear theory says that it does at one margin. Distances are in margins, and so is a height, the
root of the share of that rise. In a linear problem the two are equal.
"""

from dataclasses import dataclass

import numpy as np

from pidsl.fit.objective import LeastSquares
from pidsl.fit.uncertainty import Uncertainty
from pidsl.fit.weighting import Optimum
from pidsl.numerics.nonlinear import sum_of_squares

CLOSE = 0.05  # a height this near to 1 is the end
ROUNDS, STEPS = 12, 12
FAR = 100  # a profile that is still low at this distance has no end
TIGHT = 1e-4  # of a value: over so small a margin, any problem is linear
BATCH = 2e7  # the most numbers in the slopes of the profiles that are traced together


def refitted(
    objective: LeastSquares, starts: np.ndarray, pinned: np.ndarray, steps: int, gain: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each start refitted with one slot pinned: the values, and their sums of squares."""
    held = np.arange(starts.shape[1]) == pinned[:, None]
    low, high = (np.where(held, starts, end) for end in objective.slots.bounds)
    minima = objective.minimised(starts, (low, high), steps, gain)
    back = np.argsort(minima.origins)
    return minima.values[back], minima.squares[back]


def intervals_of(solution: Optimum, known: Uncertainty, traced: np.ndarray) -> np.ndarray:
    """The ends (slots, 2). Those of the slots that are not `traced` are the linear ones."""
    values, margins = solution.values, known.margins
    ends = values[:, None] + margins[:, None] * [-1, 1]
    jumps = ~solution.slopes.any(axis=1) & (values != 0)  # x0 in sign(x - x0) has no slope
    slots = np.flatnonzero(
        traced & (jumps | np.isfinite(margins) & (margins > TIGHT * abs(values)))
    )
    batch = max(1, int(BATCH / (2 * solution.slopes.size + 1)))
    for first in range(0, len(slots), batch):
        own = slots[first : first + batch]
        searches = [_End.of(solution, known, slot, side) for slot in own for side in (-1, 1)]
        _trace(solution, searches)
        ends[own] = np.reshape([values[s.slot] + s.distance * s.margin for s in searches], (-1, 2))
    return np.asarray(np.clip(ends.T, *solution.objective.slots.bounds).T)


@dataclass(eq=False)
class _End:
    """The search for one end. It knows a (distance, height) inside, and perhaps one outside."""

    slot: int
    margin: float  # with the sign of its side
    rise: float
    room: float  # the distance of the bound
    place: np.ndarray  # the values at the point inside
    heading: np.ndarray  # how they change with the distance
    distance: float
    inside: tuple[float, float] = 0.0, 0.0
    outside: tuple[float, float] | None = None

    @classmethod
    def of(cls, solution: Optimum, known: Uncertainty, slot: int, side: int) -> "_End":
        values, variance = solution.values, known.plain[slot, slot]
        if known.flat[slot]:
            margin, rise, trend = abs(values[slot]) / 100, known.factor, np.eye(len(values))[slot]
        else:
            margin = known.margins[slot]
            rise, trend = margin**2 / variance, known.plain[slot] / variance
        room = abs(solution.objective.slots.bounds[side > 0][slot] - values[slot]) / margin
        return cls(slot, side * margin, rise, room, values, side * margin * trend, min(1, room))

    @property
    def trial(self) -> np.ndarray:
        return np.asarray(self.place + (self.distance - self.inside[0]) * self.heading)

    def goes_on(self, values: np.ndarray, risen: float, turn: int) -> bool:
        """Turn 0 refits nothing, and only shows whether the linear theory holds."""
        height = np.sqrt(max(risen, 0) / self.rise)
        if abs(height - 1) < CLOSE:
            self.distance = min(self.distance / height, self.room)
            return False
        if turn == 0:
            return True
        if height < 1:
            self.heading = (values - self.place) / (self.distance - self.inside[0])
            self.place, self.inside = values, (self.distance, height)
        else:
            self.outside = self.distance, height
        self.distance = min(self._next(turn), self.room)
        return bool(self.inside[0] * (1 + CLOSE / 5) < self.distance < np.inf)

    def _next(self, turn: int) -> float:
        """The secant between both sides of the end. Until that is passed, the strides grow."""
        near, low = self.inside
        if self.outside and near < FAR:
            far, high = self.outside
            return float(near + (far - near) * np.clip((1 - low) / (high - low), 0.2, 0.8))
        growth = np.clip(1 / max(low, 1e-9), 1 + 0.02 * 3**turn, 4 + 0.02 * 3**turn)
        return float(near * growth if near < FAR and turn < ROUNDS else np.inf)


def _trace(solution: Optimum, ends: list[_End]) -> None:
    objective, ends = solution.objective, [end for end in ends if end.room]
    least, gain = (
        sum_of_squares(objective.residuals(solution.values[None]))[0],
        0.02 / solution.slopes.shape[1],
    )
    for turn in range(ROUNDS + 1):
        if ends:
            trials = np.clip([end.trial for end in ends], *objective.slots.bounds)
            pinned = np.array([end.slot for end in ends])
            found = zip(ends, *refitted(objective, trials, pinned, STEPS * (turn > 0), gain))
            ends = [
                end for end, values, squares in found if end.goes_on(values, squares - least, turn)
            ]
