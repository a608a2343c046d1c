"""The regression for one law of a system, about the path that all its laws give."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from pidsl.discover.hypotheses.inner import ShapedTerm
from pidsl.discover.selection.score import SYSTEMATIC_SAMPLES
from pidsl.discover.series.record import Record
from pidsl.model.errors import PidslError
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.numerics.system import System
from pidsl.shooting.equations import Evaluator
from pidsl.shooting.regression import Regression
from pidsl.shooting.settling import FINEST
from pidsl.symbolic.library.terms import Generator, Term

TELLING = 0.01  # of what all samples show of a law
BLOCK = 2**19  # values that are whitened at once


class Independent:
    """Implements `Neighbours` for whitened rows, which share no error and are all alike."""

    def mean(self, values: np.ndarray, count: int) -> np.ndarray:
        return np.full_like(values, values.mean())

    def pooled(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(-1, values.shape[2])


@dataclass(frozen=True, eq=False)
class ShootingStudy:
    """Implements `SeriesStudy`. Runs with the same params make one system."""

    tolerated: ClassVar[float] = 0.1  # integration has already smoothed much of a law's error
    record: Record
    now: Regression
    slots: Sequence[int]  # the states whose rates this law gives, one for each component
    others: np.ndarray  # the unknowns of the other laws

    @property
    def params(self) -> Sequence[Mapping[str, float]]:
        return [run.params for run in self.record.first_runs]

    @property
    def noise(self) -> dict[str, float]:
        """Of each field that has a law, over its deviation."""
        t, states = self.now.trajectory, self.now.equations.states
        measured = (state.name for state, seen in zip(states, t.nodes.seen.T) if seen.any())
        return dict(zip(measured, (t.noise_shares * self.record.bin**0.5).tolist()))

    @property
    def explained(self) -> float:
        """By the present law: the share of its target."""
        residuals = self.now.residuals[self._rows]
        return float(1 - residuals @ residuals / (self._target @ self._target))

    @property
    def r2(self) -> float:
        """Of the law's own samples, if the path is nearly a solution; and else of its target."""
        t = self.now.trajectory
        if self.now.wiggles(np.isin(range(len(t.drift)), self.slots)) > SYSTEMATIC_SAMPLES:
            return self.explained
        misses = ((t.nodes.samples - t.path) / t.sizes)[:, self._own]
        return float(1 - np.nanmean(misses**2))

    def extent(self, atom: Atom) -> tuple[float, float]:
        values = self._value(atom)
        return float(np.min(values)), float(np.max(values))

    def stride(self, atom: Atom) -> float:
        nodes = self.now.trajectory.nodes
        values = np.resize(self._value(atom), len(nodes))[nodes.seen.any(axis=1)]
        return float(np.median(np.abs(np.diff(values))))

    def systems(self, generator: Generator, terms: Sequence[Term]) -> list[System]:
        slots, target = generator.task.target.slots, generator.task.target
        if not self._rows.any():
            raise PidslError(f"no run has enough samples to show {target}", target.node.span)
        columns = np.empty((len(terms) + 1, self._rows.sum()))
        step = max(1, BLOCK // self.now.rows.size)
        for start in range(0, len(terms), step):
            some = terms[start : start + step]
            columns[start : start + len(some)] = self._whitened(
                [self._rates(some, s) for s in slots]
            )
        columns[-1] = self._target
        columns -= (columns @ self._nuisance) @ self._nuisance.T
        finest = (FINEST * self.now.trajectory.sizes / self.now.whitening.deviations)[self._rows]
        least = float(np.sqrt(np.mean(finest**2)))
        return [
            self._system(run.label, columns[:, rows].T, self._twin[rows], least)
            for run, rows in zip(self.record.first_runs, self._groups)
        ]

    def _system(self, label: str, values: np.ndarray, twin: np.ndarray, least: float) -> System:
        """Only the target holds noise, since the columns are taken along the smoothed path."""
        noise, count = np.zeros((1, *values.shape)), len(values)
        noise[0, :, -1] = twin
        progress = np.arange(count) / max(count, 1)
        return System(label, values[None], noise, count, Independent(), progress, resolution=least)

    def _value(self, atom: Atom) -> Any:
        """At the nodes, and then at the middles of the steps."""
        now, nodes = self.now, self.now.trajectory.nodes
        if atom in now.equations.states:
            i = now.equations.states.index(atom)
            return np.concatenate([now.trajectory.path[:, i], now.steps.middles[:, i]])
        ends, middles = (self.record.known(atom, points) for points in (nodes.ends, nodes.middles))
        return np.concatenate([ends, middles]) if np.ndim(ends) else ends

    @cached_property
    def _evaluate(self) -> Evaluator:
        return Evaluator(self._value)

    def _rates(self, terms: Sequence[Term], slot: int) -> np.ndarray:
        """Terms that differ only in their inner constants are evaluated together."""
        rates = np.empty((len(terms), 2 * len(self.now.trajectory.nodes)))
        alike: dict[int, list[tuple[int, ShapedTerm]]] = defaultdict(list)
        for i, term in enumerate(terms):
            if isinstance(term, ShapedTerm):
                alike[id(term.components)].append((i, term))
            else:
                rates[i] = self._evaluate(term.components[slot])
        for places, members in (zip(*pairs) for pairs in alike.values()):
            inner = {n: np.array([[m.values[n]] for m in members]) for n in members[0].inner}
            evaluate = Evaluator(partial(self._with_inner, inner))
            rates[list(places)] = evaluate(members[0].components[slot])
        return rates

    def _with_inner(self, inner: Mapping[str, np.ndarray], atom: Atom) -> Any:
        return inner[atom.name] if atom.name in inner else self._evaluate(Polynomial.of(atom))

    def _whitened(self, rates: Sequence[np.ndarray]) -> np.ndarray:
        """The columns that terms would have in this law, from their values in each component."""
        halves = (np.split(part, 2, axis=1) for part in rates)
        first, *rest = (self.now.steps.response(s, *pair) for s, pair in zip(self.slots, halves))
        whitened = self.now.whitening(sum(rest, first))
        return whitened.reshape(len(whitened), -1)[:, self._rows.ravel()]

    @cached_property
    def _rows(self) -> np.ndarray:
        """Another field's samples tell of this law only once that field's own law is good."""
        now, states = self.now, self.now.equations.states
        pushes = (np.split(self._value(states[slot])[None], 2, axis=1) for slot in self.slots)
        shown = [
            now.whitening(now.steps.response(s, *push))[0] for s, push in zip(self.slots, pushes)
        ]
        sizes = (np.square(shown) * now.rows).sum(axis=(0, 1))
        return np.asarray(now.rows & (self._own | (sizes > TELLING * sizes.sum())))

    @cached_property
    def _own(self) -> np.ndarray:
        states = self.now.equations.states
        return np.isin([state.name for state in states], [states[slot].name for slot in self.slots])

    @cached_property
    def _target(self) -> np.ndarray:
        """What the samples would be missed by with no law at all, to first order."""
        now, nodes = self.now, self.now.trajectory.nodes
        values = now.trajectory.values[None]
        places = ((nodes.ends, now.trajectory.path), (nodes.middles, now.steps.middles))
        evaluators = [now.equations.at(points, states.T, values) for points, states in places]
        present = lambda rate: np.hstack([e(rate) + np.zeros((1, len(nodes))) for e in evaluators])
        rates = [present(now.equations.rates[slot]) for slot in self.slots]
        return np.asarray(now.residuals[self._rows] + self._whitened(rates)[0])

    @cached_property
    def _nuisance(self) -> np.ndarray:
        """The other laws' numbers stay free, where there is one system to free them in."""
        free = self.others if len(self.params) == 1 else self.others[:0]
        return np.asarray(np.linalg.qr(self.now.slopes[free][:, self._rows].T)[0])

    @cached_property
    def _twin(self) -> np.ndarray:
        """The rough part of the present residuals, since what is smooth in them is systematic.

        What another field's law misses is not for this law to explain, and counts as noise.
        """
        twin = self.now.residuals.copy()
        for column in np.flatnonzero(self._own):
            own = twin[rows := self._rows[:, column], column]
            twin[rows, column] = (own - np.roll(own, 1)) / np.sqrt(2)
        return np.asarray(twin[self._rows])

    @cached_property
    def _groups(self) -> list[np.ndarray | slice]:
        groups = self.record.groups[self.now.trajectory.nodes.runs[np.nonzero(self._rows)[0]]]
        if len(self.params) == 1:
            return [slice(None)]
        order = np.argsort(groups, kind="stable")
        return [*np.split(order, np.searchsorted(groups[order], np.arange(1, len(self.params))))]
