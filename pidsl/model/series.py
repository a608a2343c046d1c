"""Unknown functions as short series of smooth modes.

Along each argument the modes are 1, s and s², then cosines of ever more half waves. The powers
give the ends their slopes, so a smooth function needs few modes, and each mode has every
derivative and antiderivative in closed form.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from math import factorial, prod
from typing import Any

import numpy as np

from pidsl.model.polynomial import LEARNT, ONE, Polynomial

POWERS = 3
MOST_MODES = (32, 66, 84)  # of a function of one, two and three arguments
MODE_COST = 2.0  # Akaike's price of a number: how many modes there are says nothing of the law


@cache
def modes(arguments: int) -> tuple[tuple[int, ...], ...]:
    """The number of each mode along each argument, the smoothest modes first."""
    most = MOST_MODES[arguments - 1]
    numbers = product(range(round(2 * most ** (1 / arguments))), repeat=arguments)
    return tuple(sorted(numbers, key=lambda mode: (sum(mode), mode))[:most])


def best_count(squares: np.ndarray, samples: float) -> tuple[int, float]:
    """How many modes to keep, given the squared residual with one, two and so on; and its score."""
    # The residual of a least-squares fit is lower by 1 for each number than on new rows.
    scores = samples * np.log(squares) + (1 + MODE_COST) * np.arange(len(squares))
    return 1 + int(scores.argmin()), float(scores.min())


def with_spares(count: int) -> int:
    """The modes that a band allows for: those that were just too weak to keep count as well."""
    return count * 5 // 4 + 1


def mode_name(function: str, k: int) -> str:
    return f"{function}[{k}]"


def with_mode(polynomial: Polynomial, k: int) -> Polynomial:
    """With this mode in the place of each unknown function."""
    mode = lambda atom: Polynomial.of(atom._replace(name=mode_name(atom.name, k)))
    return polynomial.substitute(lambda atom: mode(atom) if atom.function == LEARNT else None)


@dataclass(frozen=True, eq=False)
class ModeSum:
    """The weighted sum of the first `modes`, over a range of each argument. All is in SI."""

    ranges: tuple[tuple[float, float], ...]
    weights: np.ndarray

    def __call__(self, *arguments: Any, orders: Sequence[int] = ()) -> Any:
        """Its values, or those of a derivative. The order -1 is an antiderivative."""
        used = np.flatnonzero(self.weights).tolist()
        return sum(self.weights[k] * self.mode(k, arguments, orders) for k in used) + 0.0

    def margin(self, spread: np.ndarray, *arguments: Any) -> Any:
        """How far its values move, if its weights have the covariance `spread @ spread.T`."""
        each = np.broadcast_arrays(*(self.mode(k, arguments) for k in range(len(spread))))
        return np.linalg.norm(np.tensordot(spread, each, (0, 0)), axis=0)

    def polynomial(self, arguments: Sequence[Polynomial]) -> Polynomial:
        """The series written out."""
        scaled = [
            (x.scaled(2.0) - Polynomial.number(low + high)).scaled(1 / (high - low))
            for x, (low, high) in zip(arguments, self.ranges)
        ]
        return Polynomial.sum(
            prod(map(_written_mode, mode, scaled), start=Polynomial.number(weight))
            for mode, weight in zip(modes(len(scaled)), self.weights.tolist())
        )

    def mode(self, k: int, arguments: Sequence[Any], orders: Sequence[int] = ()) -> Any:
        orders = orders or (0,) * len(arguments)
        along = zip(modes(len(self.ranges))[k], arguments, self.ranges, orders, strict=True)
        return prod(
            _mode(number, (2 * x - low - high) / (high - low), n) * (2 / (high - low)) ** n
            for number, x, (low, high), n in along
        )


def _written_mode(number: int, s: Polynomial) -> Polynomial:
    wave = (number - POWERS + 1) * np.pi / 2
    return s**number if number < POWERS else (s + ONE).scaled(wave).apply("cos")


def _mode(number: int, s: Any, order: int) -> Any:
    if number >= POWERS:
        wave = (number - POWERS + 1) * np.pi / 2
        return wave**order * np.cos(wave * (s + 1) + order * np.pi / 2)
    if order > number:
        return 0.0 * s
    return factorial(number) / factorial(number - order) * s ** (number - order) + 0.0 * s
