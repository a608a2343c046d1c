"""Fit the values and the noise together."""

from dataclasses import dataclass

import numpy as np

from pidsl.fit.objective import Objective, Observed, polish
from pidsl.numerics.noise import NoiseModel, description_length, noise_models

RESOLUTION = 1e-10  # of a response: a smaller misfit is round-off
ROUNDS = 8
WIDE = 3  # a response whose size varies by more than this may hide proportional noise


@dataclass(frozen=True, eq=False)
class Solution:
    objective: Objective
    values: np.ndarray
    observed: list[Observed]
    noises: list[NoiseModel]

    @property
    def length(self) -> float:
        return float(np.nan_to_num(sum(noise.length for noise in self.noises), nan=np.inf))


def relative_deviations(observed: list[Observed]) -> list[np.ndarray] | None:
    """Deviations in proportion to the measured values, where those span a wide range.

    Equal weights leave the small values unfitted, so their residuals cannot show that the noise is
    proportional. A second fit must start from these.
    """

    def wide(one: Observed) -> bool:
        low, high = np.quantile(one.measured[:5000], [0.1, 0.9])
        return not one.stated and low * high > 0 and not 1 / WIDE < high / low < WIDE

    relative = NoiseModel(0.0, 0.1)
    if not any(map(wide, observed)):
        return None
    return [relative.deviations(o.measured) if wide(o) else o.deviations for o in observed]


def weighed(objective: Objective, values: np.ndarray, equal: bool) -> Solution:
    """Reweight and refit in turn, from values that are near their best."""
    for _ in range(ROUNDS):
        values = polish(objective, values).values[0]
        observed = objective.compared(values)
        noises = [_noise(one, equal) for one in observed]
        pairs = list(zip(observed, noises))
        new = [
            one.deviations if one.stated else noise.deviations(one.fitted) for one, noise in pairs
        ]
        objective, before = objective.weighted(new), observed
        observed = objective.compared(values)
        ratios = np.concatenate([a.deviations / b.deviations for a, b in zip(observed, before)])
        if not ratios.max() > 1.02 * ratios.min():  # a common factor moves no minimum
            break
    return Solution(objective, values, observed, noises)


def _noise(one: Observed, equal: bool) -> NoiseModel:
    if one.stated:
        return NoiseModel(0.0, 0.0, description_length(one.misfit, one.deviations))
    least = RESOLUTION * (np.abs(one.measured).mean() or 1.0)
    if np.any(one.carried):
        return _beside_errors_of_inputs(one, least)
    misfit = np.maximum(np.abs(one.misfit), least) if equal else one.misfit
    models = noise_models(misfit, one.fitted, RESOLUTION)
    return models[0] if equal else min(models, key=lambda noise: noise.length)


def _beside_errors_of_inputs(one: Observed, least: float) -> NoiseModel:
    """The constant noise that leaves a chi-square of 1 for each row (Paule and Mandel)."""
    from scipy.optimize import brentq

    excess = lambda floor: np.mean(one.misfit**2 / (floor**2 + one.carried)) - 1
    most = np.abs(one.misfit).max() + least
    floor = brentq(excess, least, most, xtol=least) if excess(least) > 0 else least
    return NoiseModel(floor, 0.0, description_length(one.misfit, np.sqrt(floor**2 + one.carried)))
