"""The results of `collapse` and `discover`, with what a user does with them."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp

from pidsl.api.display import Result
from pidsl.api.fits import FitResult
from pidsl.data.load import load_table
from pidsl.model.errors import PidslError, suggest
from pidsl.model.inputs import computed, measured
from pidsl.results.collapse import CollapseRecord, Columns, Offer, product_values
from pidsl.results.discovery import DiscoveryRecord, Law
from pidsl.results.fit import FitRecord
from pidsl.shooting.simulation import Input, Simulator, ascending, interpolated

STEADY_SLACK = 0.01


class ExtrapolationWarning(UserWarning):
    """A prediction lies beyond the range of the groups in the data."""


def publish(record: CollapseRecord | DiscoveryRecord | FitRecord) -> Any:
    public = next(
        kind for kind in (Collapse, Discovery, FitResult) if issubclass(kind, type(record))
    )
    return public(**{field.name: getattr(record, field.name) for field in fields(record)})


class Formula:
    """An entry of the shortlist of a `collapse`. It is used as a result with that law would be."""

    def __init__(self, result: "Collapse", offer: Offer) -> None:
        self.error, self.explains = offer.error, offer.explains
        self.law, self.groups, self.output = result.law, result.groups, result.output
        self.unknowns, self.intervals = result.unknowns, result.intervals
        self.predict, self.in_range = result.predict, result.in_range

    def __repr__(self) -> str:
        return f"<formula: {self.output} = {self.law.rhs}, error {self.error:.2g}>"  # type: ignore[union-attr]


class Collapse(Result, CollapseRecord):
    @property
    def shortlists(self) -> list[list[Formula]]:
        """For each target, the best formulas, best first."""
        return [[Formula(self.offering(r, o), o) for o in r.shortlist] for r in self.responses]

    @property
    def shortlist(self) -> list[Formula]:
        return self.shortlists[0]

    def predict(self, table: Any) -> Any:
        """The target for new rows, in its declared unit. A row with a gap gives NaN.

        Whole curves come as (rows, points), and several targets as a dict.
        """
        if not self.found:
            raise PidslError("no law was found, so there is nothing to predict with")
        columns, rows = self._columns(table, self.inputs)
        for text, beyond in self._strays(table, columns, rows):
            if beyond.any():
                message = f"{beyond.sum()} of {rows} rows have {text}"
                warnings.warn(message, ExtrapolationWarning, stacklevel=2)
        predicted = {}
        for response in self.responses:
            values = self.target_at(response, columns, rows)
            values = self.model.owners[response.target].unit.from_si(values)
            predicted[response.target] = values[:, 0] if response.axis is None else values
        return predicted if len(predicted) > 1 else predicted.popitem()[1]

    def in_range(self, table: Any) -> np.ndarray:
        """For each row, whether it has no gap and all its groups lie within the data's range."""
        columns, rows = self._columns(table, self.inputs)
        gaps = (np.broadcast_to(np.isnan(columns[name]), rows) for name in self.inputs)
        beyond = (mask for _, mask in self._strays(table, columns, rows))
        return ~reduce(np.logical_or, [*gaps, *beyond], np.zeros(rows, dtype=bool))

    def _strays(self, table: Any, columns: Columns, rows: int) -> Iterator[tuple[str, np.ndarray]]:
        """For each group, the rows beyond its range. One that never varied has no range at all."""
        masks = self.outside(columns, rows).T
        for group, (low, high), mask in zip(self.input_groups, self.ranges.T, masks):
            yield f"{group.name} outside {low:.4g} to {high:.4g}, the range of the data", mask
        for group, value in self.steady:
            with suppress(PidslError):  # the table need not hold what the law does not use
                own = self._columns(table, [name for name, _ in group.powers])[0]
                moved = np.abs(product_values(group.powers, own, rows) / value - 1) > STEADY_SLACK
                label = group.name if group.title else group
                yield f"{label} away from {value:.4g}, its only value in the data", moved

    def _columns(self, table: Any, wanted: list[str]) -> tuple[dict[str, Any], int]:
        names, constants = measured(self.model, wanted), self.posed.constants
        if not names:
            return dict(constants), len(table) if hasattr(table, "iloc") else 1
        columns = load_table(self.model, names, table, keep_gaps=True).columns
        lets = computed(self.model, wanted, columns)
        return {**constants, **columns, **lets}, len(columns[names[0]])


