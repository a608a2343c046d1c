"""Fit an unknown function as a series, whose weights are then unknowns like any other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pidsl.fit.appraisal import Appraisal
from pidsl.fit.fields.windows import Column, WeakEquation
from pidsl.fit.statement import Balance
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.polynomial import ZERO, Atom, Polynomial
from pidsl.model.quantity import Quantity, Role
from pidsl.model.series import ModeSum, best_count, with_mode, with_spares
from pidsl.model.units import si_unit
from pidsl.numerics.linear import nested_squares
from pidsl.results.fit import FitRecord
from pidsl.results.functions import LearntFunction
from pidsl.symbolic.library.functions import is_linear
from pidsl.weak.projection import Projection

Line = tuple[Sequence[Balance], tuple[int, ...]]  # and its directions, if its curl is fitted


@dataclass(frozen=True, eq=False)
class Expansion:
    """The modes of each function that are fitted."""

    model: Model
    modes: dict[str, list[int]]

    @classmethod
    def of(cls, projection: Projection, lines: Sequence[Line]) -> "Expansion":
        modes = {}
        for function in projection.model.having(Role.FUNCTION):
            for line in lines:
                if any(_holding(balance.residual, function.name) for balance in line[0]):
                    modes[function.name] = _chosen(projection, function, line)
                    break
        return cls(projection.model, modes)

    @property
    def weights(self) -> dict[str, tuple[str, int]]:
        """The function and the mode of each new unknown."""
        return {f"{name}#{k}": (name, k) for name, own in self.modes.items() for k in own}

    @property
    def widened(self) -> Model:
        """The model with the weights among its unknowns."""
        unit = lambda function: si_unit(self.model.quantities[function].dimension)
        weights = {
            key: Quantity(key, Role.UNKNOWN, unit(function), components=(key,))
            for key, (function, _) in self.weights.items()
        }
        return replace(self.model, quantities={**self.model.quantities, **weights})

    def expanded(self, balance: Balance) -> Balance:
        if not self.modes:
            return balance
        series = (
            with_mode(_holding(balance.residual, function), k) * Polynomial.of(Atom(name=key))
            for key, (function, k) in self.weights.items()
        )
        return replace(
            balance, left=_holding(balance.residual) + Polynomial.sum(series), right=ZERO
        )

    def gathered(
        self, record: FitRecord, appraisal: Appraisal, projection: Projection
    ) -> FitRecord:
        """The record with functions in the place of their weights."""
        names, functions = [constant.name for constant in record.constants], []
        for name, modes in self.modes.items():
            places = [names.index(key) for key, (own, _) in self.weights.items() if own == name]
            series = ModeSum(
                projection.ranges(name), np.bincount(modes, appraisal.solution.values[places])
            )
            margins = appraisal.uncertainty.reach[np.ix_(places, places)]
            functions.append(LearntFunction.of(self.model, name, series, modes, margins))
        kept = [i for i, name in enumerate(names) if name not in self.weights]
        plain = lambda combination: not self.weights.keys() & combination.node.names()
        return replace(
            record,
            model=self.model,
            constants=tuple(record.constants[i] for i in kept),
            free=tuple(kept.index(i) for i in record.free if i in kept),
            combinations=tuple(filter(plain, record.combinations)),
            functions=tuple(functions),
        )


def _holding(residual: Polynomial, *function: str) -> Polynomial:
    """The terms, multiplied out, that hold this function or, with none named, that hold none."""
    held = lambda product: tuple(atom.name for atom, _ in product if atom.function and atom.name)
    terms = residual.substitute(lambda _: None).terms
    return Polynomial({product: c for product, c in terms.items() if held(product) == function})


def _chosen(projection: Projection, function: Quantity, line: Line) -> list[int]:
    """As many modes as lower the residual by more than their price, with a few to spare.

    For that choice, each other column has a coefficient of its own.
    """
    model, (balances, curled) = projection.model, line
    _check(function, balances)
    rest = WeakEquation.of(
        model, [replace(b, left=_holding(b.residual), right=ZERO) for b in balances], curled
    )
    samples = sum(system.independent for system in rest.systems(projection, [rest.lead]))

    def of_modes(each: Quantity, most: int) -> dict[int, Column]:
        parts = [_holding(balance.residual, each.name) for balance in balances]
        modes = projection.modes(each)[:most] if any(parts) else []
        return {k: tuple(with_mode(part, k) for part in parts) for k in modes}

    functions = model.having(Role.FUNCTION)
    most = int(samples / 2 / len(functions))
    others = [
        c for each in functions if each is not function for c in of_modes(each, most).values()
    ]
    own = of_modes(function, most)
    systems = rest.systems(projection, [*rest.columns, *others, *own.values()])
    table = np.vstack([system.values.reshape(-1, system.values.shape[2]) for system in systems])
    seen = np.abs(table).max(axis=0) > 0  # a constant force vanishes beside a pressure
    if not (modes := [k for k, there in zip(own, seen[-len(own) :]) if there]):
        raise PidslError(f"the data says nothing of {function.name}", function.span)
    columns = table[:, 1:][:, seen[1:]]
    squares = nested_squares(columns / np.linalg.norm(columns, axis=0), table[:, 0])
    return modes[: with_spares(best_count(squares[-len(modes) :], samples)[0])]


def _check(function: Quantity, balances: Sequence[Balance]) -> None:
    parts = [balance.residual.substitute(lambda _: None) for balance in balances]
    if not all(is_linear(product) for part in parts for product in part.terms):
        cause = "each term may hold one unknown function, as a plain factor"
        raise PidslError(cause, function.span, "for 1/D or exp(D), learn that as the function")
    if not any(atom.orders for part in parts for atom in _holding(part).atoms()):
        cause = f"every term with a field holds a function, so {function.name} has no scale"
        raise PidslError(cause, function.span)
