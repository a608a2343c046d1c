"""The page of a `discover` result."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import groupby

from pidsl.model.expression import Node, call, name, number, power, product, total, written
from pidsl.model.polynomial import ONE, Polynomial
from pidsl.model.wording import counted
from pidsl.present.fields import function_blocks
from pidsl.present.numbers import explained, percent, significant
from pidsl.present.page import Block, Cell, Equation, Page, Table
from pidsl.present.printer import factors_of, signed
from pidsl.present.symbolic import (
    group_equations,
    powers_node,
    scale_equations,
    scaling_blocks,
    with_unit,
)
from pidsl.results.discovery import Critical, DiscoveryRecord, Law, LawTerm
from pidsl.results.estimate import Estimate
from pidsl.symbolic.library.carriers import carrier_node

OTHER_SCALINGS = 3
SHOWN_LAWS = 3


def measured(estimate: Estimate) -> Node:
    return Node("estimate", value=estimate)


def quality(r2: float) -> tuple[Cell, ...]:
    return power(
        Node("words", value="r"), 2
    ), f" = {explained(r2)} on data that the fit did not use"


def _coefficient(*parts: tuple[Estimate, Fraction | int]) -> Node:
    """A sum of multiples of fitted numbers: round, if they all are."""
    rounds = [e.round * times for e, times in parts if e.round is not None]
    if len(rounds) == len(parts) and (whole := sum(rounds, Fraction())):
        return number(whole)
    value = sum(e.value * times for e, times in parts)
    margin = sum(e.margin * abs(float(times)) for e, times in parts)
    leeway = min(e.leeway * abs(float(times)) for e, times in parts)
    size = Node("fitted", value=Estimate(abs(value), margin, leeway))
    return call("neg", size) if value < 0 else size


def _carrier(law: Law, term: LawTerm) -> list[Node]:
    declared = law.model.quantities
    if any(key in declared and declared[key].rank for key, _ in term.carrier):
        own = [power(name(key), p) for key, p in term.carrier if key not in declared]
        return [*own, carrier_node(law.model, {k: p for k, p in term.carrier if k in declared})]
    node = powers_node(term.carrier)
    return list(node.args) if node.op == "ratio" else [node]


def _as_gradient(node: Node) -> Node:
    """div(p*eye()) is grad(p)."""
    args = tuple(map(_as_gradient, node.args))
    if node.op == "div" and call("eye") in (factors := factors_of(args[0])):
        return call("grad", product(factor for factor in factors if factor.op != "eye"))
    return Node(node.op, args, node.value)


def term_node(law: Law, term: LawTerm) -> Node:
    """A term without its number. The law's denominator cancels where it can."""
    factors = factors_of(_as_gradient(term.form))
    if law.denominator:
        field = name(law.denominator)
        powers = {power(field, p): p for p in range(1, 13)}
        at = next((i for i, factor in enumerate(factors) if factor in powers), None)
        if at is None:
            factors.append(call("inv", field))
        else:
            factors[at] = (
                power(field, powers[factors[at]] - 1) if factors[at] != field else number(1)
            )
    return product([*_carrier(law, term), *factors])


def law_equations(law: Law, components: bool = False) -> list[Equation]:
    learnt = {function.name for function in law.functions}
    tuples = (node for term in law.terms for node in term.form.walk() if node.op == ",")
    if not components and all(learnt and set(node.names()) <= learnt for node in tuples):
        terms = (product([_coefficient((t.number, 1)), term_node(law, t)]) for t in law.terms)
        return [Equation(law.target.node, total(terms))]
    left = lambda slot: written(law.target.components[slot], law.model.axes)
    return [Equation(left(slot), _component(law, slot)) for slot in law.target.slots]


def _component(law: Law, slot: int) -> Node:
    """Like terms are gathered, as sympy gathers them. Their margins add."""
    below = Polynomial.of(law.model.atom(law.denominator), -1) if law.denominator else ONE
    like: dict[Node, list[tuple[Estimate, Fraction]]] = {}
    for term in law.terms:
        for monomial, times in (term.components[slot] * below).key:
            node = product(
                [*_carrier(law, term), written(Polynomial({monomial: 1}), law.model.axes)]
            )
            like.setdefault(node, []).append((term.number, times))
    return total(product([_coefficient(*parts), node]) for node, parts in like.items())


