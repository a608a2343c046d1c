"""Whether the data plainly contradicts an equation, and which term would mend it."""

from collections.abc import Sequence

import numpy as np

from pidsl.fit.correlation import Drift, drift_of
from pidsl.fit.objective import Observed
from pidsl.model.expression import Node
from pidsl.numerics.noise import NoiseModel
from pidsl.numerics.nonlinear import sum_of_squares
from pidsl.results.fit import Agreement, Mend

SURE = 1e-3  # the chance below which a misfit is not put down to noise
TOLERATED = 0.15  # of a response's variation: a law with a smaller misfit approximates it
WILD = 6  # standard deviations of the other rows
UNDERSTATED = 2  # error bars may be too small by this factor


def gains_of(residuals: np.ndarray, slopes: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The share of the squares that each column (terms, rows) takes, with the slots refitted."""
    columns = np.nan_to_num(columns * np.isfinite(columns).all(axis=1, keepdims=True))
    stacked, slopes = np.vstack([residuals, columns]), slopes[slopes.any(axis=1)]
    if len(slopes):
        _, sizes, axes = np.linalg.svd(slopes / np.abs(slopes).max(axis=1)[:, None], False)
        basis = axes[sizes > 1e-10 * sizes[0]]
        stacked = stacked - stacked @ basis.T @ basis
    rest, new = stacked[0], stacked[1:]
    is_new = sum_of_squares(new) > 1e-10 * sum_of_squares(columns)
    return np.asarray(is_new * (new @ rest) ** 2 / (sum_of_squares(new) * (rest @ rest) + 1e-300))


def best_mend(gains: np.ndarray, line: int, terms: Sequence[Node], freedom: float) -> Mend | None:
    """Of terms that gain equally, the first."""
    if not len(gains):
        return None
    best = int(gains.round(9).argmax())
    left = float(np.sqrt(max(1 - gains[best], 1e-16)))
    return mend_if_sure(Mend(line, terms[best], left), freedom, len(terms))


def mend_if_sure(mend: Mend, freedom: float, tried: int) -> Mend | None:
    """It must halve the squares, and do better than the best of so many would by chance."""
    from scipy.special import fdtrc

    if freedom < 2 or not mend.left**2 < 0.5:
        return None
    chance = tried * fdtrc(1, freedom - 1, (freedom - 1) * (1 / (mend.left**2 + 1e-300) - 1))
    return mend if chance < SURE else None


def error_of(one: Observed) -> float:
    """The misfit over the response's variation, both weighted."""
    weights = one.deviations**-2.0
    centred = one.measured - np.average(one.measured, weights=weights)
    whole = weights @ centred**2 or weights @ one.measured**2 or 1.0
    return float(np.sqrt(weights @ one.misfit**2 / whole))


def tolerable(error: float, systematic: float) -> bool:
    """The more of a misfit may be noise, the larger it must be to be plain."""
    return bool(error * systematic**2 < TOLERATED)


def is_gross(one: Observed, unknowns: float) -> bool:
    error = error_of(one)
    return error > TOLERATED and not tolerable(error, _shared(drift_of(one, unknowns)))


def _shared(drift: Drift) -> float:
    return drift.neighbours * (drift.chance < SURE)


def agreement_of(
    one: Observed, noise: NoiseModel, drift: Drift, unknowns: float, mend: Mend | None
) -> Agreement:
    """A misfit is systematic as far as neighbours share it, or as a term would remove it."""
    from scipy.special import chdtrc

    weights = one.deviations**-2.0
    squares, error = float(weights @ one.misfit**2), error_of(one)
    systematic = max(_shared(drift), 1 - mend.left**2 if mend else 0)
    holds = tolerable(error, systematic)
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
        drifts_along=drift.along if drift.chance < 0.01 else "",
        wild=() if systematic > 0.5 else _wild(one),
    )


def _wild(one: Observed) -> tuple[float, ...]:
    """The few measured values that lie far off the fit, the farthest first."""
    residuals = one.misfit / one.deviations
    sizes = np.abs(residuals - np.median(residuals))
    few = 1 + len(sizes) // 50
    usual = np.sqrt(np.mean(np.partition(sizes, -few)[:-few] ** 2)) if len(sizes) >= 12 else np.inf
    far = np.flatnonzero(sizes > WILD * max(usual, one.stated))
    return tuple(map(float, one.measured[far[np.argsort(-sizes[far])]][:20]))


def explained(observed: Sequence[Observed]) -> float:
    """r², as the mean over the responses."""
    shares = [np.mean(one.misfit**2) / (one.measured.var() or np.nan) for one in observed]
    return float(1 - np.mean(shares))
