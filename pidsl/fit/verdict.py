"""Whether the data plainly contradicts an equation, and which term would mend it."""

from collections.abc import Sequence

import numpy as np

from pidsl.fit.correlation import Drift
from pidsl.fit.objective import Observed
from pidsl.model.expression import Node
from pidsl.numerics.linear import least_squares
from pidsl.numerics.noise import NoiseModel
from pidsl.numerics.nonlinear import sum_of_squares
from pidsl.results.fit import Agreement, Mend

SURE = 1e-3  # the chance below which a misfit is not put down to noise
TOLERATED = 0.2  # of a response's variation: a law with a smaller systematic misfit approximates it
UNDERSTATED = 2  # error bars may be too small by this factor


def best_mend(
    residuals: np.ndarray,
    slopes: np.ndarray,
    columns: np.ndarray,
    terms: Sequence[tuple[int, Node]],
    independent: float,
) -> Mend | None:
    """The term whose column (terms, rows) takes most from the residuals, with the slots refitted.

    Each term comes with the number of its equation. `independent` is what the rows are worth.
    """
    from scipy.special import fdtrc

    freedom = independent - len(slopes) - 1
    if freedom < 1 or not len(columns) or not residuals.any():
        return None
    columns = np.nan_to_num(columns * np.isfinite(columns).all(axis=1, keepdims=True))
    stacked = np.vstack([residuals, columns])
    if len(slopes):
        stacked = np.array([least_squares(slopes.T, row)[1] for row in stacked])
    rest, new = stacked[0], stacked[1:]
    is_new = sum_of_squares(new) > 1e-10 * sum_of_squares(columns)
    gains = is_new * (new @ rest) ** 2 / (sum_of_squares(new) * (rest @ rest) + 1e-300)
    best = int(gains.round(9).argmax())
    left = max(1 - float(gains[best]), 1e-16)
    chance = float(fdtrc(1, freedom, freedom * (1 / left - 1))) * len(columns)
    return Mend(*terms[best], np.sqrt(left)) if chance < SURE and left < 0.5 else None


def agreement_of(
    one: Observed, noise: NoiseModel, drift: Drift, unknowns: float, mend: Mend | None
) -> Agreement:
    """A misfit is systematic as far as neighbours share it, or as a term would remove it."""
    from scipy.special import chdtrc

    weights = one.deviations**-2.0
    centred = one.measured - np.average(one.measured, weights=weights)
    squares, whole = float(weights @ one.misfit**2), float(weights @ centred**2)
    error = np.sqrt(squares / (whole or float(weights @ one.measured**2) or 1.0))
    systematic = max(drift.neighbours * (drift.chance < SURE), 1 - mend.left**2 if mend else 0)
    holds = bool(systematic < 0.5 or error * np.sqrt(systematic) < TOLERATED)
    freedom = max(1.0, len(weights) - unknowns)
    if one.stated:
        holds = bool(squares < UNDERSTATED**2 * freedom or chdtrc(freedom, squares) > SURE)
    return Agreement(
        response=one.name,
        rows=len(weights),
        holds=holds,
        error=float(error),
        systematic=float(systematic),
        noise="stated" if one.stated else noise.kind,
        floor=float(noise.floor * np.sqrt(len(weights) / freedom)),
        share=float(noise.share * np.sqrt(len(weights) / freedom)),
        chi_square=squares / freedom if one.stated else 1.0,
        drifts_along=drift.along if drift.share else "",
        correlation=drift.neighbours,
    )


def explained(observed: Sequence[Observed]) -> float:
    """r², as the mean over the responses."""
    shares = [np.mean(one.misfit**2) / (one.measured.var() or np.nan) for one in observed]
    return float(1 - np.mean(shares))
