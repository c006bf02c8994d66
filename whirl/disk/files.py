"""Whole-file writes, checksums and locks."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import locket
import xxhash

from whirl.disk.platforms import sync, when_free
from whirl.formats.atomic import scratch_folder

Bytes = Any  # whatever has the buffer protocol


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
