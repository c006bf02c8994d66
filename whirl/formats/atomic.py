"""Write a file whole or not at all, and several files all or none."""

import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Protocol

from whirl.errors import WhirlError
from whirl.formats.paths import StrPath, shown

_scratch_folders: set[Path] = set()
_lock = threading.Lock()


class Transaction(Protocol):
    def commit(self) -> None: ...


@dataclass
class _Pending:
    """Finished files, each with the path whose place it will take, and open transactions, by their server."""

    held: ExitStack
    moves: list[tuple[Path, Path]] = field(default_factory=list)
    transactions: dict[str, Transaction] = field(default_factory=dict)


_pending: ContextVar[_Pending | None] = ContextVar("pending", default=None)


def require_writable(path: StrPath) -> None:
    """Raise now what writing would raise after the work is done."""
    file = os.path.expanduser(path)
    if os.path.isdir(file) or file.endswith(os.sep):
        raise _cannot_write(path, "it is a folder")
    folder = os.path.dirname(os.path.realpath(file))
    if not _is_device(file) and not os.path.isdir(folder):
        raise _cannot_write(path, f"there is no folder {shown(folder)}")
    read_only = os.path.exists(file) and not os.access(file, os.W_OK)
    if read_only or not (_is_device(file) or os.access(folder, os.W_OK)):
        raise _cannot_write(path, "permission denied")


@contextmanager
def all_or_none() -> Iterator[_Pending]:
    """What this thread writes in the block takes its place if the outermost such block ends well."""
    if (pending := _pending.get()) is not None:
        yield pending
        return
    with ExitStack() as held:
        pending = _Pending(held)
        held.callback(_pending.reset, _pending.set(pending))
        yield pending
        # A commit is likelier to fail than a move, and cannot be undone.
        for transaction in pending.transactions.values():
            transaction.commit()
        _move_all(pending.moves)


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """A stream whose bytes take the place of `path` if the block ends well. A device is written directly."""
    file = os.path.expanduser(path)
    try:
        with open(file, "wb") if _is_device(file) else _staged(Path(os.path.realpath(file))) as stream:
            yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _cannot_write(path, error.strerror or error) from None


@contextmanager
def _staged(target: Path) -> Iterator[BinaryIO]:
    with all_or_none() as pending:
        part = pending.held.enter_context(scratch_folder(target.parent)) / "part"
        with open(part, "wb") as stream:
            yield stream
        if target.exists():
            shutil.copymode(target, part)
        pending.moves.append((part, target))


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


def no_room(error: OSError, what: str) -> WhirlError:
    """The temporary folder is often on another disk than the user's files."""
    return WhirlError(
        f"cannot write a temporary file in {shown(tempfile.gettempdir())}: {error.strerror or error}",
        hint=f"set TMPDIR to a folder with room for a copy of {what}",
    )


def abandon_all() -> None:
    """Remove every unfinished file, from any thread. The process must then exit: no write can start again."""
    _lock.acquire()
    for folder in _scratch_folders:
        shutil.rmtree(folder, ignore_errors=True)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """A move can fail too: Windows refuses one over a file that is open. The lock makes Ctrl-C wait."""
    if not moves:
        return
    with _lock, ExitStack() as undo:
        for part, target in moves:
            try:
                if not target.exists():
                    undo.callback(target.unlink, missing_ok=True)
                    os.replace(part, target)
                elif part == moves[-1][0]:
                    os.replace(part, target)
                else:
                    old = _second_name(target, part.with_name("old"))
                    os.replace(part, target)
                    undo.callback(os.replace, old, target)
            except OSError as error:
                raise _cannot_write(target, error.strerror or error) from None
        undo.pop_all()


def _second_name(file: Path, name: Path) -> Path:
    try:
        os.link(file, name)
    except OSError:
        shutil.copy2(file, name)  # FAT and many network drives have no links.
    return name


def _cannot_write(path: StrPath, cause: object) -> WhirlError:
    return WhirlError(f"cannot write {shown(path)}: {cause}")


def _is_device(path: StrPath) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)
