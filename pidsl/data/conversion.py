"""One variable of a store to SI values: its numbers or stamps, its unit, and its gaps."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from pidsl.data import stamps
from pidsl.data.files import unreadable
from pidsl.data.labels import doubt, heading, tidy, unit_beside, unit_within
from pidsl.data.markers import sentinels
from pidsl.data.store import ROW, Array, Store, run_key
from pidsl.data.values import fetch, in_si, is_lazy, numbers
from pidsl.model.dimension import DIMENSIONLESS, Dimension
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.quantity import Quantity, Role
from pidsl.model.sources import Source
from pidsl.model.units import Unit, file_unit, si_unit

SECONDS = Dimension.of(s=1)
DATES = ("date", "datum")


@dataclass(frozen=True)
class Converter:
    model: Model
    source: Source
    store: Store
    notes: list[str]

    def fetch(self, label: str) -> tuple[Any, str | None]:
        try:
            return fetch(self.store.variables[label].values)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise unreadable(f"{label} in {self.store.label}", error) from error

    def plain(self, label: str, ordered: bool) -> Array:
        """The file's own values, unpacked. Text stays text, unless it is to be `ordered`."""
        variable, values = self.store.variables[label], self._without_marks(self.fetch(label)[0])
        dims = variable.dims or (None,) * values.ndim
        if ordered and (clock := self._stamps(label, values, "")):
            return Array(clock[0], dims, label, None, clock[1], of_day=clock[1] is None)
        if values.dtype.kind in "OSUTM":
            try:
                values = self._numbers(label, values)[0]
            except PidslError:
                if ordered:
                    raise
                values = values.astype(str if values.dtype.kind == "M" else object)
        if values.dtype.kind in "fiub":
            values = in_si(values, si_unit(DIMENSIONLESS), variable.attrs, self._marks)
        return Array(values, dims, label, single=values.dtype == np.float32)

    def converted(
        self, name: str, quantity: Quantity, label: str, unwanted: Callable[[], Any]
    ) -> Array:
        """`unwanted` tells the rows that `where` rejects, whose text is then no error."""
        variable = self.store.variables[label]
        values, carried = self.fetch(label)
        dims = variable.dims or (None,) * values.ndim
        if is_lazy(values) and quantity.role != Role.FIELD:
            values = np.asarray(values)
        values = self._without_marks(values)
        timed = quantity.dimension == SECONDS or quantity.role == Role.TIME
        if timed and (clock := self._stamps(label, values, self._overruling(name, quantity))):
            if quantity.dimension != SECONDS:
                hint = f"declare it in a unit of time: time {name} [s]"
                raise PidslError(f"{self._place(label, -1)} holds dates or times", hint=hint)
            return Array(clock[0], dims, label, si_unit(SECONDS), clock[1], of_day=clock[1] is None)
        if values.dtype == object and dims == ROW:
            values = np.where(unwanted(), np.nan, values)
        values, own = self._numbers(label, values)
        with self._blamed(name, label):
            unit = self._unit(name, quantity, label, own or carried or variable.unit)
            self._require_plain_percent(name, quantity, label, unit, values)
        if not unit and (days := self._serials(name, quantity.unit, label, values)):
            return Array(days[0], dims, label, si_unit(SECONDS), days[1])
        unit, epoch = stamps.in_calendar(unit, variable.attrs) if unit else (None, None)
        marks = self._markers(name, label, values)
        double = quantity.role != Role.FIELD  # a clock's steps are far smaller than its values
        scaled = in_si(values, unit or quantity.unit, variable.attrs, marks, double)
        return Array(scaled, dims, label, unit, epoch, values.dtype == np.float32)

    @contextmanager
    def _blamed(self, name: str, label: str) -> Iterator[None]:
        """Say whose unit is at fault."""
        try:
            yield
        except PidslError as error:
            [problem] = error.problems
            hint = problem.hint or f"if the file is wrong, overrule it: with {name} = [unit]"
            raise PidslError(f"{self._place(label, -1)}: {problem.cause}", hint=hint) from None

    def _place(self, label: str, row: int) -> str:
        in_table = self.store.variables[label].dims == ROW and row >= 0
        return f"{self.store.place(row) if in_table else self.store.label}: {label}"

    def _numbers(self, label: str, values: Any) -> tuple[Any, str | None]:
        return numbers(values, lambda row: self._place(label, row), self.store.lines is not None)

    @property
    def _marks(self) -> list[float]:
        return [mark for mark in self.source.missing if not isinstance(mark, str)]

    def _without_marks(self, values: Any) -> Any:
        if values.dtype.kind not in "OSUT" or not self.source.missing:
            return values
        marks = {*map(run_key, self.source.missing)}
        gaps = np.reshape([run_key(cell) in marks for cell in values.flat], values.shape)
        return np.where(gaps, np.nan, values.astype(object))

    def _markers(self, name: str, label: str, values: Any) -> list[float]:
        """Those of `missing`, and the usual ones unless the variable states its own."""
        if name in self.model.axes:
            return []
        attrs = self.store.variables[label].attrs
        stated = any(key in attrs for key in ("missing_value", "scale_factor", "valid_range"))
        if stated or is_lazy(values) or values.dtype == bool or not self.source.guesses_markers:
            return self._marks
        found = [mark for mark in sentinels(values) if mark not in self._marks]
        told = lambda mark: f"In {name}, {mark:.6g} was taken for the marker of a failed reading."
        self.notes.extend(map(told, found))
        return self._marks + found

    def _overruling(self, name: str, quantity: Quantity) -> str | None:
        told = dict(self.source.units)
        return told.get(name) or told.get(quantity.name)

    def _stamps(self, label: str, values: Any, told: str | None) -> stamps.Clock | None:
        """Times of day are completed by a column that is headed Date."""
        if values.dtype.kind not in "OSUTM":
            return None
        variables, cells = self.store.variables, np.asarray(values)
        told = told or variables[label].unit or heading(label)[1] or ""
        date = next((own for own in variables if heading(own)[0].lower() in DATES), label)
        if date != label and variables[label].dims == variables[date].dims == ROW:
            cells = stamps.with_dates(np.asarray(self.fetch(date)[0]), cells)
            told += f" {variables[date].unit or heading(date)[1] or ''}".rstrip()
        return stamps.read_clock(cells, told, lambda row: self._place(label, row))

    def _serials(self, name: str, declared: Unit, label: str, values: Any) -> stamps.Clock | None:
        in_seconds = declared.dimension == SECONDS and declared.factor < stamps.DAY
        if not in_seconds or self.store.variables[label].dims != ROW:
            return None
        if clock := stamps.read_serials(np.asarray(values, float), label):
            note = f"{name} was read as a spreadsheet's dates, which count days"
            self.notes.append(f"{note}; if it is none, write: with {name} = [{declared.text}]")
        return clock

    def _unit(self, name: str, quantity: Quantity, label: str, given: str | None) -> Unit | None:
        declared, variable = quantity.unit, self.store.variables[label]
        if overruling := self._overruling(name, quantity):
            shown = given == "%" and variable.unit != "%"  # the cells' own sign is no claim
            return file_unit(given if given and shown else overruling, declared)
        text = heading(label, variable.dims == ROW)[1]
        if given:
            return unit_beside(label, text, given, declared)
        # In u(t), t is an axis and no tonne.
        if text and (f" ({text})" in label or set(re.split(", ?", text)) - {*self.model.axes}):
            whole = tidy(str(dict(self.source.bindings).get(name))) == tidy(label)
            if unit := unit_within(label, text, declared, name, whole):
                return unit
        if label != name and (note := doubt(label, text, declared)):
            self.notes.append(note)
        return None

    def _require_plain_percent(
        self, name: str, quantity: Quantity, label: str, unit: Unit | None, values: Any
    ) -> None:
        """In a format whose styles are not read, 0.12 may be shown as 12%."""
        unstyled = self.store.variables[label].attrs.get("unstyled")
        percent = unstyled and (unit or quantity.unit).reading == "%"
        if percent and not self._overruling(name, quantity) and np.fmax.reduce(abs(values)) < 10:
            hint = f"if its cells show a % sign, write: with {name} = [1]; or else [%]"
            raise PidslError("cannot tell whether it holds fractions or percentages", hint=hint)
