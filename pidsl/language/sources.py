"""Check a `data` line."""

from typing import Any

from lark import Tree

from pidsl.language.declarations import constant
from pidsl.language.statements import Statement
from pidsl.model.errors import PidslError, suggest
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.tasks import Source, Steps


def source(statement: Statement, tree: Tree, model: Model) -> Source:
    path, *clauses = tree.children
    said: dict[str, Any] = {}
    for clause in clauses:
        parts: list[Any] = clause.children
        if clause.data in said:
            raise PidslError("this clause is given twice", statement.span(clause))
        match clause.data:
            case "by" | "sheet":
                said[str(clause.data)] = _label(parts[0])
            case "axes" | "columns":
                said[str(clause.data)] = tuple(map(str, parts))
            case "bindings":
                said["bindings"] = tuple(_binding(statement, part, model) for part in parts)
    span = statement.span(path)
    if not str(path)[1:-1].strip():
        raise PidslError("the path is empty", span)
    for names in (said.get("axes", ()), [name for name, _ in said.get("bindings", ())]):
        if len(set(names)) < len(names):
            raise PidslError("a name stands twice in this line", span)
    for axis in said.get("axes", ()):
        if axis not in (*model.quantities, said.get("by")):
            hint = suggest(axis, model.axes) or f"the axes are: {', '.join(model.axes)}"
            raise PidslError(f"{axis} is not an axis", span, hint, axis)
    return Source(str(path)[1:-1], **said, span=span)


def _label(token: Any) -> str | int:
    if token.type == "NUMBER" and token.isdigit():
        return int(token[:9])
    return str(token[1:-1] if token.type == "STRING" else token)


def _binding(statement: Statement, tree: Any, model: Model) -> tuple[str, str | Steps]:
    token, *right = tree.children
    name, span = str(token), statement.span(token)
    quantity = model.quantities.get(name) or model.owners.get(name)
    if quantity is None:
        raise PidslError(f"{name} is not declared", span, suggest(name, model.owners), name)
    if quantity.role in (Role.CONST, Role.UNKNOWN):
        raise PidslError(
            f"{name} is declared with {quantity.role}", span, "the data gives a param or a field"
        )
    if len(right) == 1:
        return name, str(right[0][1:-1])
    start, step = (constant(statement.node(part)) for part in right)
    if name not in model.axes or step == 0:
        raise PidslError("only an axis has a start and a step, and the step is not 0", span)
    return name, Steps(start, step)
