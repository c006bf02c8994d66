"""Holds a database's latest catalog. This one is in memory; `whirl.disk` has one in a folder."""

import threading
from collections.abc import Callable

from whirl.catalog.catalog import Catalog, Definition


class Store:
    def __init__(self, catalog: Catalog | None = None) -> None:
        self._catalog = catalog or Catalog()
        self._writing = threading.RLock()

    @property
    def catalog(self) -> Catalog:
        return self._catalog

    @property
    def is_writable(self) -> bool:
        return True

    def stage(self, definition: Definition) -> Definition:
        """The form in which a definition must enter a catalog that is to be committed."""
        return definition

    def commit(self, change: Callable[[Catalog], Catalog]) -> None:
        """Replace the latest catalog, with no other writer in between."""
        with self._writing:
            self._catalog = change(self._catalog)

    def merge(self, before: Catalog, after: Catalog) -> None:
        """Commit what an input defined. It ran without a lock, so others may have committed meanwhile."""
        if changes := after.since(before):
            self.commit(lambda latest: after if latest is before else latest.changed(changes))


class Draft(Store):
    """Gathers changes to another store in memory, so that they can be committed as one."""

    def __init__(self, store: Store) -> None:
        self._store, self._start = store, store.catalog
        super().__init__(self._start)

    def stage(self, definition: Definition) -> Definition:
        return self._store.stage(definition)

    def finish(self) -> None:
        self._store.merge(self._start, self.catalog)
