"""What syncing and replacing a file take on each operating system."""

import errno
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

Outcome = TypeVar("Outcome")

# About five seconds in all.
_PAUSES = [0.005 * 2**attempt for attempt in range(10)]


def sync(descriptor: int) -> None:
    """On macOS, `fsync` leaves the bytes in the drive's cache. Not every file system there can do more."""
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
                raise


def sync_folder(folder: Path) -> None:
    """Make the names in a folder durable. Windows has no such call, nor have some file systems."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
        finally:
            os.close(descriptor)


def when_free(call: Callable[[], Outcome]) -> Outcome:
    """Windows refuses to replace a file while it is open, or to open one while it is being replaced."""
    for pause in _PAUSES if sys.platform == "win32" else ():
        with suppress(PermissionError):
            return call()
        time.sleep(pause)
    return call()
