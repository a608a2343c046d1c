"""The terms that `discover` would consider for an equation, as candidates to mend it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from pidsl.discover.hypotheses.hypothesis import Hypothesis, priced
from pidsl.discover.hypotheses.rate_laws import rate_laws
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.polynomial import Atom
from pidsl.model.tasks import Discover, Expression
from pidsl.symbolic.library.terms import Generator, Term

DEGREE = 3
MOST_TERMS = 150

Extents = Mapping[Atom, tuple[float, float]]


def candidates(
    model: Model,
    target: Expression,
    order: int,
    usable: Callable[[Atom], bool],
    extents: Extents | None = None,
) -> list[Term]:
    """The lightest terms whose atoms are all usable. Each may have a constant of its own.

    With the `extents` of the fields, roots, sines and frictions are among them.
    """
    quantities = {key: replace(q, unmeasured=False) for key, q in model.quantities.items()}
    open_model = replace(model, quantities=quantities, any_unknown=True)
    try:
        generator = Generator(open_model, Discover(target, degree=DEGREE, order=order))
        terms = list(islice(generator.terms(True), MOST_TERMS))
        if extents:
            study: Any = _Ranges(extents)
            terms += rate_laws(Hypothesis(generator, priced(terms)), study)[0]
    except PidslError:  # the library is past the limits, and the fit stands without it
        return []
    return [t for t in terms if all(usable(a) for part in t.components for a in part.atoms())]


@dataclass(frozen=True)
class _Ranges:
    """All that the rate laws ask of a study."""

    extents: Extents

    def extent(self, atom: Atom) -> tuple[float, float]:
        return self.extents.get(atom, (0.0, 0.0))

    def stride(self, atom: Atom) -> float:
        return 0.0  # a fitted path is resolved
