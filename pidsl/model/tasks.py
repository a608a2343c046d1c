"""The statements of a model that ask for something or say where the data is."""

from dataclasses import dataclass, field
from fractions import Fraction

from pidsl.model.dimension import Dimension, Exact
from pidsl.model.errors import PidslError, Span
from pidsl.model.expression import Node
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.model.quantity import Direction

SYMMETRIES = ("none", "reflection", "permutation", "rotation")


@dataclass(frozen=True)
class Expression:
    """A checked expression: as written, and multiplied out for each component, row by row."""

    node: Node
    dimension: Dimension
    direction: Direction
    components: tuple[Polynomial, ...]
    absent: tuple[int, ...] = ()  # the components that are zero, along a direction with no axis

    def __str__(self) -> str:
        return str(self.node)

    @property
    def slots(self) -> list[int]:
        """The components that have an equation: a symmetric tensor's repeats are left out."""
        parts = self.components
        distinct = (i for i, part in enumerate(parts) if part not in parts[:i] or not part)
        return [i for i in distinct if i not in self.absent]

    @property
    def rates(self) -> list[Atom]:
        """The derivatives along the last axis that the components are, if each is just one."""
        parts = [self.components[slot] for slot in self.slots]
        atoms = [
            a for part in parts for a in part.atoms() if sum(a.orders) == sum(a.orders[-1:]) > 0
        ]
        return atoms if parts == list(map(Polynomial.of, atoms)) else []

    def powers(self) -> dict[str, Exact]:
        """The exponents of a product of powers, without its numerical factor."""
        terms = self.components[0].terms
        factors = next(iter(terms), ())
        factors = tuple(f for f in factors if not f[0].function or any(f[0].inner.atoms()))
        plain = all(not atom.function and not any(atom.orders) for atom, _ in factors)
        if self.direction.rank or len(terms) != 1 or not factors or not plain:
            raise PidslError(f"{self} is not a product of powers of scalars", self.node.span)
        return {atom.name: power for atom, power in factors}


@dataclass(frozen=True)
class Given:
    left: Expression
    right: Expression
    span: Span | None = field(default=None, compare=False)

    @property
    def residuals(self) -> tuple[Polynomial, ...]:
        return tuple(a - b for a, b in zip(self.left.components, self.right.components))

    def __str__(self) -> str:
        return f"{self.left} = {self.right}"


@dataclass(frozen=True)
class Condition:
    """`given S = 762 at t = 0`: a scalar field, or its derivative, at one point of the axis."""

    atom: Atom
    value: Polynomial  # in SI, of consts, params and unknowns
    at: float  # in SI
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Powers:
    """The powers that constants and parameters may have."""

    low: Fraction = Fraction(-3)
    high: Fraction = Fraction(3)
    step: Fraction = Fraction(1, 2)


@dataclass(frozen=True)
class Discover:
    target: Expression
    symmetry: str = "rotation"
    degree: int = 4
    order: int = 4
    powers: Powers = Powers()
    functions: tuple[str, ...] = ()
    terms: tuple[Expression, ...] = ()
    method: str = "weak"
    threshold: float = 1e-4
    span: Span | None = field(default=None, compare=False)
    inputs: tuple[str, ...] = ()  # after `from`, sorted: the fields and lets of the right side
    keep: tuple[Expression, ...] = ()  # terms that stay in the law, however small
    family_chosen: bool = False  # the user wrote `degree` or `functions`
    gradients: bool = True  # false if the data varies in time alone, as a single body's does

    def atoms(self) -> list[Atom]:
        """Those that the line itself writes."""
        written = (self.target, *self.terms, *self.keep)
        return [atom for each in written for part in each.components for atom in part.atoms()]


@dataclass(frozen=True)
class Fit:
    """A model's `fit` lines, which are one system."""

    equations: tuple[Given, ...]
    weights: str = "auto"  # "equal" asks for plain least squares
    span: Span | None = field(default=None, compare=False)

    def atoms(self) -> list[Atom]:
        sides = (side for equation in self.equations for side in (equation.left, equation.right))
        return sorted({atom for side in sides for part in side.components for atom in part.atoms()})


@dataclass(frozen=True)
class Output:
    """A target of `collapse`, and the product of powers that makes it dimensionless, if given."""

    name: str
    group: Expression | None = None


@dataclass(frozen=True)
class Collapse:
    outputs: tuple[Output, ...]
    inputs: tuple[str, ...]  # sorted by name
    known: tuple[Expression, ...] = ()  # dimensionless products of powers of the inputs
    groups: int | None = None
    method: str = "projection"
    constrained: bool | str = True  # "hard" makes BuckiNet's constraint exact
    lets: tuple[str, ...] = ()  # further inputs, which are computed from the data
    unknowns: tuple[str, ...] = ()  # constants to which a formula may give values
    span: Span | None = field(default=None, compare=False)


Task = Collapse | Discover | Fit
