"""An unknown function, as it was learnt."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.model.quantity import Quantity
from pidsl.model.series import Series


@dataclass(frozen=True, eq=False)
class LearntFunction:
    """Arguments and values are in their declared units. Beyond the data it is NaN."""

    model: Model
    name: str
    series: Series
    spread: np.ndarray  # times its transpose, the squared 95% margins of the series's weights
    relative: bool = False  # only its changes are known; its mean is taken as zero
    formula: sp.Expr | None = None  # within the band, in the declared units

    @property
    def quantity(self) -> Quantity:
        return self.model.quantities[self.name]

    @property
    def ranges(self) -> list[tuple[float, float]]:
        """What the data spans of each argument."""
        units = (self.model.owners[argument].unit for argument in self.quantity.arguments)
        return [
            (u.from_si(low), u.from_si(high)) for u, (low, high) in zip(units, self.series.ranges)
        ]

    def __call__(self, *arguments: Any) -> Any:
        return self.quantity.unit.from_si(self.series(*self._in_si(arguments)))

    def margin(self, *arguments: Any) -> Any:
        """Half the width of the 95% band."""
        return self.series.margin(self.spread, *self._in_si(arguments)) / self.quantity.unit.factor

    @property
    def interval(self) -> tuple[Callable[..., Any], Callable[..., Any]]:
        """The lower and the upper edge of the band."""
        return (lambda *at: self(*at) - self.margin(*at), lambda *at: self(*at) + self.margin(*at))

    def lattice(self, count: int) -> list[np.ndarray]:
        """About so many points all over the ranges, as an array for each argument."""
        each = round(count ** (1 / len(self.ranges)))
        lines = (np.linspace(low, high, each) for low, high in self.ranges)
        return [along.ravel() for along in np.meshgrid(*lines, indexing="ij")]

    def written_out(self, atom: Atom) -> Polynomial:
        """The series in SI, or its derivative, for an atom of this function."""
        polynomial = self.series.polynomial(atom.arguments)
        for argument, order in zip(atom.arguments, atom.orders):
            for _ in range(order):
                polynomial = polynomial.partial(next(argument.atoms()))
        return polynomial

    def _in_si(self, arguments: tuple[Any, ...]) -> list[np.ndarray]:
        names = self.quantity.arguments
        if len(arguments) != len(names):
            raise PidslError(f"this is called as {self.name}({', '.join(names)})")
        converted = []
        for key, values, (low, high) in zip(names, arguments, self.series.ranges):
            values = self.model.owners[key].unit.to_si(np.asarray(values, dtype=float))
            inside = np.abs(values - (low + high) / 2) <= (high - low) / 2 * (1 + 1e-9)
            converted.append(np.where(inside, values, np.nan))
        return converted

    def __repr__(self) -> str:
        head = f"{self.name}({', '.join(self.quantity.arguments)})"
        return f"<{head} = {self.formula}>" if self.formula is not None else f"<learnt {head}>"
