"""Turn the ways in which a command can end into exit statuses. Click gives 2 for wrong usage."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from whirl.errors import WhirlError
from whirl.shell.messages import show_error
from whirl.support.memory import out_of_memory

FAULT = 1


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
        sys.exit(FAULT)


def as_fault(error: WhirlError | MemoryError | OSError) -> WhirlError:
    if isinstance(error, MemoryError):
        return out_of_memory()
    return error if isinstance(error, WhirlError) else WhirlError(str(error))


def _drop_unwritten_output() -> None:
    """Python would try to flush it at exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
