"""What `fit` found."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pidsl.model.expression import Node
from pidsl.model.model import Model
from pidsl.model.tasks import Given
from pidsl.results.estimate import Estimate
from pidsl.results.functions import LearntFunction, written_out
from pidsl.results.maps import FieldMap

if TYPE_CHECKING:
    import sympy as sp

DRAWN_RUNS, DRAWN_POINTS = 8, 2000  # the most that a record keeps of each response, for plots


@dataclass(frozen=True)
class Fitted:
    """A number with the ends of its 95% interval, in the declared unit."""

    name: str
    run: str | None
    value: float
    low: float
    high: float

    @property
    def interval(self) -> tuple[float, float]:
        """JSON has no infinity, so an open end is loaded as NaN."""
        low, high = self.low, self.high
        return -math.inf if math.isnan(low) else low, math.inf if math.isnan(high) else high


@dataclass(frozen=True)
class Agreement:
    """How well one response follows its equation."""

    response: str
    rows: int
    holds: bool
    error: float  # the misfit's root mean square, over the response's variation
    systematic: float  # the share of its square that is no noise
    noise: str = ""  # stated, constant, proportional or mixed
    floor: float = 0.0  # the noise is hypot(floor, share * value), in SI
    share: float = 0.0
    chi_square: float = 1.0  # for each degree of freedom, if the noise is stated
    drifts_along: str = ""  # the input along which neighbouring residuals are alike
    wild: tuple[float, ...] = ()  # measured values that lie far off the fit, in SI


@dataclass(frozen=True)
class Mend:
    """A term that an equation lacks."""

    line: int
    term: Node
    left: float  # of the misfit, once the term is added


@dataclass(frozen=True)
class Combination:
    """Unknowns that are fixed only together."""

    node: Node
    estimate: Estimate
    unit: str


@dataclass(frozen=True)
class Start:
    """Where the fitted trajectory of a run begins, in SI. The rate of x is called x_t."""

    run: str
    at: float
    state: Mapping[str, float]
    params: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Portrait:
    """Some rows of one response in one run, and the fitted curve with its margin, in SI."""

    response: str
    across: str | None  # with None, there are several inputs, and x holds the fitted values
    run: str | None
    x: np.ndarray
    measured: np.ndarray
    residuals: np.ndarray  # in standard deviations
    curve: np.ndarray  # (3, points): x, the fitted value and its margin
    deviations: np.ndarray | None = None  # if they are stated


@dataclass(frozen=True, eq=False)
class FitRecord:
    model: Model
    lines: tuple[Given, ...]
    constants: tuple[Fitted, ...]
    agreements: tuple[Agreement, ...]
    r2: float
    runs: tuple[str, ...] = ()  # their labels
    free: tuple[int, ...] = ()  # which of the constants the data does not fix
    combinations: tuple[Combination, ...] = ()
    mends: tuple[Mend, ...] = ()
    differing: tuple[str, ...] = ()  # unknowns that seem to differ between the runs
    widening: float = 1.0  # of the intervals by correlated residuals
    widened: bool = True  # whether the intervals allow for that
    rival: Mapping[str, float] = field(default_factory=dict)  # other values that fit as well
    starts: tuple[Start, ...] = ()
    covered: float = 1.0  # the share of a long record that the trajectories pass through
    remarks: tuple[str, ...] = ()  # on reading the data
    portraits: tuple[Portrait, ...] = field(default=(), repr=False)
    functions: tuple[LearntFunction, ...] = ()
    maps: tuple[FieldMap, ...] = field(default=(), repr=False)  # one for each agreement, of fields

    @property
    def found(self) -> bool:
        return all(agreement.holds for agreement in self.agreements)

    @property
    def unknowns(self) -> dict[str, Any]:
        """In the declared units. One that is `per run` is a dict by the run's label."""
        numbers = self._by_name([constant.value for constant in self.constants])
        return numbers | {function.name: function for function in self.functions}

    @property
    def intervals(self) -> dict[str, Any]:
        numbers = self._by_name([constant.interval for constant in self.constants])
        return numbers | {function.name: function.interval for function in self.functions}

    def _by_name(self, items: list[Any]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for constant, item in zip(self.constants, items):
            if constant.run is None:
                found[constant.name] = item
            else:
                found.setdefault(constant.name, {})[constant.run] = item
        return found

    def values(self, run: str | None = None) -> dict[str, float]:
        """The SI value of every const, and of the unknowns that hold in a run."""
        own = (c for c in self.constants if c.run in (None, run))
        fitted = {c.name: self.model.owners[c.name].unit.to_si(c.value) for c in own}
        return {**self.model.constants, **fitted}

    def written_out(self) -> "FitRecord":
        """With its series, in SI, in the place of each learnt function."""
        side = lambda each: replace(each, components=written_out(each.components, self.functions))
        lines = (replace(line, left=side(line.left), right=side(line.right)) for line in self.lines)
        return replace(self, lines=tuple(lines))

    @cached_property
    def equations(self) -> list["sp.Eq"]:
        """One for each component, with the unknowns as symbols."""
        import sympy as sp

        from pidsl.model.symbols import to_sympy

        pairs = (pair for g in self.lines for pair in zip(g.left.components, g.right.components))
        sides = (
            [to_sympy(side, self.model.axes) for side in pair] for pair in dict.fromkeys(pairs)
        )
        return [sp.Eq(left, right, evaluate=False) for left, right in sides]