class Discovery(Result, DiscoveryRecord):
    def _law(self) -> Law:
        if self.law is None:
            raise PidslError("no law was found", hint=" ".join(self.notes[:1]))
        return self.law

    def rounded(self) -> list[sp.Eq]:
        """The equations with a round value, such as 1/3, wherever one lies in an interval."""
        return self._law().sympy(rounded=True)

    def substituted(self, **params: float) -> list[sp.Eq]:
        """The equations in SI, with the values of consts and unknowns, and of these params."""
        values = self._law().values | {n: self._to_si(n, value) for n, value in params.items()}
        numbers = {sp.Symbol(name): sp.Float(value) for name, value in values.items()}
        return [
            sp.Eq(*(s.xreplace(numbers) for s in e.args), evaluate=False)
            for e in self._law().written_out().equations
        ]

    def to_pde(self, **options: Any) -> Any:
        """The model's laws as a py-pde `PDE` in SI. The options go to it, such as `bc`."""
        from pidsl.api.pde import to_pde

        laws = [law.written_out() for law in (self._law(), *self.coupled)]
        values = {name: value for law in laws for name, value in law.values.items()}
        return to_pde(self.model, [e for law in laws for e in law.equations], values, **options)

    def _to_si(self, name: str, value: Any) -> Any:
        if name not in self.model.owners:
            raise PidslError(f"{name} is not declared", hint=suggest(name, self.model.owners))
        return self.model.owners[name].unit.to_si(value)

    def simulate(self, times: Any, values: Mapping[str, Any] | None = None, /, **named: Any) -> Any:
        """Integrate an equation in time, with the other equations of its model.

        Give each param, each initial value (`phi=0.5`; a rate is `phi_t=0`, and 0 by default),
        and each measured input as a function of time or an array over `times`. All are in their
        declared units, as is the DataFrame that is returned.
        """
        import pandas as pd

        system, given = Simulator([self._law(), *self.coupled]), {**(values or {}), **named}
        clock = self.model.quantities[self.model.axes[-1]]
        times = ascending(times)
        label = lambda atom: (
            atom.name + ("_" + clock.name * atom.orders[-1]) * (atom.orders[-1] > 0)
        )
        state = {label(atom): atom for atom in system.state}
        for name in given.keys() - state.keys():
            self._to_si(name, 0)
        if lacking := [
            n for n in (*system.params, *system.orders, *system.inputs) if n not in given
        ]:
            raise PidslError(f"the simulation needs a value for {', '.join(lacking)}")

        units = {key: self.model.unit_of(atom) for key, atom in state.items()}
        start = [unit.to_si(given.get(key, 0.0)) for key, unit in units.items()]
        params = {name: self._to_si(name, given[name]) for name in system.params}
        inputs = {name: self._input(name, given[name], times) for name in system.inputs}
        states = system.integrate(clock.unit.to_si(times), start, params, inputs)
        columns = {k: units[k].from_si(states[atom]) for k, atom in state.items()}
        return pd.DataFrame({clock.name: times} | columns)

    def _input(self, name: str, value: Any, times: np.ndarray) -> Input:
        clock = self.model.quantities[self.model.axes[-1]].unit
        if not callable(value) and np.shape(value) not in ((), times.shape):
            raise PidslError(f"{name} needs one value for each of the {len(times)} times")
        declared = value if callable(value) else interpolated(times, np.zeros_like(times) + value)
        return lambda time: self._to_si(name, declared(clock.from_si(time)))
