"""Why a term is in a library, or is not."""

from pidsl.model.components import indices
from pidsl.model.dimension import DIMENSIONLESS, Dimension
from pidsl.model.expression import SCALAR_FUNCTIONS
from pidsl.model.model import Model
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.model.tasks import Expression
from pidsl.symbolic.echelon import Echelon
from pidsl.symbolic.library import factors
from pidsl.symbolic.library.functions import function_terms, functions_of
from pidsl.symbolic.library.terms import Generator, Term, is_multiple


def explain(generator: Generator, terms: tuple[Term, ...], term: Expression) -> str:
    """Say whether a term, whole or one component, is in the library, and if not, why."""
    model, task = generator.model, generator.task
    wanted = task.target.direction
    slots = list(range(len(task.target.components)))
    if term.direction.rank != wanted.rank or term.direction.odd != wanted.odd:
        places = enumerate(indices(model.size, wanted.rank))
        loose = task.symmetry == "none"
        fitting = [i for i, at in places if loose or wanted.at(at) == term.direction]
        whole = loose and term.direction.rank == wanted.rank
        slots = slots if whole else fitting[:1] if not term.direction.rank else []
    if not slots:
        found, needed = (d.describe(model.chart.frame) for d in (term.direction, wanted))
        waiver = "; symmetry = none admits it" if term.direction.rank in (0, wanted.rank) else ""
        return f"{term} is absent: it is {found}, and the target is {needed}{waiver}."
    if not any(term.components):
        return f"{term} is absent: it is always zero."
    atoms = (atom for part in term.components for atom in part.atoms())
    if hidden := sorted({atom.name for atom in atoms if model.owners[atom.name].unmeasured}):
        return (
            f"{term} is absent: {hidden[0]} is unmeasured, so at most its gradient is in the law."
        )
    if names := set[str]().union(*map(functions_of, term.components)):
        return _with_functions(generator, term, slots, names)
    if not (vector := generator.vector(term.components)):
        if generator.potentials and any(map(generator.relations.reduce, term.components)):
            return f"{term} is absent: as a gradient, it is part of {min(generator.potentials)}."
        return f"{term} is absent: it vanishes under the given equations and known values."
    span = Echelon()
    for candidate in terms:
        span.add(generator.vector(candidate.components[i] for i in slots), candidate)
    if (recipe := span.express(vector)) is not None:
        used = sorted(recipe, key=terms.index)
        return f"{term} is present, through {', '.join(str(t.form) for t in used)}."
    return f"{term} is absent: {_reason(generator, term, slots)}."


def _with_functions(
    generator: Generator, term: Expression, slots: list[int], names: set[str]
) -> str:
    own = (t for name in names for t in function_terms(generator, generator.model.quantities[name]))
    if any(term.components == tuple(t.components[i] for i in slots) for t in own):
        return f"{term} is present."
    return f"{term} is absent: a function stands in the lightest terms of its unit, or in `terms`."


def _reason(generator: Generator, term: Expression, slots: list[int]) -> str:
    model, task = generator.model, generator.task
    whole = Polynomial.sum(Polynomial(dict.fromkeys(p.terms, 1)) for p in term.components)
    owners = {model.owners[atom.name].name: model.owners[atom.name] for atom in whole.atoms()}
    varies = lambda atom: any(a.orders for a in Polynomial.of(atom).atoms())
    varying = [[(a, p) for a, p in m if varies(a)] for m in whole.terms]
    degree = max(sum(p for _, p in m) for m in varying)
    order = max(sum(p * sum(a.orders) for a, p in m) for m in varying)
    for field in sorted(owners.keys() & generator.eliminated.keys()):
        return f"the given equation {generator.eliminated[field]} eliminates {field}"
    if (field := factors.bare_field(model, task.target) or "") in owners:
        return f"the target {field} cannot explain itself"
    if factors.time_order(model, term) >= max(1, factors.time_order(model, task.target)):
        return "time derivatives stand on the right only below the target's order"
    if owners.keys() & set(model.axes):
        return "coordinates enter only through `terms`"
    for atom, power in (factor for m in varying for factor in m):
        argument = [factor for m in atom.inner.terms for factor in m]
        of_field = len(argument) == 1 and atom.inner == Polynomial.of(argument[0][0])
        if atom.function in SCALAR_FUNCTIONS and of_field and not any(argument[0][0].orders):
            if atom.function not in task.functions:
                return f"it needs {atom.function} among the `functions`"
        elif atom.function:
            return "roots, magnitudes and functions of expressions enter only through `terms`"
        if power < 0 or power % 1:
            return "roots of fields and quotients by them enter only through `terms`"
    if degree > task.degree or order > task.order:
        needs = (("degree", degree, task.degree), ("order", order, task.order))
        return "it needs " + " and ".join(f"{key} = {n}" for key, n, most in needs if n > most)
    missing = task.target.dimension
    for atom, power in varying[0]:
        missing /= _dimension(model, atom) ** power
    if not generator.admissible(missing):
        return (
            f"its coefficient would be in [{missing}], which no product of the constants is, "
            f"within `powers`; unknown c [{missing}] admits it"
        )
    aimed = tuple(task.target.components[i] for i in slots)
    if not factors.time_order(model, task.target) and is_multiple(term.components, aimed):
        return "it repeats the target, or the target times fields"
    if generator.symmetry in ("rotation", "permutation"):
        change = "turn" if generator.symmetry == "rotation" else "swap"
        return f"on its own it changes when the axes {change}; symmetry = reflection admits it"
    if generator.transposition:
        return f"the target is {'anti' * (generator.transposition < 0)}symmetric, and this is not"
    return "no constant of the right unit has the direction that it needs"


def _dimension(model: Model, atom: Atom) -> Dimension:
    """Of a field's derivative, or of a function, which has none."""
    dimension = DIMENSIONLESS if atom.function else model.owners[atom.name].dimension
    for axis, times in zip(model.axes, atom.orders):
        dimension /= model.quantities[axis].dimension ** times
    return dimension
