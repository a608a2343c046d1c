"""The runs on nodes, with all that the rates need there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pidsl.fit.objective import Slots
from pidsl.fit.trajectories.first_order import FirstOrder
from pidsl.fit.trajectories.signals import Signal
from pidsl.model.numeric import evaluate
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.shooting.equations import Equations
from pidsl.shooting.nodes import Nodes, Points


@dataclass(frozen=True, eq=False)
class Course:
    """A path has a column for each state, then each reading, then each given value's miss."""

    system: FirstOrder
    slots: Slots
    nodes: Nodes
    params: Mapping[str, np.ndarray]  # by run
    signals: Mapping[str, Sequence[Signal]]  # likewise
    sizes: np.ndarray  # how much each column varies; NaN where no data says
    step: float  # the usual one between samples

    @cached_property
    def columns(self) -> list[Atom]:
        system = self.system
        return [*system.rates, *system.readings, *(c.atom for c in system.model.conditions)]

    @cached_property
    def measured(self) -> list[int]:
        return [self.columns.index(atom) for atom in self.system.responses]

    @cached_property
    def sensors(self) -> tuple[Polynomial, ...]:
        misses = (Polynomial.of(c.atom) - c.value for c in self.system.model.conditions)
        return (*self.system.readings.values(), *misses)

    @cached_property
    def places(self) -> np.ndarray:
        """The slot of each unknown at each node, as (unknowns, nodes)."""
        runs = self.nodes.runs
        places = [self.slots.at(name, runs) + 0 * runs for name in self.slots.places]
        return np.array(places, int).reshape(-1, len(runs))

    @property
    def spent(self) -> int:
        """The initial values that are fitted."""
        givens = self.nodes.seen[:, len(self.system.parts) :].sum()
        return int(len(self.system.rates) * self.nodes.fresh.sum() - givens)

    def on(self, nodes: Nodes) -> "Course":
        return replace(self, nodes=nodes)

    def side_by_side(self, values: np.ndarray, units: np.ndarray) -> tuple[Equations, Nodes]:
        """The nodes once for each set of values (sets, slots), as if those were further runs.

        The unknowns of these equations are changes of each set's own, in `units` (sets, slots).
        """
        sets, nodes, names = len(values), self.nodes, list(self.slots.places)
        tiled = lambda part: np.concatenate([part] * sets)
        copies = Nodes(
            *map(tiled, (nodes.times, nodes.runs, nodes.fresh, nodes.samples, nodes.stated))
        )

        def known(atom: Atom, points: Points, changes: np.ndarray) -> Any:
            if atom.name in names:
                i = names.index(atom.name)
                own, unit = (part[:, self.places[i]].ravel() for part in (values, units))
                return own + unit * changes[:, i, None]
            if atom.function == "lag":
                signal, delay = atom.arguments
                times = points.times - evaluate(delay, lambda a: known(a, points, changes))
                return self._input(next(signal.atoms()).name, times, self.step)
            if atom.name in self.signals:
                return tiled(self._input(atom.name, points.times[: len(nodes)]))
            return points.times if atom.axis >= 0 else self.constant(atom.name)[points.runs]

        rates = self.system.rates
        return Equations(tuple(rates), tuple(rates.values()), known, self.sensors), copies

    def constant(self, name: str) -> np.ndarray:
        """A param or a const, by run."""
        if name in self.params:
            return self.params[name]
        return np.full(self.nodes.runs.max() + 1, self.system.model.constants[name])

    def _input(self, name: str, times: np.ndarray, ramp: float = 0.0) -> np.ndarray:
        """`times` holds one for each node, any number of times over."""
        stacked = times.reshape(-1, len(self.nodes))
        runs, firsts = np.unique(self.nodes.runs, return_index=True)
        parts = zip(runs, np.split(stacked, firsts[1:], axis=1))
        found = [self.signals[name][run](part, ramp) for run, part in parts]
        return np.concatenate(found, axis=1).reshape(times.shape)
