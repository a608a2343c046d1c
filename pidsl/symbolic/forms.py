"""Show a scaled `given` equation in the vector form in which it was written."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from pidsl.model.components import Expander
from pidsl.model.dimension import DIMENSIONLESS, Exact, exact
from pidsl.model.errors import PidslError
from pidsl.model.expression import (
    SCALAR_FUNCTIONS,
    Node,
    call,
    name,
    number,
    power,
    product,
    total,
    written,
)
from pidsl.model.model import Model
from pidsl.model.polynomial import Polynomial
from pidsl.model.quantity import Quantity, Role
from pidsl.model.tasks import Given
from pidsl.model.units import si_unit
from pidsl.symbolic.group import Exponents, Group
from pidsl.symbolic.nullspace import Echelon, plus

Term = tuple[Exact, Exponents, Node]  # a number, a size, and a dimensionless expression
DERIVATIVES = {"grad": 1, "div": 1, "curl": 1, "lap": 2}
ONE = number(1)


def vector_forms(
    model: Model,
    given: Given,
    scales: Mapping[str, Exponents],
    groups: Sequence[Group],
    components: list[tuple[Polynomial, Polynomial]],
) -> list[tuple[Node, Node]]:
    """The form that multiplies out to these scaled components, or else the components.

    There is none where the axes have different scales and the equation holds a gradient.
    """
    unit = si_unit(DIMENSIONLESS)
    numbers = {g.name: Quantity(g.name, Role.PARAM, unit, components=(g.name,)) for g in groups}
    expand = Expander(replace(model, quantities={**model.quantities, **numbers}))
    try:
        for left, right in _Scaler(model, scales, groups).forms(given):
            if list(zip(expand(left).flat, expand(right).flat)) == components:
                return [(left, right)]
    except PidslError:
        pass  # the form is larger than an expression may be, which its components are not
    shown = dict.fromkeys(pair for pair in components if any(pair))
    return [(written(left, model.axes), written(right, model.axes)) for left, right in shown]


class _Scaler:
    def __init__(
        self, model: Model, scales: Mapping[str, Exponents], groups: Sequence[Group]
    ) -> None:
        self.model, self.scales, self.expand = model, scales, Expander(model)
        self.table = definitions(groups)
        self.groups = {group.name for group in groups}

    def forms(self, given: Given) -> Iterator[tuple[Node, Node]]:
        """The equation divided by each of its terms in turn: one of them leads."""
        left, right = self.terms(given.left.node), self.terms(given.right.node)
        for factor, size, _ in left + right:
            yield self.sum(left, size, factor), self.sum(right, size, factor)

    def sum(self, terms: list[Term], size: Exponents, factor: Exact = 1) -> Node:
        parts = []
        for coefficient, own, node in terms:
            ratio = exact(Fraction(coefficient) / factor)
            powers = sorted(self.table.reduce(plus(own, size, -1)).items())
            if not {key for key, _ in powers} <= self.groups:
                raise PidslError("these terms differ by more than the groups")
            part = product([number(abs(ratio)), *(power(name(n), p) for n, p in powers), node])
            parts.append(call("neg", part) if ratio < 0 else part)
        return total(parts)

    def factored(self, node: Node) -> Term:
        """An expression as one term: a sum is divided by the size of its first that varies."""
        terms = self.terms(node)
        if len(terms) == 1:
            return terms[0]
        size = min(terms, key=lambda term: term[2] == ONE)[1] if terms else {}
        return 1, size, self.sum(terms, size)

    def terms(self, node: Node) -> list[Term]:
        match node.op:
            case "number":
                return [(node.value, {}, ONE)] if node.value else []
            case "name" if node.value in self.model.lets:
                return self.terms(self.model.lets[node.value].node)
            case "+":
                return [term for arg in node.args for term in self.terms(arg)]
            case "neg":
                return [(-c, size, rest) for c, size, rest in self.terms(node.args[0])]
            case "*":
                return self._product(node)
        return [self._single(node)]

    def _product(self, node: Node) -> list[Term]:
        """Parameters go into a sum, as rho does in rho*(a + b); anything else stays outside."""
        parts = [self.terms(arg) for arg in node.args]
        plain = [len(part) == 1 and part[0][2] == ONE for part in parts]
        if plain.count(False) > 1:
            parts = [[self.factored(arg)] for arg in node.args]
        terms: list[Term] = [(1, {}, ONE)]
        for part in parts:
            terms = [(a * b, plus(s, t), product([m, n])) for a, s, m in terms for b, t, n in part]
        return terms

    def _single(self, node: Node) -> Term:
        op, args = node.op, node.args
        if op == "name":
            return self._named(node)
        if op in ("inv", "sqrt", "^"):
            exponent: Any = {"inv": -1, "sqrt": Fraction(1, 2)}.get(op)
            exponent = exponent or self.expand(args[1]).item().value
            if exponent is not None:
                return self._raised(args[0], exact(exponent))
        if op in (*SCALAR_FUNCTIONS, "^"):
            return 1, {}, call(op, *(self.sum(self.terms(arg), {}) for arg in args))
        if op in (",", "min", "max", "atan2"):
            entries = [self.terms(arg) for arg in args]
            size = next((terms[0][1] for terms in entries if terms), {})
            shared = call(op, *(self.sum(terms, size) for terms in entries))
            return 1, {} if op == "atan2" else size, shared
        size, operands = self._operator_size(node), []
        for arg in args[:1] if op == "diff" else args:
            factor, own, rest = self.factored(arg)
            size = plus(size, own, 0 if op == "sign" else 1)
            operands.append(self.sum([(factor, {}, rest)], {}))
        return 1, size, call(op, *operands, *args[len(operands) :])

    def _named(self, node: Node) -> Term:
        quantity = self.model.owners.get(node.value) or self.model.quantities.get(node.value)
        if quantity is None:
            return 1, {}, node  # pi
        if quantity.role in (Role.FIELD, Role.SPACE, Role.TIME):
            return 1, self.scales.get(node.value, self.scales.get(quantity.name, {})), node
        return 1, {quantity.name: 1}, node if quantity.rank else ONE

    def _raised(self, base: Node, exponent: Exact) -> Term:
        factor, size, rest = self.factored(base)
        size = plus({}, size, exponent)
        if isinstance(exponent, int):
            return (
                Fraction(factor) ** exponent,
                size,
                rest if rest == ONE else power(rest, exponent),
            )
        rest = self.sum([(factor, {}, rest)], {})
        return 1, size, rest if rest == ONE else power(rest, exponent)

    def _operator_size(self, node: Node) -> Exponents:
        if node.op == "diff":
            axis, times = node.args[1].value, node.args[2].value if node.args[2:] else 1
        elif node.op == "dt":
            axis, times = self.model.time, 1
        elif node.op in DERIVATIVES:
            axis, times = self.model.space[0], DERIVATIVES[node.op]
            if radius := self.model.chart.radius:
                return {radius: -times}
        else:
            return {}
        return plus({}, self.scales.get(axis, {}), -times)


def definitions(groups: Sequence[Group]) -> Echelon:
    """Reduces a product of parameters to the same product written in the groups."""
    names = {group.name for group in groups}
    rows = (plus(dict(group.powers), {group.name: -1}) for group in groups)
    return Echelon(rows, lambda key: (key in names, key))
