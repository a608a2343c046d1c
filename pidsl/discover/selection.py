"""Choose among subsets: a term stays only if it lowers the residual decisively.

A residual has two parts. Noise, which the twin rows measure, averages out over the windows, so
against it a small gain is already evidence. The rest is systematic (discretisation, calibration,
physics that is not in the library) and any term can soak some of it up, so against that part a
term must gain a large factor.
"""

from dataclasses import dataclass

import numpy as np

from pidsl.discover.dictionary import Dictionary, Subset
from pidsl.discover.subsets import Pool

SYSTEMATIC_SAMPLES = 12  # what a systematic residual is worth, in independent samples
GROSS_MISFIT = 120.0  # the evidence against a fit that explains nothing, beyond the above
TERM_PRICE = 5.0  # on the scale of a chi-square, beyond what the best of many gains by luck
PRECISION = 3e-7  # relative residuals below this are not told apart
SMALL_SHARE = 3e-3
MOST_TERMS = 30
PATIENCE = 3


@dataclass(frozen=True, eq=False)
class Solution:
    """In the dictionary's scaled units, where the target's square is 1."""

    subset: Subset
    coefficients: np.ndarray
    least: float  # the squared residual of plain least squares
    residual: float  # that of these coefficients
    noise: float  # the part of `residual` that noise explains


@dataclass(frozen=True)
class Evidence:
    samples: float
    noise: float

    @classmethod
    def of(cls, samples: float, residual: float, noise: float) -> "Evidence":
        """The twin is only a sample of the noise, so it gets the benefit of the doubt."""
        return cls(samples, max(min(residual, noise * (1 + 4 * np.sqrt(2 / samples))), 1e-300))

    def loss(self, residual: float) -> float:
        """Differences of this are on the scale of a chi-square."""
        weight = 1 / (1 / self.samples + 1 / SYSTEMATIC_SAMPLES)
        excess, unit = residual - self.noise, self.noise / self.samples + PRECISION**2 / weight
        if excess <= 0:
            return float(excess / unit)
        # Errors of a few percent are common, but one near the target's size means missing terms.
        gross = (
            GROSS_MISFIT * np.sqrt(residual) * (1 - self.noise / residual) / (1 + 50 / self.samples)
        )
        return float(weight * np.log1p(excess / weight / unit) + gross)


def solve(dictionary: Dictionary, subset: Subset) -> Solution:
    """Least squares, corrected for the noise in the columns, which shrinks their coefficients."""
    chosen = np.array([subset], dtype=int)
    frame, triangle = np.linalg.qr(dictionary.columns(chosen)[0])
    fitted = frame.T @ dictionary.target
    least = float(((dictionary.target - frame @ fitted) ** 2).sum())
    inverse = np.linalg.pinv(triangle, rcond=1e-14) if subset else triangle
    noise = dictionary.columns(chosen, noise=True)[0] @ inverse
    gram = noise.T @ noise
    unexplained = dictionary.target_noise - noise @ fitted
    # Never remove more noise than the residual has room for, or most of a column.
    share = min(
        1,
        least / max(unexplained @ unexplained, 1e-300),
        0.5 / max(np.linalg.norm(gram, 2) if subset else 0, 1e-300),
    )
    shift = np.linalg.solve(np.eye(len(gram)) - share * gram, -share * noise.T @ unexplained)
    unexplained = unexplained - noise @ shift
    return Solution(
        subset,
        inverse @ (fitted + shift),
        least,
        least + float(shift @ shift),
        float(unexplained @ unexplained),
    )


def price(dictionary: Dictionary, solution: Solution, candidates: int) -> float:
    """Tiny terms cost more, since the errors of a simulation look just like them."""
    luck = 2 * np.log(1 + candidates / 3)
    tiny = np.log10(np.maximum(1, SMALL_SHARE / np.maximum(np.abs(solution.coefficients), 1e-12)))
    return float((TERM_PRICE + luck + dictionary.cost[list(solution.subset)] + 6 * tiny).sum())


