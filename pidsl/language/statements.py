"""Split a model's text into statements and parse each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from fractions import Fraction
from typing import Any

from lark import Token, Tree, UnexpectedInput, UnexpectedToken

from pidsl.language.kinds import NO_AXES, NO_SPACE, NO_TIME, no_function
from pidsl.model import limits
from pidsl.model.dimension import exact
from pidsl.model.errors import PidslError, Span, suggest
from pidsl.model.expression import FUNCTIONS, Node
from pidsl.model.grammars import parser
from pidsl.model.quantity import Role

_QUESTIONS = ("collapse", "discover", "fit")
_DECLARING_NOTHING = ("given", "data", *_QUESTIONS)
KEYWORDS = (*(role.value for role in Role if role != Role.FUNCTION), "let", *_DECLARING_NOTHING)
_MARKS = re.compile(r""""[^"\n]*"|'[^'\n]*'|[“„][^”“„\n]*[”“]|‘[^‘’\n]*’|#.*|[()\[\]]""")
_OPENING = re.compile(rf"\s*({'|'.join(KEYWORDS)})\s+(?!with\b)[\w\"]")
_FORMS = {
    "space": "space x, y [m]",
    "time": "time t [s]",
    "field": "field T [K], or field V = (u, v) [m/s]",
    "param": "param D, L [m]",
    "const": "const g = 9.81 [m/s^2]",
    "unknown": "unknown nu [m^2/s], unknown D(x) [m^2/s], or unknown any",
    "let": "let E = rho*Cv*T",
    "given": "given div(V) = 0, or given S = 762 at t = 0",
    "data": 'data "runs.csv" by run where t > 0 with u = "speed"',
    "collapse": "collapse u from x, y, U with groups = 1",
    "discover": "discover dt(u) with order = 2",
    "fit": "fit dt(T) = -k*(T - Ta)",
}
_TRAITS = (
    *("along", "axial", "absolute", "difference", "latex", "unmeasured", "error", "per run"),
    *("polar", "cylindrical", "spherical", "on sphere"),
)
_SIGNS = {
    "⁰¹²³⁴⁵⁶⁷⁸⁹⁻": "write powers with ^, as in x^2",
    "∇∂Δ": "write derivatives with grad, div, curl, lap, dt and diff(f, x)",
    "|": "write abs(...)",
    "{}": "group with round brackets",
}


