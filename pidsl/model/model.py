"""The frozen, checked model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pidsl.model.chart import Chart
from pidsl.model.dimension import DIMENSIONLESS, Dimension, Exact
from pidsl.model.polynomial import Atom, learnt
from pidsl.model.quantity import Quantity, Role
from pidsl.model.sources import Source
from pidsl.model.tasks import Condition, Expression, Given, Task
from pidsl.model.units import Unit


@dataclass(frozen=True, eq=False)
class Model:
    quantities: Mapping[str, Quantity]  # in the order of their declaration
    any_unknown: bool = False
    lets: Mapping[str, Expression] = field(default_factory=dict)
    givens: tuple[Given, ...] = ()
    sources: tuple[Source, ...] = ()
    tasks: tuple[Task, ...] = ()
    text: str = ""
    file: str = "<model>"
    folder: Path = Path()  # data paths are relative to it
    conditions: tuple[Condition, ...] = ()
    chart: Chart = Chart()

    def having(self, *roles: Role) -> list[Quantity]:
        """Sorted by name, so that nothing depends on the order of declarations."""
        return [q for _, q in sorted(self.quantities.items()) if q.role in roles]

    @cached_property
    def space(self) -> tuple[str, ...]:
        return tuple(q.name for q in self.quantities.values() if q.role == Role.SPACE)

    @property
    def size(self) -> int:
        """The number of components of a vector, which may exceed that of the space axes."""
        return len(self.chart.frame)

    @cached_property
    def length(self) -> Dimension:
        """The dimension of a distance."""
        lengths = [axis for axis in self.space if axis not in self.chart.angles]
        name = self.chart.radius or next(iter(lengths), None)
        return self.quantities[name].dimension if name else DIMENSIONLESS

    @cached_property
    def time(self) -> str | None:
        return next((q.name for q in self.having(Role.TIME)), None)

    @cached_property
    def axes(self) -> tuple[str, ...]:
        """Space, then time: the order of a field's arguments and of an array's axes."""
        return (*self.space, self.time) if self.time else self.space

    @cached_property
    def owners(self) -> Mapping[str, Quantity]:
        """The quantity of each scalar name: u and v belong to V."""
        return {name: q for q in self.quantities.values() for name in q.components}

    @cached_property
    def constants(self) -> Mapping[str, float]:
        """The SI value of each const, and of each component of one."""
        return {n: v for q in self.having(Role.CONST) for n, v in zip(q.components, q.values)}

    def index(self, name: str) -> tuple[int, ...]:
        """Where a scalar name stands in its vector or tensor."""
        owner = self.owners[name]
        place, directions = owner.components.index(name), self.chart.directions(owner.width)
        return tuple(directions[i] for i in ((), (place,), divmod(place, owner.width))[owner.rank])

    def dimension_of(self, powers: Mapping[str, Exact]) -> Dimension:
        """Of a product of powers of quantities or their components."""
        total = DIMENSIONLESS
        for name, power in powers.items():
            total = total * (self.quantities.get(name) or self.owners[name]).dimension ** power
        return total

    def unit_of(self, atom: Atom) -> Unit:
        """The unit that the declarations give a scalar, or a derivative of one."""
        unit = self.owners[atom.name].unit
        for axis, times in zip(self.axes, atom.orders):
            if times:
                own = self.quantities[axis].unit
                text = f"{unit.text}/{own.text}" + f"^{times}" * (times > 1)
                unit = Unit(
                    text, unit.dimension / own.dimension**times, unit.factor / own.factor**times
                )
        return unit

    def atom(self, name: str) -> Atom:
        """The atom of a scalar name."""
        if name in self.axes:
            return Atom(name=name, axis=self.axes.index(name))
        if arguments := self.owners[name].arguments:
            return learnt(name, map(self.atom, arguments))
        is_field = self.owners[name].role == Role.FIELD
        return Atom(name=name, orders=(0,) * len(self.axes) if is_field else ())
