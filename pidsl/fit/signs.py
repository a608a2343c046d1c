"""Of equal fits, choose the one that a person would write: positive, and with a small phase."""

from collections.abc import Callable, Mapping
from itertools import combinations

import numpy as np

from pidsl.fit.objective import LeastSquares
from pidsl.numerics.nonlinear import sum_of_squares

SAME = 1e-7  # sums of squares that differ by this share are equal
MOST_FLIPS = 64  # sets of signs that are tried at once


def plainest(
    objective: LeastSquares,
    equal: np.ndarray,
    typical: np.ndarray,
    half_turns: Mapping[int, float],
    whole: Callable[[np.ndarray], np.ndarray] = lambda values: values,
    same: float = SAME,
) -> np.ndarray:
    """`equal` holds sets that fit equally. `whole` adds the values that follow from a set."""
    turning, halves = list(half_turns), np.array(list(half_turns.values()))
    low, high = objective.slots.bounds

    def oddness(values: np.ndarray) -> np.ndarray:
        negatives = (whole(values) < 0).sum(axis=1) - (values[:, turning] < 0).sum(axis=1)
        distance = np.abs(np.log(np.abs(values / typical) + 1e-9))
        distance[:, turning] = np.abs(values[:, turning]) / halves
        return np.asarray(negatives + np.tanh(distance.mean(axis=1)).round(6) / 2)

    with np.errstate(all="ignore"):
        best = equal[oddness(equal).argmin()] if equal.size else equal[0]
        least = sum_of_squares(objective.residuals(best[None]))[0]
        while turning or (whole(best[None]) < 0).any():
            moved = _moves(best, half_turns)
            moved = moved[((low <= moved) & (moved <= high)).all(axis=1)]
            alike = sum_of_squares(objective.residuals(moved)) <= least * (1 + same) + 1e-20
            moved = np.vstack([best, moved[alike]])
            if not (choice := oddness(moved).argmin()):
                break
            best = moved[choice]
    return np.asarray(best)


def _moves(values: np.ndarray, half_turns: Mapping[int, float]) -> np.ndarray:
    """The values with up to three of them made positive, and with each phase at its least."""
    flippable = sorted({*np.flatnonzero(values < 0), *half_turns})
    subsets = [subset for size in range(4) for subset in combinations(flippable, size)]
    flipped = np.tile(values, (min(len(subsets), MOST_FLIPS), 1))
    for row, subset in zip(flipped, subsets):
        row[list(subset)] *= -1
    moves = [flipped]
    for slot, half in half_turns.items():
        for extra in (0, half):
            moves.append(turned := flipped.copy())
            turned[:, slot] = (turned[:, slot] + extra + half) % (2 * half) - half
    return np.vstack(moves)
