"""Whole-file writes, checksums and locks, with what they take on each operating system."""

import errno
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import locket
import xxhash

from whirl.formats.atomic import scratch_folder

Bytes = Any  # whatever has the buffer protocol
Outcome = TypeVar("Outcome")

# About five seconds in all.
_PAUSES = [0.005 * 2**attempt for attempt in range(10)]


class Busy(Exception):
    """Another thread or process kept a lock for too long."""


def checksum(*parts: Bytes) -> str:
    """32 hexadecimal digits. XXH3 runs at the speed of memory, so a whole file can be checked before use."""
    state = xxhash.xxh3_128()
    for part in parts:
        state.update(part)
    return state.hexdigest()


def put(path: Path, parts: Iterable[Bytes], scratch: Path, *, synced: bool) -> None:
    """Give `path` these bytes in one step. The file that had the name stays whole for those who map it."""
    scratch.mkdir(exist_ok=True)
    with scratch_folder(scratch) as folder:
        with open(folder / "part", "wb") as stream:
            stream.writelines(parts)
            if synced:
                stream.flush()
                sync(stream.fileno())
        when_free(lambda: os.replace(folder / "part", path))


def remove(paths: Iterable[Path]) -> None:
    """What cannot be removed now is left for the next clean-up."""
    for path in list(paths):
        with suppress(OSError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextmanager
def locked(path: Path, seconds: float) -> Iterator[None]:
    """The system releases the lock when its holder dies, so none is ever stale."""
    lock = locket.lock_file(str(path), timeout=seconds, retry_period=0.01)
    try:
        lock.acquire()
    except locket.LockError:
        raise Busy from None
    try:
        yield
    finally:
        lock.release()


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
