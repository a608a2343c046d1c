"""Which fitted formulas deserve to be called a law, and which of those to report."""

import numpy as np

from .dictionary import lattice
from .fitting import Fit, Problem, fit, rms
from .snapping import Snapped, fixed_bits, snap
from .terms import Groups, Term, evaluate, is_coefficient, size, walk

FINALISTS = 4  # of each batch of proposals
DECISIVE_BITS = 5  # the lead that a formula of more than two parts needs over a different one
LONG_SNAPS = 2  # snapping a long formula is slow, and a third is one more series approximation
TELLING_ROWS = 50  # with fewer, a residual cannot show whether it is noise
STEEPEST = 12  # a higher power fits only the last few rows
CLEAN_DIGITS = 4  # so close a match is no accident, even for a flexible formula


def smooth_basis(groups: Groups) -> np.ndarray:
    """Orthonormal rows that span the slowly varying functions of the groups' ranks."""
    ranks = np.array([np.searchsorted(np.sort(c), c) for c in groups.values.T]) / groups.rows
    orders = lattice(groups.count, 40 * 2**groups.count)
    orders = orders[(orders >= 0).all(axis=1)][: min(groups.rows // 4 + 1, 60)]
    waves = np.cos(np.pi * orders[:, :, None] * ranks).prod(axis=1)
    strengths, mixtures = np.linalg.eigh(waves @ waves.T)
    kept = strengths > 1e-8 * strengths[-1]
    return (mixtures[:, kept] / np.sqrt(strengths[kept])).T @ waves


def interpolation_errors(points: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The densest third of the points, and the leave-one-out errors of a Gaussian kernel's fit."""
    centred = points - points.mean(axis=0)
    white = np.linalg.svd(centred / (centred.std(axis=0) + 1e-300), full_matrices=False)[0]
    distances = len(white) * np.mean([(c[:, None] - c) ** 2 for c in white.T], axis=0)
    inverse = np.linalg.inv(np.exp(-distances) + 1e-8 * np.eye(len(white)))
    dense = np.argsort(-inverse.diagonal())[: len(white) // 3 + 1]
    return dense, values @ inverse / inverse.diagonal()


def has_odd_power(term: Term, count: int) -> bool:
    """Whether the term holds a power with which a curve can be bent at will.

    That is any power but a half, a high power of a call, or a root of a call with a fitted rate.
    """
    bent = (
        abs(power) > 4 or power % 1 and function != "bracket" and abs(inner[-1].numbers[0]) != 1
        for (function, inner), power in zip(term.calls, term.numbers[count + 1 :])
    )
    return bool((2 * term.numbers[1:] % 1).any() or any(bent))


class Verdict:
    """Keeps the proposals that fit every row about as well as `error`, and are not contrived."""

    def __init__(self, problem: Problem, error: float) -> None:
        self.problem, self.error = problem, max(error, 10 * problem.floor)
        self.rows = problem.groups.rows
        self.signal = rms(problem.target * problem.weight)
        mean = np.average(problem.target, weights=problem.weight**2)
        self.variation = rms((problem.target - mean) * problem.weight)
        self.basis = smooth_basis(problem.groups)
        self.laws: list[Snapped] = []
        self.long_snaps = 0

    def consider(self, fits: list[Fit]) -> None:
        """Refit the most promising proposals to all rows, and keep those that hold up."""
        near = [each for each in fits if each.error < 1.5 * self.error and not self.loose(each)]
        for proposal in sorted(near, key=self.promise)[:FINALISTS]:
            full = fit(proposal.terms, self.problem, patience=0.1 / self.rows)
            least = self.length(full, fixed_bits(full.terms))
            hopeless = self.laws and least > self.score(self.laws[0]) + DECISIVE_BITS
            if hopeless or not self.explains(full):
                continue
            if full.free.sum() > 10:
                self.long_snaps += 1
                if self.long_snaps > LONG_SNAPS:
                    continue
            law = snap(full, self.problem)
            if law and self.explains(law.fit) and not self.contrived(law):
                self.laws = sorted([*self.laws, law], key=self.score)
                if self.exact(law.fit):
                    return

    def digits(self, current: Fit) -> float:
        """How many digits of the target's variation a fit explains."""
        return np.log10(self.variation / current.error)

    def loose(self, current: Fit) -> bool:
        """Whether functions hold more free numbers than noisy data could pin down."""
        nested = any(term.calls for term in current.terms)
        return nested and current.free.sum() > 10 and self.digits(current) < CLEAN_DIGITS

    def length(self, current: Fit, bits: float) -> float:
        """The bits that it takes to state the formula and then its residuals."""
        return bits + len(current.residual) * np.log2(max(current.error, 10 * self.problem.floor))

    def promise(self, proposal: Fit) -> float:
        """A guess at the score that a proposal will have once snapped."""
        return self.length(proposal, fixed_bits(proposal.terms) + 3 * proposal.free.sum())

    def score(self, law: Snapped) -> float:
        return self.length(law.fit, law.bits)

    def exact(self, current: Fit) -> bool:
        return current.error <= 10 * self.problem.floor

    def pattern(self, current: Fit) -> tuple[float, float]:
        """The share of the residual that varies smoothly with the groups, and its z-score.

        Noise has no such share. What an approximation leaves of clean data is almost all smooth.
        """
        clipped = np.tanh(current.residual / (2 * np.median(abs(current.residual)) + 1e-300))
        share = np.sum((self.basis @ clipped) ** 2) / (clipped @ clipped + 1e-300)
        chance = len(self.basis) / self.rows
        excess = (share - chance) / max(1 - chance, 1e-9)
        return excess, excess * self.rows / np.sqrt(2 * len(self.basis))

    def explains(self, current: Fit) -> bool:
        if self.exact(current):
            return True
        if not current.error <= self.error * (1.02 + self.rows**-0.5):
            return False
        share, z = self.pattern(current)
        return share < 0.3 or z < 3

    def contrived(self, law: Snapped) -> bool:
        """Whether the formula is so flexible that it might have matched any smooth curve."""
        terms = list(walk(law.fit.terms))
        if len(terms) == 1:
            return False
        numbers = np.concatenate([term.numbers for term in terms])
        decimals = sum(number in law.exact and law.exact[number].is_Float for number in numbers)
        if decimals > min(6, self.rows // 4):
            return True
        if any(abs(term.numbers[1:]).max(initial=0) > STEEPEST for term in terms):
            return True
        if self.exact(law.fit):
            return False
        groups, _, weight = self.problem
        digits = self.digits(law.fit)
        odd = sum(has_odd_power(term, groups.count) for term in terms)
        largest = max(rms(evaluate((term,), groups) * weight) for term in law.fit.terms)
        if digits < CLEAN_DIGITS and self.rests_on_few_rows(law.fit):
            return True
        plain_sum = len(terms) == len(law.fit.terms)
        if digits < CLEAN_DIGITS and (largest > 4 * self.signal or odd > plain_sum):
            return True  # terms that mostly cancel, or odd powers beyond one in a plain sum
        freedom = size(law.shape.terms) + 2.0 * odd
        if not plain_sum:  # inside and beside functions, rates and roots shape the curve too
            freedom += sum(0.4 * (abs(t.numbers[0]) != 1) for t in terms)
            freedom += 0.5 * sum((t.numbers[1 : groups.count + 1] % 1).any() for t in terms)
        return freedom > 3.2 + min(1.2 * digits, self.rows / 10)

    def rests_on_few_rows(self, current: Fit) -> bool:
        """Whether some term shows only in a row or two, as one that absorbs an outlier does."""
        squares = current.jacobian[is_coefficient(current.terms)] ** 2
        return bool((squares.max(axis=1) > 0.6 * squares.sum(axis=1)).any())

    def settled(self, size_tried: int) -> bool:
        """Whether searching on is pointless, all formulas up to that size having been tried."""
        if not self.laws:
            return False
        best = self.laws[0]
        telling = self.rows >= TELLING_ROWS and best.fit.error < 0.2 * self.signal
        plain = telling and size(best.shape.terms) <= size_tried and self.pattern(best.fit)[1] < 2.5
        return self.exact(best.fit) or plain

    def looks_clean(self, closest: Fit) -> bool:
        """Whether `error` is the smooth fit's own failing, rather than noise in the data.

        That failing lies where rows are sparse. Where they are dense, they predict each other far
        better than noise would let them.
        """
        if self.error < 3e-3 * self.variation:  # quieter than most measurements
            return True
        if self.rows < TELLING_ROWS:
            return False
        groups, target, weight = self.problem
        rows = slice(None, None, 1 + self.rows // 450)
        residual = np.nan_to_num((target - evaluate(closest.terms, groups)) * weight)[rows]
        logarithmic = np.where(groups.positive[:, None], groups.logs, groups.values.T).T
        sizes = [np.median(abs(residual))]
        for points in (logarithmic, groups.values):
            dense, left_out = interpolation_errors(points[rows], np.array([residual, target[rows]]))
            sizes += [np.median(abs(e)[dense]) for e in (left_out[0], left_out[1] * weight[rows])]
        return min(sizes) / 0.6745 < 0.5 * self.error

    def law(self) -> Snapped | None:
        """The best law, unless it is long and a different one does about as well."""
        if not self.laws:
            return None
        best, *others = self.laws
        if self.exact(best.fit) or size(best.shape.terms) <= 2:
            return best
        for other in others:
            gaps = (
                other.shape.residual - best.shape.residual,
                other.fit.residual - best.fit.residual,
            )
            different = min(map(rms, gaps)) > 0.01 * best.fit.error
            if different and self.score(other) < self.score(best) + DECISIVE_BITS:
                return None
        return best
