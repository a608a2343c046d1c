"""The weak form, as a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pidsl.discover.hypotheses.hypothesis import SumTerm
from pidsl.discover.hypotheses.inner import ShapedTerm
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.numerics.system import System
from pidsl.symbolic.library.terms import Generator, Term
from pidsl.weak.projection import Projection


@dataclass(frozen=True, eq=False)
class WeakStudy:
    """Implements `Study`."""

    tolerated: ClassVar[float] = 0.33  # so a law explains nine tenths of the variance
    projection: Projection

    @property
    def params(self) -> Sequence[Mapping[str, float]]:
        return [layout.run.params for layout in self.projection.layouts]

    def systems(self, generator: Generator, terms: Sequence[Term]) -> list[System]:
        """A sum with a name is put together from its parts, which were integrated before."""
        target, sums = generator.task.target, [_parts(term) for term in terms]
        places = {part: i for i, part in enumerate({part: None for s in sums for part in s})}
        wholes = [*map(_components, places), target.components]
        identities = (*generator.residuals, *generator.identities)
        systems = self.projection.under(generator.model, identities)(
            [[whole[slot] for slot in target.slots] for whole in wholes],
            curled=target.slots if generator.potentials else (),
        )
        if list(places) == list(terms):
            return systems
        mixture = np.zeros((len(wholes), len(terms) + 1))
        mixture[-1, -1] = 1
        for column, parts in enumerate(sums):
            mixture[[places[part] for part in parts], column] = list(parts.values())
        return [system.combined(mixture) for system in systems]

    def extent(self, atom: Atom) -> tuple[float, float]:
        layouts = self.projection.layouts
        if any(atom.orders):  # as wide as a uniform distribution of that size
            size = 3**0.5 * max(layout.derivative_size(atom) for layout in layouts)
            return -size, size
        ends = [
            la.surveys[atom.name].range if atom.orders else la.bounds[atom.axis] for la in layouts
        ]
        return float(np.min(ends)), float(np.max(ends))


def _parts(term: Term) -> Mapping[Term, float]:
    return term.parts if isinstance(term, SumTerm) else {term: 1.0}


def _components(term: Term) -> Sequence[Polynomial]:
    if not isinstance(term, ShapedTerm):
        return term.components
    known = {Atom(name=name): Polynomial.number(value) for name, value in term.values.items()}
    return [part.substitute(known.get) for part in term.components]
