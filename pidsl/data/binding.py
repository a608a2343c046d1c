"""Bind the model's names to the variables of one store."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pidsl.data.criteria import holds, operands
from pidsl.data.files import unreadable
from pidsl.data.labels import doubt, heading, matches, tidy, unit_beside, unit_within
from pidsl.data.patterns import Origin
from pidsl.data.store import ROW, Array, Dims, Store, Variable, as_text, listing, run_key
from pidsl.data.values import fetch, in_si, is_lazy, numbers
from pidsl.model.dimension import DIMENSIONLESS
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.quantity import Quantity, Role
from pidsl.model.sources import Criterion, Source, Steps
from pidsl.model.units import Unit, file_unit, si_unit


@dataclass
class Binder:
    """`strict` is off for data that replaces the model's own: its clauses then need not apply."""

    model: Model
    source: Source
    store: Store
    strict: bool
    origin: Origin = Origin()
    notes: list[str] = field(default_factory=list)
    dropped: list[tuple[np.ndarray, str]] = field(default_factory=list)  # rows of a table, and why

    def __post_init__(self) -> None:
        self.bindings = dict(self.source.bindings)
        self.labels = tuple(self.store.variables)
        self.table = any(variable.dims == ROW for variable in self.store.variables.values())
        spelled = (self.bindings.get(name, name) for name in self.model.owners)
        self.taken = frozenset(tidy(word) for word in spelled if isinstance(word, str))
        self.wholes: dict[str, Array] = {}

    def label(self, name: str) -> str | None:
        """The column or variable that a name stands for."""
        bound = self.bindings.get(name)
        word = bound if isinstance(bound, str) else name
        found = matches(self.labels, self.table, word, self.taken)
        if name == self.source.along:  # a frame's T is not its time t
            found = [label for label in found if heading(label, self.table)[0] == tidy(word)]
        if not found and word != name:
            if self.strict:
                raise self.lacks(f'"{word}"', "")
            found = matches(self.labels, self.table, name, self.taken)
        if len(found) > 1 or (found and self.store.variables[found[0]].attrs.get("repeated")):
            cause = f"{self.store.label} has more than one {word}: {listing(found)}"
            raise PidslError(cause, hint=f'give each its own name, and say with {name} = "..."')
        return found[0] if found else None

    def lacks(self, what: str, hint: str) -> PidslError:
        noun = "column" if self.table else "variable"
        cause = f"{self.store.label} has no {noun} {what}; it has: {listing(self.labels)}"
        return PidslError(cause, self.source.span if self.strict else None, hint)

    def steps(self, name: str) -> Steps | None:
        """The start and the step of an axis within this store."""
        return self._steps(name) if name != self.source.along else None

    def _steps(self, name: str) -> Steps | None:
        bound = self.bindings.get(name)
        return bound if isinstance(bound, Steps) and (self.strict or not self.label(name)) else None

    def stepped(self, axis: str, size: int) -> np.ndarray:
        steps = self.steps(axis)
        assert steps
        return self.model.owners[axis].unit.to_si(steps.start + steps.step * np.arange(size))

    @cached_property
    def criteria(self) -> list[Criterion]:
        """Data that replaces the model's own is held to those whose names it has."""
        dims = {dim for variable in self.store.variables.values() for dim in variable.dims or ()}
        has = lambda name: (
            self.label(name) or name in (*dims, self.source.along) or self.steps(name)
        )
        tests = self.source.where
        return [t for t in tests if self.strict or all(map(has, operands(self.model, t)))]

    def tested(self, name: str) -> Array | None:
        """A name in `where`: in SI if the model declares it, and else as the file has it."""
        if name in self.model.owners:
            return self.bind([name]).get(name)
        if not (label := self.label(name)):
            return None
        variable, values = self.store.variables[label], self.fetch(label)[0]
        if values.dtype.kind in "fiub":
            values = in_si(values, si_unit(DIMENSIONLESS), variable.attrs)
        elif values.dtype.kind in "OSUT":
            with suppress(PidslError):  # text stays text
                values = self._numbers(label, values, False)[0]
        return Array(values, variable.dims or (None,) * values.ndim, label).squeezed()

    @cached_property
    def _unwanted(self) -> Any:
        """The rows that `where` rejects by the file's own columns. They may hold anything."""
        unwanted = False
        for test in self.criteria:
            names = operands(self.model, test)
            found = {n: a for n in names if n not in self.model.owners and (a := self.tested(n))}
            if names and len(found) == len(names):
                unwanted = unwanted | ~holds(self.model, test, found)
        return unwanted

    def bind(self, names: Iterable[str]) -> dict[str, Array]:
        """The arrays of those names that the store has."""
        arrays = {name: self._scalar(name) for name in names if not self.steps(name)}
        return {name: array for name, array in arrays.items() if array}

    def _scalar(self, name: str) -> Array | None:
        quantity = self.model.owners[name]
        if name == self.source.along and (frame := self._frame(name)) is not None:
            return Array(np.array(quantity.unit.to_si(frame)), (), "the name of the file")
        if quantity.rank and not all(self.label(part) for part in quantity.components):
            whole = self.label(quantity.name)
            if whole and not self.table:
                return self._component(name, quantity, whole)
        label = self.label(name)
        return self._read(name, quantity, label) if label else None

    def _frame(self, axis: str) -> float | None:
        """The value of the axis that `along` names, unless the file itself holds it."""
        if steps := self._steps(axis):
            self.notes += [self.origin.note] if self.origin.note else []
            return steps.start + steps.step * self.origin.index
        if self.label(axis):
            return None
        if self.origin.number is None:
            hint = f"give a start and a step: with {axis} = 0 step 0.1"
            cause = (
                f"{self.store.label} has no {axis}, and no wildcard matches a number in its name"
            )
            raise PidslError(cause, self.source.span, hint)
        return self.origin.number

    def _component(self, name: str, quantity: Quantity, label: str) -> Array:
        if label not in self.wholes:
            self.wholes[label] = self._read(quantity.name, quantity, label)
        whole, count = self.wholes[label], len(self.model.space)
        others = {*map(str.casefold, self.model.axes), *self.source.by}
        slots = [i for i, dim in enumerate(whole.dims) if dim == quantity.name] or [
            i
            for i, (dim, size) in enumerate(zip(whole.dims, whole.values.shape))
            if size == count and (dim is None or dim.casefold() not in others)
        ]
        index = quantity.components.index(name)
        if count == 1:
            return whole
        if [whole.values.shape[i] for i in slots] != [count] * quantity.rank:
            example = ", ".join((quantity.name, *self.model.axes))
            cause = f"{self.store.label}: cannot tell which axis of {label} holds the components"
            hint = f"its shape is {whole.values.shape}; name its axes, as in axes ({example})"
            raise PidslError(f"{cause} {listing(quantity.components)}", hint=hint)
        key: list[Any] = [slice(None)] * len(whole.dims)
        for slot, axis in zip(slots, np.unravel_index(index, (count,) * quantity.rank)):
            key[slot] = self._position(whole.dims[slot], int(axis), name)
        dims = tuple(dim for i, dim in enumerate(whole.dims) if i not in slots)
        return replace(whole, values=whole.values[tuple(key)], dims=dims)

    def _position(self, dim: str | None, axis: int, name: str) -> int:
        """Labels along a component axis override its order."""
        if dim in self.store.variables and dim not in self.model.quantities:
            labels = [as_text(cell) for cell in np.ravel(self.fetch(str(dim))[0])]
            for word in (name, self.model.space[axis]):
                if word in labels:
                    return labels.index(word)
        return axis

    def fetch(self, label: str) -> tuple[Any, str | None]:
        try:
            return fetch(self.store.variables[label].values)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise unreadable(f"{label} in {self.store.label}", error) from error

    def _place(self, label: str, row: int) -> str:
        in_table = self.store.variables[label].dims == ROW and row >= 0
        return f"{self.store.place(row) if in_table else self.store.label}: {label}"

    def _numbers(self, label: str, values: Any, clock: bool) -> tuple[Any, str | None]:
        if values.dtype.kind in "OSUT" and (marks := {*map(run_key, self.source.missing)}):
            gaps = np.reshape([run_key(cell) in marks for cell in values.flat], values.shape)
            values = np.where(gaps, np.nan, values.astype(object))
        place = lambda row: self._place(label, row)
        return numbers(values, place, clock, self.store.lines is not None)

    def _read(self, name: str, quantity: Quantity, label: str) -> Array:
        variable, clock = self.store.variables[label], quantity.role == Role.TIME
        values, carried = self.fetch(label)
        if is_lazy(values) and quantity.role != Role.FIELD:
            values = np.asarray(values)
        if values.dtype == object and variable.dims == ROW and not clock:
            values = np.where(self._unwanted, np.nan, values)
        values, own = self._numbers(label, values, clock)
        try:
            unit = self._unit(name, quantity, label, own or carried or variable.unit)
        except PidslError as error:
            [problem] = error.problems
            hint = problem.hint or f"if the file is wrong, overrule it: with {name} = [unit]"
            raise PidslError(f"{self._place(label, -1)}: {problem.cause}", hint=hint) from None
        missing = [] if name in self.model.axes else self.source.missing
        marks = [mark for mark in missing if not isinstance(mark, str)]
        values = in_si(values, unit or quantity.unit, variable.attrs, marks)
        dims = self._dims(variable, values.shape, quantity, label)
        return Array(values, dims, label, unit).squeezed()

    def _unit(self, name: str, quantity: Quantity, label: str, given: str | None) -> Unit | None:
        told, declared = dict(self.source.units), quantity.unit
        if overruling := told.get(name) or told.get(quantity.name):
            return file_unit(overruling, declared)
        text = heading(label, self.table)[1]
        if given:
            return unit_beside(label, text, given, declared)
        # In u(t), t is an axis and no tonne.
        if text and (f" ({text})" in label or set(re.split(", ?", text)) - {*self.model.axes}):
            whole = tidy(str(self.bindings.get(name))) == tidy(label)
            if unit := unit_within(label, text, declared, name, whole):
                return unit
        if label != name and (note := doubt(label, text, declared)):
            self.notes.append(note)
        return None

    def _dims(
        self, variable: Variable, shape: tuple[int, ...], quantity: Quantity, label: str
    ) -> Dims:
        """The store's names for the axes of an array or, failing them, those of `axes`."""
        dims = variable.dims or (None,) * len(shape)
        vectors = {name for name, q in self.model.quantities.items() if q.role == Role.FIELD}
        told: Collection[str] = [
            axis
            for axis in self.source.axes
            if axis != self.source.along or len(shape) > len(self.model.axes) - 1 + quantity.rank
            for _ in range(quantity.rank if axis in vectors else 1)
        ]
        known = {*self.labels, *self.model.axes, *ROW}
        long = [i for i, size in enumerate(shape) if size != 1]
        if not told or quantity.role != Role.FIELD or known.intersection(dims) or len(long) < 2:
            return dims
        for slots in (range(len(shape)), long):
            if len(slots) == len(told):
                names = dict(zip(slots, told))
                return tuple(names.get(i) for i in range(len(shape)))
        if len(long) > len(told) and not quantity.rank and self.strict:
            cause = f"{self.store.label}: {label} has the shape {shape}"
            raise PidslError(f"{cause}, but axes names {len(told)} axes", self.source.span)
        return dims
