"""The pages that need no data: a model, a Pi basis, a scaling and a library."""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from pidsl.model.dimension import Exact, exact
from pidsl.model.expression import Node, call, name, number, power, product, total, written
from pidsl.model.model import Model
from pidsl.model.polynomial import Polynomial
from pidsl.model.quantity import Quantity
from pidsl.model.recharting import space_line
from pidsl.model.tasks import Collapse, Expression, Fit, Task
from pidsl.model.units import Unit
from pidsl.model.wording import counted
from pidsl.present.numbers import significant
from pidsl.present.page import Block, Cell, Equation, Page, Table
from pidsl.symbolic.group import Group

if TYPE_CHECKING:
    from pidsl.results.library import LibraryRecord
    from pidsl.symbolic.basis import Basis
    from pidsl.symbolic.scaling import Scaling

LARGEST_ROOT = 6


def powers_node(powers: Iterable[tuple[str, Exact]]) -> Node:
    """A product of powers, with its simple fractional ones under one root: y √(U/(ν x))."""
    powers = [(key, p) for key, p in powers if p]
    broken = [(key, p) for key, p in powers if p.denominator > 1]
    root = math.lcm(*(p.denominator for _, p in broken))
    if len(broken) < 2 or root > LARGEST_ROOT:
        return _ratio([power(name(key), p) for key, p in powers])
    side = 1 if any(p > 0 for _, p in broken) else -1
    under = _ratio([power(name(key), exact(p * root * side)) for key, p in broken])
    whole = [power(name(key), p) for key, p in powers if p.denominator == 1]
    return _ratio([*whole, power(under, Fraction(side, root))])


def _ratio(factors: list[Node]) -> Node:
    return call("ratio", *factors) if factors[1:] else product(factors)


def unit_node(unit: Unit) -> Node:
    return Node("unit", value=unit.reading or unit.text)


def with_unit(value: Node, unit: Unit) -> Node:
    return value if unit.text in ("1", "-", "") else call("row", value, unit_node(unit))


def group_equations(groups: Iterable[Group]) -> list[Equation]:
    return [Equation(name(g.name), powers_node(g.powers), label=g.title or "") for g in groups]


def sides(left: Expression, right: Expression, model: Model, split: bool) -> list[Equation]:
    if not split:
        return [Equation(left.node, right.node)]
    pairs = dict.fromkeys(zip(left.components, right.components))
    return [Equation(written(a, model.axes), written(b, model.axes)) for a, b in pairs]


def _value(quantity: Quantity) -> Node:
    values = [number(significant(quantity.unit.from_si(v), 10)) for v in quantity.values]
    return call(",", *values) if quantity.rank else values[0]


def symbol_table(model: Model) -> Table:
    rows: list[list[Cell]] = []
    for q in model.quantities.values():
        parts = f" ({', '.join(dict.fromkeys(q.components))})" if q.rank else ""
        role = f"{q.role}, {q.direction.describe(model.chart.frame)}" if q.directed else str(q.role)
        role = str(q.role) if q.name in model.axes else role
        rows.append(
            [name(q.name), q.name + parts, role, _value(q) if q.values else "", unit_node(q.unit)]
        )
    return Table(["symbol", "declared as", "role", "value", "unit"], rows)


def model_page(model: Model, components: bool = False) -> Page:
    blocks: list[Block] = [
        Equation(name(q.name), with_unit(_value(q), q.unit), label=q.role)
        if q.values
        else Equation(name(q.name), unit_node(q.unit), "in", q.role)
        for q in model.quantities.values()
    ]
    blocks += [f"The coordinates: `{space_line(model)}`."] if model.chart.curved else []
    blocks += [Equation(name(key), let.node, label="let") for key, let in model.lets.items()]
    if model.givens:
        blocks += ["Given:"]
        blocks += [e for g in model.givens for e in sides(g.left, g.right, model, components)]
    return Page(model, f"Model {model.file}", [*blocks, *_questions(model)])


def _questions(model: Model) -> list[Block]:
    return [f"It asks: {'; '.join(map(_question, model.tasks))}."] if model.tasks else []


def _question(task: Task) -> str:
    if isinstance(task, Fit):
        return "; ".join(f"fit {equation}" for equation in task.equations)
    if isinstance(task, Collapse):
        targets = ", ".join(str(output.group or output.name) for output in task.outputs)
        return f"collapse {targets} from {', '.join((*task.inputs, *task.lets, *task.unknowns))}"
    return f"discover {task.target}"


