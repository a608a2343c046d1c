"""One BLAS thread while questions are answered.

The matrices are small. Threads gain little on them, and lose much when a core is busy.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_LOCK, _LIMIT = threading.Lock(), ExitStack()
_running = 0


@cache
def _pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit holds for the whole process, so the last of overlapping runs lifts it."""
    global _running
    with _LOCK:
        if not _running:
            _LIMIT.enter_context(_pools().limit(limits=1, user_api="blas"))
        _running += 1
    try:
        yield
    finally:
        with _LOCK:
            _running -= 1
            if not _running:
                _LIMIT.close()
