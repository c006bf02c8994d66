"""End the process at once on Ctrl-C.

KeyboardInterrupt cannot promise that: Python raises it only between the main thread's bytecodes, which
LLVM and long array operations hold up, and Numba's callbacks swallow it. So another thread waits for
the signal.
"""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from whirl.formats.atomic import abandon_all

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def exit_on_interrupt(restore_terminal: Callable[[], None]) -> Iterator[None]:
    """Within the block, Ctrl-C removes unfinished files and exits with status 130."""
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
