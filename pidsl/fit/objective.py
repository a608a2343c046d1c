"""What algebraic laws, trajectories and fields have in common once they are ready to be fitted."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from pidsl.model import limits
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.wording import counted
from pidsl.numerics.nonlinear import Bounds, Minima, descend

SHARED = -1  # the run of an unknown that all runs share


@dataclass(frozen=True, eq=False)
class Slots:
    """The numbers to be fitted, in SI. An unknown has one slot, or one for each run."""

    names: tuple[str, ...]
    runs: tuple[int, ...]
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, model: Model, names: Iterable[str], runs: int = 0) -> "Slots":
        """With no `runs`, every unknown is shared."""
        own = lambda name: range(runs) if runs and model.owners[name].per_run else [SHARED]
        pairs = [(name, run) for name in sorted(names) for run in own(name)]
        low, high = np.array([model.owners[name].bounds for name, _ in pairs]).reshape(-1, 2).T
        return cls(tuple(name for name, _ in pairs), tuple(run for _, run in pairs), low, high)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def bounds(self) -> Bounds:
        return self.low, self.high

    @cached_property
    def places(self) -> Mapping[str, np.ndarray]:
        return {name: np.flatnonzero(np.array(self.names) == name) for name in self.names}

    def at(self, name: str, runs: np.ndarray) -> np.ndarray:
        """An unknown's slot in each of these runs. A shared one's is given once."""
        places = self.places[name]
        return places[runs] if len(places) > 1 else places

    @cached_property
    def pooled(self) -> "Slots":
        """As if all runs shared every unknown."""
        firsts = self.taking(np.array([places[0] for places in self.places.values()], int))
        return replace(firsts, runs=(SHARED,) * len(firsts))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From the values of the `pooled` slots to those of these."""
        return values[..., [self.pooled.names.index(name) for name in self.names]]

    def taking(self, kept: np.ndarray) -> "Slots":
        names, runs = tuple(self.names[i] for i in kept), tuple(self.runs[i] for i in kept)
        return Slots(names, runs, self.low[kept], self.high[kept])


@dataclass(frozen=True, eq=False)
class Observed:
    """One response beside its fitted values. Its rows are a stretch of a objective's residuals."""

    name: str
    measured: np.ndarray
    misfit: np.ndarray  # measured less fitted
    deviations: np.ndarray
    runs: np.ndarray
    inputs: Mapping[str, np.ndarray] = field(default_factory=dict)  # a misfit may drift along each
    stated: bool = False  # the deviations are the user's
    carried: np.ndarray | float = 0.0  # the part of their square that the inputs' errors make

    @property
    def fitted(self) -> np.ndarray:
        return np.asarray(self.measured - self.misfit)


class LeastSquares(Protocol):
    """Sets of values are arrays (sets, slots). Residuals are over their standard deviations."""

    slots: Slots

    def residuals(self, values: np.ndarray) -> np.ndarray: ...

    def slopes(self, values: np.ndarray) -> np.ndarray: ...

    def minimised(self, starts: np.ndarray, bounds: Bounds, steps: int, gain: float) -> Minima:
        """From each start, until a step gains less than this share of the sum of squares."""
        return descend(self.residuals, starts, steps, 0.0, bounds, gain, self.slopes)


class Objective(LeastSquares, Protocol):
    def compared(self, values: np.ndarray) -> list[Observed]:
        """For one set of values."""

    def weighted(self, deviations: list[np.ndarray]) -> Self:
        """The same objective with these deviations for its comparisons."""


def check_size(rows: int, count: int, stated: bool = False, spent: int = 0) -> None:
    """Noise that is not stated needs a row more than there are slots, and numbers `spent`."""
    if rows < (needed := count + spent + (not stated)):
        cause = f"the data has {counted(rows, 'value')} to fit, but {needed} are needed"
        raise PidslError(cause, hint="measure more, or turn an unknown into a const")
    if rows * count > limits.FIT_SLOPES:
        cause = f"{rows} values times {count} fitted numbers is more than {limits.FIT_SLOPES}"
        raise PidslError(cause, hint="fit fewer runs at a time")


def polish(
    objective: LeastSquares, starts: np.ndarray, steps: int = 200, gain: float = 1e-12
) -> Minima:
    bounds, starts = objective.slots.bounds, np.atleast_2d(starts)
    return objective.minimised(starts, bounds, steps, gain)
