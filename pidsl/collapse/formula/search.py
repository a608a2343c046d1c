"""Constants and power laws."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp


@dataclass(frozen=True)
class Formula:
    """A closed form in `symbols`, and the RMS of its residual over the spread."""

    expression: sp.Expr
    error: float
    symbols: tuple[sp.Symbol, ...]

    def evaluate(self, groups: np.ndarray) -> np.ndarray:
        """The output for each row of `groups`."""
        function = sp.lambdify(self.symbols, self.expression, dummify=True)
        return function(*groups.T) + np.zeros(len(groups))


def find_formula(
    groups: np.ndarray,
    output: np.ndarray,
    symbols: Sequence[sp.Symbol],
    spread: np.ndarray,
    error: float,
) -> Formula | None:
    """The shortest formula that fits about as well as `error`, if there is one."""
    candidates = [sp.Float(np.average(output, weights=spread**-2.0), 6)]
    sign = int(np.sign(output[0]))
    if symbols and (groups > 0).all() and (sign * output > 0).all():
        design = np.column_stack([np.ones(len(output)), np.log(groups)])
        weight = abs(output) / spread
        fit = np.linalg.lstsq(design * weight[:, None], np.log(abs(output)) * weight)[0]
        powers = [s ** sp.Float(p, 4) for s, p in zip(symbols, fit[1:])]
        candidates.append(sp.Mul(sp.Float(sign * np.exp(fit[0]), 4), *powers))
    for expression in candidates:
        fitted = Formula(expression, 0.0, tuple(symbols)).evaluate(groups)
        reached = float(np.sqrt(np.mean(((fitted - output) / spread) ** 2)))
        if not symbols or reached <= 1.1 * error + 1e-6 * np.mean(abs(output / spread)):
            return Formula(expression, reached, tuple(symbols))
    return None
