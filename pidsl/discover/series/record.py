"""Time series, made ready for shooting: angles unwrapped, spikes out, dense samples averaged."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pidsl.data.records import Run
from pidsl.discover.selection.carriers import constants_of
from pidsl.model.model import Model
from pidsl.model.polynomial import Atom
from pidsl.numerics.stencils import derivative, rough_part, roughness
from pidsl.shooting.nodes import Points
from pidsl.shooting.stretches import Stretch, between, thinned

SPIKE = 7.0  # times the median roughness of its neighbourhood
NEIGHBOURHOOD = 12  # samples on each side


@dataclass(frozen=True, eq=False)
class Record:
    model: Model
    runs: Sequence[Run]
    fields: tuple[str, ...]  # the columns of the stretches
    stretches: Sequence[Stretch]
    evolving: Sequence[str]  # the fields whose laws are sought
    spikes: int
    bin: float  # how many samples each of the stretches' stands for
    _known: dict[tuple[Atom, Points], Any] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Model, runs: Sequence[Run], evolving: Sequence[str]) -> "Record":
        """Only a field that obeys a law must be continuous. In an input, a spike may be rain."""
        fields, stretches, spikes = tuple(runs[0].fields), [], 0
        for number, run in enumerate(runs):
            times = run.coordinates[-1]
            samples = np.column_stack([run.fields[name] for name in fields]).astype(float)
            for column, name in zip(samples.T, fields):
                seen = np.flatnonzero(np.isfinite(column))
                if (
                    model.owners[name].unit.radians == 1
                    and model.owners[name].dimension.dimensionless
                ):
                    column[seen] = _unwrapped(column[seen])
                wild = seen[_spikes(times[seen], column[seen])] if name in evolving else []
                column[wild], spikes = np.nan, spikes + len(wild)
            stated = np.column_stack([run.deviations.get(n, np.nan) + 0 * times for n in fields])
            whole = Stretch(number, times, samples, stated**2)
            stretches += whole[np.isfinite(samples).any(axis=1)].unbroken()
        thin = thinned([stretch for stretch in stretches if len(stretch)])
        return cls(
            model,
            runs,
            fields,
            thin,
            evolving,
            spikes,
            sum(map(len, stretches)) / sum(map(len, thin)),
        )

    def part(self, most: int) -> "Record":
        """With about so many samples: whole stretches from all over, or the start of a long one."""
        every = sum(map(len, self.stretches)) // most + 1
        if every == 1:
            return self
        some = self.stretches[::every]
        share = len(self.stretches) / (every * len(some))
        return replace(self, stretches=[s[: 1 + int(share * len(s))] for s in some])

    @cached_property
    def groups(self) -> np.ndarray:
        """For each run, which set of params it has; -1 if none of its stretches is here."""
        groups, keys = np.full(len(self.runs), -1), dict[tuple[float, ...], int]()
        for run in sorted({stretch.run for stretch in self.stretches}):
            groups[run] = keys.setdefault(tuple(self.runs[run].params.values()), len(keys))
        return groups

    @cached_property
    def first_runs(self) -> list[Run]:
        """Of each group."""
        groups, firsts = np.unique(self.groups, return_index=True)
        return [self.runs[i] for i in firsts[groups >= 0]]

    def known(self, atom: Atom, points: Points) -> Any:
        """The time, a constant, or an input or its derivative."""
        if (atom, points) not in self._known:
            self._known[atom, points] = self._value(atom, points)
        return self._known[atom, points]

    def _value(self, atom: Atom, points: Points) -> Any:
        if atom.axis >= 0:
            return points.times
        delay = 0.0
        if atom.function == "lag":
            [atom], delay = atom.arguments[0].atoms(), atom.arguments[1].value
        if not atom.orders:
            values = np.array(
                [constants_of(self.model, run.params)[atom.name] for run in self.runs]
            )
            return values[points.runs] if np.ptp(values) else values[0]
        values, column = np.empty(len(points.times)), self.fields.index(atom.name)
        ends = np.searchsorted(points.runs, np.arange(len(self.runs) + 1))
        for stretch in self.stretches:  # in order, so that each takes over from its own start
            own = slice(*ends[stretch.run : stretch.run + 2])
            own = slice(own.start + np.searchsorted(points.times[own], stretch.times[0]), own.stop)
            series = _derivative(stretch.times, stretch.samples[:, column], atom.orders[-1])
            values[own] = between(*series, points.times[own] - delay)
        return np.where(np.isnan(values), np.nanmean(values), values)


def _derivative(times: np.ndarray, values: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray]:
    """Unsmoothed: its noise is rapid, and integrating the law takes that out again."""
    times, values = times[np.isfinite(values)], values[np.isfinite(values)]
    if not order or len(times) < 2:
        return times, values * (not order)
    return times, derivative(times, values, order)


def _unwrapped(angles: np.ndarray) -> np.ndarray:
    """If they were wrapped into one turn: continuous, and with most of them near zero."""
    if len(angles) < 2 or np.ptp(angles) > 2.1 * np.pi or np.abs(np.diff(angles)).max() < np.pi:
        return angles
    angles = np.unwrap(angles)
    return np.asarray(angles - 2 * np.pi * np.round(np.median(angles) / (2 * np.pi)))


def _spikes(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The samples without which their neighbourhood is smooth. A kink or a peak stays rough."""
    if len(values) <= 2 * NEIGHBOURHOOD or not (steps := np.abs(np.diff(values))).any():
        return np.zeros(0, dtype=int)
    rough = np.abs(rough_part(values, roughness(times, 4)))
    least = max(SPIKE * np.median(rough), 2 * steps[steps > 0].min())  # a sensor's last digit
    found = []
    for i in np.flatnonzero(rough > least).tolist():
        near = rough[max(0, i - NEIGHBOURHOOD) : i + NEIGHBOURHOOD]
        if rough[i] == rough[max(0, i - 2) : i + 3].max() and rough[i] > SPIKE * np.median(near):
            others = [j for j in range(max(0, i - 2), min(len(values), i + 7)) if j != i + 2]
            rest = rough_part(values[others], roughness(times[others], 4))
            found += [i + 2] * bool(3 * np.abs(rest).max() < rough[i])
    return np.array(found, dtype=int)
