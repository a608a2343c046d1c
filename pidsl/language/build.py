"""Build a model from its text, gathering every mistake on the way."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from lark import Tree

from pidsl.language import questions, systems
from pidsl.language.checker import Checker
from pidsl.language.declarations import check_arguments, declare, declared_names
from pidsl.language.kinds import NO_SPACE
from pidsl.language.sources import source
from pidsl.language.space import flat_chart, has_three_components, read_chart
from pidsl.language.statements import Statement, split
from pidsl.model import limits
from pidsl.model.chart import Chart
from pidsl.model.errors import PidslError, Problem, Span, located
from pidsl.model.expression import Node, name
from pidsl.model.model import Model
from pidsl.model.quantity import Quantity, Role
from pidsl.model.sources import Source
from pidsl.model.tasks import Condition, Expression, Fit, Given, Task
from pidsl.model.text import decode

DATA_HINT = "data belongs in a file that a `data` line names"
MOST_PROBLEMS = 200


def read_model(path: Path) -> Model:
    try:
        with path.open("rb") as file:
            content = file.read(limits.MODEL_BYTES + 1)
    except (OSError, ValueError) as error:
        raise PidslError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    _check_size(len(content), str(path))
    return build_model(decode(content, str(path)), str(path), path.resolve().parent)


def build_model(
    text: str, file: str = "<model>", folder: Path = Path(), finished: bool = True
) -> Model:
    """Until the text is `finished`, its `fit` lines need not make a whole system."""
    _check_size(len(text), file)
    builder, length = _Builder(), 0
    with builder.budget:
        statements = list(split(text, file))
        for statement in statements:
            if (length := length + len(statement.code) + 1) > limits.STATEMENT_CHARACTERS:
                cause = f"a model may have at most {limits.STATEMENT_CHARACTERS} characters"
                raise PidslError(f"{cause}, not counting comments", statement.span(), DATA_HINT)
        for statement in statements:
            builder.parse(statement)
        model = builder.define(builder.declare())
        model = builder.join(builder.ask(model)) if finished else builder.ask(model)
        model = replace(model, text=text, file=file, folder=folder)
    if builder.problems:
        raise PidslError.of(builder.problems)
    return model


def _check_size(size: int, file: str) -> None:
    if size > limits.MODEL_BYTES:
        cause = f"{file}: a model may have at most {limits.MODEL_BYTES} bytes"
        raise PidslError(cause, hint=DATA_HINT)


class _Builder:
    """Statements may stand in any order, so each kind has a pass of its own."""

    def __init__(self) -> None:
        self.parsed: list[tuple[Statement, Any]] = []
        self.problems: list[Problem] = []
        self.broken: set[str] = set()  # names whose own line is wrong: their uses are not blamed
        self.budget = limits.model_budget()

    @contextmanager
    def gathering(self, statement: Statement) -> Iterator[None]:
        try:
            with located(statement.span()):
                yield
        except PidslError as error:
            self.problems += [p for p in error.problems if not self._follows(p.lacking)]
            self.broken.update(statement.subjects())
            if len(self.problems) > MOST_PROBLEMS or self.budget.left < 0:
                raise PidslError.of(self.problems) from None

    def _follows(self, lacking: str) -> bool:
        """Whether an error is only the echo of an earlier one."""
        return lacking in self.broken or f"{lacking.rpartition('_')[0]}_" in self.broken

    def each(self, *kinds: str) -> list[tuple[Statement, Any]]:
        return [(statement, tree) for statement, tree in self.parsed if tree.data in kinds]

    def parse(self, statement: Statement) -> None:
        with self.gathering(statement):
            self.parsed.append((statement, statement.parse()))

    def declare(self) -> Model:
        lines = self.each("declaration")
        spaces = [line for line in lines if line[1].children[0] == Role.SPACE]
        axes = tuple(dict.fromkeys(n for _, tree in spaces for n in declared_names(tree)))
        spatial = has_three_components(lines)
        chart, radii = flat_chart(axes[:3], spatial), list[Quantity]()
        if spaces:
            with self.gathering(spaces[0][0]):
                naming = self.each("declaration", "let")
                taken = {name for statement, _ in naming for name in statement.subjects()}
                chart, radii = read_chart(spaces, spatial, taken)
        quantities = {radius.name: radius for radius in radii}
        for statement, tree in sorted(lines, key=lambda line: line[1].children[0] != Role.SPACE):
            with self.gathering(statement):
                if len(axes) > 3 and tree.children[0] == Role.SPACE:
                    raise PidslError("space has at most three axes")
                if NO_SPACE in self.broken and tree.children[0] == Role.SPACE:
                    self.broken.update(statement.subjects())
                    continue
                for quantity in declare(statement, tree, chart):
                    _check_new(quantity, quantities, chart)
                    quantities[quantity.name] = quantity
        if NO_SPACE in self.broken:  # without its axes, nothing that has a direction can be checked
            chart = Chart()
            for directed in [q for q in quantities.values() if q.directed]:
                self.broken |= {quantities.pop(directed.name).name, *directed.components}
        ordered = {q.name: q for q in sorted(quantities.values(), key=_line)}
        model = Model(ordered, bool(self.each("unknown_any")), chart=chart)
        return self._with_sound_functions(model)

    def _with_sound_functions(self, model: Model) -> Model:
        sound = dict(model.quantities)
        for function in model.having(Role.FUNCTION):
            try:
                check_arguments(function, model)
            except PidslError as error:
                self.problems += [p for p in error.problems if not self._follows(p.lacking)]
                self.broken.add(sound.pop(function.name).name)
        return replace(model, quantities=sound)

    def define(self, model: Model) -> Model:
        written: dict[str, tuple[Statement, Node]] = {}
        for statement, tree in self.each("let"):
            token, right = tree.children
            with self.gathering(statement):
                span = statement.span(token)
                if old := model.quantities.get(token) or model.owners.get(token):
                    raise _declared_twice(token, _line(old), span)
                if token in written:
                    raise _declared_twice(token, written[token][0].line, span)
                written[str(token)] = statement, statement.node(right)
        if len(written) > limits.QUANTITIES:
            span = list(written.values())[limits.QUANTITIES][0].span()
            raise PidslError(f"a model may have at most {limits.QUANTITIES} let lines", span)
        lets: dict[str, Expression] = {}
        model = replace(model, lets=lets)
        for key in self._in_order(written):
            statement, node = written[key]
            with self.gathering(statement):
                lets[key] = Checker(model).expression(node)
        return model

    def _in_order(self, written: dict[str, tuple[Statement, Node]]) -> list[str]:
        """Each let after those that it uses, and without those that use themselves."""
        needs = {key: node.names() for key, (_, node) in written.items()}
        while True:
            try:
                return [key for key in TopologicalSorter(needs).static_order() if key in needs]
            except CycleError as error:
                cycle = error.args[1][::-1]
                cause = f"{cycle[0]} is defined by itself: {' uses '.join(cycle[:10])}"
                self.problems.append(Problem(cause, written[cycle[0]][0].span()))
                self.broken.update(cycle)
                needs = {key: used for key, used in needs.items() if key not in cycle}

    def ask(self, model: Model) -> Model:
        found: list[Any] = []
        for statement, tree in self.each("given", "data", "collapse", "discover", "fit"):
            with self.gathering(statement):
                found += _question(statement, tree, model)
        return replace(
            model,
            givens=tuple(item for item in found if isinstance(item, Given)),
            sources=tuple(item for item in found if isinstance(item, Source)),
            tasks=tuple(item for item in found if isinstance(item, Task)),
            conditions=tuple(item for item in found if isinstance(item, Condition)),
        )

    def join(self, model: Model) -> Model:
        if self.each("fit") and not self.problems:  # a broken line would be missed in the system
            with self.gathering(self.each("fit")[0][0]):
                model = _with_one_fit(model)
        return model


def _with_one_fit(model: Model) -> Model:
    """The system takes the place of its first line among the questions."""
    lines = [task for task in model.tasks if isinstance(task, Fit)]
    system = systems.joined(model, lines)
    if len(lines) == len(model.tasks):
        systems.check_all_unknowns_stand(model, system)
    others = (task for task in model.tasks if task is lines[0] or not isinstance(task, Fit))
    return replace(model, tasks=tuple(system if task is lines[0] else task for task in others))


def _line(quantity: Quantity) -> int:
    return quantity.span.line if quantity.span else 0


def _declared_twice(key: str, line: int, span: Span | None) -> PidslError:
    return PidslError(f"{key} is declared twice, here and on line {line}", span)


def _check_new(new: Quantity, quantities: dict[str, Quantity], chart: Chart) -> None:
    if len(quantities) >= limits.QUANTITIES:
        raise PidslError(f"a model may have at most {limits.QUANTITIES} quantities", new.span)
    for old in quantities.values():
        if shared := {new.name, *new.components} & {old.name, *old.components}:
            first, second = sorted((old, new), key=_line)
            raise _declared_twice(min(shared), _line(first), second.span)
        if new.role == old.role == Role.TIME:
            raise PidslError(f"there is one time axis, and it is {old.name}", new.span)
        lengths = new.role == old.role == Role.SPACE and not {new.name, old.name} & {*chart.angles}
        if lengths and new.dimension != old.dimension:
            raise PidslError(f"{new.name} must have the dimension of {old.name}", new.span)


def _question(statement: Statement, tree: Any, model: Model) -> list[Any]:
    if tree.data == "data":
        return [source(statement, tree, model)]
    *parts, last = tree.children
    options, span = _options(statement, last), statement.span()
    if tree.data == "collapse":
        targets = [statement.node(target) for target in parts[0].children]
        return [questions.collapse(model, targets, _names(statement, parts[1]), options, span)]
    left = statement.node(parts[0])
    if tree.data == "discover":
        return [questions.discover(model, left, options, span, _names(statement, parts[1]))]
    right = statement.node(parts[1])
    if tree.data == "fit":
        return [questions.fit_line(model, left, right, options, span)]
    if parts[2] is None:
        return [questions.given(model, left, right, options, span)]
    if options:
        raise PidslError("a value at one point takes no options", statement.span(last))
    token, point = parts[2].children
    axis = replace(name(str(token)), span=statement.span(token))
    return systems.conditions(model, left, right, (axis, statement.node(point)), span)


def _names(statement: Statement, tree: Any) -> list[Node]:
    tokens = tree.children if tree else []
    return [replace(name(str(token)), span=statement.span(token)) for token in tokens]


def _options(statement: Statement, tree: Tree | None) -> dict[str, Node]:
    options: dict[str, Node] = {}
    option: Any
    for option in tree.children if tree else ():
        key, value, end = option.children
        if key in options:
            raise PidslError(f"{key} is given twice", statement.span(key))
        node = statement.node(value)
        if end:
            node = Node("..", (node, statement.node(end)))
        options[str(key)] = replace(node, span=statement.span(option))
    return options
