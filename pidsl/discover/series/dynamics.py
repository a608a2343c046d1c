"""The leading laws of a model's questions, as equations to shoot with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pidsl.discover.hypotheses.inner import ShapedTerm, inner_values
from pidsl.discover.selection.ranking import Candidate
from pidsl.discover.series.record import Record
from pidsl.discover.series.study import ShootingStudy
from pidsl.model.polynomial import ZERO, Atom, Polynomial
from pidsl.shooting.equations import Equations
from pidsl.shooting.nodes import Nodes, Points
from pidsl.shooting.regression import Regression
from pidsl.shooting.stretches import as_nodes
from pidsl.symbolic.library.terms import Term


@dataclass(frozen=True, eq=False)
class Dynamics:
    """The unknowns are each law's coefficients and then its inner constants, law after law."""

    record: Record
    targets: Sequence[Sequence[Atom]]
    laws: Sequence[Candidate | None]

    @cached_property
    def states(self) -> tuple[Atom, ...]:
        tops = (top for target in self.targets for top in target)
        return tuple(
            t.derived(len(t.orders) - 1, -n) for t in tops for n in range(t.orders[-1], 0, -1)
        )

    def slots(self, law: int) -> list[int]:
        return [self.states.index(t.derived(len(t.orders) - 1, -1)) for t in self.targets[law]]

    def mask(self, laws: Sequence[int]) -> np.ndarray:
        """The states whose rates these laws give."""
        return np.isin(range(len(self.states)), [slot for law in laws for slot in self.slots(law)])

    def nodes(self) -> Nodes:
        column = lambda state: None if any(state.orders) else self.record.fields.index(state.name)
        return as_nodes(self.record.stretches, list(map(column, self.states)))

    @cached_property
    def unknowns(self) -> dict[tuple[int, int | str], float]:
        """By the law, and the place of a term or the name of an inner constant."""
        found: dict[tuple[int, int | str], float] = {}
        for i, law in enumerate(self.laws):
            if law:
                found |= {
                    (i, j): value for j, value in enumerate(law.solution.coefficients.tolist())
                }
                found |= {(i, name): value for name, value in inner_values(law.terms).items()}
        return found

    @cached_property
    def equations(self) -> Equations:
        places = {key: place for place, key in enumerate(self.unknowns)}
        unknown = lambda *key: Polynomial.of(Atom(name=f"#{places[key]}"))
        rates = [Polynomial.of(s.derived(len(s.orders) - 1)) for s in self.states]
        carriers = np.ones((len(places), len(self.record.runs)))
        for i, law in enumerate(self.laws):
            for part, slot in enumerate(self.slots(i)):
                rates[slot] = ZERO
                for j, term in enumerate(law.terms if law else ()):
                    assert law
                    inner = {Atom(name=n): unknown(i, n) for n in inner_values([term])}
                    own = term.components[law.hypothesis.generator.task.target.slots[part]]
                    rates[slot] += unknown(i, j) * (own.substitute(inner.get) if inner else own)
                    carriers[places[i, j]] = self._carrier(law, j)
        alike = (carriers == carriers[:, :1]).all()

        def known(atom: Atom, points: Points, values: np.ndarray) -> Any:
            if not atom.name.startswith("#"):
                return self.record.known(atom, points)
            place = int(atom.name[1:])
            return values[:, place, None] * carriers[place, 0 if alike else points.runs]

        return Equations(self.states, tuple(rates), known)

    def _carrier(self, law: Candidate, term: int) -> np.ndarray:
        params = [run.params for run in self.record.runs]
        return law.search.carrier(law.solution.subset[term], params)

    def study(self, now: Regression, law: int) -> ShootingStudy:
        others = np.flatnonzero([i != law for i, _ in self.unknowns])
        return ShootingStudy(self.record, now, self.slots(law), others)

    def terms(self, now: Regression, law: int) -> list[Term]:
        """A law's terms, with their inner constants as they have settled."""
        settled = dict(zip(self.unknowns, now.trajectory.values.tolist()))
        values = {
            key: value for (i, key), value in settled.items() if i == law and isinstance(key, str)
        }
        terms = own.terms if (own := self.laws[law]) else []
        return [term.at(values) if isinstance(term, ShapedTerm) else term for term in terms]

    def under(self, laws: Sequence[Candidate | None]) -> "Dynamics":
        return replace(self, laws=laws)
