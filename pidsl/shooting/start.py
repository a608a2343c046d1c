"""A first path through the samples, before anything is known of the law."""

import numpy as np

from pidsl.numerics.noise import likeliest_noise
from pidsl.numerics.stencils import rough_part, roughness
from pidsl.shooting.equations import Equations
from pidsl.shooting.nodes import Nodes
from pidsl.shooting.regression import Trajectory
from pidsl.shooting.settling import FINEST, QUIETEST

LEEWAY = 0.6  # of the variance that differences show, the least that the noise may have
FEWEST_DIFFERENCES = 20
MEDIAN_SIZE = 0.6745  # of normal noise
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
    rough = np.column_stack([_rough_variances(nodes, path[:, i], i) for i in range(len(sizes))])
    floors = np.maximum(rough * LEEWAY, (FINEST * sizes) ** 2)
    variances = np.where(rough.any(axis=0), rough, (FIRST_NOISE * sizes) ** 2)
    variances = np.where(np.isnan(nodes.stated), variances, nodes.stated)
    variances = np.maximum(
        variances, np.maximum(FINEST * sizes, QUIETEST * rough.mean(axis=0) ** 0.5) ** 2
    )
    drift = (FIRST_NOISE * sizes[: len(equations.states)]) ** 2 / step * equations.forced
    ceilings = np.maximum([_ceiling(nodes, i) for i in range(len(sizes))], 2 * floors.mean(axis=0))
    values = np.asarray(values, dtype=float)
    return Trajectory(nodes, path, values, sizes, variances, drift, floors, ceilings)


def _differences(nodes: Nodes, column: int, order: int) -> tuple[np.ndarray, np.ndarray]:
    """Within each stretch, scaled so that noise keeps its size; and their middle samples."""
    seen = nodes.seen[:, column]
    samples, stretch = nodes.samples[seen, column], np.cumsum(nodes.fresh)[seen]
    if len(samples) <= order:
        return np.zeros(0), np.zeros(0)
    times = np.cumsum(nodes.steps + nodes.fresh * (nodes.steps.max() or 1))[seen]
    whole = stretch[order:] == stretch[:-order]
    rough = rough_part(samples, roughness(times, order))
    return rough[whole], samples[order // 2 : -order // 2][whole]


def _rough_variances(nodes: Nodes, values: np.ndarray, column: int) -> np.ndarray:
    """The noise that high differences show, whatever the law; zero if they still show signal.

    Noise looks the same under differences of any order, and what is left of a signal keeps falling.
    """
    rough = [_differences(nodes, column, order) for order in (6, 8)]
    if len(rough[1][0]) < FEWEST_DIFFERENCES:
        return 0 * values
    noise = likeliest_noise(*rough[1])
    coarse, fine = (np.median(np.abs(r) / noise.deviations(m)) / MEDIAN_SIZE for r, m in rough)
    return np.nan_to_num(noise.deviations(values) * fine * (fine > 0.8 * coarse)) ** 2


def _ceiling(nodes: Nodes, column: int) -> float:
    """Noise cannot be rougher than the samples are. A poor law would call the signal noise."""
    rough = _differences(nodes, column, 4)[0]
    return float(np.mean(rough**2) * (1 + 10 / len(rough) ** 0.5)) if len(rough) > 3 else np.inf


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
