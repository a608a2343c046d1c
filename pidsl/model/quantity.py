"""Declared quantities, and the dimension and direction that any expression has."""

import math
from dataclasses import dataclass, field
from enum import StrEnum

from pidsl.model.dimension import Dimension
from pidsl.model.errors import Span
from pidsl.model.units import Unit


class Role(StrEnum):
    SPACE = "space"
    TIME = "time"
    FIELD = "field"
    PARAM = "param"
    CONST = "const"
    UNKNOWN = "unknown"
    FUNCTION = "unknown function"


@dataclass(frozen=True)
class Direction:
    """How something responds to mirrors and turns.

    `odd` holds the axes whose mirror changes its sign, beyond what its rank implies: one for the
    component of a vector, all for a pseudo-scalar or pseudo-vector. `fixed` lists the axes that
    it singles out as a component of some whole tensor, and is None if it is no such component.
    """

    rank: int = 0
    odd: frozenset[int] = frozenset()
    fixed: tuple[int, ...] | None = field(default=(), compare=False)

    @property
    def axial(self) -> bool:
        """Whether this is, or is a component of, a pseudo-tensor."""
        return bool(self.at(self.fixed or ()).odd)

    def at(self, index: tuple[int, ...]) -> "Direction":
        """The direction of one component."""
        odd = self.odd
        for axis in index:
            odd ^= {axis}
        fixed = None if self.fixed is None else tuple(sorted(self.fixed + index))
        return Direction(self.rank - len(index), odd, fixed)

    def describe(self, frame: tuple[str, ...]) -> str:
        noun = ("scalar", "vector")[self.rank] if self.rank < 2 else f"rank-{self.rank} tensor"
        axes = " and ".join(frame[axis] for axis in sorted(self.odd))
        if not self.odd:
            return f"a {noun}"
        if len(self.odd) == len(frame) > 1 and self.fixed == ():
            return f"a pseudo-{noun}"
        if self.rank == 0 and len(self.odd) == 1:
            return f"along {axes}"
        return f"a {noun} that changes sign with {axes}"


@dataclass(frozen=True)
class ErrorBar:
    """The standard deviation of a measurement. One of the three is set."""

    size: float = 0.0  # in SI
    share: float = 0.0  # of each value
    column: str = ""  # of the data


@dataclass(frozen=True)
class Quantity:
    name: str
    role: Role
    unit: Unit
    direction: Direction = Direction()
    components: tuple[str, ...] = ()  # row by row; a scalar's only component is itself
    values: tuple[float, ...] = ()  # of a const: one for each component, in SI
    latex: str | None = None
    span: Span | None = field(default=None, compare=False, repr=False)
    unmeasured: bool = False  # of a field: it is not in the data
    error: ErrorBar | None = None  # of a field or a param
    bounds: tuple[float, float] = (-math.inf, math.inf)  # of an unknown, in SI
    per_run: bool = False  # of an unknown
    arguments: tuple[str, ...] = ()  # of an unknown function: some axes, or one scalar field

    @property
    def dimension(self) -> Dimension:
        return self.unit.dimension

    @property
    def rank(self) -> int:
        return self.direction.rank

    @property
    def width(self) -> int:
        """The number of components in a row."""
        return round(len(self.components) ** (1 / (self.rank or 1)))

    @property
    def directed(self) -> bool:
        return bool(self.rank or self.direction.odd)
