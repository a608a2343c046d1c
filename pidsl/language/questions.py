"""Check `given`, `collapse` and `discover`, with their options."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from pidsl.language.checker import Checker
from pidsl.language.declarations import constant
from pidsl.language.kinds import NO_AXES, is_zero
from pidsl.model import limits
from pidsl.model.dimension import DIMENSIONLESS
from pidsl.model.errors import PidslError, Span, all_of, located, suggest
from pidsl.model.expression import SCALAR_FUNCTIONS, Node, call
from pidsl.model.inputs import measured
from pidsl.model.model import Model
from pidsl.model.polynomial import ZERO
from pidsl.model.quantity import Quantity, Role
from pidsl.model.tasks import SYMMETRIES, Collapse, Discover, Expression, Fit, Given, Output, Powers

Options = Mapping[str, Node]  # a range a..b is a node with the op ".."
Reader = Callable[[Node], Any]


def _choice(*words: str) -> Reader:
    def read(node: Node) -> str:
        if node.op != "name" or node.value.lower() not in words:
            hint = suggest(str(node), words)
            raise PidslError(f"{node} is not one of: {', '.join(words)}", node.span, hint)
        return str(node.value.lower())

    return read


def _whole(low: int, high: int) -> Reader:
    def read(node: Node) -> int:
        if node.op != "number" or node.value not in range(low, high + 1):
            raise PidslError(f"{node} is not a whole number from {low} to {high}", node.span)
        return int(node.value)

    return read


def _several(node: Node) -> tuple[Node, ...]:
    if node.op == "name" and node.value == "none":
        return ()
    return node.args if node.op == "," else (node,)


def _powers(node: Node) -> Powers:
    """Whole powers, unless a bound is a half."""
    if node.op == "..":
        low, high = (Fraction(constant(arg)) for arg in node.args)
        step = Fraction(1, max(low.denominator, high.denominator))
        if -limits.POWERS <= low <= 0 <= high <= limits.POWERS and step.denominator <= 2:
            return Powers(low, high, step)
    cause = f"powers is a range that holds 0, within ±{limits.POWERS}"
    raise PidslError(cause, node.span, "write powers = 0..3, or -2.5..2.5 for halves")


def _threshold(node: Node) -> float:
    if node.op == ".." or not 0 <= constant(node) < 1:
        raise PidslError("the threshold is a fraction of the target, from 0 to 1", node.span)
    return constant(node)


def _constrained(node: Node) -> bool | str:
    word = _choice("true", "false", "hard")(node)
    return word if word == "hard" else word == "true"


DISCOVER_OPTIONS: dict[str, Reader] = {
    "symmetry": _choice(*SYMMETRIES),
    "degree": _whole(0, limits.DEGREE),
    "order": _whole(0, limits.ORDER),
    "powers": _powers,
    "functions": lambda node: tuple(sorted(set(map(_choice(*SCALAR_FUNCTIONS), _several(node))))),
    "terms": _several,
    "keep": _several,
    "method": _choice("weak", "stls"),
    "threshold": _threshold,
}
FIT_OPTIONS: dict[str, Reader] = {
    "symmetry": _choice(*SYMMETRIES),
    "weights": _choice("auto", "equal"),
}
COLLAPSE_OPTIONS: dict[str, Reader] = {
    "known": _several,
    "groups": _whole(0, 6),
    "method": _choice("projection", "kernel", "buckinet"),
    "constrained": _constrained,
}


def _read(options: Options, readers: Mapping[str, Reader]) -> dict[str, Any]:
    def read(key: str, node: Node) -> Any:
        if key not in readers:
            hint = suggest(key, readers) or f"the options are: {', '.join(readers)}"
            raise PidslError(f"there is no option {key}", node.span, hint)
        if node.op == ".." and key != "powers":
            raise PidslError(f"{key} takes no range", node.span)
        return readers[key](node)

    return dict(zip(options, all_of(partial(read, *option) for option in options.items())))


def _settings(
    model: Model, nodes: list[Node], options: Options, readers: Mapping[str, Reader]
) -> dict[str, Any]:
    """The options' values. Their mistakes are reported together with the undeclared names."""
    if "none" in (*model.quantities, *model.owners, *model.lets):
        lists = ("terms", "keep", "known")
        listed = {k: n for k, n in options.items() if k in lists and n.op == "name"}
        options = {**options, **{key: call(",", node) for key, node in listed.items()}}
    steps = partial(_read, options, readers), partial(Checker(model).check_names, *nodes)
    return all_of(steps)[0]


