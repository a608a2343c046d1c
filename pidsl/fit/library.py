"""The terms that `discover` would consider for an equation, as candidates to mend it."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.polynomial import Atom
from pidsl.model.tasks import Discover, Expression
from pidsl.symbolic.library.terms import Generator, Term

DEGREE = 3
MOST_TERMS = 150


def candidates(
    model: Model, target: Expression, order: int, usable: Callable[[Atom], bool]
) -> list[Term]:
    """The lightest terms whose atoms are all usable. Each may have a constant of its own."""
    quantities = {key: replace(q, unmeasured=False) for key, q in model.quantities.items()}
    open_model = replace(model, quantities=quantities, any_unknown=True)
    angles = any(q.unit.radians for q in quantities.values())
    task = Discover(target, degree=DEGREE, order=order, functions=("cos", "sin") * angles)
    fits = lambda term: all(usable(atom) for part in term.components for atom in part.atoms())
    try:
        return list(filter(fits, islice(Generator(open_model, task).terms(True), MOST_TERMS)))
    except PidslError:  # the library is past the limits, and the fit stands without it
        return []