def check_page(model: Model, readings: Sequence[Any], dropped: Sequence[Any] | None) -> Page:
    """`readings` are those of pidsl.data.describe, and `dropped` those of pidsl.data.dropped."""
    units = [
        [q.name, q.role, f"[{q.unit.text}]", q.unit.explain()] for q in model.quantities.values()
    ]
    blocks: list[Block] = [Table(["quantity", "role", "declared", "read as"], units)]
    header = ["quantity", "file", "column or variable", "its unit", "range", "values"]
    blocks += [Table(header, [_reading(model, r) for r in readings])] if readings else []
    blocks += [] if model.sources or readings else ["The model names no data."]
    if dropped is not None:
        rows: list[list[Cell]] = [[row.file, str(row.line), row.reason] for row in dropped]
        blocks.append(
            Table(["dropped from", "line", "why"], rows) if rows else "No row is dropped."
        )
    return Page(model, f"{model.file}: no mistakes found", [*blocks, *_questions(model)])


def _reading(model: Model, reading: Any) -> list[Cell]:
    span = f"{reading.low:.4g} to {reading.high:.4g} [{model.owners[reading.name].unit.text}]"
    return [
        reading.name,
        reading.file,
        reading.variable,
        reading.read_as if reading.unit else "as declared",
        "not read" if math.isnan(reading.low) else span,
        f"{reading.count or ''}" + f", {reading.gaps} missing" * bool(reading.gaps),
    ]


def basis_page(model: Model, basis: "Basis") -> Page:
    blocks: list[Block] = [*group_equations(basis.groups)]
    if basis.groups and basis.repeating:
        blocks.append(f"Repeating quantities: {', '.join(basis.repeating)}.")
    return Page(model, counted(len(basis.groups), "dimensionless group"), blocks, basis.notes)


def scaling_blocks(
    model: Model, scaling: "Scaling", components: bool, numbers: Callable[[Node], Node]
) -> list[Block]:
    """`numbers` may change how the numbers in each side are shown."""
    forms = scaling.forms
    if components or not forms:
        pairs = dict.fromkeys(scaling.equations)
        forms = tuple((written(a, model.axes), written(b, model.axes)) for a, b in pairs)
    label = "" if scaling.forms else "dimensionless"  # of a law, which stands beside its own form
    blocks: list[Block] = [Equation(numbers(a), numbers(b), label=label) for a, b in forms]
    if scaling.groups:
        blocks += ["with the groups", *group_equations(scaling.groups)]
    if scales := scale_equations(scaling):
        blocks += ["where each variable is divided by its scale", *scales]
    return blocks


def scale_equations(scaling: "Scaling") -> list[Equation]:
    return [
        Equation(name(key), powers_node(scale.items()), "∼")
        for key, scale in scaling.scales.items()
        if scale
    ]


def scaling_page(model: Model, scaling: "Scaling", components: bool = False) -> Page:
    blocks = scaling_blocks(model, scaling, components, lambda node: node)
    return Page(model, "Dimensionless form", blocks, scaling.notes)


def library_page(library: "LibraryRecord", components: bool = False) -> Page:
    """The candidates are shown as the sum that a fit would weigh, one term to a line."""
    model, target = library.model, library.target
    spelt: Callable[[Polynomial], Node] = lambda part: written(part, model.axes)
    sums = [(target.node, library.forms)]
    if components:
        parts = enumerate(target.components)
        sums = [(spelt(part), list(map(spelt, library.polynomials(i)))) for i, part in parts]
    blocks: list[Block] = [Equation(left, total(forms), "∼", listed=True) for left, forms in sums]
    if hidden := library.hidden_forms:
        blocks += ["And with what is unknown or unmeasured:"]
        blocks += [Equation(target.node, total(hidden), "∼", listed=True)]
    counts = list(library.counts.items())
    rows = [
        [principle, str(counts[i - 1][1] - left) if i else "", str(left)]
        for i, (principle, left) in enumerate(counts)
    ]
    scope = " for one component" * (len(target.components) > 1)
    blocks += [f"Candidates{scope}, with symmetry = {library.task.symmetry}:"]
    blocks += [Table(["principle", "removed", "left"], rows)]
    return Page(model, f"Library for {target}: {counted(len(library), 'term')}", blocks)
