"""Where the data leaves unknowns free, find the combinations of them that it does fix."""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from pidsl.fit.objective import SHARED
from pidsl.fit.profiles import refitted
from pidsl.fit.uncertainty import Uncertainty
from pidsl.fit.weighting import Optimum
from pidsl.model.expression import Node, call, name, power, total
from pidsl.model.expression import product as product_of
from pidsl.model.model import Model
from pidsl.numerics.nonlinear import sum_of_squares
from pidsl.results.estimate import Estimate
from pidsl.results.fit import Combination

MOST_FREE = 6
STRIDE = 2.0  # each free unknown is multiplied by this, to walk along the valley
TIGHT = 0.3  # of a combination that is fixed: its margin, and its change on that walk


def fixed_combinations(
    model: Model, solution: Optimum, known: Uncertainty, free: np.ndarray
) -> list[Combination]:
    """Products and sums of a few of the `free` slots that keep their value on the valley."""
    objective, values = solution.objective, solution.values
    slots = objective.slots
    free = np.array([i for i in free if slots.runs[i] == SHARED and values[i]][:MOST_FREE], int)
    if len(free) < 2:
        return []
    walked = _along_the_valley(solution, known, free)
    found: list[Combination] = []
    gradients = np.zeros((0, len(values)))
    for chosen, weights, is_sum in _candidates(model, [slots.names[i] for i in free]):
        own = free[chosen]
        points = np.vstack([values, walked])[:, own]
        value, *others = points @ weights if is_sum else (points**weights).prod(axis=1)
        gradient = np.zeros(len(values))
        gradient[own] = weights if is_sum else value * weights / values[own]
        margin = known.band(gradient[:, None])[0]
        change = np.abs(np.array(others) - value).max(initial=0)
        steady = change <= (1e-4 * abs(value) if known.flat[own].all() else TIGHT * abs(value))
        stacked = np.vstack([gradients, gradient * values / value]) if value else gradients
        is_new = np.linalg.matrix_rank(stacked, 1e-6) > len(gradients)
        if len(walked) and steady and is_new and margin < TIGHT * abs(value):
            gradients, names = stacked, [slots.names[i] for i in own]
            found.append(_combination(model, names, weights, is_sum, Estimate(value, margin)))
    return found


def _along_the_valley(solution: Optimum, known: Uncertainty, free: np.ndarray) -> np.ndarray:
    """Other values that fit about as well."""
    objective, best = solution.objective, solution.values
    pinned = np.repeat(free, 2)
    starts = np.tile(best, (len(pinned), 1))
    starts[np.arange(len(pinned)), pinned] *= np.tile([STRIDE, 1 / STRIDE], len(free))
    starts = np.clip(starts, *objective.slots.bounds)
    values, squares = refitted(objective, starts, pinned, 40, 1e-10)
    rise = np.nanmax(np.diag(known.reach) / (np.diag(known.plain) + 1e-300))
    return np.asarray(values[squares <= sum_of_squares(objective.residuals(best[None]))[0] + rise])


def _candidates(model: Model, names: list[str]) -> Iterator[tuple[list[int], np.ndarray, bool]]:
    """The simplest first: which names, their powers or signs, and whether they are summed."""
    for size, others in ((2, (1, -1)), (3, (1, -1)), (2, (2, -2, 0.5, -0.5)), (4, (1, -1))):
        for chosen in map(list, combinations(range(len(names)), size)):
            alike = len({model.owners[names[i]].dimension for i in chosen}) == 1
            for rest in product(others, repeat=size - 1):
                weights = np.array([1, *rest]) / min(1, *map(abs, rest))
                yield chosen, weights.astype(int), False
                if alike and 1 in others:
                    yield chosen, weights.astype(int), True


def _combination(
    model: Model, names: list[str], weights: np.ndarray, is_sum: bool, estimate: Estimate
) -> Combination:
    """In the unit that the declared ones make."""
    units, pairs = [model.owners[key].unit for key in names], list(zip(names, map(int, weights)))
    if is_sum:
        node: Node = total(name(key) if w > 0 else call("neg", name(key)) for key, w in pairs)
        shifted = estimate.value - sum(unit.offset * w for unit, w in zip(units, weights))
        scaled = Estimate(float(shifted), estimate.margin).scaled(1 / units[0].factor)
        return Combination(node, scaled, units[0].text)
    node = product_of(power(name(key), w) for key, w in pairs)
    text = product_of(
        power(name(f"({u.text})" if set(u.text) & set("*/^ ") else u.text), w)
        for u, (_, w) in zip(units, pairs)
        if u.text != "1"
    )
    factor = np.prod([unit.factor**w for unit, (_, w) in zip(units, pairs)])
    plain = str(text)[1:-1] if text.op == "name" and str(text)[0] == "(" else str(text)
    return Combination(node, estimate.scaled(1 / float(factor)), plain)
