"""A partial differential equation as rows of a table: a column for each sum of its field terms."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pidsl.fit.objective import Slots
from pidsl.fit.statement import Balance, names_in
from pidsl.fit.tables.rows import RowLine
from pidsl.model.expression import written
from pidsl.model.model import Model
from pidsl.model.polynomial import ZERO, Atom, Monomial, Polynomial
from pidsl.model.quantity import Role
from pidsl.numerics.system import System
from pidsl.weak.projection import Projection
from pidsl.weak.recipe import Constants

NUDGE = 1e-5

Column = tuple[Polynomial, ...]  # its components


@dataclass(frozen=True, eq=False)
class WeakEquation:
    """sum(coefficient * column) = 0, where only the coefficients hold the outer unknowns.

    The first column holds the highest derivative, in time if there is one, and has the factor 1.
    An inner unknown stands inside a function of the fields, and so in the columns.
    """

    line: int
    label: str
    coefficients: tuple[Polynomial, ...]
    columns: tuple[Column, ...]
    inner: tuple[str, ...]
    functions: tuple[Polynomial, ...]  # those that hold the inner unknowns
    curled: tuple[int, ...] = ()  # the direction of each component, if only its curl is fitted

    @classmethod
    def of(
        cls, model: Model, balances: Sequence[Balance], curled: tuple[int, ...] = ()
    ) -> "WeakEquation":
        parts = [balance.residual.substitute(lambda _: None) for balance in balances]
        atoms = {atom for part in parts for product in part.terms for atom, _ in product}
        varying = lambda atom: any(a.orders or a.axis >= 0 for a in Polynomial.of(atom).atoms())
        functions = [
            Polynomial.of(atom) for atom in sorted(atoms) if atom.function and varying(atom)
        ]
        inner = names_in(model, functions, Role.UNKNOWN)
        is_outer = lambda atom: set(names_in(model, [Polynomial.of(atom)], Role.UNKNOWN)) - {*inner}
        rank = lambda atom: (atom.orders[-1:], sum(atom.orders), atom.orders, atom.name)
        groups: dict[tuple[bool, Monomial], list[Polynomial]] = defaultdict(
            lambda: [ZERO] * len(parts)
        )
        for slot, part in enumerate(parts):
            top = max(part.atoms(), key=rank)
            for product, number in part.key:
                outer = tuple(factor for factor in product if is_outer(factor[0]))
                rest = Polynomial({tuple(f for f in product if f not in outer): number})
                groups[top not in rest.atoms(), outer][slot] += rest
        keys = sorted(groups, key=lambda key: (key[0], len(key[1]), key[1]))
        lead = Polynomial({keys[0][1]: 1}) ** -1
        coefficients = tuple(Polynomial({outer: 1}) * lead for _, outer in keys)
        label = (
            str(written(groups[keys[0]][0], model.axes))
            if len(parts) == 1
            else f"line {balances[0].line + 1}"
        )
        return cls(
            balances[0].line,
            label,
            coefficients,
            tuple(tuple(groups[key]) for key in keys),
            tuple(inner),
            tuple(functions),
            curled,
        )

    @property
    def lead(self) -> Column:
        return self.columns[0]

    def systems(
        self, projection: Projection, columns: Sequence[Column], values: Constants | None = None
    ) -> list[System]:
        return projection(columns, self.curled, values)

    def rows(
        self, projection: Projection, slots: Slots, values: np.ndarray, moving: bool
    ) -> RowLine:
        """At these values of the inner unknowns. With `moving`, to first order about them."""
        runs = range(len(projection.layouts))
        own = [{n: values[slots.at(n, np.array([run]))[0]] for n in self.inner} for run in runs]
        table, noise, run = self._projected(projection, own)
        parts = [Polynomial.of(Atom(name=f"#{i}")) for i in range(len(self.columns))]
        columns = {Atom(name=f"#{i}"): column for i, column in enumerate(table)}
        for name in self.inner:
            here = np.array([each[name] for each in own])
            columns[Atom(name=f"#{name}" if moving else name)] = here[run]
            if moving:
                nudges = NUDGE * np.where(here, np.abs(here), 1)
                moved = [each | {name: each[name] + d} for each, d in zip(own, nudges)]
                change = Polynomial.of(Atom(name=name)) - Polynomial.of(Atom(name=f"#{name}"))
                for i, slope in enumerate(
                    (self._projected(projection, moved)[0] - table) / nudges[run]
                ):
                    columns[atom := Atom(name=f"#{i} by {name}")] = slope
                    parts[i] += change * Polynomial.of(atom)
        columns |= {Atom(name=n): v for n, v in projection.model.constants.items()}
        for name in projection.layouts[0].run.params:
            columns[Atom(name=name)] = np.array([la.run.params[name] for la in projection.layouts])[
                run
            ]
        misfit = Polynomial.sum(c * part for c, part in zip(self.coefficients, parts))
        # The noise in the columns would shrink their coefficients, unless the weights carry it.
        covariance, pairs = noise @ noise.T / len(run), list(enumerate(self.coefficients))
        spread = Polynomial.sum(
            (a * b).scaled(float(covariance[i, j])) for i, a in pairs for j, b in pairs
        )
        deviations = np.full(len(run), table[0].std() or 1.0)
        return RowLine(self.label, misfit, columns, table[0], run, deviations, spread=spread)

    def _projected(
        self, projection: Projection, own: list[dict[str, float]]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The columns, a second sample of their noise, and each row's run."""
        distinct = {tuple(each.values()): each for each in own}
        found = {
            key: self.systems(projection, self.columns, each or None)
            for key, each in distinct.items()
        }
        systems = [found[tuple(each.values())][run] for run, each in enumerate(own)]
        flat = lambda parts: np.vstack([part.reshape(-1, len(self.columns)) for part in parts]).T
        runs = np.repeat(np.arange(len(systems)), [s.values[..., 0].size for s in systems])
        return flat(s.values for s in systems), flat(s.noise for s in systems), runs
