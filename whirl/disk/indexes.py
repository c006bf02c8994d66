"""Files of what the engine derives from a relation. Any may be lost or damaged: it is then made again."""

import mmap
import os
import re
import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from whirl.columns.memo import Maker, Value
from whirl.disk import files
from whirl.disk.packing import Octets, pack, unpack

MOST_FILES_PER_RELATION = 64

# Raise it with any change to `packing`.
_PACKING = f"1 {sys.byteorder}"
# Release 0.1 named no maker.
_INDEX_FILE = re.compile(r"[0-9a-f]{32}(-\w+)?-[0-9a-f]{16}-[0-9a-f]{32}\.index")
_LOCK, _SCRATCH = "whirl.lock", ".whirl-unfinished"
_CHECKSUM_BYTES = 32
_PATIENCE_SECONDS = 2.0
# A mapping holds a file descriptor, which a small file is not worth.
_SMALLEST_MAPPED = 2**20


@dataclass(frozen=True)
class StoredIndexes:
    """A file is named by its relation's data, its maker, that one's version, and its key."""

    folder: Path
    digest: str

    def get(self, maker: Maker, key: object, compute: Callable[[], Value], given: Sequence[object]) -> Value:
        version = files.checksum(f"{_PACKING} {maker.version}".encode())[:16]
        path = self.folder / f"{self.digest}-{maker.name}-{version}-{files.checksum(*pack(key))}.index"
        if (image := _sound_image(path)) is not None:
            value: Value = unpack(image, given)
            return value
        value = compute()
        # The query has its index; a folder that is read-only or full only makes the next one slower.
        with suppress(OSError, files.Busy):
            self._write(path, value, given)
        return value

    def _write(self, path: Path, value: object, given: Sequence[object]) -> None:
        self.folder.mkdir(exist_ok=True)
        with files.locked(self.folder / _LOCK, _PATIENCE_SECONDS):
            self._make_room(path)
            parts = pack(value, given)
            seal = files.checksum(path.name.encode(), *parts).encode()
            files.put(path, [*parts, seal], self.folder / _SCRATCH, synced=False)

    def _make_room(self, new: Path) -> None:
        """Remove what other versions of its maker made, and what this relation has used least lately."""
        found = _index_files(self.folder)
        outdated = {path for path in found if _is_superseded(path, new)}
        own = [path for path in found if path.name.startswith(self.digest) and path not in outdated]
        own.sort(key=os.path.getmtime, reverse=True)
        files.remove([*outdated, *own[MOST_FILES_PER_RELATION - 1 :], self.folder / _SCRATCH])


def _is_superseded(old: Path, new: Path) -> bool:
    made_by, (maker, version) = old.name.split("-")[1:-1], new.name.split("-")[1:-1]
    return len(made_by) == 1 or (made_by[0] == maker and made_by[1] != version)


def remove_indexes_but(folder: Path, live: Collection[str]) -> None:
    """Remove the indexes of data that is gone, and whatever a killed query left unfinished."""
    files.remove(path for path in _index_files(folder) if path.name.split("-")[0] not in live)
    with suppress(OSError, files.Busy), files.locked(folder / _LOCK, 0):
        files.remove([folder / _SCRATCH])


def _index_files(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if _INDEX_FILE.fullmatch(path.name)]


def _sound_image(path: Path) -> Octets | None:
    """Kernels check no bounds, so every byte is checked here. The name counts, in case files were swapped."""
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size < _SMALLEST_MAPPED:
                whole = np.fromfile(file, np.uint8)
            else:
                # Copy-on-write: for read-only arrays, Numba would compile every kernel a second time.
                whole = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)
    except OSError:
        return None
    image, seal = whole[:-_CHECKSUM_BYTES], whole[-_CHECKSUM_BYTES:]
    if files.checksum(path.name.encode(), image).encode() != seal.tobytes():
        return None
    with suppress(OSError):
        os.utime(path)
    return image
