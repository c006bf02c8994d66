"""The embedding API."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field

from whirl.catalog.appending import appended, keep_on_append
from whirl.catalog.catalog import Catalog, Definition
from whirl.catalog.store import Draft, Store
from whirl.cluster.clients import backend_for
from whirl.columns.relation import Relation
from whirl.errors import Source, WhirlError, quoted, suggestion
from whirl.formats.atomic import all_or_none
from whirl.formats.notices import Notice
from whirl.logical.constants import Constants
from whirl.logical.views import View, require_free_name
from whirl.result import Outputs, Result
from whirl.session.interpreter import interpret
from whirl.session.loading import load_relation
from whirl.session.queries import last_output, last_outputs
from whirl.session.session import Session
from whirl.similarity.protocols import Space
from whirl.support.memory import out_of_memory, within_memory
from whirl.support.runtime import Progress, Runtime, Tuning, available_cores
from whirl.syntax import nodes
from whirl.syntax.parser import is_name, parse

Params = Mapping[str, object] | None


@dataclass(frozen=True, slots=True)
class RelationInfo:
    """A stored relation has `rows`; a view or a named expression has `definition`, as it was written.

    `notices` tell how its file was read, if this process read it.
    """

    name: str
    columns: list[str]
    rows: int | None
    definition: str | None
    notices: list[str] = field(default_factory=list, repr=False, compare=False)


class Database:
    """Relations and views, with the indexes that queries build over them. Threads may share one.

    With `path`, they are kept in that folder, which is made if it is missing; processes may share it.
    `threads` defaults to all cores. `progress(stage, done, total)` is called during long work;
    `total` is 0 where it is not known. With a Dask `client`, similarity joins run on its cluster.
    `allow_files=False` refuses `load`, `save` and `import`, and models that are not downloaded yet.
    """

    @within_memory()
    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        threads: int | None = None,
        progress: Progress | None = None,
        client: object = None,
        allow_files: bool = True,
    ) -> None:
        if threads is not None and (not isinstance(threads, int) or threads < 1):
            raise WhirlError(f"`threads` is a whole number of at least 1, not {threads!r}")
        self._threads, self._progress = threads or available_cores(), progress
        self._tuning, self._allow_files = Tuning(), allow_files
        self._backend = backend_for(client)
        self._store = Store()
        self._file_notices: Mapping[str, Sequence[Notice]] = {}
        if path is not None:
            from whirl.disk.store import DiskStore

            self._store = DiskStore(path)

    @within_memory()
    def load(self, name: str, source: object, **options: object) -> None:
        """Store a file, a folder, a dataframe, a dict of lists, a list of dicts or a result as `name`.

        The options are those of the `load` statement. Notices of how a file was read are in `relations`,
        and in the results that come from it.
        """
        require_name(name)
        notices: list[Notice] = []
        with self._runtime().active():
            staged = self._store.stage(_relation_from(name, source, options, notices))
            self._store.commit(lambda catalog: catalog.changed({name: staged}))
        self._note({name: notices})

    @within_memory()
    def append(self, name: str, rows: object, **options: object) -> None:
        """Add rows to the end of a stored relation. They come as for `load`, with the same columns."""

        def stored_in(catalog: Catalog) -> Relation:
            if isinstance(found := _definition(catalog, name), View):
                raise WhirlError(f"{name} is a view, so it takes no rows", hint="append to what it reads")
            return found

        def grown(catalog: Catalog) -> Catalog:
            earlier = stored_in(catalog)
            after = catalog.changed({name: self._store.stage(appended(earlier, more))})
            keep_on_append(earlier, stored_in(after))
            return after

        stored_in(self._catalog)
        if isinstance(rows, list | tuple) and not rows:
            return
        notices = list(self._file_notices.get(name, ()))
        with self._runtime().active():
            more = _relation_from(name, rows, options, notices)
            self._store.commit(grown)
        self._note({name: list(dict.fromkeys(notices))})

    def query(self, text: str, params: Params = None, *, timeout: float | None = None) -> Result:
        """The last output of a program. Its loads, facts and rules end with the call.

        After `timeout` seconds it stops with a `WhirlError`.
        """
        session = self._session(self._catalog, params, timeout)
        if timeout is None:
            return last_output(session, _statements_of(text))
        with session.runtime.active():
            return last_output(session, _statements_of(text))

    def prepare(self, text: str) -> "Prepared":
        """A program to be asked many times, with other parameters. Its syntax is checked now."""
        return Prepared(self, _statements_of(text))

    @within_memory()
    def run(
        self,
        text: str,
        params: Params = None,
        *,
        path: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
    ) -> Outputs:
        """All the outputs of a program. What it defines is kept, unless it fails.

        `path` is the file that the text came from: messages name it, and its paths are relative to it.
        """
        before = self._catalog
        session = self._session(before.staging(self._store.stage), params, timeout)
        with all_or_none(), session.runtime.active():
            after, outputs = interpret(session, _statements_of(text, path))
            with self._runtime().active():
                self._store.merge(before, after.catalog)
        self._note({name: after.file_notices[name] for name in outputs.defined})
        return outputs

    def drop(self, name: str) -> None:
        """Forget a relation or a view. Views that read it fail until it is defined again."""

        def without(catalog: Catalog) -> Catalog:
            _definition(catalog, name)
            return catalog.changed({name: None})

        with self._runtime().active():
            self._store.commit(without)
        self._note({name: []})

    @property
    def relations(self) -> dict[str, RelationInfo]:
        definitions, notices = self._catalog.definitions, self._file_notices
        return {name: _info(name, found, notices.get(name, [])) for name, found in definitions.items()}

    def _note(self, notices: Mapping[str, Sequence[Notice]]) -> None:
        """A new dict each time, since copies of this database and running queries hold the old one."""
        self._file_notices = {name: own for name, own in {**self._file_notices, **notices}.items() if own}

    @property
    def _catalog(self) -> Catalog:
        return self._store.catalog

    @_catalog.setter
    def _catalog(self, catalog: Catalog) -> None:
        """From here on the database is in memory, and its own. It still shares the catalog's indexes."""
        self._store = Store(catalog)

    def _detach(self) -> None:
        """Keep later changes out of the folder."""
        self._store = Store(self._catalog)

    @contextmanager
    def _together(self) -> Iterator["Database"]:
        """A database whose changes reach this one in one commit, if the block ends well."""
        twin = copy(self)
        twin._store = draft = Draft(self._store)
        yield twin
        with self._runtime().active():
            draft.finish()
        self._file_notices = twin._file_notices

    def _relation(self, name: str) -> Relation:
        catalog = self._catalog
        _definition(catalog, name)
        if name in catalog.named:
            raise WhirlError(f"{name} is a named expression, so it has no rows")
        with self._runtime().active():
            catalog.evaluate([name])
            return catalog.evaluated(name).relation

    def _spaces(self, query: str) -> list[Space]:
        """The fitted measures of a query whose relations are stored."""
        [rule], catalog = parse(Source(query)), self._catalog
        assert isinstance(rule, nodes.Rule)
        with self._runtime().active():
            run = catalog.prepare(catalog.binder.bind(rule, Constants({})))
        return [scorer.space for scorer in run.context.scorers]

    def _runtime(self) -> Runtime:
        return Runtime(
            self._threads, self._progress, self._tuning, self._backend, allow_files=self._allow_files
        )

    def _session(self, catalog: Catalog, params: Params, timeout: float | None) -> Session:
        run = self._runtime()
        if timeout is not None:
            if not isinstance(timeout, int | float) or not timeout > 0:
                raise WhirlError(f"`timeout` is a number of seconds above 0, not {timeout!r}")
            run.deadline = time.monotonic() + timeout
        return Session(catalog, Constants.of(params), run, self._allow_files, self._file_notices)


