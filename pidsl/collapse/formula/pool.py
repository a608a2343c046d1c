"""The formulas that have been fitted, each with its description length."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pidsl.collapse.formula.fitting import FormulaFit, Observations
from pidsl.collapse.formula.grammar import Call, Sum, constant, numbers, scaled, walk, with_numbers
from pidsl.collapse.formula.length import formula_bits
from pidsl.collapse.formula.residuals import MODES, Leftover, Residuals
from pidsl.collapse.formula.simplify import simplified
from pidsl.collapse.formula.snapping import digit_bits, is_needed, snapped, without_idle_term
from pidsl.collapse.formula.variables import Spellings

DIGITS = 4.0  # the bits that a decimal's digits are then taken to need
HOPE = 20.0  # bits behind a shorter formula, beyond which one is not pursued
BAND = 4.0
MOST_DECIMALS = 7


@dataclass(frozen=True, eq=False)
class Scored:
    terms: Sum
    bits: float  # of the formula, without the digits of its decimals
    decimals: int
    digits: float  # the bits of those
    squares: float
    leftover: Leftover
    needed: bool  # whether the data tells each of its terms from 0

    @cached_property
    def length(self) -> float:
        return self.bits + self.digits + self.leftover.bits

    @property
    def rough(self) -> float:
        """Its bits, whatever the data."""
        return self.bits + DIGITS * self.decimals

    @property
    def is_plausible(self) -> bool:
        """With decimals enough, any formula matches a smooth curve to the last digit."""
        return self.needed and self.decimals <= MOST_DECIMALS

    @property
    def explains(self) -> bool:
        return not self.leftover.ratio

    @cached_property
    def functions(self) -> frozenset[str]:
        return frozenset(call.function for term in walk(self.terms) for call in term.calls)


class FormulaPool:
    def __init__(self, data: Observations, spellings: Spellings) -> None:
        self.data, self.spellings, self.residuals = data, spellings, Residuals(data)
        self.formulas: dict[tuple, Scored] = {}
        self.tried: set[tuple] = set()
        self.noise = data.weighted  # as the closest fit so far shows it
        self.noise_squares = float(self.noise @ self.noise)
        self.closest = np.inf
        self.front = np.full(60, np.inf)  # the least sum of squares in each band of lengths
        self.longest = np.inf  # of a formula that could still rival one which explains the data
        self._keep(FormulaFit.of((constant(0.0, len(data.groups)),), data))

    def ranked(self) -> list[Scored]:
        plausible = (formula for formula in self.formulas.values() if formula.is_plausible)
        return sorted(dict.fromkeys([self.leader, *plausible]), key=lambda formula: formula.length)

    def recurring(self) -> list[Call]:
        """The calls that promising formulas hold most often, with their numbers rounded."""
        halved = lambda terms: with_numbers(terms, (round(2 * n) / 2 for n in numbers(terms)))
        held = Counter(
            Call(function, halved(scaled(argument, 1 / min(1, abs(argument[0].coefficient)))))
            for formula in sorted(self.formulas.values(), key=self.promise)[:100]
            for term in walk(formula.terms)
            for function, argument, _ in term.calls
        )
        calls = (call for call, _ in held.most_common())
        return [call for call in calls if all(term.coefficient for term in walk(call.argument))]

    def bits(self, terms: Sum) -> float:
        return formula_bits(terms, self.spellings)

    def variance(self, squares: np.ndarray | float) -> np.ndarray:
        """What a fit with this sum of squares must take for the noise of one row."""
        excess = np.maximum(squares - self.noise_squares, 0)
        return np.asarray(excess / MODES + self.noise_squares / len(self.noise))

    def misfit(self, squares: np.ndarray | float) -> np.ndarray:
        """A quick stand-in for the bits of a residual, by which the search is steered."""
        return np.asarray(MODES / 2 * np.log2(self.variance(squares)))

    def promise(self, formula: Scored) -> float:
        return formula.rough + float(self.misfit(formula.squares))

    def is_hopeful(self, bits: float, promise: float) -> bool:
        """Only a shorter formula can rule one out: a long one may be close by mere length."""
        band = min(int(bits / BAND) + 1, len(self.front) - 1)
        shorter = BAND * np.arange(band + 1) + self.misfit(self.front[: band + 1])
        return bool(promise < shorter.min() + HOPE and bits < self.longest)

    def consider(self, proposals: Iterable[Sum], free: str = "coefficients") -> None:
        for terms in proposals:
            self._tidy(self._fit(terms, free))

    def _fit(self, terms: Sum, free: str) -> FormulaFit | None:
        """None for what has been tried before, or is not defined on every row."""
        if not np.isfinite(numbers(terms)).all():
            return None
        terms = simplified(terms, self.data.groups.positive)
        if not terms or not np.isfinite(numbers(terms)).all():
            return None
        if (key := (signature(terms, 9 if free == "decimals" else 3), free)) in self.tried:
            return None
        self.tried.add(key)
        fitted = FormulaFit.of(terms, self.data, free)
        if 2 * fitted.free.sum() > max(2, len(self.noise)):
            return None
        fitted = fitted.settled()
        sound = fitted.squares < np.inf and np.isfinite(fitted.tangents.sum())
        return fitted if sound and fitted.values[fitted.outline.coefficients].all() else None

    def _tidy(self, fitted: FormulaFit | None) -> None:
        """Keep the formula, and each that it becomes as its numbers are made exact."""
        while fitted and (formula := self._keep(fitted)):
            least = formula.bits - DIGITS * formula.decimals / 2  # were its decimals exact
            if not self.is_hopeful(least, least + float(self.misfit(formula.squares))):
                return
            variance = float(self.variance(fitted.squares))
            if not fitted.free.any():
                return
            simpler = without_idle_term(fitted, variance)
            simpler = simpler or snapped(fitted, variance, self.spellings)
            fitted = self._fit(simpler, "decimals") if simpler else None

    def _keep(self, fitted: FormulaFit) -> Scored | None:
        """None if another way led to the same minimum."""
        count = int((fitted.free & fitted.outline.decimals(fitted.values)).sum())
        key = signature(fitted.terms, 2), count
        if (
            key in self.formulas
            and self.formulas[key].squares < 1.001 * fitted.squares + self.data.floor
        ):
            return None
        if count < fitted.free.sum():  # the fit itself has reached exact numbers
            fitted = FormulaFit.of(fitted.terms, self.data)
        squares = max(fitted.squares, self.data.floor)
        variance = squares / max(len(self.noise) - count, 1)
        leftover = self.residuals.of(fitted.left_out)
        bits, digits = self.bits(fitted.terms), digit_bits(fitted, variance)
        formula = Scored(
            fitted.terms, bits, count, digits, squares, leftover, is_needed(fitted, variance)
        )
        if not math.isfinite(formula.length):
            return None
        self.formulas[key] = formula
        if len(self.formulas) == 1 or formula.is_plausible and formula.length < self.leader.length:
            self.leader: Scored = formula
            self.longest = formula.bits + formula.digits + 2 * HOPE if formula.explains else np.inf
        if leftover.bits + digits < self.closest:
            self.closest, self.noise = leftover.bits + digits, self.residuals.noise(fitted.residual)
            self.noise_squares = max(float(self.noise @ self.noise), self.data.floor)
        band = min(int(formula.rough / BAND), len(self.front) - 1)
        self.front[band] = min(self.front[band], formula.squares)
        return formula


def signature(terms: Sum, digits: int) -> tuple:
    """What formulas share if their numbers agree to about so many digits."""
    return tuple(
        (
            round(math.copysign(1, coefficient) * math.log10(abs(coefficient) or 1), digits),
            coefficient > 0,
            *(round(exponent, digits) for exponent in exponents),
            *((c.function, round(c.power, digits), signature(c.argument, digits)) for c in calls),
        )
        for coefficient, exponents, calls in terms
    )
