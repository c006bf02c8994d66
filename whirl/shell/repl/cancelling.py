"""Let Ctrl-C stop the running work and leave the process fit to go on."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType

# An exception leaves an import half done. The compiler swallows it, or is left with broken tables.
_FRAGILE = ("importlib", "_frozen_importlib", "_frozen_importlib_external", "numba", "llvmlite")
_RETRY_SECONDS = 0.01


@contextmanager
def cancellable() -> Iterator[None]:
    """Within the block, Ctrl-C raises KeyboardInterrupt at the first moment that it is safe to."""
    retry: threading.Timer | None = None

    def interrupt(_: int, frame: FrameType | None) -> None:
        nonlocal retry
        if retry is not None:
            retry.cancel()
        if not _is_fragile(frame):
            raise KeyboardInterrupt
        retry = threading.Timer(_RETRY_SECONDS, signal.raise_signal, [signal.SIGINT])
        retry.start()

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, lambda *_: None)
        if retry is not None:
            retry.cancel()
            retry.join()
        signal.signal(signal.SIGINT, previous)


def _is_fragile(frame: FrameType | None) -> bool:
    modules = (caller.f_globals.get("__name__", "") for caller, _ in walk_stack(frame))
    return any(module.partition(".")[0] in _FRAGILE for module in modules)
