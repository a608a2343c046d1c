"""Intervals from a sandwich covariance, bent by the profile of the likelihood."""

from dataclasses import dataclass

import numpy as np

from pidsl.fit.correlation import Drift
from pidsl.fit.objective import LeastSquares
from pidsl.fit.weighting import Solution
from pidsl.numerics.linear import triangle
from pidsl.numerics.nonlinear import sum_of_squares

LEVEL = 0.975  # of each end
FLAT = 1e-11  # a combination whose slope is this much smaller than the largest has none
CLOSE = 0.05  # an end is placed to within this share of its distance
ROUNDS = 12
FAR = 1e3  # margins away; a profile that is still low there has no end
PROFILED = 2e7  # the most numbers in the slopes of one batch of profiles


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """`plain` inverts the normal matrix. The diagonal of `reach` holds the squared margins."""

    plain: np.ndarray
    reach: np.ndarray
    flat: np.ndarray  # whether each slot moves along a combination that changes nothing
    factor: float  # from a variance in the residuals' deviations to a squared margin
    widening: float  # of the margins by the residuals' correlation, at most

    @property
    def margins(self) -> np.ndarray:
        return np.where(self.flat, np.inf, np.sqrt(np.diag(self.reach)))

    def band(self, slopes: np.ndarray) -> np.ndarray:
        """The margins of functions with these slopes (slots, functions)."""
        return np.asarray(np.sqrt(np.abs((slopes * (self.reach @ slopes)).sum(axis=0))))


def uncertainty_of(
    solution: Solution,
    drifts: list[Drift],
    spent: float = 0.0,
    flat: float = FLAT,
) -> Uncertainty:
    """`spent` counts what was fitted besides the slots, such as the starts of trajectories."""
    from scipy.special import chdtrc, ndtri, stdtrit

    slopes = solution.slopes
    lengths = np.sqrt(sum_of_squares(slopes))
    lengths = np.where(lengths > 0, lengths, 1)
    _, sizes, axes = np.linalg.svd(triangle((slopes / lengths[:, None]).T))
    sizes = np.r_[sizes, np.zeros(len(axes) - len(sizes))]
    seen = sizes > flat * sizes.max(initial=0)
    root = axes[seen].T / sizes[seen] / lengths[:, None]
    basis, ends = slopes.T @ root, np.cumsum([len(one.misfit) for one in solution.observed])
    blocks = zip(np.split(basis, ends[:-1]), drifts)
    middle = np.sum([drift.middle(block) for block, drift in blocks], axis=0)

    squares = sum(sum_of_squares(one.misfit / one.deviations) for one in solution.observed)
    freedom = max(1.0, ends[-1] - spent - min(float(np.trace(middle)), ends[-1] / 2 + len(middle)))
    worth = sum(len(one.misfit) * drift.worth for one, drift in zip(solution.observed, drifts))
    student = stdtrit(max(2.0, freedom * worth / ends[-1]) if worth < ends[-1] else freedom, LEVEL)
    if not all(one.stated for one in solution.observed):
        factor = student**2 * max(squares, ends[-1] * (squares < 1)) / freedom
    else:  # errors that are too small are scaled up, and errors that are too large are believed
        believed = chdtrc(freedom, squares) > 0.05
        factor = (ndtri(LEVEL) if believed else student) ** 2 * max(1, squares / freedom)
    plain, sandwich = root @ root.T, root @ middle @ root.T
    ratios = np.diag(sandwich) / np.where(np.diag(plain) > 0, np.diag(plain), 1)
    moves = np.abs(axes[~seen]).max(axis=0, initial=0) > 1e-4
    return Uncertainty(
        plain, factor * sandwich, moves, float(factor), float(np.sqrt(ratios.max(initial=1)))
    )


