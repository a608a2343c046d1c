"""What `discover` found."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from pidsl.model.components import Expander
from pidsl.model.dimension import Exact
from pidsl.model.expression import Node
from pidsl.model.model import Model
from pidsl.model.polynomial import ONE, Atom, Polynomial
from pidsl.model.symbols import sympy_powers, to_sympy
from pidsl.model.tasks import Expression
from pidsl.model.units import Unit
from pidsl.results.estimate import Estimate
from pidsl.results.functions import LearntFunction, written_out
from pidsl.results.maps import FieldMap
from pidsl.symbolic.library.carriers import carrier_node
from pidsl.symbolic.scaling import Scaling


@dataclass(frozen=True, eq=False)
class LawTerm:
    """number * carrier * form."""

    form: Node  # in vector form; its op is "," if it has only components
    components: tuple[Polynomial, ...]
    carrier: tuple[tuple[str, Exact], ...]  # constants, parameters and at most one unknown
    number: Estimate  # exactly ±1, with no margin, in the term that defines an unknown
    share: float  # its root mean square over the target's; NaN for an unmeasured gradient


@dataclass(frozen=True)
class Constant:
    """A fitted unknown, in `unit`."""

    name: str
    estimate: Estimate
    unit: Unit


@dataclass(frozen=True, eq=False)
class Law:
    """target = sum(terms) / denominator."""

    model: Model
    target: Expression
    terms: tuple[LawTerm, ...]
    constants: tuple[Constant, ...]
    error: float  # the residual's root mean square over the target's
    denominator: str | None = None
    functions: tuple[LearntFunction, ...] = ()

    @property
    def unknowns(self) -> dict[str, Any]:
        """A number for each constant, and a callable for each function."""
        numbers = {constant.name: constant.estimate.value for constant in self.constants}
        return numbers | {function.name: function for function in self.functions}

    @property
    def intervals(self) -> dict[str, tuple[Any, Any]]:
        numbers = {constant.name: constant.estimate.interval for constant in self.constants}
        return numbers | {function.name: function.interval for function in self.functions}

    def written_out(self) -> "Law":
        """With its series, in SI, in the place of each learnt function."""
        parts = lambda term: written_out(term.components, self.functions)
        return replace(self, terms=tuple(replace(t, components=parts(t)) for t in self.terms))

    @property
    def values(self) -> dict[str, float]:
        """The SI value of every const and unknown."""
        fitted = {c.name: c.estimate.value * c.unit.factor for c in self.constants}
        return dict(self.model.constants) | fitted

    def sides(self, rounded: bool = False) -> list[tuple[Polynomial, Polynomial]]:
        """The left and right side of each component's equation."""
        below = Polynomial.of(self.model.atom(self.denominator), -1) if self.denominator else ONE
        factors = [self._carrier(t).scaled(_number(t, rounded)) * below for t in self.terms]
        right = lambda i: Polynomial.sum(t.components[i] * f for t, f in zip(self.terms, factors))
        return [(self.target.components[i], right(i)) for i in self.target.slots]

    def _carrier(self, term: LawTerm) -> Polynomial:
        declared = {n: p for n, p in term.carrier if n in self.model.quantities}
        carrier: Polynomial = Expander(self.model)(carrier_node(self.model, declared)).item()
        for name, power in term.carrier:
            carrier = (
                carrier if name in declared else carrier * Polynomial.of(Atom(name=name), power)
            )
        return carrier

    def sympy(self, rounded: bool = False) -> list[sp.Eq]:
        axes = self.model.axes
        pairs = self.sides(rounded)
        return [sp.Eq(to_sympy(a, axes), to_sympy(b, axes), evaluate=False) for a, b in pairs]

    @cached_property
    def equations(self) -> list[sp.Eq]:
        return self.sympy()


def _number(term: LawTerm, rounded: bool) -> float | Fraction:
    exact = term.number.round if rounded or not term.number.margin else None
    return term.number.value if exact is None else exact


@dataclass(frozen=True)
class Critical:
    """The coefficient of `term` changes sign where the group `powers` has this value."""

    term: Node
    name: str | None  # of the group, if it is a named number
    powers: tuple[tuple[str, Exact], ...]
    value: Estimate


@dataclass(frozen=True, eq=False)
class Trace:
    """One measured run of an ordinary differential equation, in SI."""

    label: str
    times: np.ndarray
    fields: Mapping[str, np.ndarray]
    params: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class DiscoveryRecord:
    model: Model
    target: Expression
    method: str
    law: Law | None  # None unless it explains the data, and has no serious rival
    r2: float
    notes: tuple[str, ...]
    runs: int = 1
    noise: Mapping[str, float] = field(default_factory=dict)  # over each field's deviation
    sizes: tuple[Law, ...] = ()  # the best law with one term, with two, and so on
    scalings: tuple[Scaling, ...] = ()  # over runs: those that fit equally, the simplest first
    coupled: tuple[Law, ...] = ()  # the model's other laws in time alone, for simulations
    critical: tuple[Critical, ...] = ()
    parity: np.ndarray | None = field(default=None, repr=False)  # (windows, 2): measured, fitted
    trace: Trace | None = field(default=None, repr=False)
    others: tuple[Law, ...] = ()  # the best laws that were not found, best first
    map: FieldMap | None = field(default=None, repr=False)  # of the best law, found or not
    approximate: bool = False  # whether those only imitate the true law, or vie to be it
    derived: tuple[str, ...] = ()  # the lets that count as fields in `model`

    @property
    def found(self) -> bool:
        return self.law is not None

    @property
    def equations(self) -> list[sp.Eq]:
        return self.law.equations if self.law else []

    @property
    def unknowns(self) -> dict[str, Any]:
        return self.law.unknowns if self.law else {}

    @property
    def intervals(self) -> dict[str, tuple[Any, Any]]:
        return self.law.intervals if self.law else {}

    @property
    def shortlist(self) -> list[Law]:
        return [*filter(None, [self.law]), *self.others]

    @property
    def groups(self) -> dict[sp.Symbol, sp.Expr]:
        groups = self.scalings[0].groups if self.scalings else ()
        return {sp.Symbol(group.name): sympy_powers(group.powers) for group in groups}

    @property
    def scales(self) -> dict[sp.Symbol, sp.Expr]:
        scales = self.scalings[0].scales if self.scalings else {}
        return {sp.Symbol(name): sympy_powers(scale) for name, scale in scales.items()}
