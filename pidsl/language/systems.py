"""Check that a model's `fit` lines, with the values given at one point, can be solved."""

from collections.abc import Sequence

from pidsl.language.checker import Checker
from pidsl.language.declarations import constant
from pidsl.language.kinds import NO_AXES
from pidsl.model import limits
from pidsl.model.errors import PidslError, Span
from pidsl.model.expression import Node
from pidsl.model.model import Model
from pidsl.model.numeric import evaluate
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.model.quantity import Role
from pidsl.model.tasks import Condition, Fit
from pidsl.model.wording import counted, listed


def conditions(
    model: Model, left: Node, right: Node, moment: tuple[Node, Node], span: Span | None
) -> list[Condition]:
    """`given left = right at axis = point`, for each component.

    A bare number is in the declared units.
    """
    checker, (axis, point) = Checker(model), moment
    checker.check_names(left, right, axis, point)
    if model.axes != (axis.value,):
        cause = f"a value can be given at one {axis} only where {axis} is the model's only axis"
        raise PidslError(cause, axis.span, lacking=NO_AXES)
    atoms = [_field_atom(part, left) for part in checker.expression(left).components]
    if _is_number(right) and len(atoms) == 1:
        values = [Polynomial.number(model.unit_of(atoms[0]).to_si(constant(right)))]
    else:
        checker.agree((left, right))
        values = list(checker.expression(right).components)
    if any(atom.orders or atom.axis >= 0 for value in values for atom in value.atoms()):
        raise PidslError("a given value holds only consts, params and unknowns", right.span)
    at = _point(checker, axis, point)
    return [Condition(atom, value, at, span) for atom, value in zip(atoms, values)]


def _is_number(node: Node) -> bool:
    return not set(node.names()) - {"pi", "π"}


def _field_atom(part: Polynomial, node: Node) -> Atom:
    atom = next(part.atoms(), Atom())
    if not atom.orders or part != Polynomial.of(atom):
        raise PidslError(f"{node} is neither a field nor a derivative of one", node.span)
    return atom


def _point(checker: Checker, axis: Node, point: Node) -> float:
    model = checker.model
    if _is_number(point):
        return float(model.quantities[axis.value].unit.to_si(constant(point)))
    checker.agree((axis, point))
    [value] = checker.expression(point).components
    if any(atom.name not in model.constants for atom in value.atoms()):
        raise PidslError(f"the value of {axis} must be a number, or hold only consts", point.span)
    return float(evaluate(value, lambda atom: model.constants[atom.name]))


def joined(model: Model, lines: Sequence[Fit]) -> Fit:
    """One system from its lines. An option on any line holds for all."""
    equations = tuple(equation for line in lines for equation in line.equations)
    weights = "equal" if any(line.weights == "equal" for line in lines) else "auto"
    for line in lines:
        _check_line(model, line)
    system = Fit(equations, weights, lines[0].span)
    _check_states(model, system)
    _check_conditions(model, system)
    unknowns = {a.name for a in system.atoms() if model.owners[a.name].role == Role.UNKNOWN}
    if len(unknowns) > limits.FIT_UNKNOWNS:
        raise PidslError(f"a fit may have at most {limits.FIT_UNKNOWNS} unknowns", system.span)
    return system


def _check_line(model: Model, line: Fit) -> None:
    [equation] = line.equations
    if not any(equation.residuals):
        raise PidslError("both sides are the same, so the data has nothing to say", line.span)
    if not any(model.owners[atom.name].role in (Role.FIELD, Role.PARAM) for atom in line.atoms()):
        raise PidslError("this equation holds no field and no param", line.span)


def _check_states(model: Model, system: Fit) -> None:
    """A state is a field that the equations must compute: one with a rate, or one with no data."""
    fields = [atom for atom in system.atoms() if atom.orders]
    hidden = {atom.name for atom in fields if model.owners[atom.name].unmeasured}
    derived = {atom.name for atom in fields if any(atom.orders)}
    if len(model.axes) > 1:  # over several axes, derivatives are taken of the data
        derived = set()
    states = hidden | derived
    residuals = [part for equation in system.equations for part in equation.residuals]
    held = [{atom.name for atom in part.atoms()} & states for part in dict.fromkeys(residuals)]
    if len(states) > (count := sum(map(bool, held))):
        cause = f"there are {counted(len(states), 'state')}, {listed(sorted(states))}, "
        hint = "a field that is differentiated or unmeasured needs an equation of its own"
        raise PidslError(f"{cause}but only {counted(count, 'equation')}", system.span, hint)
    if hidden and not any(atom.name not in hidden for atom in fields):
        hint = "add a line that says what a sensor reads, such as `fit y = gain*x`"
        raise PidslError("no field in these equations is measured", system.span, hint)
    if len(states) > limits.FIT_STATES:
        raise PidslError(f"a fit may have at most {limits.FIT_STATES} states", system.span)


def _check_conditions(model: Model, system: Fit) -> None:
    seen: set[Atom] = set()
    for condition in model.conditions:
        atom, span = condition.atom, condition.span
        if not any(a.name == atom.name and a.orders > atom.orders for a in system.atoms()):
            raise PidslError("no `fit` line holds the rate of what is given here", span)
        if atom in seen:
            raise PidslError("this is given twice", span, "one value fixes the trajectory")
        seen.add(atom)


def check_all_unknowns_stand(model: Model, system: Fit) -> None:
    """For a model that asks nothing else, an unknown that no equation holds is a slip."""
    parts = [condition.value for condition in model.conditions]
    parts += [part for given in model.givens for part in given.residuals]
    used = {atom.name for atom in system.atoms()} | {a.name for p in parts for a in p.atoms()}
    for unknown in model.having(Role.UNKNOWN):
        if not used & set(unknown.components):
            hint = "use it in a `fit` line, or remove it"
            raise PidslError(
                f"the unknown {unknown.name} stands in no equation", unknown.span, hint
            )
