"""Linearise every step of a path at once, by the Hermite-Simpson rule.

The rule is of fourth order and implicit. It starts from both ends of a step, so a poor law cannot
run away within one, and a stiff law needs no short steps where its solution is smooth.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from pidsl.model.polynomial import Polynomial
from pidsl.shooting.equations import Equations
from pidsl.shooting.nodes import Nodes, Points, before

NUDGE = 1e-6  # of a state's or an unknown's size, for a difference quotient
SWAMPED = 1e13  # added to 1 in a step's matrix, it could leave that singular


@dataclass(frozen=True, eq=False)
class Linearisation:
    """To first order, changes of the path (nodes, states + sensors) and of the unknowns obey

    change[k] = defects[k] + transitions[k] @ change[k - 1] + unknowns' change @ slopes[:, k]
                + gains[k] @ (the error of the rates, integrated over the step).
    """

    nodes: Nodes
    defects: np.ndarray
    transitions: np.ndarray
    slopes: np.ndarray
    gains: np.ndarray
    bends: np.ndarray  # the gains of what an error of the rates does to the step's middle
    middles: np.ndarray  # the states there
    rates: np.ndarray  # at the nodes
    curvature: np.ndarray  # the second difference of the rates over each step

    def response(self, state: int, at_ends: np.ndarray, at_middles: np.ndarray) -> np.ndarray:
        """The slopes that terms (terms, nodes) would have, if added to one state's rate."""
        starts = before(at_ends.T).T
        area, fall = (starts + 4 * at_middles + at_ends) * (self.nodes.steps / 6), starts - at_ends
        slopes = np.empty((*area.shape, self.gains.shape[1]))
        for i in range(slopes.shape[2]):
            slopes[:, :, i] = area * self.gains[:, i, state] + fall * self.bends[:, i, state]
        return slopes


def linearise(
    equations: Equations,
    nodes: Nodes,
    path: np.ndarray,
    values: np.ndarray,
    sizes: np.ndarray,
    lean: float = 0.0,
) -> Linearisation:
    """`sizes` holds how much each state and sensor varies.

    With a `lean` from 1/2 to 1, a step uses only the rates at its ends, and gives the later one
    that weight. That is crude, but holds a law so stiff that the finer rule's middles fly off.
    """
    count, h = len(equations.states), nodes.steps[:, None]
    states, eye, hh = path[:, :count], np.eye(count), h[:, :, None]
    slopes_of = lambda parts, at, now: _slopes(equations, parts, at, now, values, sizes[:count])
    both, slopes = slopes_of(equations.rates + equations.sensors, nodes.ends, states)
    rates, at_end = both[:, :count], slopes[:, :count]
    middles = (before(states) + states) / 2 + h / 8 * (before(rates) - rates)
    middle_rates, at_middle = slopes_of(equations.rates, nodes.middles, middles)
    bend, at_start = hh**2 / 12 * at_middle[..., :count], before(at_end)
    by_start = hh / 6 * (at_start + 2 * at_middle) + bend @ at_start
    by_end = hh / 6 * (at_end + 2 * at_middle) - bend @ at_end
    mean_rates = (before(rates) + 4 * middle_rates + rates) / 6
    if lean:
        by_start, by_end = (1 - lean) * hh * at_start, lean * hh * at_end
        mean_rates = (1 - lean) * before(rates) + lean * rates
    pulls = np.nan_to_num(by_end[..., :count])
    lost = (np.abs(pulls * eye) > SWAMPED).any(axis=(1, 2), keepdims=True)
    gains = np.full(pulls.shape, np.nan)
    with suppress(np.linalg.LinAlgError):  # a path that has flown off
        gains = np.where(lost, np.nan, np.linalg.inv(eye - pulls * ~lost))
    if equations.sensors:
        gains = np.concatenate([gains, slopes[:, count:, :count] @ gains], axis=1)
    misses = before(states) - states + h * mean_rates
    linked = gains * ~nodes.fresh[:, None, None]
    defects = np.einsum("kij,kj->ki", linked, misses)
    defects[:, count:] += both[:, count:] - path[:, count:]
    transitions = np.zeros((*path.shape, path.shape[1]))
    transitions[..., :count] = linked @ (eye + by_start[..., :count])
    by_unknowns = linked @ (by_start + by_end)[..., count:]
    by_unknowns[:, count:] += slopes[:, count:, count:]
    curvature = before(rates) - 2 * middle_rates + rates
    return Linearisation(
        nodes=nodes,
        defects=defects,
        transitions=transitions,
        slopes=by_unknowns.transpose(2, 0, 1),
        gains=gains,
        bends=gains @ bend,
        middles=middles,
        rates=rates,
        curvature=curvature * ~nodes.fresh[:, None],
    )


def _slopes(
    equations: Equations,
    parts: tuple[Polynomial, ...],
    points: Points,
    states: np.ndarray,
    values: np.ndarray,
    sizes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The parts' values (points, parts) and slopes (points, parts, states + unknowns)."""
    count, offsets = len(sizes), NUDGE**0.5 * np.abs(states).max(axis=0)
    nudges = NUDGE * np.r_[sizes + offsets, np.where(values != 0, np.abs(values), 1)]
    moves = np.vstack([0 * nudges, np.diag(nudges)])
    moved = states.T[:, None] + moves.T[:count, :, None]
    evaluate = equations.at(points, moved, values + moves[:, count:])
    found = np.empty((len(parts), *moved.shape[1:]))
    for place, part in zip(found, parts):
        place[...] = evaluate(part)
    return found[:, 0].T, ((found[:, 1:] - found[:, :1]) / nudges[:, None]).transpose(2, 0, 1)


def interpolated(
    steps: Linearisation, path: np.ndarray, step: np.ndarray, along: np.ndarray
) -> np.ndarray:
    """The rule's own cubic, part of the way along some steps. Readings follow straight lines."""
    s, count = along[:, None], steps.rates.shape[1]
    start, end, h = before(path)[step], path[step], steps.nodes.steps[step, None]
    rise, between = (end - start)[:, :count], start + s * (end - start)
    leaving, arriving = h * before(steps.rates)[step] - rise, h * steps.rates[step] - rise
    between[:, :count] += s * (1 - s) * ((1 - s) * leaving - s * arriving)
    return between