class Selection:
    """The best solution of each size, and the one that the evidence picks."""

    def __init__(self, dictionary: Dictionary) -> None:
        self.dictionary, self.pool = dictionary, Pool(dictionary)
        self.solutions = [solve(dictionary, ())]
        self._prices = [0.0]
        most = int(min(MOST_TERMS, max(1, dictionary.independent / 3)))
        self._consider(self._promising(most))
        self._choose()
        for size in range(1, most + 1):
            if self._enough(size) or not self.pool.grow(size):
                break
            self._consider(self.pool.leaders(size, 2))
            self._consider([s for smaller in range(1, size) for s in self.pool.best(smaller)])
            self._choose()

    def _promising(self, most: int) -> list[Subset]:
        """Of the subsets that the pool starts with, the one after which little more is gained."""
        found = self.pool.residuals
        score = lambda size: np.log(min(found[size].values()) + PRECISION**2) + size
        return self.pool.leaders(min((n for n in found if n <= most and found[n]), key=score), 1)

    def _consider(self, subsets: list[Subset]) -> None:
        for subset in subsets:
            if all(subset != solution.subset for solution in self.solutions):
                self.solutions.append(solve(self.dictionary, subset))
                self._prices.append(
                    price(self.dictionary, self.solutions[-1], len(self.dictionary.term_costs))
                )

    def _enough(self, size: int) -> bool:
        """Stop a little beyond the choice, unless even all the columns together gain much more."""
        beyond = size - 1 - len(self.best.subset)
        room = self.evidence.loss(self.best.least) - self.evidence.loss(self.pool.floor)
        if self.pool.floor and room < TERM_PRICE * 2 * (beyond + 1):
            return beyond >= 1
        if beyond < PATIENCE:
            return False
        then, now = (min(self.pool.residuals[n].values()) for n in (size - 1 - PATIENCE, size - 1))
        falling = (
            now < then / 2 and self.evidence.loss(then) - self.evidence.loss(now) > 2 * TERM_PRICE
        )
        return not falling and beyond >= PATIENCE * (2 if self.pool.floor else 1)

    def inflated(self, residual: float, size: int) -> float:
        """What a residual would be on new windows."""
        samples = self.dictionary.independent
        return residual * samples / max(samples - size, 1)

    def _choose(self) -> None:
        finest = min(self.solutions, key=lambda s: self.inflated(s.least, len(s.subset)))
        residual = self.inflated(finest.least, len(finest.subset))
        self.evidence = Evidence.of(self.dictionary.independent, residual, finest.noise)
        loss = lambda s, value: self.evidence.loss(self.inflated(value, len(s.subset)))
        scores = [loss(s, s.least) + p for s, p in zip(self.solutions, self._prices)]
        first = self.solutions[int(np.argmin(scores))]
        # A term can also lower the residual by cancelling another's noise. That earns nothing.
        reference, fair = min(first.noise, first.residual), []
        for s, cost in zip(self.solutions, self._prices):
            cancelled = reference * (1 - s.noise / max(first.noise, 1e-300))
            within = set(s.subset) <= set(first.subset)
            fair.append(loss(s, s.residual + cancelled) + cost if within else np.inf)
        self.best, self.scores = self.solutions[int(np.argmin(fair))], scores

    @property
    def pilot(self) -> Solution:
        """A solution whose residual shows the data's errors. If the best leaves much, it may lack
        a term, and the choice at a third of the price is safer."""
        discounted = np.array(self.scores) - np.array(self._prices) * 2 / 3
        return self.best if self.best.least < 0.1 else self.solutions[int(discounted.argmin())]

    def by_size(self) -> list[Solution]:
        ranked = sorted(zip(self.scores, range(len(self.scores))), reverse=True)
        found = {len(self.solutions[i].subset): self.solutions[i] for _, i in ranked}
        found[len(self.best.subset)] = self.best
        return [found[size] for size in sorted(found) if size]
