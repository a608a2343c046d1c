"""First-order equations for a state, and their values along a path."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pidsl.model.dimension import Exact
from pidsl.model.numeric import array_function, evaluate_monomial
from pidsl.model.polynomial import LEARNT, PI, Atom, Polynomial
from pidsl.shooting.nodes import Points

# The value of any atom but a state: a constant, the time, an input, a lag or an unknown. It is
# given sets of the unknowns (sets, unknowns), and what it returns broadcasts to (sets, points).
Known = Callable[[Atom, Points, np.ndarray], Any]


class Evaluator:
    """The values of polynomials, with each function and power computed once.

    Roots and logarithms take the magnitude, since noise can carry a path just below zero.
    """

    def __init__(self, lookup: Callable[[Atom], Any]) -> None:
        self.lookup, self._made = lookup, dict[tuple[Atom, Exact], Any]()

    def __call__(self, polynomial: Polynomial) -> Any:
        total: Any = None
        for factors, number in polynomial.terms.items():
            term: Any = float(number) if number != 1 or not factors else None
            for factor in factors:
                term = self._power(*factor) if term is None else term * self._power(*factor)
            total = term if total is None else total + term
        return 0.0 if total is None else total

    def _power(self, atom: Atom, power: Exact) -> Any:
        if (value := self._made.get((atom, power))) is None:
            value = self._made[atom, power] = self._computed(atom, power)
        return value

    def _computed(self, atom: Atom, power: Exact) -> Any:
        if power != 1:
            base = self._power(atom, 1)
            base = np.abs(base) if power % 1 else base
            value = evaluate_monomial(((Atom(), max(power, -power)),), lambda _: base)
            return value if power > 0 else np.divide(1, value)
        if atom.function in ("", "lag", LEARNT):
            return self.lookup(atom)
        if atom == PI:
            return np.pi
        arguments = map(self, atom.arguments)
        if atom.function == "log":
            return np.log(np.abs(next(arguments)) + np.finfo(float).tiny)
        return array_function(atom.function)(*arguments)


@dataclass(frozen=True, eq=False)
class Equations:
    """d(state)/dt = rate for each state. A sensor's reading is a function of the states."""

    states: tuple[Atom, ...]
    rates: tuple[Polynomial, ...]
    known: Known
    sensors: tuple[Polynomial, ...] = ()

    @property
    def forced(self) -> np.ndarray:
        """The states whose rates are laws, and so may err. That of a position is its velocity."""
        rates = (state.derived(len(state.orders) - 1) for state in self.states)
        return np.array([rate not in self.states for rate in rates])

    def at(self, points: Points, states: np.ndarray, values: np.ndarray) -> Evaluator:
        """`states` is (states, ..., points), and `values` (sets, unknowns)."""
        own = dict(zip(self.states, states))
        return Evaluator(
            lambda atom: own[atom] if atom in own else self.known(atom, points, values)
        )
