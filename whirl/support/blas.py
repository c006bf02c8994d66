"""Keeps BLAS on one thread for a while, since how it splits its sums among threads would show in scores."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

_turn = threading.RLock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Callers take turns: the limit may hold for the whole process, and only its setter can lift it."""
    with _turn, threadpool_limits(1, "blas"):
        yield


def _free_the_turn() -> None:
    """A forked child does not have the thread that held it."""
    global _turn
    _turn = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_the_turn)