class Prepared:
    """A parsed program. Each call reads its database as that is then. Threads may share one."""

    def __init__(self, database: Database, statements: Sequence[nodes.Statement]) -> None:
        self._database, self._statements = database, statements

    def query(self, params: Params = None, *, timeout: float | None = None) -> Result:
        """As `Database.query`."""
        return last_output(
            self._database._session(self._database._catalog, params, timeout), self._statements
        )

    @within_memory()
    def query_many(self, params: Iterable[Params], *, timeout: float | None = None) -> list[Result]:
        """A result for each set of parameters, all from one state of the database, within one `timeout`."""
        if isinstance(params, str | Mapping) or not isinstance(params, Iterable):
            raise WhirlError('`query_many` takes a list of parameters, as in [{"q": "acme"}, {"q": "apex"}]')
        each = list(map(Constants.of, params))
        session = self._database._session(self._database._catalog, None, timeout)
        return last_outputs(session, self._statements, each)


def _statements_of(text: str, path: str | os.PathLike[str] | None = None) -> Sequence[nodes.Statement]:
    if not isinstance(text, str):
        raise WhirlError(f"a program is a text, not a {type(text).__name__}")
    try:
        return parse(Source(text) if path is None else Source(text, os.fspath(path), is_file=True))
    except MemoryError:
        raise out_of_memory() from None


def require_name(name: object) -> None:
    if not isinstance(name, str) or not is_name(name):
        hint = "use letters, digits and underscores, starting with a letter, and no reserved word"
        raise WhirlError(f"{quoted(str(name))} cannot be a relation's name", hint=hint)
    require_free_name(name)


def _info(name: str, found: Definition, notices: Sequence[Notice]) -> RelationInfo:
    if isinstance(found, View):
        rules = "\n".join(f"{rule.span.text}." for rule in found.rules)
        return RelationInfo(name, list(found.names), None, rules)
    return RelationInfo(name, list(found.names), len(found), None, list(map(str, notices)))


def _relation_from(
    name: str, source: object, options: Mapping[str, object], notices: list[Notice]
) -> Relation:
    """The tasks pass on another database's relation as it is, to share its indexes."""
    return source if isinstance(source, Relation) else load_relation(name, source, options, notices)


def _definition(catalog: Catalog, name: str) -> Definition:
    if not isinstance(name, str) or name not in catalog.definitions:
        hint = suggestion(str(name), catalog.definitions, "relations")
        raise WhirlError(f"there is no relation `{name}`", hint=hint)
    return catalog.definitions[name]
