"""Show on a terminal how far long work is."""

import shutil
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from pidsl.model.progress import Stage, watched

QUIET_SECONDS = 2.0
REFRESH_SECONDS = 0.25


@contextmanager
def show_progress(label: str = "pidsl") -> Iterator[None]:
    """One line on standard error, once the work has lasted a while. It leaves no trace."""
    start, finished = time.monotonic(), threading.Event()

    def tick(stages: list[Stage]) -> None:
        width = 0
        while not finished.wait(REFRESH_SECONDS if width else QUIET_SECONDS):
            line = f"{label}, {time.monotonic() - start:.0f} s: {_doing(list(stages))}"
            line = line[: shutil.get_terminal_size().columns - 1].ljust(width)
            width = len(line)
            _write(f"\r{line}")
        if width:
            _write(f"\r{' ' * width}\r")

    with watched() as stages:
        clock = threading.Thread(target=tick, args=[stages], daemon=True)
        clock.start()
        try:
            yield
        finally:
            finished.set()
            clock.join()


def _doing(stages: Sequence[Stage]) -> str:
    count = lambda s: f" {s.done}/{s.total}" if s.total else f" {s.done}" * bool(s.done)
    return ", ".join(s.label + count(s) for s in stages if s.total != 1) or "working"


def _write(text: str) -> None:
    with suppress(OSError):  # a terminal that has gone must not stop the work
        print(text, end="", file=sys.stderr, flush=True)
