"""Turn the ways in which a command can end into exit statuses. Click gives 2 for wrong usage."""

import io
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from whirl.errors import WhirlError
from whirl.formats.atomic import abandon_all
from whirl.shell.messages import show_error
from whirl.support.memory import out_of_memory

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def exit_on_fault() -> Iterator[None]:
    """A fault becomes a message and status 1. A reader that leaves early, as `head` does, is no fault."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        _drop_unwritten_output()
    except (WhirlError, MemoryError, OSError) as error:
        if isinstance(error, OSError):
            _drop_unwritten_output()
        show_error(as_fault(error))
        sys.exit(1)


def as_fault(error: WhirlError | MemoryError | OSError) -> WhirlError:
    if isinstance(error, MemoryError):
        return out_of_memory()
    return error if isinstance(error, WhirlError) else WhirlError(str(error))


def _drop_unwritten_output() -> None:
    """Python would try to flush it at exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def exit_on_interrupt(restore_terminal: Callable[[], None]) -> Iterator[None]:
    """Within the block, Ctrl-C removes unfinished files and exits at once, with status 130.

    KeyboardInterrupt cannot promise that: Python raises it only between the main thread's bytecodes, which
    LLVM and long array operations hold up, and Numba's callbacks swallow it. So another thread waits for
    the signal.
    """
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    watcher = threading.Thread(target=_watch, args=(receiver, restore_terminal), daemon=True)
    watcher.start()
    wakeup = signal.set_wakeup_fd(sender.fileno())
    # A job that was started with a signal ignored is meant to outlive it.
    heeded = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, lambda *_: None) for number in heeded}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(wakeup)
        sender.close()
        watcher.join()
        receiver.close()


def _watch(receiver: socket.socket, restore_terminal: Callable[[], None]) -> None:
    while received := receiver.recv(1):
        if received[0] in _SIGNALS:
            try:
                abandon_all()
                restore_terminal()
            finally:
                os._exit(128 + received[0])
