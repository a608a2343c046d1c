"""Bind the model's names to the variables of one store."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pidsl.data.conversion import Converter
from pidsl.data.criteria import holds, operands
from pidsl.data.labels import heading, matches, tidy
from pidsl.data.patterns import Origin
from pidsl.data.store import (
    CLOCK,
    COMPONENT,
    ROW,
    Array,
    Dims,
    Store,
    Variable,
    as_text,
    listing,
)
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.quantity import Quantity, Role
from pidsl.model.sources import Criterion, Source, Steps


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
        self.converter = Converter(self.model, self.source, self.store, self.notes)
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
        if not found and name == self.model.time and bound is None:
            found = [key for key in self.labels if self._has(key, "axis") == CLOCK["axis"]][:1]
        if not found and self.source.along and [name] == self._fields:
            found = [key for key in self.labels if self._has(key, "nameless") and not self.table]
        found = [label for label in found if not self._has(label, "linked")] or found
        if len(found) > 1 or (found and self._has(found[0], "repeated")):
            cause = f"{self.store.label} has more than one {word}: {listing(found)}"
            raise PidslError(cause, hint=f'give each its own name, and say with {name} = "..."')
        return found[0] if found else None

    @cached_property
    def _fields(self) -> list[str]:
        return [quantity.name for quantity in self.model.having(Role.FIELD)]

    def _has(self, label: str, attribute: str) -> Any:
        return self.store.variables[label].attrs.get(attribute)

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
        label = self.label(name)
        tests = (own for test in self.source.where for own in test.comparisons())
        ordered = any(test.sign not in ("=", "!=") and name in test.names() for test in tests)
        return self.converter.plain(label, ordered).squeezed() if label else None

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
        whole, count = self.wholes[label], quantity.width
        if COMPONENT in whole.dims:
            key = tuple(slice(count if dim == COMPONENT else None) for dim in whole.dims)
            whole = replace(whole, values=whole.values[key]).squeezed()
        others = {*map(str.casefold, self.model.axes), *self.source.by}
        slots = [i for i, dim in enumerate(whole.dims) if dim in (quantity.name, COMPONENT)] or [
            i
            for i, (dim, size) in enumerate(zip(whole.dims, whole.values.shape))
            if size == count and (dim is None or dim.casefold() not in others)
        ]
        index, chart = quantity.components.index(name), self.model.chart
        if count == 1:
            return whole
        if [whole.values.shape[i] for i in slots] != [count] * quantity.rank:
            example = ", ".join((quantity.name, *self.model.axes))
            cause = f"{self.store.label}: cannot tell which axis of {label} holds the components"
            hint = f"its shape is {whole.values.shape}; name its axes, as in axes ({example})"
            raise PidslError(f"{cause} {listing(quantity.components)}", hint=hint)
        place: list[Any] = [slice(None)] * len(whole.dims)
        for slot, axis in zip(slots, np.unravel_index(index, (count,) * quantity.rank)):
            words = name, chart.frame[chart.directions(count)[axis]]
            place[slot] = self._position(whole.dims[slot], int(axis), words)
        dims = tuple(dim for i, dim in enumerate(whole.dims) if i not in slots)
        return replace(whole, values=whole.values[tuple(place)], dims=dims)

    def _position(self, dim: str | None, axis: int, words: Iterable[str]) -> int:
        """Labels along a component axis override its order."""
        if dim in self.store.variables and dim not in self.model.quantities:
            labels = [as_text(cell) for cell in np.ravel(self.fetch(str(dim))[0])]
            for word in words:
                if word in labels:
                    return labels.index(word)
        return axis

    def fetch(self, label: str) -> tuple[Any, str | None]:
        return self.converter.fetch(label)

    def _read(self, name: str, quantity: Quantity, label: str) -> Array:
        array = self.converter.converted(name, quantity, label, lambda: self._unwanted)
        dims = self._dims(self.store.variables[label], array.values.shape, quantity, label)
        return (array if dims == array.dims else replace(array, dims=dims)).squeezed()

    def _dims(
        self, variable: Variable, shape: tuple[int, ...], quantity: Quantity, label: str
    ) -> Dims:
        """The store's names for the axes of an array or, failing them, those of `axes`."""
        dims = variable.dims or (None,) * len(shape)
        told: Collection[str] = [
            axis
            for axis in self.source.axes
            if axis != self.source.along or len(shape) > len(self.model.axes) - 1 + quantity.rank
            for _ in range(quantity.rank if axis in self._fields else 1)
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
