"""The peers, set up as someone who knows them would."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import sympy as sp
import xarray as xr

from benchmarks.scoring import Score, Terms, compare

# (whether columns and target are scaled to length 1, threshold)
SETTINGS = list(product((False, True), (1e-4, 3e-4, 0.001, 0.003, 0.01, 0.03, 0.05, 0.1, 0.2, 0.3)))


@dataclass(frozen=True)
class WeakFit:
    columns: np.ndarray
    target: np.ndarray
    names: list[str]

    def select(self, scaled: bool, threshold: float) -> np.ndarray:
        from pysindy import STLSQ

        norm = np.linalg.norm(self.target) if scaled else 1
        optimizer = STLSQ(threshold, alpha=1e-8, normalize_columns=scaled)
        return optimizer.fit(self.columns, self.target / norm).coef_[0] * norm


def weak_sindy(
    data: xr.Dataset, target: str = "u", degree: int = 2, order: int = 4, windows: int = 200
) -> WeakFit:
    """What is timed: PySINDy's weak library, and one selection. `target` is a product of fields."""
    import pysindy

    data = data.transpose(..., "t")
    axes = [data[axis].values for axis in data["u"].dims]
    np.random.seed(0)  # it draws its windows from the global generator
    library = pysindy.WeakPDELibrary(
        pysindy.PolynomialLibrary(degree, include_bias=False),
        derivative_order=order,
        spatiotemporal_grid=np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1),
        K=windows,
        H_xt=np.array([np.ptp(axis) / 10 for axis in axes]),
    )
    columns = library.fit_transform(np.stack([f.values for f in data.values()], axis=-1))
    left = np.prod([data[name].values for name in target.split("*")], axis=0)
    rates = library.convert_u_dot_integral(left[..., None])
    names = library.get_feature_names([f"[{name}]" for name in data])
    fit = WeakFit(np.asarray(columns), np.asarray(rates), names)
    fit.select(True, 0.1)
    return fit


def score_settings(truth: Terms, fit: WeakFit) -> list[Score]:
    """One score for each setting, all from the one library."""
    scores = []
    for setting in SETTINGS:
        numbers = fit.select(*setting)
        found = {_term(fit.names[i]): numbers[i] for i in np.flatnonzero(numbers)}
        scores.append(compare(found, truth))
    return scores


def _term(name: str) -> sp.Expr:
    """From PySINDy's "[u]^2 [v][u]_12" to u**2*v*u_xy."""
    term = sp.S.One
    for factor in name.split("[")[1:]:
        factor, _, power = factor.strip().replace("]", "").partition("^")
        term *= sp.Symbol(factor.translate(str.maketrans("123", "xyz"))) ** int(power or 1)
    return term


def best_setting(seeds: Sequence[list[Score]]) -> Sequence[Score]:
    """The seeds' scores under the one setting that is right most often, or else least wrong."""
    wrongness = lambda scores: (
        sum(not s.right for s in scores),
        sum(s.missing + s.extra for s in scores),
    )
    return min(zip(*seeds), key=wrongness)


def pint_groups(units: dict[str, str]) -> list[dict[str, Any]]:
    import pint

    return pint.get_application_registry().pi_theorem(units)
