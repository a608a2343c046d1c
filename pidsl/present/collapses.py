"""The page of a `collapse` result."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

from pidsl.model.expression import Node, call, name, number, power, product
from pidsl.model.wording import counted
from pidsl.present.formulas import tree_of
from pidsl.present.laws import measured, quality
from pidsl.present.numbers import percent, significant
from pidsl.present.page import Block, Cell, Equation, Page, Table
from pidsl.present.printer import factors_of, signed
from pidsl.present.symbolic import group_equations, powers_node, with_unit
from pidsl.results.collapse import CollapseRecord, Offer, Response
from pidsl.results.estimate import Estimate
from pidsl.symbolic.group import Group

FORMULA_DIGITS = 9  # the search has already dropped those that the data does not support
SHOWN = 4  # formulas of a shortlist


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
        args.sort(key=lambda f: (f.op == "+", [groups.index(k) for k in f.names()]))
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
    letter = next((letter for letter in "fgFG" if letter not in record.model.owners), "Phi")
    return Node("of", tuple(map(name, (*axis, *groups))), letter)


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


def _left(record: CollapseRecord, response: Response) -> Node:
    return name(response.output.name) if _is_named(record, response) else output_node(response)


def _is_named(record: CollapseRecord, response: Response) -> bool:
    output = response.output
    return response.factor == 1 and bool(output.title or output.name in record.model.lets)


def _definitions(record: CollapseRecord, groups: Iterable[Group]) -> list[Equation]:
    """An input that is a group of its own needs none, unless it is a let."""
    groups, lets = list(groups), record.model.lets
    held = dict.fromkeys(key for group in groups for key, _ in group.powers if key in lets)
    own = group_equations(group for group in groups if group.powers != ((group.name, 1),))
    return [*own, *(Equation(name(key), lets[key].node) for key in held)]


def _constants(record: CollapseRecord) -> list[Equation]:
    value = lambda estimate: measured(estimate) if estimate.margin else number(1)
    return [
        Equation(name(c.name), with_unit(value(c.estimate), c.unit))
        for c in record.constants
        if c.name in record.inputs
    ]


def _span(estimate: Estimate) -> Node:
    ends = (Node("fitted", value=Estimate(end, estimate.margin)) for end in estimate.interval)
    return Node("list", tuple(ends))


def _numbers(offer: Offer) -> Table:
    roles: dict[str, tuple[Cell, Cell]] = {"": ("coefficient", ""), "()": ("power", "")}
    rows: list[list[Cell]] = [
        [
            *roles.get(n.role, ("exponent", name(n.role))),
            _readable(tree_of(n.shown), []),
            measured(n.estimate),
            _span(n.estimate),
        ]
        for n in offer.numbers
    ]
    return Table(["number", "of", "in the law", "as fitted", "95% interval"], rows)


def _shortlist(record: CollapseRecord, response: Response) -> Iterator[Block]:
    """The best few formulas and the last, which is the shortest as a rule."""
    offers = [*response.shortlist[:-1][: SHOWN - 1], response.shortlist[-1]]
    if offers[0].explains and record.found:
        yield "Rival formulas fit about as well, and differ beyond the data. The best are:"
    else:
        yield "No formula is a law here. The best approximations are:"
    for offer in offers:
        own = record.offering(response, offer)
        kind = "rival" if offer.explains and record.found else "approximation"
        label = f"{kind}, error {percent(offer.error)}"
        yield Equation(_left(own, own.responses[0]), law_node(own, own.responses[0]), "≈", label)
        yield from _constants(own)
    known = record.input_groups if record.found else ()
    fresh = (group for offer in offers for group in offer.groups if group not in known)
    yield from _definitions(record, dict.fromkeys(fresh))


def collapse_page(record: CollapseRecord) -> Page:
    title = f"collapse {', '.join(response.target for response in record.responses)}"
    lawless = [response for response in record.responses if response.formula is None]
    shortlists = [block for r in lawless if r.shortlist for block in _shortlist(record, r)]
    if not record.found:
        return Page(
            record.model, title, ["The data supports no law.", *shortlists], record.notes, 0
        )
    outputs = [response.output for response in record.responses if _is_named(record, response)]
    blocks: list[Block] = [
        Equation(_left(record, r), law_node(record, r)) for r in record.responses
    ]
    blocks += _definitions(record, [*outputs, *record.input_groups])
    blocks += [] if lawless else _constants(record)
    answer, curves = len(blocks), record.responses[0].axis is not None
    blocks.append((*quality(record.r2), f"; {counted(record.rows, 'run' if curves else 'row')}."))
    blocks += [_ranges(record)] if record.input_groups else []
    if lawless:
        sought = record.method == "projection" and not curves
        why = "No formula is singled out" if sought else "No formula was sought"
        letter = law_node(record, lawless[0]).value
        blocks += [f"{why}: {letter} is the smooth curve that predictions use.", *shortlists]
    laws = [r.shortlist[0] for r in record.responses if r.formula is not None and r.shortlist]
    blocks += [table for table in (*map(_numbers, laws), _exponents(record)) if table.rows]
    return Page(record.model, title, blocks, record.notes, answer)
