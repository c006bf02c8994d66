"""Where a database keeps what, and how a folder becomes one."""

import os
import re
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from whirl.disk import files, manifest
from whirl.disk.files import sync_folder, when_free
from whirl.errors import WhirlError
from whirl.formats.paths import shown
from whirl.support import runtime

PATIENCE_SECONDS = 60.0

_DATA_FILE = re.compile(r"[0-9a-f]{32}\.arrow")
# A folder that its owner would call empty may hold these.
_LITTER = (".DS_Store", ".gitignore", ".gitkeep", "lost+found")


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike) or not os.fsdecode(path) or "\0" in os.fsdecode(path):
            raise WhirlError(f"a database is named by the path of its folder, not by {path!r:.60}")
        self.title = shown(os.fsdecode(path))
        self.path = Path(os.path.realpath(os.path.expanduser(os.fsdecode(path))))
        self.manifest = self.path / "manifest.json"
        self.data = self.path / "data"
        self.indexes = self.path / "indexes"
        self.scratch = self.path / ".whirl-unfinished"
        self.lock = self.path / "whirl.lock"

    def data_file(self, digest: str) -> Path:
        return self.data / f"{digest}.arrow"

    @property
    def is_writable(self) -> bool:
        return os.access(self.path, os.W_OK)

    def read_manifest(self) -> bytes:
        try:
            return when_free(self.manifest.read_bytes)
        except OSError as error:
            raise WhirlError(f"cannot read the manifest of {self.title}: {error.strerror}") from None

    def establish(self) -> None:
        """Make an empty database of a folder that is missing or empty. Any other stays as it is."""
        try:
            if not self._is_vacant():
                return
            missing = [path for path in (self.path, *self.path.parents) if not path.exists()]
            self.path.mkdir(parents=True, exist_ok=True)
            for path in missing:
                sync_folder(path.parent)
            with self.writing():
                if not self.manifest.exists():
                    files.put(self.manifest, [manifest.encode([])], self.scratch, synced=True)
                    sync_folder(self.path)
        except OSError as error:
            raise WhirlError(f"cannot open {self.title} as a database: {error.strerror}") from None

    def _is_vacant(self) -> bool:
        if self.path.is_file():
            raise WhirlError(f"{self.title} is a file, but a database is a folder")
        names = set(os.listdir(self.path)) if self.path.exists() else set()
        if self.manifest.exists():
            return False
        if names <= {self.lock.name, self.scratch.name, *_LITTER}:
            return True
        if self.lock.name in names:
            raise manifest.damaged(self.title, f"{self.manifest.name} is missing")
        raise manifest.foreign(self.title)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the one writer. The wait comes in short spells, so that it can be reported and cancelled."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        with ExitStack() as held:
            while True:
                try:
                    held.enter_context(files.locked(self.lock, min(PATIENCE_SECONDS, 0.25)))
                    break
                except files.Busy:
                    if time.monotonic() > deadline:
                        raise WhirlError(
                            f"another writer has held the database {self.title} for {PATIENCE_SECONDS:g} s",
                            hint="nothing was changed; try again when it has finished",
                        ) from None
                    runtime.current().report("waiting for another writer")
            yield

    def remove_data_but(self, live: Collection[str]) -> None:
        """Only for the writer. Files that are not named like ours are not ours to remove."""
        files.remove([self.scratch])
        ours = (path for path in self.data.glob("*") if _DATA_FILE.fullmatch(path.name))
        if unused := [path for path in ours if path.stem not in live]:
            # No power cut must bring back an earlier manifest, which names them.
            sync_folder(self.path)
            files.remove(unused)
