"""Weighted least squares for the numbers of a formula."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pidsl.collapse.formula.constants import coefficient_bits, exponent_bits
from pidsl.collapse.formula.grammar import (
    BRACKET,
    FUNCTIONS,
    Sum,
    apply,
    numbers,
    with_numbers,
)
from pidsl.collapse.formula.variables import Groups
from pidsl.numerics.linear import solve_normal
from pidsl.numerics.nonlinear import walk_down

ROUND_OFF = 1e-10  # a misfit below this share of the output is no misfit


@dataclass(frozen=True, eq=False)
class Observations:
    groups: Groups
    output: np.ndarray
    weights: np.ndarray  # the inverse of each row's noise, up to a factor

    @cached_property
    def weighted(self) -> np.ndarray:
        return self.output * self.weights

    @cached_property
    def floor(self) -> float:
        """The least sum of squares that counts."""
        return ROUND_OFF**2 * float(self.weighted @ self.weighted) + 1e-250

    @cached_property
    def slopes(self) -> np.ndarray:
        """How the logarithm of a term follows its coefficient's, and each exponent."""
        return np.vstack(
            [np.ones(len(self.output)), self.groups.logs - self.groups.centre[:, None]]
        )


class Outline:
    """A formula without its numbers: where each stands in the list, and what each term feeds."""

    def __init__(self, terms: Sum) -> None:
        self.terms, self.width = terms, 1 + len(terms[0].exponents)
        self.starts: list[int] = []  # of each term's numbers
        self.calls: list[tuple[int, str, list[int], int]] = []  # owner, name, members, power
        self.count = 0
        self.outermost = self._visit(terms)
        self.monomials = np.add.outer(self.starts, np.arange(self.width))
        self.coefficients = self.monomials[:, 0]

    def _visit(self, terms: Sum) -> list[int]:
        """The places of these terms. A call is listed after those inside it."""
        places = []
        for term in terms:
            place, first = len(self.starts), self.count + self.width
            places.append(place)
            self.starts.append(self.count)
            self.count = first + len(term.calls)
            for i, call in enumerate(term.calls):
                self.calls.append((place, call.function, self._visit(call.argument), first + i))
        return places

    def evaluate(self, values: np.ndarray, groups: Groups) -> tuple[np.ndarray, list[tuple]]:
        """The value of each term, and the argument and the value of each call."""
        table = values[self.monomials]
        terms, calls = groups.monomials(table[:, 1:]) * table[:, :1], []
        for owner, function, members, power in self.calls:
            argument = sum((terms[member] for member in members[1:]), terms[members[0]])
            value = apply(function, argument)
            terms[owner] *= value ** values[power]
            calls.append((argument, value))
        return terms, calls

    def movable(self, values: np.ndarray, groups: Groups, calls: list[tuple]) -> np.ndarray:
        """The numbers that may vary: not a bracket's leading 1, nor a power of what is negative."""
        free = np.ones(self.count, dtype=bool)
        for i in np.flatnonzero(~groups.positive):
            places = self.monomials[:, 1 + i]
            free[places] = (values[places] > 0) & (i not in groups.signs)
        for (_, function, members, power), (_, value) in zip(self.calls, calls):
            free[power] = function != "exp" and value.min() >= 0
            if function == BRACKET and abs(values[self.starts[members[0]]]) == 1:
                free[self.monomials[members[0]]] = False
        return free

    def decimals(self, values: np.ndarray) -> np.ndarray:
        listed = values.tolist()
        found = np.array([exponent_bits(value) is None for value in listed])
        found[self.starts] = [coefficient_bits(listed[start]) is None for start in self.starts]
        return found


def evaluate(terms: Sum, groups: Groups) -> np.ndarray:
    """NaN where the formula has no real value."""
    outline = Outline(terms)
    return np.asarray(
        outline.evaluate(np.array(numbers(terms)), groups)[0][outline.outermost].sum(0)
    )


