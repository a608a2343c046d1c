"""One printer for expressions. It places the brackets; a notation supplies the glyphs.

Besides the ops of the language, it prints these:

ratio      a product that stays one fraction, as a group does
estimate   an Estimate, with its margin
fitted     an Estimate in an equation, where plain text leaves the margin out
unit       the text of a unit, with explicit * / and ^
words      upright text
row        its arguments side by side
list       its arguments with commas between them
relation   its arguments with its `value`, such as =, between them
of         a function of its arguments that has no formula
"""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from pidsl.model.components import Expander
from pidsl.model.expression import SCALAR_FUNCTIONS, Node, call, number
from pidsl.model.model import Model
from pidsl.model.polynomial import PAIR_FUNCTIONS
from pidsl.model.quantity import Role
from pidsl.present.numbers import Digits, decimal, supported
from pidsl.symbolic.group import declared_names

SUM, PRODUCT, PREFIX, FRACTION, POWER, ATOM = range(6)  # how tightly each binds
WORDS = {function: function for function in SCALAR_FUNCTIONS}
WORDS |= {"log": "ln", "sign": "sgn", "trace": "tr"}
WORDS |= {"asin": "arcsin", "acos": "arccos", "atan": "arctan"}
NABLAS = {"grad": "", "div": "·", "curl": "×"}
JOINS = {"dot": "·", "cross": "×", "outer": "⊗", "inner": ":"}
DERIVATIVES = {"dt", "diff", "lap", *NABLAS}


class Piece(NamedTuple):
    text: str
    level: int = ATOM


def signed(node: Node) -> tuple[bool, Node]:
    """Whether an expression starts with a minus, and the expression without it."""
    if node.op == "neg":
        negative, inner = signed(node.args[0])
        return not negative, inner
    if node.op == "*":
        signs, factors = zip(*map(signed, node.args))
        return sum(signs) % 2 == 1, call("*", *factors)
    return False, node


def factors_of(node: Node) -> list[Node]:
    return [f for arg in node.args for f in factors_of(arg)] if node.op == "*" else [node]


