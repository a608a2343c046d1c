"""Bad input, where it stands and what to change. All errors are rendered here."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any

from pidsl.model.wording import harmless

SHOWN_COLUMNS = 100
SHOWN_PROBLEMS = 20


@dataclass(frozen=True)
class Span:
    """A stretch of one line of a model. Lines count from 1, columns from 0."""

    file: str
    line: int
    text: str
    column: int = 0
    width: int = 0

    def excerpt(self) -> list[str]:
        start = max(0, self.column - SHOWN_COLUMNS + 20)
        text = self.text[start : start + SHOWN_COLUMNS].replace("\t", " ").rstrip()
        column = self.column - start
        width = max(1, min(self.width or len(text), len(text) - column))
        return [text, " " * column + "^" * width]


@dataclass(frozen=True)
class Problem:
    cause: str
    span: Span | None = None
    hint: str = ""
    lacking: str = field(default="", compare=False)  # the name whose absence is the cause

    def __str__(self) -> str:
        lines = [self.cause]
        if self.span:
            lines = [f"{self.span.file}:{self.span.line}: {self.cause}", *self.span.excerpt()]
        if self.hint:
            lines.append(f"hint: {self.hint}")
        return harmless("\n    ".join(lines))


class PidslError(Exception):
    """Bad input. `problems` holds each mistake with its place and its hint."""

    def __init__(
        self, cause: str, span: Span | None = None, hint: str = "", lacking: str = ""
    ) -> None:
        super().__init__(cause, span, hint)
        self.problems = [Problem(cause, span, hint, lacking)]

    @classmethod
    def of(cls, problems: Iterable[Problem]) -> "PidslError":
        error = cls("")
        place = lambda problem: (problem.span.line, problem.span.column) if problem.span else (0, 0)
        error.problems = sorted(dict.fromkeys(problems), key=place)
        return error

    def __str__(self) -> str:
        shown = [str(problem) for problem in self.problems[:SHOWN_PROBLEMS]]
        if more := len(self.problems) - len(shown):
            shown.append(f"... and {more} more")
        return "\n".join(shown)


@contextmanager
def located(span: Span | None) -> Iterator[None]:
    """Give a place to the errors that are raised without one."""
    try:
        yield
    except PidslError as error:
        error.problems = [replace(p, span=p.span or span) for p in error.problems]
        raise


def all_of(steps: Iterable[Callable[[], Any]]) -> list[Any]:
    """The results of independent steps, or one error that holds the mistakes of them all."""
    results, problems = [], []
    for step in steps:
        try:
            results.append(step())
        except PidslError as error:
            problems += error.problems
            if len(problems) > SHOWN_PROBLEMS:
                break
    if problems:
        raise PidslError.of(problems)
    return results


def suggest(word: str, known: Iterable[str]) -> str:
    """A hint that names the nearest known word, or nothing."""
    known = sorted(k for k in known if k != word and len(k) <= 80)
    near = [k for k in known if k.lower() == word.lower()] or get_close_matches(word[:80], known, 1)
    return f"did you mean {near[0]}?" if near else ""
