"""The catalog of a database on disk: reading its latest state, and committing a new one."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from whirl.catalog.catalog import Catalog, Definition
from whirl.catalog.store import Store
from whirl.disk import files, manifest
from whirl.disk.entries import data_of, definition_of, entry_of
from whirl.disk.files import sync_folder
from whirl.disk.folder import Folder
from whirl.disk.indexes import remove_indexes_but
from whirl.disk.manifest import Entry
from whirl.disk.tables import FiledRelation
from whirl.errors import WhirlError
from whirl.logical.views import View
from whirl.support import runtime


class _State(NamedTuple):
    """A manifest's bytes, and what they mean."""

    text: bytes | None
    entries: dict[str, Entry]
    catalog: Catalog


class DiskStore(Store):
    """Readers take no lock on the folder: its files never change, and a mapped one outlives its name."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._folder = Folder(path)
        self._folder.establish()
        self._state = _State(None, {}, Catalog())
        # The state that this process is committing. Taking it over keeps what it holds in memory.
        self._coming: _State | None = None
        self._refreshing = threading.Lock()
        self._refresh()

    @property
    def catalog(self) -> Catalog:
        return self._refresh().catalog

    @property
    def is_writable(self) -> bool:
        return self._folder.is_writable

    def require_writable(self) -> None:
        if not self.is_writable:
            hint = "`query` can still load files and define views, for one call"
            raise WhirlError(f"the database {self._folder.title} is read-only", hint=hint)

    def stage(self, definition: Definition) -> Definition:
        self.require_writable()
        if not isinstance(definition, View):
            return FiledRelation.staged(self._folder, definition)
        facts = None if definition.facts is None else FiledRelation.staged(self._folder, definition.facts)
        return replace(definition, facts=facts)

    def commit(self, change: Callable[[Catalog], Catalog]) -> None:
        self.require_writable()
        try:
            with self._folder.writing():
                before = self._refresh()
                after = change(before.catalog)
                try:
                    self._write(before, after)
                finally:
                    with suppress(WhirlError):
                        self._refresh()
                    self._coming = None
                    self._clean_up()
        except OSError as error:
            message = f"cannot write to the database {self._folder.title}: {error.strerror}"
            raise WhirlError(message, hint="nothing was changed") from None

    def _write(self, before: _State, catalog: Catalog) -> None:
        """Each step is durable before the next: the data, its names, the manifest, its name."""
        folder, changes = self._folder, catalog.since(before.catalog)
        runtime.current().report("committing")
        entries = {
            name: entry_of(name, found) if name in changes else before.entries[name]
            for name, found in catalog.definitions.items()
        }
        text = manifest.encode(list(entries.values()))
        folder.data.mkdir(exist_ok=True)
        sync_folder(folder.path)
        # What a killed writer left may be the very room that this one needs.
        self._clean_up(sparing=manifest.digests(list(entries.values())))
        for found in changes.values():
            if found is not None and (data := data_of(found)) is not None:
                data.write()
        sync_folder(folder.data)
        self._coming = _State(text, entries, catalog)
        files.put(folder.manifest, [text], folder.scratch, synced=True)
        try:
            sync_folder(folder.path)
        except OSError as error:
            raise WhirlError(
                f"the change to {folder.title} was made, but may not survive a power cut: {error.strerror}"
            ) from None

    def _clean_up(self, sparing: set[str] | None = None) -> None:
        """Remove what the manifest on disk does not name, whether or not the commit got that far."""
        folder = self._folder
        with suppress(OSError, WhirlError):
            live = manifest.digests(manifest.decode(folder.read_manifest(), folder.title))
            live |= sparing or set()
            folder.remove_data_but(live)
            remove_indexes_but(folder.indexes, live)

    def _refresh(self) -> _State:
        with self._refreshing:
            text, coming = self._folder.read_manifest(), self._coming
            if coming is not None and coming.text == text:
                self._state = coming
            while text != self._state.text:
                self._state = self._opened(text)
                held = (data_of(found) for found in self._state.catalog.definitions.values())
                if not all(data is None or data.is_held for data in held):
                    # A writer may have removed a file since the manifest was read: then there is a newer one.
                    text = self._folder.read_manifest()
            return self._state

    def _opened(self, text: bytes) -> _State:
        """What has not changed keeps its indexes, and its rows if it is a view."""
        known = self._state.entries
        entries = {entry["name"]: entry for entry in manifest.decode(text, self._folder.title)}
        changes: dict[str, Definition | None] = dict.fromkeys(known.keys() - entries.keys())
        for name, entry in entries.items():
            if manifest.signature(entry) != manifest.signature(known.get(name)):
                changes[name] = definition_of(entry, self._folder)
        return _State(text, entries, self._state.catalog.restored(changes))
