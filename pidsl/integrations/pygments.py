"""A Pygments lexer for .pi files. It runs the TextMate grammar, so the two cannot differ."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pygments.lexer import RegexLexer, bygroups, include
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text

from pidsl.model.grammars import grammar_folder

TOKENS = {
    "comment": Comment.Single,
    "constant": Number,
    "keyword.operator": Operator,
    "keyword": Keyword,
    "punctuation": Punctuation,
    "storage": Keyword.Declaration,
    "string": String,
    "support.function": Name.Builtin,
    "support.type": Keyword.Type,
    "variable.parameter": Name.Attribute,
    "variable": Name,
}
Rule = dict[str, Any]


def _token(scoped: Rule) -> Any:
    return next(
        (t for scope, t in TOKENS.items() if scoped.get("name", "").startswith(scope)), Text
    )


def _action(rule: Rule, pattern: str, captures: str) -> tuple[str, Any]:
    """A pattern that has groups must hold all its text in them."""
    groups = range(1, re.compile(rule[pattern]).groups + 1)
    tokens = [_token(rule.get(captures, {}).get(str(i), {})) for i in groups]
    return rule[pattern], bygroups(*tokens) if tokens else _token(rule)


def _translate(rules: list[Rule], states: dict[str, Any]) -> Iterator[Any]:
    """Each begin-end pair becomes a state."""
    for rule in rules:
        if "include" in rule:
            yield include(rule["include"].removeprefix("#"))
        elif "match" in rule:
            yield _action(rule, "match", "captures")
        else:
            end = (*_action(rule, "end", "endCaptures"), "#pop")
            states[rule["begin"]] = [end, *_translate(rule["patterns"], states)]
            yield (*_action(rule, "begin", "beginCaptures"), rule["begin"])


def _states() -> dict[str, Any]:
    grammar = json.loads((grammar_folder() / "pidsl.tmLanguage.json").read_text(encoding="utf-8"))
    states: dict[str, Any] = {}
    for name, rule in {"root": grammar, **grammar["repository"]}.items():
        states[name] = list(_translate(rule["patterns"], states))
    states["expression"].append((r"\s", Text))
    return states


class PidslLexer(RegexLexer):
    name = "pidsl"
    aliases = ["pidsl", "pi"]
    filenames = ["*.pi"]
    tokens = _states()
