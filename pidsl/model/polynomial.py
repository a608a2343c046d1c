"""Sums of products of powers: the form in which pidsl computes with expressions.

Libraries hold thousands of terms, and tuples handle those hundreds of times faster than sympy.
An expression becomes sympy once, when it is handed to the user.
"""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from pidsl.model import limits
from pidsl.model.dimension import Exact, exact
from pidsl.model.errors import PidslError

POWER = "power"  # the "function" of an atom that holds a sum or a number raised to some power
LEARNT = "learnt"  # that of an unknown function, whose `orders` count derivatives by its arguments
PAIR_FUNCTIONS = ("atan2", "min", "max", "lag")  # of two scalars


class Atom(NamedTuple):
    """A constant, a coordinate, a derivative of a field's component, or a function of a sum."""

    function: str = ""
    name: str = ""
    orders: tuple[int, ...] = ()  # of a field: its derivatives along each axis
    axis: int = -1  # of a coordinate
    argument: tuple[Any, ...] = ()  # of a function: Polynomial.key

    @property
    def inner(self) -> "Polynomial":
        return Polynomial(dict(self.argument))

    @property
    def arguments(self) -> tuple["Polynomial", ...]:
        """Of a function. One of two arguments holds them as one sum, first + SECOND*second."""
        if self.function == LEARNT:
            in_order = sorted(self.argument, key=lambda term: term[1])
            return tuple(Polynomial({product: 1}) for product, _ in in_order)
        if self.function not in PAIR_FUNCTIONS:
            return (self.inner,)
        first = {product: c for product, c in self.argument if (SECOND, 1) not in product}
        second = {monomial((*m, (SECOND, -1))): c for m, c in self.argument if m not in first}
        return Polynomial(first), Polynomial(second)

    def derived(self, axis: int, times: int = 1) -> "Atom":
        orders = (*self.orders[:axis], self.orders[axis] + times, *self.orders[axis + 1 :])
        return Atom(self.function, self.name, orders, -1, self.argument)


def learnt(name: str, arguments: Iterable[Atom]) -> Atom:
    """An unknown function. It holds its arguments as one sum, each times its position."""
    inner = Polynomial({((atom, 1),): place for place, atom in enumerate(arguments, 1)})
    return Atom(LEARNT, name, (0,) * len(inner.terms), argument=inner.key)


Monomial = tuple[tuple[Atom, Exact], ...]


def monomial(factors: Iterable[tuple[Atom, Exact]]) -> Monomial:
    powers: dict[Atom, Exact] = {}
    for atom, power in factors:
        powers[atom] = powers.get(atom, 0) + power
    if all(type(power) is int and power for power in powers.values()):
        return tuple(sorted(powers.items()))
    return tuple(sorted((atom, exact(power)) for atom, power in powers.items() if power))