def given(model: Model, left: Node, right: Node, options: Options, span: Span | None) -> Given:
    settings = _settings(model, [left, right], options, {"symmetry": _choice(*SYMMETRIES)})
    _refuse_lags(model, left, right)
    return _equation(model, left, right, settings, span)


def fit_line(model: Model, left: Node, right: Node, options: Options, span: Span | None) -> Fit:
    """One equation of a system, which `language.systems` joins to the others."""
    settings = _settings(model, [left, right], options, FIT_OPTIONS)
    equation = _equation(model, left, right, settings, span)
    return Fit((equation,), settings.get("weights", "auto"), span)


def _refuse_lags(model: Model, *nodes: Node) -> None:
    used, waiting = set(), list(nodes)
    while waiting:
        for part in waiting.pop().walk():
            if part.op == "lag":
                raise PidslError("lag can stand only in a `fit` line", part.span)
            if part.op == "name" and part.value in model.lets and part.value not in used:
                used.add(part.value)
                waiting.append(model.lets[part.value].node)


def _equation(
    model: Model, left: Node, right: Node, settings: dict[str, Any], span: Span | None
) -> Given:
    checker = Checker(model, mirrors=settings.get("symmetry") != "none", waivable=True)
    dimension, direction = checker.agree((left, right))
    zeros = (ZERO,) * model.size**direction.rank
    a, b = (
        Expression(side, dimension, direction, zeros) if is_zero(side) else checker.expression(side)
        for side in (left, right)
    )
    return Given(a, b, span)


def discover(
    model: Model, node: Node, options: Options, span: Span | None, listed: Sequence[Node] = ()
) -> Discover:
    settings = _settings(model, [node, *listed], options, DISCOVER_OPTIONS)
    _refuse_lags(model, node, *listed, *settings.get("terms", ()), *settings.get("keep", ()))
    checker = Checker(model, mirrors=settings.get("symmetry") != "none", waivable=True)
    target = checker.expression(node)
    if target.direction.rank > 2:
        raise PidslError("the target must be a scalar, a vector or a rank-2 tensor", node.span)
    if not model.axes:
        hint = "declare `time t [s]` or `space x [m]`; for a table of params, use collapse"
        raise PidslError("discover needs an axis for its fields to vary over", span, hint, NO_AXES)
    if not any(target.components):
        raise PidslError(f"{node} is always zero", node.span, "only a field varies over the axes")
    if not any(atom.orders for part in target.components for atom in part.atoms()):
        hint = "discover needs a field over space or time; for a table of params, use collapse"
        raise PidslError(f"{node} holds no field", node.span, hint)

    def checked(term: Node) -> Expression:
        found = checker.expression(term)
        checker.compare_directions(node, target.direction, term, found.direction)
        if found.components == target.components:
            raise PidslError(f"{term} is the target, and cannot explain itself", term.span)
        return found

    _refuse_unknowns(model, target)
    for key in ("terms", "keep"):
        settings[key] = tuple(all_of(partial(checked, term) for term in settings.get(key, ())))
    settings["inputs"] = tuple(sorted(set(all_of(partial(_field, checker, n) for n in listed))))
    settings["family_chosen"] = "degree" in settings or "functions" in settings
    settings.setdefault("powers", _default_powers(model))
    return Discover(target, **settings, span=span)


def _field(checker: Checker, node: Node) -> str:
    """A name after the `from` of `discover`."""
    found = checker.expression(node)
    _refuse_unknowns(checker.model, found)
    if not any(atom.orders for part in found.components for atom in part.atoms()):
        hint = "params and consts need no listing"
        raise PidslError(f"{node} is no field, and no let that holds one", node.span, hint)
    return str(node.value)


def _default_powers(model: Model) -> Powers:
    """A constant of a field's kind may stand wherever the field can, as Ta^4 does beside T^4."""
    kinds = {field.dimension for field in model.having(Role.FIELD)} - {DIMENSIONLESS}
    levels = [q for q in model.having(Role.PARAM, Role.CONST) if q.dimension in kinds]
    return Powers(Fraction(-4), Fraction(4)) if any(not q.directed for q in levels) else Powers()