def _term_table(law: Law) -> Table:
    rows: list[list[Cell]] = []
    for term in law.terms:
        negative, node = signed(term_node(law, term))
        fitted = term.number.scaled(-1 if negative else 1)
        rows.append(
            [node, measured(fitted), percent(term.share) if term.share >= 0 else "unmeasured"]
        )
    return Table(["term", "number (95% interval)", "share"], rows)


def _as_fitted(law: Law) -> Callable[[Node], Node]:
    """Scaling leaves a law's numbers as they are, so each is shown as the law shows it."""
    known = [(t.number, c) for t in law.terms for part in t.components for c in part.terms.values()]

    def shown(node: Node) -> Node:
        if node.op != "number" or not isinstance(node.value, float):
            return Node(node.op, tuple(map(shown, node.args)), node.value)
        for estimate, times in known:
            if math.isclose(abs(estimate.value * times), node.value):
                return signed(_coefficient((estimate, times)))[1]
        return number(significant(node.value))

    return shown


def _critical(criticals: Sequence[Critical]) -> Iterator[Block]:
    for term, alike in groupby(criticals, lambda critical: critical.term):
        yield "The coefficient of ", term, " changes sign at"
        for critical in alike:
            left, right = powers_node(critical.powers), measured(critical.value)
            if critical.name:
                left, right = name(critical.name), Node("relation", (left, right), "=")
            yield Equation(left, right, label="critical value")


def _over_runs(record: DiscoveryRecord, law: Law) -> list[Block]:
    if not record.scalings:
        return []
    first, *others = record.scalings
    blocks = ["In every run:", *scaling_blocks(law.model, first, True, _as_fitted(law))]
    if others:
        listed = lambda equations: call(
            "list", *(Node("relation", (e.left, e.right), e.relation) for e in equations)
        )
        rows = [
            [listed(scale_equations(other)), listed(group_equations(other.groups))]
            for other in others[:OTHER_SCALINGS]
        ]
        more = f" ({len(rows)} of {len(others)})" * (len(others) > len(rows))
        blocks += [
            f"Other scalings that fit equally well{more}:",
            Table(["scales", "groups"], rows),
        ]
    return blocks


def _constants(law: Law) -> list[Equation]:
    return [Equation(name(c.name), with_unit(measured(c.estimate), c.unit)) for c in law.constants]


def _without_law(record: DiscoveryRecord, components: bool) -> list[Block]:
    """The shortlist stands in a table, so that none of it is taken for the answer."""
    if not record.others:
        return ["The data supports no law."]
    listed = lambda equations: call(
        "list", *(Node("relation", (e.left, e.right), "=") for e in equations)
    )
    rows: list[list[Cell]] = [
        [
            listed(law_equations(law, components)),
            percent(law.error),
            listed(own) if (own := _constants(law)) else "",
        ]
        for law in record.others[:SHOWN_LAWS]
    ]
    kind = "approximations" if record.approximate else "rivals"
    return [
        f"The data singles out no law. These {kind} lead:",
        Table(["law", "residual", "with"], rows),
    ]


def discovery_page(record: DiscoveryRecord, components: bool = False) -> Page:
    law, title = record.law, f"discover {record.target}"
    if law is None:
        return Page(record.model, title, _without_law(record, components), record.notes)
    blocks: list[Block] = [*law_equations(law, components), *_constants(law)]
    blocks += (block for function in law.functions for block in function_blocks(function))
    blocks += [_term_table(law)] if law.terms else []
    runs = f"; {counted(record.runs, 'run')}" * (record.runs > 1)
    blocks.append((*quality(record.r2), f"; residual {percent(law.error)}{runs}."))
    blocks += _over_runs(record, law)
    blocks += _critical(record.critical)
    notes = (*record.notes, *(record.scalings[0].notes if record.scalings else ()))
    return Page(record.model, title, blocks, tuple(dict.fromkeys(notes)))
