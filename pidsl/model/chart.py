"""The coordinates of space: their scale factors, and how their unit vectors turn.

Every chart is orthogonal, and vectors have physical components along its `frame`. The frame may
have more directions than the data has axes; nothing varies along those that are left out.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from pidsl.model.polynomial import ONE, ZERO, Atom, Polynomial

CARTESIAN, POLAR, CYLINDRICAL, SPHERICAL, GLOBE = (
    *("cartesian", "polar", "cylindrical", "spherical"),
    "on sphere",
)
FRAMES = {  # the usual name of each direction
    POLAR: ("r", "theta"),
    CYLINDRICAL: ("r", "theta", "z"),
    SPHERICAL: ("r", "theta", "phi"),
    GLOBE: ("lon", "lat"),
}
_ANGLES = {POLAR: (1,), CYLINDRICAL: (1,), SPHERICAL: (1, 2), GLOBE: (0, 1)}
_ONE_SIDED = {POLAR: (0,), CYLINDRICAL: (0,), SPHERICAL: (0, 1)}


@dataclass(frozen=True)
class Chart:
    kind: str = CARTESIAN
    axes: tuple[str, ...] = ()  # along which the data varies
    frame: tuple[str, ...] = ()  # the directions of components, among them the axes
    radius: str = ""  # the const that is the radius of a globe

    @classmethod
    def of(cls, kind: str, placed: dict[str, int], radius: str = "") -> "Chart":
        """A curved chart, from the direction in which each axis runs."""
        names = {place: axis for axis, place in placed.items()}
        spare = lambda usual: usual + "_" * (usual in placed)
        frame = tuple(names.get(i) or spare(usual) for i, usual in enumerate(FRAMES[kind]))
        return cls(kind, tuple(placed), frame, radius)

    @property
    def curved(self) -> bool:
        return self.kind != CARTESIAN

    @property
    def plain(self) -> bool:
        """Whether the components of a gradient are just the partial derivatives, in order."""
        return not self.curved and self.frame == self.axes

    @cached_property
    def places(self) -> tuple[int, ...]:
        """The direction of each axis."""
        return tuple(map(self.frame.index, self.axes))

    @property
    def angles(self) -> tuple[str, ...]:
        return tuple(a for a, i in zip(self.axes, self.places) if i in _ANGLES.get(self.kind, ()))

    @property
    def one_sided(self) -> frozenset[int]:
        """The directions that no mirror reverses: a radius, and an angle from the pole."""
        return frozenset(_ONE_SIDED.get(self.kind, ()))

    def directions(self, components: int) -> tuple[int, ...]:
        """Those of a vector's components. It has one for each direction, or for each axis."""
        return tuple(range(components)) if components == len(self.frame) else self.places

    def _coordinate(self, direction: int) -> Polynomial:
        name = self.frame[direction]
        return Polynomial.of(Atom(name=name, axis=self.axes.index(name)))

    @cached_property
    def _shrinking(self) -> Polynomial:
        """The factor by which circles of latitude shrink. With no such axis, take the equator."""
        if self.kind not in (SPHERICAL, GLOBE) or 1 not in self.places:
            return ONE
        return self._coordinate(1).apply("sin" if self.kind == SPHERICAL else "cos")

    @cached_property
    def scales(self) -> tuple[Polynomial, ...]:
        """The length of a unit step of each coordinate."""
        if not self.curved:
            return (ONE,) * len(self.frame)
        if self.kind == GLOBE:
            radius = Polynomial.of(Atom(name=self.radius))
            return radius * self._shrinking, radius
        r = self._coordinate(0)
        return (ONE, r, r * self._shrinking if self.kind == SPHERICAL else ONE)[: len(self.frame)]

    def slope(self, scalar: Polynomial, direction: int) -> Polynomial:
        """The derivative by distance."""
        if direction not in self.places:
            return ZERO
        derivative, scale = scalar.diff(self.places.index(direction)), self.scales[direction]
        return derivative if scale == ONE else derivative * scale**-1

    @cached_property
    def bends(self) -> tuple[tuple[int, int, Polynomial], ...]:
        """(k, m, rate): going along k, the unit vector m turns towards k at this rate."""
        pairs = ((k, m) for k in range(len(self.frame)) for m in self.places if m != k)
        rates = ((k, m, self.slope(self.scales[k], m) * self.scales[k] ** -1) for k, m in pairs)
        return tuple(bend for bend in rates if bend[2])

    @cached_property
    def gradient_tests(self) -> tuple[tuple[int, ...], ...]:
        """What vanishes for every gradient F.

        A pair of directions (k, m) stands for a component of the curl, ∂k(scale_m F_m) -
        ∂m(scale_k F_k). A lone direction stands for a component of F that has no axis.
        """
        lone = ((m,) for m in range(len(self.frame)) if m not in self.places)
        return (*combinations(self.places, 2), *lone)

    def simplified(self, polynomial: Polynomial) -> Polynomial:
        """With sin² + cos² = 1 put to use, so that equal expressions look the same."""
        if self._shrinking == ONE:
            return polynomial
        other = Atom("cos" if self.kind == SPHERICAL else "sin", argument=self._coordinate(1).key)
        square = (ONE - self._shrinking**2) * Polynomial.of(other, -2)
        pairs = ((Polynomial({m: c}), dict(m).get(other, 0)) for m, c in polynomial.terms.items())
        return Polynomial.sum(term * square ** (n // 2) if n >= 2 else term for term, n in pairs)
