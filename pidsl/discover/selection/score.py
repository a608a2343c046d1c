"""The one score: minus twice the logarithm of a law's posterior probability. Lower is better.

It is a loss for the residual and a price for the law. A residual has two parts. Noise, which the
twin rows measure, averages out over the rows, so against it a small gain is already evidence. The
rest is systematic (discretisation, calibration, physics that is not in the library), and any term
can soak some of it up, so it is worth only a few samples. The price is the terms' prior cost, and
the length of their coefficients at the precision that the data supports (Occam's factor).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pidsl.discover.selection.dictionary import Dictionary, Subset

SYSTEMATIC_SAMPLES = 12  # what a systematic residual is worth, in independent samples
GROSS_MISFIT = 120.0  # the evidence against a fit that explains nothing, beyond the above
USUAL_SHARE = 0.03  # of the target; a far smaller term looks like an error of the data


@dataclass(frozen=True, eq=False)
class Solution:
    """In the dictionary's scaled units, where the target's square is 1."""

    subset: Subset
    coefficients: np.ndarray
    residual: float  # the square that these coefficients leave
    noise: float  # the part of `residual` that noise explains
    expected: float  # the square that they would leave on new rows
    cost: float
    spans: tuple[float, ...]  # for each fitted number, the square over which it might have ranged
    inverse: np.ndarray  # of the columns' triangular factor


def solve(dictionary: Dictionary, subset: Subset) -> Solution:
    """Least squares, corrected for errors in the variables, which shrink their coefficients."""
    subset = tuple(sorted(subset, key=dictionary.cost.__getitem__))
    chosen = np.array([subset], dtype=int)
    frame, triangle = np.linalg.qr(dictionary.columns(chosen)[0])
    fitted = frame.T @ dictionary.target
    least = float(((dictionary.target - frame @ fitted) ** 2).sum())
    regular = np.abs(np.diag(triangle)).min(initial=1) > 1e-7  # pinv is several times slower
    inverse = np.linalg.inv(triangle) if regular else np.linalg.pinv(triangle, rcond=1e-14)
    noise = dictionary.columns(chosen, noise=True)[0] @ inverse
    gram, left = noise.T @ noise, dictionary.target_noise - noise @ fitted
    # Never remove more noise than the residual has room for, or most of a column.
    share = min(1, least / max(left @ left, 1e-300), 0.5 / (np.linalg.norm(gram) + 1e-300))
    shift = np.linalg.solve(np.eye(len(gram)) - share * gram, -share * noise.T @ left)
    left = left - noise @ shift
    # A term can lower the residual by cancelling the target's noise. That earns nothing.
    samples, numbers = dictionary.independent, dictionary.numbers[dictionary.term[chosen[0]]]
    cancelled = max(0, _at_most(samples, dictionary.target_noise_square - left @ left))
    spans = fitted**2 + (USUAL_SHARE * np.diag(triangle)) ** 2
    return Solution(
        subset=subset,
        coefficients=inverse @ (fitted + shift),
        residual=least + float(shift @ shift),
        noise=float(left @ left),
        expected=(least + cancelled) * samples / max(samples - numbers.sum(), 1),
        cost=float(dictionary.cost[chosen].sum()),
        spans=tuple(np.repeat(spans, numbers).tolist()),
        inverse=inverse,
    )


def _at_most(samples: float, noise: float) -> float:
    """The twin is only a sample of the noise, so it gets the benefit of the doubt."""
    return float(noise * (1 + 4 * math.sqrt(2 / samples)))


def excess(samples: float, residual: float, noise: float) -> float:
    """The part of a squared residual that noise cannot explain."""
    return max(0.0, residual - _at_most(samples, noise))


@dataclass(frozen=True)
class Evidence:
    """What residuals mean, as the closest fit to some rows shows it."""

    samples: float
    noise: float  # the square that even the true law would leave
    precision: float  # squares below this are not told apart
    closest: float

    @classmethod
    def of(cls, dictionary: Dictionary, solutions: Sequence[Solution]) -> "Evidence":
        closest, samples = min(solutions, key=lambda s: s.expected), dictionary.independent
        noise = _at_most(samples, max(closest.noise, dictionary.target_noise_square))
        return cls(samples, min(closest.expected, noise), dictionary.precision, closest.expected)

    @property
    def _worth(self) -> float:
        return 1 / (1 / self.samples + 1 / SYSTEMATIC_SAMPLES)

    def unit(self, residual: float) -> float:
        """The change in a residual of this size that is worth a chi-square of 1."""
        systematic = max(0, residual - self.noise) + self.precision
        return self.noise / self.samples + systematic / self._worth

    def loss(self, residual: Any) -> Any:
        beyond = residual - self.noise
        plain, systematic = beyond / self.unit(0), np.maximum(beyond, 0)
        # Errors of a few percent are common, but one near the target's size means missing terms.
        gross = GROSS_MISFIT * systematic / np.sqrt(residual + 1e-300) / (1 + 50 / self.samples)
        return (
            np.minimum(plain, 0)
            + self._worth * np.log1p(np.maximum(plain, 0) / self._worth)
            + gross
        )

    def price(self, solution: Solution) -> float:
        unit = self.unit(self.closest)
        return solution.cost + sum(math.log1p(span / unit) for span in solution.spans)