class FormulaFit:
    """A formula with the best outermost coefficients, in which it is linear (variable projection).

    A step moves a coefficient's logarithm, and turns a term about the centre of the data if its
    coefficient is free. Groups far from 1 would otherwise stall the fit.
    """

    def __init__(self, outline: Outline, values: np.ndarray, free: np.ndarray, data: Observations):
        self.outline, self.values, self.free, self.data = outline, values, free, data
        self.parts, self.calls = outline.evaluate(values, data.groups)
        columns = self.parts[outline.outermost] * data.weights
        self.residual = data.weighted - columns.sum(axis=0)
        linear = free[outline.coefficients[outline.outermost]]
        if linear.any():
            places, columns = np.array(outline.outermost)[linear], columns[linear]
            rest = self.residual + columns.sum(axis=0)
            factors = solve_normal(columns @ columns.T, columns @ rest)
            if len(columns) > 1:  # a second pass mends what the first loses to cancellation
                factors += solve_normal(columns @ columns.T, columns @ (rest - factors @ columns))
            self.residual = rest - factors @ columns
            self.values = values.copy()
            self.values[outline.coefficients[places]] *= factors
            self.parts[places] *= factors[:, None]
        squares = float(self.residual @ self.residual)
        self.squares = squares if squares < np.inf else np.inf

    @classmethod
    def of(cls, terms: Sum, data: Observations, free: str = "decimals") -> "FormulaFit":
        """What is `free` is "decimals", those and the "coefficients", or "everything"."""
        outline, values = Outline(terms), np.array(numbers(terms))
        chosen = outline.decimals(values)
        near = ~chosen & (abs(values - values.round()) < 1e-9)  # whole, but for round-off
        near[outline.coefficients] = False
        values[near], chosen = values[near].round(), chosen | (free == "everything")
        chosen[outline.coefficients] |= free == "coefficients"
        chosen &= outline.movable(values, data.groups, outline.evaluate(values, data.groups)[1])
        return cls(outline, values, chosen, data)

    @cached_property
    def terms(self) -> Sum:
        return with_numbers(self.outline.terms, self.values.tolist())

    @cached_property
    def pulls(self) -> np.ndarray:
        """For each term, the derivative of the weighted formula by the sum that holds the term."""
        pulls = np.empty_like(self.parts)
        pulls[self.outline.outermost] = self.data.weights
        for (owner, function, members, power), (argument, value) in zip(
            reversed(self.outline.calls), reversed(self.calls)
        ):
            slope = FUNCTIONS[function].slope(argument) if function != "exp" else value
            ratio = np.divide(slope, value, out=np.zeros(len(value)), where=value != 0)
            pulls[members] = pulls[owner] * self.parts[owner] * (self.values[power] * ratio)
        return pulls

    @cached_property
    def tangents(self) -> np.ndarray:
        """For each free number, the derivative of the weighted formula by it."""
        outline, data, effects = self.outline, self.data, self.pulls * self.parts
        rows = np.empty((outline.count, effects.shape[1]))
        for places, effect in zip(outline.monomials, effects):
            rows[places] = effect * data.slopes
            if not self.free[places[0]]:
                rows[places[1:]] = effect * data.groups.logs
        for (owner, _, _, power), (_, value) in zip(outline.calls, self.calls):
            if self.free[power]:
                rows[power] = effects[owner] * np.log(abs(value) + 1e-300)
        return rows[self.free]

    @property
    def left_out(self) -> np.ndarray:
        """Each row's weighted residual, had it been left out of the fit, to first order."""
        leverage = (np.linalg.qr(np.nan_to_num(self.tangents).T)[0] ** 2).sum(axis=1)
        return np.asarray(self.residual / np.maximum(1 - leverage, 1e-4))

    def quadratic(self) -> tuple[np.ndarray, np.ndarray]:
        return self.tangents @ self.tangents.T, self.tangents @ self.residual

    def stepped(self, step: np.ndarray) -> np.ndarray:
        """The numbers after a step in the free ones."""
        change, first = np.zeros(self.outline.count), self.outline.coefficients
        change[self.free] = step
        turns = change[self.outline.monomials[:, 1:]] @ self.data.groups.centre
        values = self.values + change
        values[first] = self.values[first] * np.exp(change[first] - turns * self.free[first])
        return values

    def moved(self, step: np.ndarray) -> "FormulaFit":
        step = step / max(1, abs(step).max() / 2)
        return FormulaFit(self.outline, self.stepped(step), self.free, self.data)

    def settled(self, steps: int = 8, tolerance: float = 2e-3) -> "FormulaFit":
        linear = self.free[self.outline.coefficients[self.outline.outermost]].sum()
        if self.free.sum() == linear:
            return self
        return walk_down(self, steps, tolerance, self.data.floor / 1e6)
