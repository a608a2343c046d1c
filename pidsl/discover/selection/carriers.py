"""The values that carriers take in each run, arranged as blocks of a dictionary."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from pidsl.discover.selection.dictionary import Block
from pidsl.model.dimension import DIMENSIONLESS, Exact
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.tasks import Powers
from pidsl.symbolic.lattice import Lattice, complexity
from pidsl.symbolic.library.carriers import Carriers
from pidsl.symbolic.library.terms import Term

COLUMNS = 6_000  # at first each term gets only its simplest carriers, to fit in this many
FRESH_COST = 2.0
LOG_ZERO = -1e4


def constants_of(model: Model, params: Mapping[str, float]) -> dict[str, float]:
    """Those of one run. An unknown is 1 until it is fitted."""
    return {**{q.name: 1.0 for q in model.having(Role.UNKNOWN)}, **model.constants, **params}


class Parameters:
    """The constants and parameters of the runs. A directed one counts by its magnitude."""

    def __init__(self, model: Model, params: Sequence[Mapping[str, float]]) -> None:
        self.model, self.runs = model, len(params)
        known = [constants_of(model, run) for run in params]
        self.values: dict[str, np.ndarray] = {}
        for q in model.having(Role.PARAM, Role.CONST, Role.UNKNOWN):
            parts = np.array([[run[name] for name in q.components] for run in known])
            self.values[q.name] = np.linalg.norm(parts, axis=1) if q.directed else parts[:, 0]
        self.varied = [n for n, v in self.values.items() if np.ptp(v) > 1e-9 * np.abs(v).max()]

    def of(self, names: Sequence[str], exponents: np.ndarray) -> np.ndarray:
        """Products of powers, as (runs, products). A root takes the magnitude."""
        table = np.array([self.values[name] for name in names]).reshape(len(names), self.runs).T
        with np.errstate(all="ignore"):
            logs = np.maximum(np.log(np.abs(table)), LOG_ZERO)
            flips = (table < 0).astype(float) @ (exponents.T % 2 == 1)
            return np.exp(logs @ exponents.T) * (1 - 2 * (flips % 2))

    def product(self, powers: Mapping[str, Exact]) -> np.ndarray:
        """Its value in each run."""
        return self.of(list(powers), np.array([list(map(float, powers.values()))]))[:, 0]

    def signatures(self, carriers: Carriers) -> np.ndarray:
        """Equal for carriers whose ratio is the same in every run, and NaN for an undefined one."""
        values = self.of(carriers.names, carriers.exponents)
        with np.errstate(all="ignore"):
            shape = values / values[np.abs(values).argmax(axis=0), np.arange(len(carriers))]
            return np.round(np.sin(np.arange(1, self.runs + 1) ** 2) @ np.cbrt(shape), 8)

    @cached_property
    def free_products(self) -> Carriers:
        """What may multiply a constant of a term's own: simple products of any dimension."""
        rows = Lattice([DIMENSIONLESS] * len(self.varied), Powers(), 300).products(DIMENSIONLESS)
        order = np.argsort(complexity(rows), kind="stable")
        return Carriers(tuple(self.varied), rows[order], complexity(rows)[order])

    def blocks(
        self,
        terms: Sequence[Term],
        favoured: Collection[int] = (),
        most: int = 0,
    ) -> list[Block]:
        """The columns of the terms. The `favoured` ones get all their carriers."""
        classes: dict[tuple[Carriers, bool, bool], list[int]] = {}
        for index in range(len(terms)):
            carriers = terms[index].carriers
            if len(carriers):
                classes.setdefault((carriers, False, index in favoured), []).append(index)
            if self.model.any_unknown and (self.varied or not len(carriers)):
                classes.setdefault((self.free_products, True, index in favoured), []).append(index)
        most = most or max(20, COLUMNS // max(1, len(terms)))
        return [
            self._block(members, carriers, fresh, None if every else most)
            for (carriers, fresh, every), members in classes.items()
        ]

    def _block(
        self, members: list[int], carriers: Carriers, fresh: bool, most: int | None
    ) -> Block:
        signatures, first = np.unique(self.signatures(carriers), return_index=True)
        distinct = np.sort(first[np.isfinite(signatures)])
        picks = distinct[:most]
        # Among many carriers one fits by luck, so a less simple one must fit clearly better.
        # That is all the easier with few runs, since each gives a coefficient only one value.
        luck = max(1.3, 16 / max(2, self.runs - 2))
        simplest = carriers.complexity[0]
        costs = luck * (carriers.complexity[picks] - simplest) + 0.3 * simplest + fresh * FRESH_COST
        values = self.of(carriers.names, carriers.exponents[picks])
        return Block(members, carriers, fresh, picks, values, costs, len(picks) < len(distinct))
