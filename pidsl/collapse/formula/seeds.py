"""Formulas from nothing: a product or a sum of the stock's parts, inside a shell."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pidsl.collapse.formula.fitting import evaluate
from pidsl.collapse.formula.grammar import BRACKET, Addend, Call, Sum, constant, rebased, scaled
from pidsl.collapse.formula.length import ONE
from pidsl.collapse.formula.pool import DIGITS, FormulaPool
from pidsl.collapse.formula.screening import Screen
from pidsl.collapse.formula.shells import Layer, Shell
from pidsl.collapse.formula.stock import Stock
from pidsl.collapse.formula.variables import Groups
from pidsl.numerics.linear import solve_normal

UNDEFINED = 0.05  # the share of the rows that noise may push out of a shell's reach


class Inside(NamedTuple):
    """What a shell must hold, to first order about the output without its noise.

    A reading's own inverse or logarithm would be wild wherever the noise rivals the signal.
    """

    shell: Shell
    values: np.ndarray
    weights: np.ndarray
    noise: np.ndarray  # weighted

    @classmethod
    def of(cls, shell: Shell, pool: FormulaPool) -> "Inside | None":
        output = pool.data.output - pool.noise / pool.data.weights
        shell = shell.signed(output)
        values, slopes = shell.inside(output, pool.data.groups)
        sound = np.isfinite(values * slopes) | (output == 0)
        if sound.mean() < 1 - UNDEFINED:
            return None
        sound &= np.isfinite(values * slopes)
        weights = np.where(sound, slopes * pool.data.weights, 0)
        return cls(shell, np.where(sound, values, 0), weights, pool.noise)

    def logarithm(self) -> tuple[np.ndarray, np.ndarray]:
        """The weighted target of a regression in logarithms, and the weights."""
        weights = self.weights * self.values
        return weights * np.log(abs(self.values) + 1e-300) + self.noise, weights


def _power_laws(groups: Groups) -> np.ndarray:
    return np.vstack([np.ones(groups.values.shape[1]), groups.logs[groups.positive]])


def _monomial(groups: Groups, step: np.ndarray, sign: float = 1) -> Addend:
    """From the coefficients of `_power_laws`."""
    exponents = np.zeros(len(groups))
    exponents[groups.positive] = step[1 : 1 + groups.positive.sum()]
    return Addend(sign * float(np.exp(step[0])), tuple(exponents.tolist()))


def power_law(values: np.ndarray, weights: np.ndarray, groups: Groups) -> Addend:
    """The monomial nearest to these values, with the rows' logarithms so weighted."""
    sound = np.isfinite(values) & (values != 0)
    values, weights = np.where(sound, values, 1), np.where(sound, abs(weights), 0)
    columns = _power_laws(groups) * weights
    step = solve_normal(columns @ columns.T, columns @ (np.log(abs(values)) * weights), 1e-12)
    return _monomial(groups, step, 1 if np.sign(values) @ weights > 0 else -1)


def completed(
    calls: Iterable[Call], values: np.ndarray, weights: np.ndarray, groups: Groups
) -> Iterator[Addend]:
    """The term with these calls that is nearest to the values: as it is, and with exact powers.

    Noise leaves free powers so loose that many formulas fit alike. The true one still fits rounded.
    """
    half = lambda power: round(2 * power) / 2
    calls = [_real(call, groups) for call in calls]
    rounded = [c if c.function == "exp" else c._replace(power=half(c.power)) for c in calls]
    for chosen, exact in ((calls, False), (rounded, True)):
        term = constant(1.0, len(groups)).times(*chosen)
        law = power_law(values / evaluate((term,), groups), weights, groups)
        if exact and np.isfinite(law.exponents).all():
            exponents = tuple(map(half, law.exponents))
            shift = np.exp(np.subtract(law.exponents, exponents) @ groups.centre)
            law = Addend(law.coefficient * float(shift), exponents)
        yield law.times(*chosen)


def _real(call: Call, groups: Groups) -> Call:
    """A call that changes sign can have only a whole power."""
    values = evaluate((constant(1.0, len(groups)).times(call._replace(power=1.0)),), groups)
    if values.max() <= 0 and call.function == BRACKET:
        return call._replace(argument=scaled(call.argument, -1))
    whole = float(np.round(call.power) or np.sign(call.power))
    return call if values.min() >= 0 else call._replace(power=whole)


def products(
    inside: Inside, stock: Stock, pool: FormulaPool, width: int, depth: int
) -> Iterator[Sum]:
    """A power law times powers of calls, by regression of the logarithm."""
    groups, (target, weights) = pool.data.groups, inside.logarithm()
    shelves = stock.monomials.first(1), stock.factors
    regression = Screen.of(target, _power_laws(groups) * weights, weights, shelves, stock, pool)
    for picks in regression.picks(width, depth, DIGITS, stock.picks, 2 * width):
        for pick in (pick for pick in picks if pool.is_hopeful(pick.bits, pick.score)):
            parts = zip(pick.parts, pick.step[-len(pick.parts) :].tolist())
            calls = [stock.factors.build(j)._replace(power=power) for (_, j), power in parts]
            for term in completed(calls, inside.values, weights, groups):
                yield inside.shell.around((term,))


def sums(inside: Inside, stock: Stock, pool: FormulaPool, width: int, depth: int) -> Iterator[Sum]:
    """Monomials and their multiples of calls. In an exponent, they stand beside a power law."""
    groups, weights = pool.data.groups, inside.weights
    exponential = inside.shell.layers[0] == Layer("exp", 1.0)
    fixed = _power_laws(groups)[: None if exponential else 0] * weights
    trend = power_law(inside.values, inside.values * weights, groups)
    target = inside.values * weights + inside.noise
    blind = width * (8 if inside.shell.is_power and abs(inside.shell.layers[0].power) == 1 else 2)
    for left, right in stock.terms(np.round(trend.exponents))[: 3 if inside.shell.is_power else 2]:
        regression = Screen.of(target, fixed, weights, (left, right), stock, pool)
        for picks in regression.picks(width, depth, ONE + DIGITS, stock.picks // 2, blind):
            for pick in (pick for pick in picks if pool.is_hopeful(pick.bits, pick.score)):
                parts = zip(pick.parts, pick.step[len(fixed) :].tolist())
                terms = tuple(left.build(i).times(*right.build(j)).scaled(c) for (i, j), c in parts)
                law = _monomial(groups, pick.step).exponents if exponential else 0.0
                yield rebased(inside.shell.around(terms), np.eye(len(groups)), np.array(law))