def refitted(
    objective: LeastSquares, starts: np.ndarray, pinned: np.ndarray, steps: int, gain: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each start refitted with one slot pinned: the values, and their sums of squares."""
    held = np.arange(starts.shape[1]) == pinned[:, None]
    low, high = (np.where(held, starts, end) for end in objective.slots.bounds)
    minima = objective.minimised(starts, (low, high), steps, gain)
    back = np.argsort(minima.origins)
    return minima.values[back], minima.squares[back]


def intervals_of(solution: Solution, uncertainty: Uncertainty, wanted: np.ndarray) -> np.ndarray:
    """The ends (slots, 2). Those of the slots that are not `wanted` are the linear ones."""
    values, margins = solution.values, uncertainty.margins
    ends = values[:, None] + margins[:, None] * [-1, 1]
    rows = sum(len(one.misfit) for one in solution.observed)
    slots = np.flatnonzero(wanted & np.isfinite(margins) & (margins > 1e-4 * np.abs(values)))
    batch = max(1, int(PROFILED / (2 * rows * max(1, len(values)))))
    for first in range(0, len(slots), batch):
        own = slots[first : first + batch]
        ends[own] = _profiled(solution, uncertainty, own, rows)
    return np.asarray(np.clip(ends.T, *solution.objective.slots.bounds).T)


def _profiled(solution: Solution, known: Uncertainty, slots: np.ndarray, rows: int) -> np.ndarray:
    """Move each slot until the sum of squares, with the others refitted, has risen as far as the
    linear theory says that it does at one margin. Distances are in margins."""
    objective, best = solution.objective, solution.values
    slot, side = np.repeat(slots, 2), np.tile([-1, 1], len(slots))
    margin, variance = known.margins[slot], np.diag(known.plain)[slot]
    heading = known.plain[slot] * (side * margin / variance)[:, None]
    rise, least = margin**2 / variance, sum_of_squares(objective.residuals(best[None]))[0]
    room = np.abs(np.where(side > 0, *(e[slot] for e in objective.slots.bounds[::-1])) - best[slot])
    inner, inner_height, place = (
        np.zeros(len(slot)),
        np.zeros(len(slot)),
        np.tile(best, (len(slot), 1)),
    )
    outer, outer_height = np.full(len(slot), np.inf), np.full(len(slot), np.inf)
    distance, active = np.minimum(1, room / margin), np.flatnonzero(room > 0)
    for turn in range(ROUNDS + 1):
        if not len(active):
            break
        a = active
        trial = place[a] + (distance - inner)[a, None] * heading[a]
        trial = np.clip(trial, *objective.slots.bounds)
        trial, squares = refitted(objective, trial, slot[a], 12 * (turn > 0), 0.02 / rows)
        height = np.sqrt(np.maximum(squares - least, 0) / rise[a])
        done = np.abs(height - 1) < CLOSE
        distance[a[done]] = np.minimum(distance[a[done]] / height[done], (room / margin)[a[done]])
        if turn == 0:  # nothing was refitted: this only shows where the linear theory holds
            active = a[~done]
            continue
        below, above = a[~done & (height < 1)], a[~done & (height > 1)]
        reached = trial[~done & (height < 1)]
        heading[below] = (reached - place[below]) / (distance - inner)[below, None]
        place[below], inner[below] = reached, distance[below]
        inner_height[below] = height[~done & (height < 1)]
        outer[above], outer_height[above] = distance[above], height[~done & (height > 1)]
        a = a[~done]
        distance[a] = _next(inner[a], inner_height[a], outer[a], outer_height[a], turn)
        distance[a] = np.minimum(np.where(inner[a] < FAR, distance[a], np.inf), (room / margin)[a])
        active = a[np.isfinite(distance[a]) & (distance[a] > inner[a] * (1 + CLOSE / 5))]
    distance[active] = np.where(np.isfinite(outer[active]), distance[active], np.inf)
    return np.asarray(best[slot] + side * distance * margin).reshape(-1, 2)


def _next(
    inner: np.ndarray, low: np.ndarray, outer: np.ndarray, high: np.ndarray, turn: int
) -> np.ndarray:
    """The secant between the two sides of the end. Until it is passed, the strides grow."""
    with np.errstate(all="ignore"):
        between = inner + (outer - inner) * np.clip((1 - low) / (high - low), 0.2, 0.8)
        beyond = inner * np.clip(1 / low, 1 + 0.02 * 3**turn, 4 + 0.02 * 3**turn)
    return np.where(np.isfinite(outer), between, beyond)
