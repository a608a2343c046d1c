"""What `collapse` found."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import sympy as sp

from pidsl.model.dimension import Exact
from pidsl.model.inputs import with_inputs
from pidsl.model.model import Model
from pidsl.model.symbols import sympy_powers, to_sympy
from pidsl.results.curve import Curve
from pidsl.results.discovery import Constant
from pidsl.results.estimate import Estimate
from pidsl.symbolic.group import Group
from pidsl.symbolic.steady import steady_groups

Columns = Mapping[str, np.ndarray]


def product_values(powers: Iterable[tuple[str, Exact]], columns: Columns, rows: int) -> np.ndarray:
    """A product of powers, row by row. An odd power keeps the sign; a root takes the magnitude."""
    logs, signs = np.zeros(rows), np.ones(rows)
    with np.errstate(all="ignore"):
        for name, power in powers:
            logs += float(power) * np.log(np.abs(columns[name]))
            if power % 2 == 1:
                signs *= np.sign(columns[name])
        return signs * np.exp(logs)


def group_values(groups: Iterable[Group], columns: Columns, rows: int) -> np.ndarray:
    values = [product_values(group.powers, columns, rows) for group in groups]
    return np.array(values).reshape(len(values), rows).T


@dataclass(frozen=True, eq=False)
class Number:
    """A number of a formula, and what it is when it is fitted."""

    role: str  # empty for a coefficient, "()" for a bracket's power, else the group that it raises
    shown: sp.Expr
    estimate: Estimate


@dataclass(frozen=True, eq=False)
class Offer:
    """One formula of a shortlist."""

    output: Group
    groups: tuple[Group, ...]
    formula: sp.Expr
    error: float  # the residual's root mean square over the output's, with the rows weighted
    explains: bool  # whether the residual is all noise
    numbers: tuple[Number, ...] = ()
    constants: tuple[Constant, ...] = ()


@dataclass(frozen=True, eq=False)
class Response:
    """One target: the dimensionless output that holds it, and how that follows from the groups."""

    target: str
    output: Group
    curve: Curve
    r2: float
    formula: sp.Expr | None = None  # in the groups' symbols
    factor: sp.Expr = sp.S.One  # a number that the user wrote into the output, as in 2*F/(...)
    axis: np.ndarray | None = None  # the points of a curve, if the output is one for each run
    shortlist: tuple[Offer, ...] = ()  # best first; the formula is the first, if there is one

    @property
    def symbol(self) -> sp.Symbol:
        return sp.Symbol(self.output.name)

    @property
    def expression(self) -> sp.Expr:
        return self.factor * sympy_powers(self.output.powers)


@dataclass(frozen=True, eq=False)
class CollapseRecord:
    """If `found` is false, the groups and responses are only the best attempt, and are hidden."""

    model: Model
    found: bool
    method: str
    rows: int
    input_groups: tuple[Group, ...]
    responses: tuple[Response, ...]
    ranges: np.ndarray  # (2, groups): the least and greatest value of each in the data
    exponents: Mapping[str, Mapping[str, Estimate]]  # of groups and outputs, before snapping
    notes: tuple[str, ...]
    points: Columns = field(repr=False)  # up to 2000 rows in SI, for plots; a curve is (rows, axis)
    constants: tuple[Constant, ...] = ()  # the unknowns; one with no margin is only a reference

    @cached_property
    def posed(self) -> Model:
        """The model in which lets that are inputs are params, and the unknowns are consts."""
        values = {c.name: (c.unit.to_si(c.estimate.value), c.unit) for c in self.constants}
        return with_inputs(self.model, self.points, values)

    def offering(self, response: Response, offer: Offer) -> Self:
        """This record, were that formula its law."""
        values = {c.name: c.unit.to_si(c.estimate.value) for c in offer.constants}
        rows = len(self.points[response.target])
        points = {**self.points, **{name: np.full(rows, value) for name, value in values.items()}}
        groups = np.ma.masked_invalid(group_values(offer.groups, points, rows))
        return replace(
            self,
            found=True,
            input_groups=offer.groups,
            responses=(replace(response, output=offer.output, formula=offer.formula),),
            ranges=np.array([groups.min(axis=0), groups.max(axis=0)]),
            points=points,
            constants=offer.constants,
        )

    @property
    def fitted_constants(self) -> list[Constant]:
        return [c for c in self.constants if c.estimate.margin and self.law is not None]

    @property
    def unknowns(self) -> dict[str, float]:
        return {constant.name: constant.estimate.value for constant in self.fitted_constants}

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return {constant.name: constant.estimate.interval for constant in self.fitted_constants}

    @property
    def r2(self) -> float:
        return min(response.r2 for response in self.responses)

    @cached_property
    def groups(self) -> dict[sp.Symbol, sp.Expr]:
        """A let that is an input stands for its definition."""
        lets = {
            sp.Symbol(name): to_sympy(let.components[0], ())
            for name, let in self.model.lets.items()
            if name in self.points
        }
        groups = self.input_groups if self.found else ()
        return {sp.Symbol(g.name): sympy_powers(g.powers).xreplace(lets) for g in groups}

    @property
    def outputs(self) -> list[sp.Expr]:
        return [response.expression for response in self.responses]

    @property
    def output(self) -> sp.Expr:
        return self.outputs[0]

    @property
    def laws(self) -> list[sp.Eq | None]:
        offered = lambda response: self.found and response.formula is not None
        return [
            sp.Eq(r.expression, r.formula, evaluate=False) if offered(r) else None
            for r in self.responses
        ]

    @property
    def law(self) -> sp.Eq | None:
        return self.laws[0]

    @property
    def inputs(self) -> list[str]:
        """The quantities that a prediction needs, consts included."""
        groups = (*self.input_groups, *(response.output for response in self.responses))
        targets = {response.target for response in self.responses}
        return sorted({name for group in groups for name, _ in group.powers} - targets)

    @cached_property
    def steady(self) -> list[tuple[Group, float]]:
        """The groups that never varied, each with its value."""
        targets = {response.target for response in self.responses}
        columns = {n: v for n, v in self.points.items() if n not in targets and v.all()}
        if not columns:
            return []
        logs = np.log(np.abs(np.array(list(columns.values())))).T
        groups = steady_groups(self.posed, list(columns), logs)
        return [(g, float(np.median(product_values(g.powers, columns, len(logs))))) for g in groups]

    def output_at(self, response: Response, groups: np.ndarray) -> np.ndarray:
        """The dimensionless output for rows of group values, as (rows, columns)."""
        if response.formula is None:
            return response.curve(groups) * float(response.factor)
        symbols = [sp.Symbol(group.name) for group in self.input_groups]
        with np.errstate(all="ignore"):
            values: Any = sp.lambdify(symbols, response.formula, dummify=True)(*groups.T)
        return np.broadcast_to(np.asarray(values, dtype=float), len(groups))[:, None]

    def target_at(self, response: Response, columns: Columns, rows: int) -> np.ndarray:
        """The target in SI, as (rows, columns), from SI values of the inputs."""
        powers = dict(response.output.powers)
        own = powers.pop(response.target)
        output = self.output_at(response, group_values(self.input_groups, columns, rows))
        with np.errstate(all="ignore"):
            scale = float(response.factor) * product_values(powers.items(), columns, rows)
            raised = output / scale[:, None]
            return raised if own == 1 else np.sign(raised) * np.abs(raised) ** (1 / float(own))

    def outside(self, columns: Columns, rows: int) -> np.ndarray:
        """For each row and group, whether it lies beyond the range of the data."""
        values = group_values(self.input_groups, columns, rows)
        slack = 1e-9 * np.abs(self.ranges)
        return (values < self.ranges[0] - slack[0]) | (values > self.ranges[1] + slack[1])
