"""An unknown function, as it was learnt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.model.quantity import Quantity
from pidsl.model.series import ModeSum

RIM = 0.1  # of a range, at each end: few windows reach there
LOOSE = 0.3  # a typical margin, over the function's size


@dataclass(frozen=True, eq=False)
class LearntFunction:
    """Arguments and values are in their declared units. Beyond the data it is NaN."""

    model: Model
    name: str
    series: ModeSum
    spread: np.ndarray  # times its transpose, the squared 95% margins of the series's weights
    relative: bool = False  # only its changes are known; its mean is taken as zero
    formula: sp.Expr | None = None  # in SI, if a short one keeps to the band

    @classmethod
    def of(
        cls, model: Model, name: str, series: ModeSum, modes: Sequence[int], margins: np.ndarray
    ) -> "LearntFunction":
        """`margins` is the covariance, at 95%, of the weights of these modes."""
        variances, axes = np.linalg.eigh(margins)
        spread = np.zeros((len(series.weights), len(modes)))
        spread[list(modes)] = axes * np.sqrt(np.maximum(variances, 0))
        if 0 in modes:
            return cls(model, name, series, spread)
        centring, points = np.eye(len(spread)), _lattice(series.ranges, 1000, RIM)
        centring[0] -= [np.mean(series.mode(k, points)) for k in range(len(spread))]
        centred = replace(series, weights=centring @ series.weights)
        return cls(model, name, centred, centring @ spread, relative=True)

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
        return _lattice(self.ranges, count)

    def well_within(self, count: int = 400) -> tuple[list[Any], np.ndarray, np.ndarray]:
        """Points away from the ends of its ranges, with its values and margins there, in SI."""
        points = _lattice(self.series.ranges, count, RIM)
        return points, self.series(*points), self.series.margin(self.spread, *points)

    @property
    def is_fixed(self) -> bool:
        """Whether the data says what it is, over most of its range."""
        _, values, margins = self.well_within()
        return bool(np.median(margins) < LOOSE * np.sqrt(np.mean(values**2)))

    def polynomial(self, atom: Atom) -> Polynomial:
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


def written_out(
    parts: Sequence[Polynomial], functions: Sequence[LearntFunction]
) -> tuple[Polynomial, ...]:
    """With its series, in SI, in the place of each of these functions."""
    own = {function.name: function.polynomial for function in functions}
    image = lambda atom: own[atom.name](atom) if atom.function and atom.name in own else None
    return tuple(part.substitute(image) for part in parts) if own else tuple(parts)


def _lattice(ranges: Sequence[tuple[float, float]], count: int, rim: float = 0.0) -> list[Any]:
    shares = np.linspace(rim, 1 - rim, round(count ** (1 / len(ranges))))
    lines = (low + shares * (high - low) for low, high in ranges)
    return [along.ravel() for along in np.meshgrid(*lines, indexing="ij")]
