"""The page of a `collapse` result."""

from fractions import Fraction

from pidsl.model.expression import Node, call, name, number, power, product
from pidsl.model.wording import counted
from pidsl.present.formulas import tree_of
from pidsl.present.laws import measured, quality
from pidsl.present.numbers import significant
from pidsl.present.page import Block, Cell, Equation, Page, Table
from pidsl.present.printer import factors_of, signed
from pidsl.present.symbolic import group_equations, powers_node
from pidsl.results.collapse import CollapseRecord, Response
from pidsl.results.estimate import Estimate

FORMULA_DIGITS = 7  # the search has already dropped those that the data does not support


def output_node(response: Response) -> Node:
    node = powers_node(response.output.powers)
    if response.factor == 1:
        return node
    above, below = (factors_of(tree_of(part)) for part in response.factor.as_numer_denom())
    inverses = [call("inv", factor) for factor in below if factor != number(1)]
    return call("ratio", *above, *inverses, *(node.args if node.op == "ratio" else [node]))


def _readable(node: Node, groups: list[str]) -> Node:
    """Short numbers, roots, fractions for negative powers, and a positive term first."""
    if node.op == "number" and isinstance(node.value, float):
        return number(significant(node.value, FORMULA_DIGITS))
    args = [_readable(arg, groups) for arg in node.args]
    if node.op == "*":
        args.sort(key=lambda f: (f.op == "+", [groups.index(key) for key in f.names()]))
    if node.op == "+":
        args.sort(key=lambda term: signed(term)[0])
    if node.op == "^" and args[1].op == "number" and args[1].value == 0.5:
        return call("sqrt", args[0])
    if node.op == "^" and args[1].op == "neg" and args[1].args[0].value in (0.5, 1, 2, 3, 4):
        size = args[1].args[0]
        return call("inv", power(args[0], Fraction(size.value)))
    return product(args) if node.op == "*" else Node(node.op, tuple(args), node.value)


def law_node(record: CollapseRecord, response: Response) -> Node:
    groups = [group.name for group in record.input_groups]
    if response.formula is not None:
        return _readable(tree_of(response.formula), groups)
    axis = record.model.axes[:1] if response.axis is not None else ()
    return call("of", *map(name, (*axis, *groups)))


def _raw(estimate: Estimate) -> Node:
    return number(round(estimate.value, 3) + 0.0)


def _exponents(record: CollapseRecord) -> Table:
    groups = [*(response.output for response in record.responses), *record.input_groups]
    heading, fitted = "when fitted freely (95% interval)", measured
    if record.method != "projection":  # the papers' methods give no intervals
        heading, fitted = f"as {record.method} found it", _raw
    rows: list[list[Cell]] = []
    for group in groups:
        powers = dict(group.powers)
        free = list(record.exponents.get(group.name, {}).items())
        if record.method == "projection":
            free = [
                (k, e) for k, e in free if e.margin and (k in powers or abs(e.value) > e.margin)
            ]
        for i, (key, estimate) in enumerate(free):
            owner = group.title or group in record.input_groups
            label: Cell = "" if i else name(group.name) if owner else powers_node(group.powers)
            rows.append([label, name(key), number(powers.get(key, 0)), fitted(estimate)])
    return Table(["group", "quantity", "exponent", heading], rows)


def _ranges(record: CollapseRecord) -> tuple[Cell, ...]:
    cells: list[Cell] = []
    for group, ends in zip(record.input_groups, record.ranges.T):
        low, high = (number(significant(end, 3)) for end in ends)
        cells += [
            ", " if cells else "The data covers ",
            name(group.name),
            " from ",
            low,
            " to ",
            high,
        ]
    return (*cells, ".")


def collapse_page(record: CollapseRecord) -> Page:
    title = f"collapse {', '.join(response.target for response in record.responses)}"
    if not record.found:
        return Page(record.model, title, ["The data supports no law."], record.notes)
    laws, named = [], []
    for response in record.responses:
        output, left = response.output, output_node(response)
        if output.title and response.factor == 1:
            named += group_equations([output])
            left = name(output.name)
        laws.append(Equation(left, law_node(record, response)))
    blocks: list[Block] = [*laws, *named, *group_equations(record.input_groups)]
    curves = record.responses[0].axis is not None
    blocks.append((*quality(record.r2), f"; {counted(record.rows, 'run' if curves else 'row')}."))
    blocks += [_ranges(record)] if record.input_groups else []
    if any(response.formula is None for response in record.responses):
        sought = record.method == "projection" and not curves
        why = "No short formula fits" if sought else "No formula was sought"
        blocks.append(f"{why}: f is the smooth curve that predictions use.")
    if (exponents := _exponents(record)).rows:
        blocks.append(exponents)
    return Page(record.model, title, blocks, record.notes)
