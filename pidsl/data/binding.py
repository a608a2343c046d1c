"""Bind the model's names to the variables of one store."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pidsl.data.files import unreadable
from pidsl.data.labels import doubt, heading, matches, tidy, unit_beside, unit_within
from pidsl.data.store import ROW, Dims, Store, Variable, as_text, listing
from pidsl.data.values import fetch, in_si, is_lazy, numbers
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.quantity import Quantity, Role
from pidsl.model.sources import Source, Steps
from pidsl.model.units import Unit


@dataclass(frozen=True, slots=True)
class Array:
    """The SI values of one scalar name, without axes of length one."""

    values: Any
    dims: Dims
    variable: str = ""
    unit: Unit | None = None  # the store's own


@dataclass
class Binder:
    """`strict` is off for data that replaces the model's own: its clauses then need not apply."""

    model: Model
    source: Source
    store: Store
    strict: bool
    notes: list[str] = field(default_factory=list)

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
        bound = self.bindings.get(name)
        return bound if isinstance(bound, Steps) and (self.strict or not self.label(name)) else None

    def bind(self, names: Iterable[str]) -> dict[str, Array]:
        """The arrays of those names that the store has."""
        arrays = {name: self._scalar(name) for name in names if not self.steps(name)}
        return {name: array for name, array in arrays.items() if array}

    def _scalar(self, name: str) -> Array | None:
        quantity = self.model.owners[name]
        if quantity.rank and not all(self.label(part) for part in quantity.components):
            whole = self.label(quantity.name)
            if whole and not self.table:
                return self._component(name, quantity, whole)
        label = self.label(name)
        return self._read(name, quantity, label) if label else None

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

    def _read(self, name: str, quantity: Quantity, label: str) -> Array:
        variable = self.store.variables[label]
        values, carried = self.fetch(label)
        if is_lazy(values) and quantity.role != Role.FIELD:
            values = np.asarray(values)

        def place(row: int) -> str:
            in_table = variable.dims == ROW and row >= 0
            return f"{self.store.place(row) if in_table else self.store.label}: {label}"

        values, own = numbers(
            values, place, quantity.role == Role.TIME, self.store.lines is not None
        )
        try:
            unit = self._unit(name, quantity.unit, label, own or carried or variable.unit)
        except PidslError as error:
            [problem] = error.problems
            raise PidslError(f"{place(-1)}: {problem.cause}", hint=problem.hint) from None
        values = in_si(values, unit or quantity.unit, variable.attrs)
        dims = self._dims(variable, values.shape, quantity, label)
        if 1 in values.shape:
            dims = tuple(dim for dim, size in zip(dims, values.shape) if size != 1)
            values = values.squeeze()
        return Array(values, dims, label, unit)

    def _unit(self, name: str, declared: Unit, label: str, given: str | None) -> Unit | None:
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
        told: Collection[str] = [
            axis
            for axis in self.source.axes
            for _ in range(1 if axis in (*self.model.axes, *self.source.by) else quantity.rank)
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
