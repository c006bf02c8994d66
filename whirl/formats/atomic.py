"""Write a file whole or not at all."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from whirl.errors import WhirlError
from whirl.formats.paths import StrPath, shown

_scratch_folders: set[Path] = set()
_lock = threading.Lock()


def require_writable(path: StrPath) -> None:
    """Raise now what writing would raise after the work is done."""
    if os.path.isdir(path) or os.fsdecode(path).endswith(os.sep):
        raise WhirlError(f"cannot write {shown(path)}: it is a folder")
    folder = os.path.dirname(os.path.realpath(path))
    if not _is_device(path) and not os.path.isdir(folder):
        raise WhirlError(f"cannot write {shown(path)}: there is no folder {shown(folder)}")
    read_only = os.path.exists(path) and not os.access(path, os.W_OK)
    if read_only or not (_is_device(path) or os.access(folder, os.W_OK)):
        raise WhirlError(f"cannot write {shown(path)}: permission denied")


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """A stream whose bytes take the place of `path` if the block ends well. A device is written directly."""
    if _is_device(path):
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    with scratch_folder(target.parent) as folder:
        with open(folder / "part", "wb") as stream:
            yield stream
        if target.exists():
            shutil.copymode(target, folder / "part")
        os.replace(folder / "part", target)


@contextmanager
def scratch_folder(parent: StrPath) -> Iterator[Path]:
    """A private folder that goes when the block ends, or when `abandon_all` is called."""
    folder = Path(parent, f".whirl-{os.urandom(8).hex()}")
    try:
        with _lock:
            _scratch_folders.add(folder)
            folder.mkdir(mode=0o700)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        with _lock:
            _scratch_folders.discard(folder)


def abandon_all() -> None:
    """Remove every unfinished file, from any thread. The process must then exit: no write can start again."""
    _lock.acquire()
    for folder in _scratch_folders:
        shutil.rmtree(folder, ignore_errors=True)


def _is_device(path: StrPath) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)
