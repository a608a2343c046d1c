"""Remove the bias that noise puts into products: the mean of (u + noise)^2 is u^2 + variance."""

from fractions import Fraction
from functools import lru_cache
from itertools import product

import numpy as np

from pidsl.model.polynomial import Atom, Monomial, Polynomial
from pidsl.numerics.stencils import differences
from pidsl.weak.by_parts import holds_field
from pidsl.weak.grid.layout import GridLayout
from pidsl.weak.grid.survey import NEGLIGIBLE

FUNCTION_TERMS = 2  # of the series, for sin and the like; it ends by itself for a polynomial


def noisy_fields(layout: GridLayout) -> frozenset[str]:
    surveys = layout.surveys.items()
    return frozenset(n for n, s in surveys if s.white and s.noise > NEGLIGIBLE * s.deviation)


@lru_cache(maxsize=20_000)
def unbiased(
    factors: Monomial, noisy: frozenset[str]
) -> tuple[tuple[Monomial, tuple[Atom, ...], float], ...]:
    """Wick's ordering: terms whose sum has the noise-free value as its mean under Gaussian noise.

    Each is a product, the pairs of atoms whose covariances multiply it, and a number.
    """
    measured = [factor for factor in factors if holds_field(factor[0])]
    smooth = all(not atom.function and isinstance(p, int) and p > 0 for atom, p in measured)
    layer: dict[tuple[Atom, ...], Polynomial] = {(): Polynomial({factors: 1})}
    terms = dict(layer)
    for depth in range(1, 7 if smooth else FUNCTION_TERMS + 1):
        grown: dict[tuple[Atom, ...], Polynomial] = {}
        for pairs, part in layer.items():
            atoms = sorted({atom for atom in part.atoms() if atom.name in noisy})
            for a, b in product(atoms, repeat=2):
                odd = any((m + n) % 2 for m, n in zip(a.orders, b.orders))
                if a.name == b.name and not odd and (second := part.partial(a).partial(b)):
                    key = (*pairs, *sorted((a, b)))
                    grown[key] = grown.get(key, Polynomial()) + second.scaled(
                        Fraction(-1, 2 * depth)
                    )
        terms |= (layer := grown)
    return tuple(
        (m, pairs, float(c)) for pairs, part in terms.items() for m, c in part.terms.items()
    )


def covariance(layout: GridLayout, a: Atom, b: Atom) -> float:
    """Of the noise in two derivatives of one field, from its spectrum along each axis."""
    survey = layout.surveys[a.name]
    total = survey.noise**2
    for windows, spectrum, m, n in zip(layout.windows, survey.spectra, a.orders, b.orders):
        if m or n:
            waves = spectrum.waves
            step = np.median(np.diff(windows.grid))
            left, right = (_response(order, windows.reach, waves) / step**order for order in (m, n))
            total *= float((left * right.conj()).real @ spectrum.colour)
    return total


def _response(order: int, reach: int, waves: np.ndarray) -> np.ndarray:
    if not order:
        return np.ones_like(waves)
    row = differences(np.arange(2.0 * reach + 1), order, reach).weights[reach]
    return np.polyval(row[::-1], np.exp(1j * waves)) * np.exp(-1j * reach * waves)
