"""Fit the values and the noise together."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pidsl.fit.objective import Objective, Observed, polish
from pidsl.fit.verdict import is_gross
from pidsl.numerics.noise import NoiseModel, description_length, noise_models

RESOLUTION = 1e-10  # of a response: a smaller misfit is round-off
ROUNDS = 8
WIDE = 3  # a response whose size varies by more than this may hide proportional noise
PLAUSIBLE = 3.0  # nats: a kind of noise that is less likely by more is ruled out


@dataclass(frozen=True, eq=False)
class Optimum:
    objective: Objective
    values: np.ndarray
    observed: list[Observed]
    noises: list[NoiseModel]

    @cached_property
    def slopes(self) -> np.ndarray:
        return np.asarray(self.objective.slopes(self.values[None])[0])

    @property
    def length(self) -> float:
        return float(np.nan_to_num(sum(noise.length for noise in self.noises), nan=np.inf))

    @property
    def varying(self) -> bool:
        return any(noise.share for noise in self.noises)


def likeliest(
    objective: Objective, values: np.ndarray, equal: bool, search: Callable[[Any], np.ndarray]
) -> list[tuple[Optimum, float]]:
    """Solutions with constant and with growing noise, and their probabilities, the likelier first.

    Equal weights leave the small values of a wide response unfitted, so their residuals cannot
    show that the noise is proportional. `search` gives the best values under relative weights.
    """
    constant = weighed(objective, values, varying=False)
    learnt = [one for one in constant.observed if not one.stated and not np.any(one.carried)]
    if equal or not learnt:
        return [(constant, 1.0)]
    objective, values = constant.objective, constant.values
    if any(map(_is_wide, learnt)):
        relative = lambda one: NoiseModel(0.0, _share(one)).deviations(one.measured)
        objective = objective.weighted(
            [
                relative(o) if o in learnt and _is_wide(o) else o.deviations
                for o in constant.observed
            ]
        )
        values = search(objective)
    elif all(_noises(one)[0].length < _noises(one)[1].length - PLAUSIBLE for one in learnt):
        return [(constant, 1.0)]
    varying = weighed(objective, values, varying=True)
    # Where the equation is plainly wrong, its misfit is no noise, and must not choose the weights.
    if not np.isfinite(varying.length) or any(is_gross(o, len(values)) for o in varying.observed):
        return [(constant, 1.0)]
    # Halved, since on few rows each kind has been tuned to the very residuals that judge it.
    lead = (constant.length - varying.length + _narrowing(constant, varying)) / 2
    first, second = (varying, constant) if lead > 0 else (constant, varying)
    doubt = 1 / (1 + np.exp(min(abs(lead), 50)))
    return [(first, 1 - doubt), (second, doubt)][: 1 + (abs(lead) < PLAUSIBLE)]


def _is_wide(one: Observed) -> bool:
    low, high = np.quantile(one.measured[:: 1 + len(one.measured) // 5000], [0.1, 0.9])
    return bool(low * high > 0 and not 1 / WIDE < high / low < WIDE)


def _share(one: Observed) -> float:
    return float(np.median(one.deviations) / np.abs(one.measured).mean())


def _narrowing(first: Optimum, second: Optimum) -> float:
    """How much more exactly the first must state its values, in nats.

    Without it, a few rows would favour the noise that lets the values fit the quietest ones.
    """
    if not len(first.values) or first.slopes.shape[1] > 100 * len(first.values):
        return 0.0
    lengths = np.linalg.norm(first.slopes, axis=1, keepdims=True) + 1e-300
    one, other = (np.linalg.svd(s.slopes / lengths, compute_uv=False) for s in (first, second))
    seen = one > 1e-5 * one[0]
    return float(np.nan_to_num(np.log(one[seen] / other[seen]).sum(), posinf=0))


def weighed(objective: Objective, values: np.ndarray, varying: bool) -> Optimum:
    """Reweight and refit in turn, from values that are near their best.

    With `varying`, the noise of at least one response grows with it.
    """
    for _ in range(ROUNDS):
        values = polish(objective, values).values[0]
        before = objective.compared(values)
        choices = [_noises(one) if varying else _noises(one, False) * 2 for one in before]
        gains = np.array([constant.length - grown.length for constant, grown in choices])
        noises = [pair[bool(gain > 0 or gain == gains.max())] for pair, gain in zip(choices, gains)]
        objective = objective.weighted([_deviations(*pair) for pair in zip(before, noises)])
        observed = objective.compared(values)
        ratios = np.concatenate([a.deviations / b.deviations for a, b in zip(observed, before)])
        # A common factor moves no minimum, unless a part of the noise is carried and stays.
        ratios = np.r_[ratios, [1] * any(np.any(one.carried) for one in observed)]
        if not ratios.max() > 1.01 * ratios.min():
            break
    return Optimum(objective, values, observed, noises)


class _LogNormal(NoiseModel):
    """Proportional noise that multiplies, and so never changes a sign."""


def _noises(one: Observed, both: bool = True) -> list[NoiseModel]:
    """The likeliest constant noise, and the likeliest that grows with the response."""
    if one.stated:
        return [NoiseModel(0.0, 0.0, description_length(one.misfit, one.deviations))] * (1 + both)
    least = RESOLUTION * (np.abs(one.measured).mean() or 1.0)
    if np.any(one.carried):
        return [_beside_errors_of_inputs(one, least)] * (1 + both)
    floor = float(np.sqrt(np.mean(one.misfit**2) + least**2))
    constant = NoiseModel(floor, 0.0, len(one.misfit) * (1 + np.log(2 * np.pi * floor**2)) / 2)
    if not both:
        return [constant]
    _, proportional, mixed = noise_models(one.misfit, _levels(one), RESOLUTION)
    if (ratios := one.measured / one.fitted).min() > 0:
        share = float(np.sqrt(np.mean(np.log(ratios) ** 2)) + RESOLUTION)
        saved = len(ratios) * np.log(proportional.share / share) - np.log(ratios).sum()
        proportional = (
            _LogNormal(0.0, share, proportional.length - saved) if saved > 0 else proportional
        )
    return [constant, min(proportional, mixed, key=lambda noise: noise.length)]


def _levels(one: Observed) -> np.ndarray:
    """The fitted values. A reading of exactly 0 is no surer than the smallest other reading."""
    if one.measured.all() or not one.measured.any():
        return one.fitted
    least = np.abs(one.measured[one.measured != 0]).min()
    return np.where(one.measured == 0, np.maximum(np.abs(one.fitted), least), one.fitted)


def _deviations(one: Observed, noise: NoiseModel) -> np.ndarray:
    if one.stated:
        return one.deviations
    if not isinstance(noise, _LogNormal):
        return noise.deviations(_levels(one))
    # With these weights, the fit is stationary just where the fit of the logarithms is.
    logs = np.log(one.measured / one.fitted)
    mean = np.where(np.abs(logs) > 1e-8, np.expm1(logs) / logs, 1)
    return np.asarray(noise.deviations(one.fitted) * np.sqrt(mean))


def _beside_errors_of_inputs(one: Observed, least: float) -> NoiseModel:
    """The constant noise that leaves a chi-square of 1 for each row (Paule and Mandel)."""
    from scipy.optimize import brentq

    excess = lambda floor: np.mean(one.misfit**2 / (floor**2 + one.carried)) - 1
    most = np.abs(one.misfit).max() + least
    floor = brentq(excess, least, most, xtol=least) if excess(least) > 0 else least
    return NoiseModel(floor, 0.0, description_length(one.misfit, np.sqrt(floor**2 + one.carried)))
