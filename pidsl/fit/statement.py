"""The equations of a system, one for each component, in the form in which they are computed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pidsl.model import limits
from pidsl.model.errors import PidslError
from pidsl.model.expression import Node
from pidsl.model.factored import FactoredExpander
from pidsl.model.model import Model
from pidsl.model.polynomial import ZERO, Atom, Polynomial
from pidsl.model.quantity import Role
from pidsl.model.tasks import Given


@dataclass(frozen=True, eq=False)
class Balance:
    """One component of a `fit` line."""

    line: int
    left: Polynomial
    right: Polynomial
    names: tuple[str, ...]  # as they are written, from the left

    @property
    def residual(self) -> Polynomial:
        return self.left - self.right


def balances_of(model: Model, lines: Sequence[Given]) -> list[Balance]:
    """A line that only defines an unmeasured field is put into the others, as a let would be."""
    definitions = _definitions(model, lines)
    expand, found = (
        FactoredExpander(model, {key: lines[i].right.node for key, i in definitions.items()}),
        [],
    )
    with limits.Budget(4 * limits.MODEL_STEPS, "these equations are too large to fit"):
        for number, line in enumerate(lines):
            if number in definitions.values():
                continue
            count = len(line.left.components)
            sides = [list(expand(side.node).flat) for side in (line.left, line.right)]
            sides = [side if len(side) == count else [ZERO] * count for side in sides]
            names = tuple(_names(expand.definitions, line.left.node, line.right.node))
            found += [Balance(number, a, b, names) for a, b in dict.fromkeys(zip(*sides)) if a != b]
    return found


def _definitions(model: Model, lines: Sequence[Given]) -> dict[str, int]:
    atoms = {atom for line in lines for part in line.residuals for atom in part.atoms()}
    derived = {atom.name for atom in atoms if any(atom.orders)}
    found: dict[str, int] = {}
    nodes = {key: let.node for key, let in model.lets.items()}
    for number, line in enumerate(lines):
        key = str(line.left.node)
        if key not in model.quantities or key in found or not model.quantities[key].unmeasured:
            continue
        evolves = len(model.axes) == 1 and key in derived
        if not evolves and key not in _names(nodes, line.right.node):
            found[key], nodes[key] = number, line.right.node
    return found


def _names(definitions: dict[str, Node], *nodes: Node) -> list[str]:
    found: dict[str, None] = {}
    waiting = [key for node in nodes for key in node.names()][::-1]
    while waiting:
        if (key := waiting.pop()) not in found:
            found[key] = None
            waiting += definitions[key].names()[::-1] if key in definitions else []
    return list(found)


def names_in(model: Model, parts: Iterable[Polynomial], *roles: Role) -> list[str]:
    names = {atom.name for part in parts for atom in part.atoms()}
    return sorted(key for key in names if key in model.owners and model.owners[key].role in roles)


def bare(part: Polynomial) -> Atom | None:
    """The plain atom that a polynomial is, if it is no more than that."""
    atom = next(part.atoms(), None)
    return atom if atom and part == Polynomial.of(atom) else None


def refuse_unmeasured(model: Model, balances: Sequence[Balance]) -> None:
    for key in names_in(model, (balance.residual for balance in balances), Role.FIELD):
        if model.owners[key].unmeasured:
            hint = f"give it a line of its own, `fit {key} = ...`, with no {key} on the right"
            cause = f"{key} is unmeasured, and the equations do not say what it is"
            raise PidslError(cause, model.owners[key].span, hint)


def is_algebraic(balances: Sequence[Balance]) -> bool:
    """With no derivative and no lag, each row stands for itself."""
    parts = [balance.residual for balance in balances]
    derived = any(any(atom.orders) for part in parts for atom in part.atoms())
    return not derived and not any(functions_in(part, "lag") for part in parts)


def functions_in(part: Polynomial, *names: str) -> list[Atom]:
    atoms = [atom for product in part.terms for atom, _ in product if atom.function]
    inner = [found for atom in atoms for found in functions_in(atom.inner, *names)]
    return [atom for atom in atoms if atom.function in names] + inner
