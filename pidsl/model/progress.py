"""How far long work is. Loops say so here, and whoever watches decides how to show it."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(eq=False)
class Stage:
    label: str
    total: int | None
    done: int = 0


_STAGES: ContextVar[list[Stage] | None] = ContextVar("stages", default=None)


@contextmanager
def watched() -> Iterator[list[Stage]]:
    """The stages under way, outermost first. Another thread may read the list as it changes."""
    stages: list[Stage] = []
    token = _STAGES.set(stages)
    try:
        yield stages
    finally:
        _STAGES.reset(token)


@contextmanager
def stage(label: str, total: int | None = None) -> Iterator[Stage]:
    """A part of the work, whose `done` the caller counts up."""
    stages, own = _STAGES.get(), Stage(label, total)
    stages = [] if stages is None else stages
    stages.append(own)
    try:
        yield own
    finally:
        stages.remove(own)


def tracked(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """The items, each counted as done when the next is asked for."""
    with stage(label, len(items) if isinstance(items, Sized) else total) as own:
        for item in items:
            yield item
            own.done += 1