class Polynomial:
    """Monomials with their coefficients. Powers may be negative or fractional."""

    __slots__ = ("terms",)

    def __init__(self, terms: dict[Monomial, Any] | None = None) -> None:
        self.terms = terms or {}

    @classmethod
    def of(cls, atom: Atom, power: Exact = 1) -> "Polynomial":
        return cls({((atom, exact(power)),): 1}) if power else ONE

    @classmethod
    def number(cls, value: Any) -> "Polynomial":
        return cls({(): value} if value else {})

    @classmethod
    def collect(cls, pairs: Iterable[tuple[Monomial, Any]]) -> "Polynomial":
        terms: dict[Monomial, Any] = {}
        for product, coefficient in pairs:
            terms[product] = terms.get(product, 0) + coefficient
        return cls({product: c for product, c in terms.items() if c})

    @classmethod
    def sum(cls, parts: Iterable["Polynomial"]) -> "Polynomial":
        return cls.collect(pair for part in parts for pair in part.terms.items())

    @property
    def key(self) -> tuple[Any, ...]:
        return tuple(sorted(self.terms.items()))

    @property
    def value(self) -> Any:
        """The number that this is, or None."""
        return self.terms.get((), 0) if self.terms.keys() <= {()} else None

    def weight(self, depth: int = 0) -> int:
        """The factors in this, those inside functions too. Refuses what is past the limits."""
        if depth > limits.NESTING:
            raise PidslError(f"functions are nested more than {limits.NESTING} deep")
        weight = 0
        for factors, coefficient in self.terms.items():
            weight += (1 + len(factors)) * (1 + depth // 3)  # each level is hashed anew
            if not isinstance(coefficient, float):
                size = max(abs(coefficient.numerator), coefficient.denominator)
                weight += size.bit_length() // 32
                if size > _LARGEST:
                    raise PidslError(f"this holds a number of more than {limits.DIGITS} digits")
            for atom, power in factors:
                if max(power, -power) > limits.EXPONENT or power.denominator > limits.EXPONENT**2:
                    raise PidslError(f"this holds a power beyond {limits.EXPONENT}")
                if sum(atom.orders) > 3 * limits.ORDER:
                    raise PidslError(f"this holds a derivative beyond order {3 * limits.ORDER}")
                if atom.function:
                    weight += atom.inner.weight(depth + 1)
        return weight

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __repr__(self) -> str:
        return f"Polynomial({self.terms})"

    def __add__(self, other: "Polynomial") -> "Polynomial":
        return Polynomial.sum((self, other))

    def __neg__(self) -> "Polynomial":
        return self.scaled(-1)

    def __sub__(self, other: "Polynomial") -> "Polynomial":
        return self + -other

    def scaled(self, factor: Any) -> "Polynomial":
        return Polynomial({m: c * factor for m, c in self.terms.items()} if factor else {})

    def __mul__(self, other: "Polynomial") -> "Polynomial":
        mine, theirs = len(self.terms), len(other.terms)
        if mine * theirs > limits.EXPANDED_TERMS:
            raise PidslError(f"this multiplies out to more than {limits.EXPANDED_TERMS} terms")
        few = mine * theirs <= 16  # weighing these would take longer than multiplying them
        limits.spend(6 * mine * theirs if few else self.weight() * theirs + other.weight() * mine)
        return Polynomial.collect(
            (monomial(m + n), c * d) for m, c in self.terms.items() for n, d in other.terms.items()
        )

    def __pow__(self, power: Exact) -> "Polynomial":
        if (power := exact(power)) == 1:
            return self
        if not self and power < 0:
            raise PidslError("this divides by zero")
        if len(self.terms) == 1 and (raised := self._raised_product(power)) is not None:
            return raised
        if isinstance(power, int) and power >= 0:
            result = ONE
            for _ in range(power):
                result = result * self
            return result
        return Polynomial.of(Atom(POWER, argument=self.key), power) if self else self

    def _raised_product(self, power: Exact) -> "Polynomial | None":
        [(product, coefficient)] = self.terms.items()
        raised = monomial((atom, p * power) for atom, p in product)
        if isinstance(power, int):
            return Polynomial({raised: exact(Fraction(coefficient) ** power)})._unwrapped()
        # Constants are taken as positive. A field is not: sqrt(u^2) is not u.
        signed = [p for atom, p in product if atom.orders or atom.function or atom.axis >= 0]
        if coefficient < 0 or signed not in ([], [1]):
            return None
        if coefficient != 1:
            raised = monomial([*raised, (Atom(POWER, argument=(((), coefficient),)), power)])
        return Polynomial({raised: 1})

    def _unwrapped(self) -> "Polynomial":
        """Of one product: sqrt(a + b)^2 is a + b."""
        [(product, coefficient)] = self.terms.items()
        whole = [(a, p) for a, p in product if a.function == POWER and p > 0 and p % 1 == 0]
        result = Polynomial({tuple(f for f in product if f not in whole): coefficient})
        for atom, power in whole:
            result = result * atom.inner**power
        return result

    def apply(self, function: str, second: "Polynomial | None" = None) -> "Polynomial":
        inner = self + Polynomial.of(SECOND) * second if second else self
        return Polynomial.of(Atom(function, argument=inner.key))

    def atoms(self) -> Iterator[Atom]:
        """The constants, coordinates and derivatives in this, those inside functions too.

        An unknown function counts as a constant of its name, beside its arguments.
        """
        for product in self.terms:
            for atom, _ in product:
                if atom.function == LEARNT:
                    yield Atom(name=atom.name)
                yield from atom.inner.atoms() if atom.function else (atom,)

    def derivation(self, rate: Callable[[Atom], "Polynomial"]) -> "Polynomial":
        """Apply the product and chain rules, given the derivative of each plain atom."""
        pairs: list[tuple[Monomial, Any]] = []
        for product, coefficient in self.terms.items():
            for atom, power in product:
                change = _chain(atom, rate) if atom.function else rate(atom)
                limits.spend(2 + len(change.terms) * (6 + len(product)))
                pairs += [
                    (monomial((*product, (atom, -1), *m)), coefficient * power * c)
                    for m, c in change.terms.items()
                ]
        if len(pairs) > 4 * limits.EXPANDED_TERMS:
            raise PidslError(f"this derivative has more than {limits.EXPANDED_TERMS} terms")
        derivative = Polynomial.collect(pairs)
        if any(atom.function for product in self.terms for atom, _ in product):
            limits.spend(2 * derivative.weight())
        return derivative

    def diff(self, axis: int, times: int = 1) -> "Polynomial":
        def rate(atom: Atom) -> Polynomial:
            if atom.orders:
                return Polynomial.of(atom.derived(axis))
            return ONE if atom.axis == axis else ZERO

        result = self
        for _ in range(times):
            result = result.derivation(rate)
        return result

    def derived(self, orders: Iterable[int]) -> "Polynomial":
        result = self
        for axis, times in enumerate(orders):
            result = result.diff(axis, times)
        return result

    def partial(self, variable: Atom) -> "Polynomial":
        return self.derivation(lambda atom: ONE if atom == variable else ZERO)

    def substitute(self, image: Callable[[Atom], "Polynomial | None"]) -> "Polynomial":
        """Replace each plain atom or unknown function for which `image` gives something."""

        def replaced(atom: Atom) -> Polynomial:
            if atom.function not in ("", LEARNT):
                inner = atom.inner.substitute(image)
                return inner if atom.function == POWER else inner.apply(atom.function)
            new = image(atom)
            return Polynomial.of(atom) if new is None else new

        parts = []
        for product, coefficient in self.terms.items():
            part = Polynomial.number(coefficient)
            for atom, power in product:
                part = part * replaced(atom) ** power
            parts.append(part)
        return Polynomial.sum(parts)


ZERO = Polynomial()
ONE = Polynomial.number(1)
PI = Atom("pi")
SECOND = Atom("second")  # marks the terms of a second argument
_HALF = Fraction(1, 2)
_LARGEST = 10**limits.DIGITS

_SLOPES: dict[str, Callable[[Polynomial], Polynomial]] = {
    POWER: lambda x: ONE,
    "sin": lambda x: x.apply("cos"),
    "cos": lambda x: -x.apply("sin"),
    "tan": lambda x: ONE + x.apply("tan") ** 2,
    "tanh": lambda x: ONE - x.apply("tanh") ** 2,
    "asin": lambda x: (ONE - x**2) ** -_HALF,
    "acos": lambda x: -((ONE - x**2) ** -_HALF),
    "atan": lambda x: (ONE + x**2) ** -1,
    "sinh": lambda x: x.apply("cosh"),
    "cosh": lambda x: x.apply("sinh"),
    "erf": lambda x: Polynomial.of(PI, -_HALF).scaled(2) * (-(x**2)).apply("exp"),
    "exp": lambda x: x.apply("exp"),
    "log": lambda x: x**-1,
    "abs": lambda x: x.apply("sign"),
    "sign": lambda x: ZERO,
}


def _chain(atom: Atom, rate: Callable[[Atom], Polynomial]) -> Polynomial:
    if atom.function == LEARNT:
        changes = enumerate(argument.derivation(rate) for argument in atom.arguments)
        return Polynomial.sum(Polynomial.of(atom.derived(i)) * change for i, change in changes)
    change = atom.inner.derivation(rate)
    if change and atom.function in PAIR_FUNCTIONS:
        return _chain_of_pair(atom, rate)
    return change and _SLOPES[atom.function](atom.inner) * change


def _chain_of_pair(atom: Atom, rate: Callable[[Atom], Polynomial]) -> Polynomial:
    a, b = atom.arguments
    da, db = a.derivation(rate), b.derivation(rate)
    if atom.function == "atan2":
        return (b * da - a * db) * (a**2 + b**2) ** -1
    if atom.function == "lag":  # time is the last axis
        slope = a.diff(len(next(a.atoms()).orders) - 1)
        return (da and da.apply("lag", b)) - slope.apply("lag", b) * db
    lead = (a - b if atom.function == "max" else b - a).apply("sign")
    return (da + db + lead * (da - db)).scaled(_HALF)
