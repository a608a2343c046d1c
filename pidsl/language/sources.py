"""Check a `data` line."""

from collections.abc import Iterator
from typing import Any

from lark import Tree

from pidsl.language.declarations import constant
from pidsl.language.statements import Statement
from pidsl.model.errors import PidslError, Span, located, suggest
from pidsl.model.model import Model
from pidsl.model.quantity import Quantity, Role
from pidsl.model.sources import Comparison, Criterion, Junction, Source, Steps
from pidsl.model.units import file_unit

_SIGNS = {"==": "=", "≠": "!=", "≤": "<=", "≥": ">="}
_MIRRORED = str.maketrans("<>", "><")


def source(statement: Statement, tree: Tree, model: Model) -> Source:
    path, *clauses = tree.children
    said: dict[str, Any] = {}
    for clause in clauses:
        read = _clause(statement, clause, model)
        if read.keys() & said.keys():
            raise PidslError("this clause is given twice", statement.span(clause))
        said |= read
    span = statement.span(path)
    if not str(path)[1:-1].strip():
        raise PidslError("the path is empty", span)
    line = Source(str(path)[1:-1], **said, span=span)
    for names in (line.axes, line.by, *([n for n, _ in p] for p in (line.bindings, line.units))):
        if len(set(names)) < len(names):
            raise PidslError("a name stands twice in this line", span)
    spare = (*model.quantities, *line.by, *(name for test in line.where for name in test.names()))
    for axis in line.axes:
        if axis not in spare:
            raise _no_axis(axis, model, span)
    return line


def _clause(statement: Statement, clause: Any, model: Model) -> dict[str, Any]:
    kind, parts = str(clause.data), clause.children
    match kind:
        case "sheet":
            return {kind: int(parts[0][:9]) if parts[0].isdigit() else _label(parts[0])}
        case "frames":
            if parts[0] not in model.axes:
                raise _no_axis(str(parts[0]), model, statement.span(parts[0]))
            return {"along": str(parts[0])}
        case "missing":
            return {kind: tuple(_value(statement, part) for part in parts)}
        case "where":
            test = _criterion(statement, parts[0], model)
            return {kind: tuple(_members(test, "and"))}
        case "bindings":
            return _bindings(statement, parts, model)
    return {kind: tuple(map(_label, parts))}


def _no_axis(axis: str, model: Model, span: Span) -> PidslError:
    hint = suggest(axis, model.axes) or f"the axes are: {', '.join(model.axes) or 'none'}"
    return PidslError(f"{axis} is not an axis", span, hint, axis)


def _label(token: Any) -> str:
    return str(token[1:-1] if token.type == "STRING" else token)


def _value(statement: Statement, part: Any) -> float | str:
    return constant(statement.node(part)) if isinstance(part, Tree) else _label(part)


def _bindings(statement: Statement, trees: list[Any], model: Model) -> dict[str, Any]:
    bindings: list[tuple[str, str | Steps]] = []
    units = []
    for token, *right in (tree.children for tree in trees):
        name, span = str(token), statement.span(token)
        quantity = _measured(name, span, model)
        if isinstance(right[0], Tree):
            start, step = (constant(statement.node(part)) for part in right)
            if name not in model.axes or step == 0:
                raise PidslError("only an axis has a start and a step, and the step is not 0", span)
            bindings.append((name, Steps(start, step)))
            continue
        if right[0].type == "STRING":
            bindings.append((name, _label(right[0])))
        if right[-1] and right[-1].type == "UNIT":
            with located(statement.span(right[-1])):
                units.append((name, file_unit(right[-1][1:-1].strip(), quantity.unit).text))
    return {"bindings": tuple(bindings), "units": tuple(units)}


def _measured(name: str, span: Span, model: Model) -> Quantity:
    quantity = model.quantities.get(name) or model.owners.get(name)
    if quantity is None:
        raise PidslError(f"{name} is not declared", span, suggest(name, model.owners), name)
    if quantity.role in (Role.CONST, Role.UNKNOWN, Role.FUNCTION):
        hint = "the data gives a param or a field"
        raise PidslError(f"{name} is declared with {quantity.role}", span, hint)
    return quantity


def _criterion(statement: Statement, tree: Any, model: Model) -> Criterion:
    """`10 <= t < 50` is two comparisons."""
    parts, word = tree.children, "or" if tree.data == "either" else "and"
    if tree.data == "comparison":
        triples = zip(parts[::2], parts[1::2], parts[2::2])
        with located(statement.span(tree)):
            tests: list[Criterion] = [_comparison(statement, *triple, model) for triple in triples]
    else:
        tests = [_criterion(statement, part, model) for part in parts]
    members = tuple(member for test in tests for member in _members(test, word))
    return Junction(word, members) if members[1:] else members[0]


def _members(test: Criterion, word: str) -> Iterator[Criterion]:
    yield from test.parts if isinstance(test, Junction) and test.word == word else [test]


def _comparison(statement: Statement, left: Any, mark: Any, right: Any, model: Model) -> Comparison:
    """Where no side is a plain name, the first quoted text is the name of a column."""
    sign = _SIGNS.get(mark.children[0], str(mark.children[0]))
    names = [_name(side, model) for side in (left, right)]
    if not names[0] and (names[1] or isinstance(left, Tree)):
        left, right, sign, names = right, left, sign.translate(_MIRRORED), names[::-1]
    if not names[0] and isinstance(left, Tree):
        hint = "name an expression with let, and compare that name"
        raise PidslError("one side of a comparison must be a name", hint=hint)
    test = Comparison(
        names[0] or _label(left), sign, names[1] or _value(statement, right), bool(names[1])
    )
    dimensions = {_dimension(name, statement.span(mark), model) for name in test.names()} - {None}
    if len(dimensions) > 1:
        raise PidslError(f"{test.name} and {test.value} have different dimensions")
    return test


def _name(side: Any, model: Model) -> str:
    name = str(side.children[0]) if isinstance(side, Tree) and side.data == "name" else ""
    return "" if name in ("pi", "π") and name not in model.owners else name


def _dimension(name: str, span: Span, model: Model) -> Any:
    """Of a name that the model declares, which must be one number on each row of the data."""
    if let := model.lets.get(name):
        atoms = [atom for part in let.components for atom in part.atoms() if not atom.function]
        if let.direction.rank or any(any(atom.orders) for atom in atoms):
            raise PidslError(f"{name} is a vector or holds a derivative, so it cannot choose rows")
        for atom in atoms:
            if atom.name not in model.constants:
                _measured(atom.name, span, model)
        return let.dimension
    if name in model.constants:
        return model.owners[name].dimension
    if name in model.quantities and name not in model.owners:
        example = model.quantities[name].components[0]
        raise PidslError(f"{name} has components", hint=f"compare one of them, such as {example}")
    return _measured(name, span, model).dimension if name in model.owners else None