@dataclass(frozen=True)
class Statement:
    """One line of a model, with the lines that its open brackets join to it."""

    file: str
    line: int
    lines: tuple[str, ...]

    def span(self, part: Any = None) -> Span:
        """Where a token or a tree stands; by default, the whole first line."""
        if part is None:
            return Span(self.file, self.line, self.lines[0])
        place = part.meta if isinstance(part, Tree) else part
        row, column = max(place.line, 1) - 1, max(place.column, 1) - 1
        end = getattr(place, "end_column", None) or column + 2
        width = end - 1 - column if getattr(place, "end_line", place.line) == place.line else 0
        return Span(self.file, self.line + row, self.lines[row], column, width)

    @property
    def code(self) -> str:
        """The text without its comments."""
        uncommented = lambda mark: "" if mark[0].startswith("#") else mark[0]
        return _MARKS.sub(uncommented, "\n".join(self.lines)).strip()

    @property
    def word(self) -> str:
        """The first word or sign."""
        found = re.search(r"\w+|[^\s\ufeff\u200b]", self.lines[0])
        return found[0] if found else ""

    def subjects(self) -> list[str]:
        """The names that this line seems to declare, for when it is wrong."""
        words = re.findall(r"\w+", re.sub(r"\[[^][]*]", " ", self.code))
        keyword = self.word
        if keyword not in KEYWORDS:
            keyword = next(iter(get_close_matches(keyword.lower()[:20], KEYWORDS, 1)), "")
        if keyword in _DECLARING_NOTHING:
            return []
        if keyword == "let" or (not keyword and "[" not in self.code):
            return words[: 2 if keyword else 1]
        if keyword == "const":  # a vector's components have names that the line does not spell
            words += [f"{word}_" for word in words]
        return words + {"space": [NO_SPACE, NO_AXES], "time": [NO_TIME, NO_AXES]}.get(keyword, [])

    def parse(self, start: str = "statement") -> Tree:
        text, word = "\n".join(self.lines), self.word if start == "statement" else ""
        if start == "statement" and word not in KEYWORDS:
            hint = suggest(word, KEYWORDS) or f"a line starts with one of: {', '.join(KEYWORDS)}"
            if word in ("with", "from", "by", "axes", "+", "-", "*", "/", "="):
                hint = "a statement continues on the next line only while a bracket is open"
            elif re.match(r"\w+\s*=", self.code):
                hint = f"write const {word} = ... [unit] for a value, or let {word} = ..."
            elif word in "%/;":
                hint = "a comment starts with #"
            span = Span(self.file, self.line, self.lines[0], self.lines[0].find(word), len(word))
            raise PidslError(f"{word[:40]!r} starts no statement", span, hint)
        self._check_brackets()
        try:
            return parser("pidsl", "statement", "sum").parse(text, start)
        except UnexpectedInput as error:
            raise self._explain(error, word) from None

    def _check_brackets(self) -> None:
        opened: list[Span] = []
        for row, line in enumerate(self.lines):
            for mark in _MARKS.finditer(line):
                span = Span(self.file, self.line + row, line, mark.start(), 1)
                if mark[0] in "([":
                    opened.append(span)
                elif mark[0] in ")]":
                    if not opened:
                        raise PidslError("this bracket was never opened", span)
                    opened.pop()
                if len(opened) > limits.NESTING:
                    raise PidslError(f"brackets are nested more than {limits.NESTING} deep", span)
        if opened:
            closer = ")" if opened[-1].text[opened[-1].column] == "(" else "]"
            raise PidslError("this bracket is never closed", opened[-1], f"add {closer}")

    def _explain(self, error: UnexpectedInput, word: str) -> PidslError:
        hint = f"the form is: {_FORMS[word]}" if word in _FORMS else ""
        if not isinstance(error, UnexpectedToken):
            found = self.lines[error.line - 1][error.column - 1]
            hint = next((advice for signs, advice in _SIGNS.items() if found in signs), hint)
            unclosed = found == '"' or (found == "'" and word == "data")
            cause = "this quote is never closed" if unclosed else f"{found!r} cannot stand here"
            return PidslError(cause, self.span(error), hint)
        token, expected = error.token, error.accepts or error.expected
        if token.type == "$END":
            if "UNIT" in expected:
                hint = f"{hint}; write [1] for a pure number"
                return PidslError("the unit is missing", self.span(token), hint)
            return PidslError("the line ends too soon", self.span(token), hint)
        if word == "const" and token.type == "NUMBER" and "NAME" in expected:
            hint = "write decimals with a point, as in 9.81"
        elif token.type in ("NAME", "LPAR") and "UNIT" in expected:
            hint = f"separate names with commas and put the unit in [ ]; {hint}"
        elif word == "data" and "STRING" in expected and "NUMBER" not in expected:
            hint = f"put it in quotes; {hint}"
        elif token.type == "UNIT" and word in ("let", "given", "fit"):
            hint = "an expression takes its unit from its names; declare a value with const"
        elif token.type in ("NAME", "NUMBER", "LPAR") and "TIMES" in expected:
            hint = suggest(token, ["with", "from"]) or "write * between factors"
            if re.search(rf"\b{re.escape(token)}\s*=", self.code) and word in _QUESTIONS:
                hint = "options follow `with`, separated by commas"
        elif token.type == "NAME" and "AXIAL" in expected:
            hint = suggest(token, _TRAITS) or hint
        return PidslError(f"{token[:40]!r} cannot stand here", self.span(token), hint)

    def node(self, tree: Any, depth: int = 0) -> Node:
        """The expression that a parsed `sum` stands for."""
        span, parts = self.span(tree), tree.children
        if depth > limits.NESTING:
            raise PidslError(f"this is nested more than {limits.NESTING} deep", span)
        args = [self.node(part, depth + 1) for part in parts if isinstance(part, Tree)]
        match tree.data:
            case "number":
                return Node("number", value=_number(parts[0], span), span=span)
            case "name":
                return Node("name", value=str(parts[0]), span=span)
            case "signed":
                return args[0] if parts[0].type == "PLUS" else Node("neg", (args[0],), span=span)
            case "sum" | "product":
                rest = (_signed(sign, arg) for sign, arg in zip(parts[1::2], args[1:]))
                return Node("+" if tree.data == "sum" else "*", (args[0], *rest), span=span)
            case "call":
                return _call(str(parts[0]), args, self.span(parts[0]), span)
        return Node("^" if tree.data == "power" else ",", tuple(args), span=span)


def _call(word: str, args: list[Node], at: Span, span: Span) -> Node:
    """What may be an unknown function, as D(x) may, is left for the checker to judge."""
    if word in FUNCTIONS:
        return Node(word, tuple(args), span=span)
    if not args or any(arg.op != "name" for arg in args):
        raise no_function(word, at)
    return Node("name", tuple(args), word, at)


def _signed(sign: Token, arg: Node) -> Node:
    op = {"MINUS": "neg", "OVER": "inv"}.get(sign.type)
    return Node(op, (arg,), span=arg.span) if op else arg


def _number(token: str, span: Span) -> Any:
    text = token.replace("−", "-").lower()
    if len(text) > limits.DIGITS or abs(int(text.partition("e")[2] or 0)) > 300:
        raise PidslError("this number is out of range", span)
    return exact(Fraction(text))


def split(text: str, file: str) -> Iterator[Statement]:
    """A statement continues while a bracket is open, but never into a line that starts another."""
    pending: list[str] = []
    depth = first = 0
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        if pending and (depth <= 0 or _OPENING.match(line)):
            yield Statement(file, first, tuple(pending))
            pending = []
        if not pending:
            if not re.sub(r"[\s\ufeff\u200b]", "", line.partition("#")[0]):
                continue
            depth, first = 0, number
        pending.append(line)
        depth += sum((mark in "([") - (mark in ")]") for mark in _MARKS.findall(line))
    if pending:
        yield Statement(file, first, tuple(pending))


def parse_expression(text: str) -> Node:
    if len(text) > limits.STATEMENT_CHARACTERS:
        raise PidslError(f"an expression may have at most {limits.STATEMENT_CHARACTERS} characters")
    statement = Statement("<expression>", 1, tuple(text.split("\n")))
    return statement.node(statement.parse("sum"))
