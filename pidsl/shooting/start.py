"""A first path through the samples, before anything is known of the law."""

import numpy as np

from pidsl.shooting.equations import Equations
from pidsl.shooting.nodes import Nodes
from pidsl.shooting.regression import Trajectory
from pidsl.shooting.settling import FINEST

FIRST_NOISE = 0.03  # of a signal's size; settling soon finds the true level


def first_trajectory(
    equations: Equations, nodes: Nodes, values: np.ndarray, guess: np.ndarray | None = None
) -> Trajectory:
    """Straight lines between the samples, with a large allowance for the law's error.

    A state with no samples follows `guess`, a path; with none it is the rate of the state before.
    """
    path = np.zeros(nodes.samples.shape) if guess is None else np.array(guess)
    stretch, step = np.cumsum(nodes.fresh), nodes.steps.mean() or 1.0
    sizes = np.ones(path.shape[1])
    for i, seen in enumerate(nodes.seen.T):
        if seen.any():
            path[:, i] = bridged(nodes.samples[:, i], nodes.times, stretch)
        own = path[:, i].std() or np.abs(path[:, i]).max()
        sizes[i] = own or (sizes[i - 1] / step if guess is None and not seen.any() else 1.0)
    stated = np.maximum(nodes.stated, (FINEST * sizes) ** 2)
    variances = np.where(np.isnan(stated), (FIRST_NOISE * sizes) ** 2, stated)
    drift = (FIRST_NOISE * sizes[: len(equations.states)]) ** 2 / step * equations.forced
    return Trajectory(nodes, path, np.asarray(values, dtype=float), sizes, variances, drift)


def bridged(samples: np.ndarray, times: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """Gaps filled linearly within each stretch, and by the nearest sample at its ends."""
    places, seen = np.arange(len(samples)), np.isfinite(samples)
    last = np.maximum.accumulate(np.where(seen, places, 0))
    following = np.minimum.accumulate(np.where(seen, places, places[-1])[::-1])[::-1]
    has_last, has_next = (seen[end] & (stretch[end] == stretch) for end in (last, following))
    last, following = np.where(has_last, last, following), np.where(has_next, following, last)
    along = (times - times[last]) / np.maximum(times[following] - times[last], 1e-300)
    filled = samples[last] + (samples[following] - samples[last]) * along * (last != following)
    return np.where(has_last | has_next, filled, np.nanmean(samples))