class Notation(ABC):
    stacked = True  # fractions are stacked, and fitted numbers carry their margins
    space = " "

    def __init__(self, model: Model) -> None:
        self.model, self.declared = model, declared_names(model)
        self.fields = {n for q in model.having(Role.FIELD) for n in (q.name, *q.components)}
        self.spellings = Counter(self.symbol(name) for name in self.declared)

    @abstractmethod
    def symbol(self, name: str, literal: bool = False) -> str: ...
    @abstractmethod
    def sign(self, glyph: str) -> str: ...
    @abstractmethod
    def word(self, text: str) -> str: ...
    @abstractmethod
    def fence(self, text: str, pair: str = "()") -> str: ...
    @abstractmethod
    def script(self, base: str, script: str, mark: str = "^") -> str: ...
    @abstractmethod
    def over(self, above: Piece, below: Piece) -> Piece: ...
    @abstractmethod
    def root(self, inside: Piece) -> Piece: ...

    def digits(self, text: str) -> str:
        return text

    def __call__(self, node: Node) -> str:
        return self.piece(node).text

    def rank(self, name: str) -> int:
        found = self.model.quantities.get(name) or self.model.lets.get(name)
        return found.direction.rank if found else 0

    def terms(self, node: Node) -> list[str]:
        """A sum in the pieces between which a line may break."""
        pieces = []
        for i, (negative, term) in enumerate(map(signed, node.args if node.op == "+" else [node])):
            mark = self.sign(" − " if negative else " + ") if i else self.sign("−") * negative
            pieces.append(mark + self.within(term, PRODUCT if negative else SUM))
        return pieces

    def within(self, node: Node | Piece, level: int) -> str:
        piece = self.piece(node) if isinstance(node, Node) else node
        return piece.text if piece.level >= level else self.fence(piece.text)

    def piece(self, node: Node) -> Piece:
        if node.op == "+" or signed(node)[0]:
            return Piece("".join(self.terms(node)), SUM)
        node = self._on_a_line(signed(node)[1])
        op, args = node.op, node.args
        if op in DERIVATIVES:
            return self._derivative(node) if op in ("dt", "diff") else self._nabla(node)
        if op in WORDS:
            return self._applied(self.word(WORDS[op]), args[0])
        if op in PAIR_FUNCTIONS:
            return Piece(self.word(op) + self(call(",", *args)), POWER)
        if op in JOINS:
            return self._joined(op, *args)
        match op:
            case "+":
                return self.piece(node)
            case "name":
                shared = self.spellings[self.symbol(node.value)] > (node.value in self.declared)
                text = self.symbol(node.value, literal=shared)
                if arguments := getattr(self.model.quantities.get(node.value), "arguments", ()):
                    text += self(call(",", *(Node("name", value=key) for key in arguments)))
                return Piece(text)
            case "number":
                return self._number(node.value)
            case "estimate" | "fitted":
                digits = supported(node.value)
                bare = op == "fitted" and not self.stacked
                return self._digits(digits._replace(margin="") if bare else digits)
            case "*" | "inv" | "ratio":
                return self._quotient(args if op == "ratio" else factors_of(node), op != "ratio")
            case "^":
                return self._power(*args)
            case "sqrt":
                return self.root(self.piece(args[0]))
            case "abs":
                return Piece(self.fence(self(args[0]), "||"))
            case "transpose" | "perp":
                mark = self.word("T") if op == "transpose" else self.sign("⊥")
                return Piece(self.script(self.within(args[0], ATOM), mark), POWER)
            case ",":
                return Piece(self.fence(self.sign(", ").join(map(self, args))))
            case "of":
                return Piece(
                    self.symbol(node.value, True) + self(call(",", *args)) * bool(args), POWER
                )
            case "list" | "relation":
                glyph = ", " if op == "list" else f" {node.value} "
                return Piece(self.sign(glyph).join(map(self, args)), SUM)
            case "index":
                return self._product([self._indexed(*pair) for pair in zip(args, node.value)])
            case "row":
                parts = [self.within(arg, PRODUCT if args[1:] else SUM) for arg in args]
                return Piece(self.space.join(parts), PRODUCT)
            case "unit":
                return Piece(self._unit(node.value), PRODUCT)
            case "words":
                return Piece(self.word(node.value))
        return Piece(self.sign({"pi": "π", "eye": "𝐈", "epsilon": "ϵ"}[op]))

    def _on_a_line(self, node: Node) -> Node:
        """With one axis of space, a textbook writes ∂/∂x for ∇."""
        if self.model.size != 1 or node.op not in ("grad", "div", "lap", "dot", "outer"):
            return node
        if node.op in JOINS:
            return call("*", *node.args)
        axis = Node("name", value=self.model.space[0])
        return call("diff", node.args[0], axis, number(1 + (node.op == "lap")))

    def _number(self, value: Any) -> Piece:
        if isinstance(value, Fraction) and value.denominator < 1000 and 1000 % value.denominator:
            above, below = (self._number(n) for n in value.as_integer_ratio())
            return self.over(above, below)
        return self._digits(decimal(value))

    def _digits(self, digits: Digits) -> Piece:
        plain = lambda text: self.sign("−") * (text[0] == "-") + self.digits(text.lstrip("-"))
        piece = Piece(plain(digits.value), SUM if digits.value[0] == "-" else ATOM)
        if digits.margin:
            piece = Piece(piece.text + self.sign(" ± ") + plain(digits.margin), SUM)
        if not digits.exponent:
            return piece
        tens = self.script(self.digits("10"), plain(str(digits.exponent)))
        front = self.fence(piece.text) if digits.margin else piece.text
        return Piece(front + self.sign("×") + tens, POWER)

    def _power(self, base: Node, exponent: Node) -> Piece:
        negative, size = signed(exponent)
        raised = self(exponent)
        if isinstance(size.value, Fraction) and 1 < size.value.denominator < 100:
            above, below = size.value.as_integer_ratio()
            if above == 1 or below < 5 or 1000 % below:  # t^(3/2), but Re^0.8
                ratio = self.digits(str(above)) + self.sign("/") + self.digits(str(below))
                raised = self.sign("−") * negative + ratio
        if base.op in WORDS and base.op != "trace" and exponent in map(number, range(2, 10)):
            return self._applied(self.script(self.word(WORDS[base.op]), raised), base.args[0])
        return Piece(self.script(self.within(base, ATOM), raised), POWER)

    def _applied(self, function: str, argument: Node) -> Piece:
        if argument.op == "name":
            return Piece(function + self.space + self(argument), PREFIX)
        return Piece(function + self.fence(self(argument)), POWER)

    def operand(self, node: Node) -> str:
        return self.within(node, ATOM)

    def _derivative(self, node: Node) -> Piece:
        orders: Counter[str] = Counter()
        while (node := self._on_a_line(node)).op in ("dt", "diff"):
            axis = node.args[1].value if node.args[1:] else self.model.time or ""
            times = Expander(self.model)(node.args[2]).item().value if node.args[2:] else 1
            orders[axis] += int(times)
            node = node.args[0]
        d = self.sign("∂") if len(self.model.axes) > 1 else self.word("d")
        raised = lambda text, n: text if n == 1 else self.script(text, self.digits(str(n)))
        axes = sorted(orders, key=[*self.model.axes, *orders].index)  # D(c) has c for an axis
        below = "".join(d + raised(self(Node("name", value=a)), orders[a]) for a in axes)
        return self.over(Piece(raised(d, orders.total()) + self.operand(node)), Piece(below))

    def _nabla(self, node: Node) -> Piece:
        nabla, inner, order = self.sign("∇"), node.args[0], 2
        if node.op != "lap":
            nabla += self.sign(NABLAS[node.op]) if NABLAS[node.op] else ""
        else:
            while inner.op == "lap":
                inner, order = inner.args[0], order + 2
            nabla = self.script(nabla, self.digits(str(order)))
        chained = inner.op in ("grad", "lap")
        return Piece(nabla + (self(inner) if chained else self.operand(inner)), PREFIX)

    def _joined(self, op: str, left: Node, right: Node) -> Piece:
        bare = left.op == "grad" and (op == "inner" or right.op == "grad")
        front = self.within(left, PREFIX if bare else FRACTION)
        front += self.sign(JOINS[op])
        carried = right.args[0] if right.op == "grad" else right
        ranks = [self.rank(node.value) if node.op == "name" else 0 for node in (left, carried)]
        if op == "dot" and right.op == "grad" and ranks[0] == 1 and ranks[1]:
            return Piece(self.fence(front + self.sign("∇")) + self(carried), PREFIX)
        loose = right.op in ("grad", "lap")
        return Piece(front + self.within(right, PREFIX if loose else FRACTION), PREFIX)

    def _indexed(self, node: Node, letters: str) -> Piece:
        indices = "".join(self.symbol(letter, literal=True) for letter in letters)
        base = self.within(node, ATOM)
        return Piece(self.script(base, indices, "_") if letters else base, POWER)

    def _quotient(self, factors: Sequence[Node], apart: bool) -> Piece:
        """With `apart`, the constants form a fraction in front of the fields: (μ/ρ) ∇²V."""
        above = [f for f in factors if f.op != "inv" and f != number(1)]
        below = [g for f in factors if f.op == "inv" for g in factors_of(f.args[0])]
        if not below:
            return self._factors(above)
        derived = lambda nodes: any(n.op in DERIVATIVES for f in nodes for n in f.walk())
        fields = [f for f in above if apart and (derived([f]) or self.fields & set(f.names()))]
        fitted = [f for f in above if self._leads(f, bool(fields))]
        front = [f for f in above if f not in fields and f not in fitted]
        summed = any(g.op == "+" and self.fields & set(g.names()) for g in below)
        if summed or derived(below) or not front and not derived(fields):
            fitted = [f for f in above if self._leads(f, False)]
            front, fields = [f for f in above if f not in fitted], []
        fraction = self.over(self._factors(front), self._factors(below))
        return self._factors([*fitted, fraction, *fields])

    def _leads(self, node: Node, always: bool) -> bool:
        """Whether a factor is a number that stands in front of a fraction, not in it."""
        if node.op != "number":
            return node.op == "fitted"
        return always or self.piece(node).level in (PRODUCT, FRACTION)

    def _factors(self, factors: Sequence[Any]) -> Piece:
        op = lambda f: "" if isinstance(f, Piece) else f.args[0].op if f.op == "^" else f.op
        late = lambda f: 2 * (op(f) in DERIVATIVES or op(f) in JOINS) + (op(f) in WORDS)
        factors = sorted(factors, key=late) if any(op(f) in WORDS for f in factors) else factors
        pieces = [f if isinstance(f, Piece) else self.piece(f) for f in factors or [number(1)]]
        for i, (this, following) in enumerate(zip(factors, factors[1:])):
            if op(this) in WORDS and op(following) in WORDS:
                pieces[i] = Piece(pieces[i].text)  # sin φ cos φ needs no brackets
            if op(following) == "number":
                pieces[i + 1] = Piece(self.sign("× ") + self.within(pieces[i + 1], FRACTION))
        return self._product(pieces)

    def _product(self, pieces: Sequence[Piece]) -> Piece:
        if len(pieces) == 1:
            return pieces[0]
        parts = [self.within(piece, FRACTION) for piece in pieces[:-1]]
        return Piece(self.space.join([*parts, self.within(pieces[-1], PRODUCT)]), PRODUCT)

    def _unit(self, text: str) -> str:
        parts: list[str] = []
        for power, mark, word in re.findall(r"\^(\([^)]*\)|-?[\d.]+)|([*/()])|([^*/()^]+)", text):
            if power and parts:
                exponent = power.strip("()").replace("-", "−")
                parts[-1] = self.script(parts[-1], self.word(exponent))
            else:
                parts.append(self.space if mark == "*" else self.word(mark or word))
        return "".join(parts)