def _refuse_unknowns(model: Model, expression: Expression) -> None:
    for atom in (atom for part in expression.components for atom in part.atoms()):
        if model.owners[atom.name].role in (Role.UNKNOWN, Role.FUNCTION):
            hint = "leave it out: each term gets the constants that its unit needs"
            raise PidslError(
                f"the unknown {atom.name} cannot stand here", expression.node.span, hint
            )


def _group(checker: Checker, node: Node) -> Expression:
    group = checker.expression(node)
    group.powers()
    if not group.dimension.dimensionless:
        raise PidslError(f"{node} is in [{group.dimension}], but must be dimensionless", node.span)
    return group


def _first_name(model: Model, node: Node) -> str:
    """The first declared name in a product, looking into the lets that are more than numbers."""
    measured = lambda key: any(any(part.atoms()) for part in model.lets[key].components)
    while True:
        name = next(
            n for n in node.names() if n in model.lets and measured(n) or _declared(model, n)
        )
        if name not in model.lets:
            return name
        node = model.lets[name].node


def _declared(model: Model, name: str) -> bool:
    return name in model.owners or name in model.quantities


def _output(checker: Checker, node: Node) -> Output:
    model = checker.model
    powers = checker.expression(node).powers()
    name = _first_name(model, node)
    if name not in powers or model.owners[name].role not in (Role.PARAM, Role.FIELD):
        hint = "" if node.op == "name" else "the first name in the product is the target"
        raise PidslError(f"the target {name} must be a scalar param or field", node.span, hint)
    return Output(name, None if node.value == name else _group(checker, node))


def collapse(
    model: Model, nodes: list[Node], listed: list[Node], options: Options, span: Span | None
) -> Collapse:
    settings = _settings(model, [*nodes, *listed], options, COLLAPSE_OPTIONS)
    _refuse_lags(model, *nodes, *listed)
    checker = Checker(model, mirrors=False)
    outputs = tuple(_output(checker, node) for node in nodes)
    targets = {output.name for output in outputs}
    if len(targets) < len(outputs):
        raise PidslError("a target stands twice", nodes[-1].span)
    settings["known"] = known = tuple(_group(checker, node) for node in settings.get("known", ()))
    inputs = {name for node in listed for name in _input(checker, node, targets)}
    if not listed:
        inputs = {name for q in model.having(Role.PARAM, Role.CONST) for name in q.components}
        inputs |= {q.name for q in model.having(Role.UNKNOWN) if _is_number(q) and not nodes[1:]}
    sized = any(not model.quantities[axis].dimension.dimensionless for axis in model.axes)
    if sized and not listed and any(model.owners[n].role == Role.FIELD for n in targets):
        inputs |= set(model.axes)
    for group in known:
        if held := targets & set(group.powers()):
            raise PidslError(f"a known group cannot hold the target {min(held)}", group.node.span)
    for group in (*known, *(output.group for output in outputs if output.group)):
        inputs |= set(group.powers())
    lets = tuple(sorted(inputs & model.lets.keys()))
    unknowns = tuple(q.name for q in model.having(Role.UNKNOWN) if inputs & set(q.components))
    for name in unknowns:
        if nodes[1:] or not _is_number(model.quantities[name]):
            cause = f"the unknown {name} cannot stand in this collapse"
            raise PidslError(cause, span, "an unknown is one number, and serves one target")
    inputs -= {*targets, *lets, *unknowns}
    task = Collapse(outputs, tuple(sorted(inputs)), **settings, lets=lets, unknowns=unknowns)
    if task.groups is not None and task.groups < len(known):
        cause = f"groups counts the known groups too, so it is at least {len(known)}"
        raise PidslError(cause, options["groups"].span)
    return replace(task, span=span)


def _is_number(unknown: Quantity) -> bool:
    return not (unknown.rank or unknown.per_run or unknown.arguments)


def _input(checker: Checker, node: Node, targets: set[str]) -> tuple[str, ...]:
    model = checker.model
    with located(node.span):
        expression = checker.expression(node)
        atoms = [atom for part in expression.components for atom in part.atoms()]
        if held := targets & {atom.name for atom in atoms}:
            raise PidslError(f"the target {min(held)} cannot be an input too")
        if node.value in model.lets and not expression.direction.rank:
            _refuse_unknowns(model, expression)
            if any(any(atom.orders) for atom in atoms) or not measured(model, [node.value]):
                raise PidslError(f"{node} cannot be an input: it must follow from each row alone")
        elif node.value not in model.owners:
            raise PidslError(f"an input must be a declared scalar, which {node} is not")
    return (node.value,)
