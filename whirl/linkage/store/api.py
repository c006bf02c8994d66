"""`whirl.resolve`."""

import os
from collections.abc import Mapping, Sequence

from whirl.catalog.catalog import Catalog, Definition
from whirl.columns.relation import Relation, relation_from
from whirl.disk.folder import Folder
from whirl.disk.store import DiskStore
from whirl.errors import WhirlError
from whirl.formats.paths import STDIN, StrPath, is_address, is_pattern
from whirl.jobs.inputs import Input, as_count, noting
from whirl.linkage.schema.sources import options_of, source_names, tables_in
from whirl.linkage.settings import Columns, MatchSettings, Prefer
from whirl.linkage.store.intake import RunRequest
from whirl.linkage.store.matching import StoreMatcher
from whirl.linkage.store.run import Run
from whirl.linkage.store.snapshot import Snapshot, definitions_of, settings_in
from whirl.result import Result
from whirl.support.memory import within_memory
from whirl.support.runtime import Progress, Runtime, available_cores


class Resolved(Result):
    """What one run has added to `Change`. `headline` counts it; `summary` tells what was learned, if any."""

    headline = summary = ""


@within_memory()
def resolve(
    table: object = None,
    db: StrPath | None = None,
    *,
    source_name: str | None = None,
    id: str | None = None,
    remove: object = None,
    answers: object = None,
    relearn: bool = False,
    on: Columns | None = None,
    exact: Columns | None = None,
    kinds: Mapping[str, str] | None = None,
    ignore: str | Sequence[str] | None = None,
    unique: str | Sequence[str] | None = None,
    min: float | None = None,
    prefer: Prefer = None,
    options: Mapping[str, object] | None = None,
    threads: int | None = None,
) -> Resolved:
    """Add, update or remove records in the database `db`, and keep their entities. It is one commit.

    Args:
        table: Records: anything that `Database.load` takes, or a list or a dict of those.
        db: The database's folder. It is made if it is missing.
        source_name: Their source. By default a file's stem, a dict's key, or else "table".
        id: The column of their keys. A record with a key that its source has replaces that one.
        remove: A file or a table with the keys of records to remove, and perhaps their `source`.
        answers: As for `dedupe`. They are kept, and obeyed in every later run.
        relearn: Learn again, and regroup all the records.

    The other arguments are those of `dedupe`. From `on` to `prefer`, they hold until they are given again.
    """
    given = {
        "on": on,
        "exact": exact,
        "kinds": kinds,
        "ignore": ignore,
        "unique": unique,
        "min": min,
        "prefer": prefer,
    }
    if db is None:
        raise WhirlError("`db` is the folder that keeps the entities")
    several = {} if table is None else tables_in(table)
    if several is None or isinstance(table, list | tuple) or source_name is not None:
        tables = [table] if several is None else list(several.values())
        several = dict(zip(sources_of(tables, source_name), tables, strict=True))
    files = {
        name: Input.read("Table", own, options_of(name, several, options)) for name, own in several.items()
    }
    gone = None if remove is None else Input.read("Table", remove)
    sheets = MatchSettings(answers=answers, id=id).answer_sources
    result = commit(db, RunRequest(files, gone, source_name, id, sheets, relearn, given), threads)
    return noting(result, *files.values(), *filter(None, [gone]))


def sources_of(tables: Sequence[object], name: str | None) -> list[str]:
    """The source of each table. It is part of every key, so it must not hang on how a file was reached."""
    if name is not None:
        if not isinstance(name, str) or not name.strip() or len(tables) > 1:
            raise WhirlError("a source's name is a text, and is for one file")
        return [name.strip()] * len(tables)
    paths = [os.fspath(table) if isinstance(table, str | os.PathLike) else None for table in tables]
    if paths == [None]:
        return ["table"]
    if any(path is None or path == STDIN or is_address(path) or is_pattern(path) for path in paths):
        raise WhirlError(
            "these records have no name for their source", hint="give --source-name; in Python, a dict"
        )
    names = [source_names([path])[0] for path in paths]
    if len(set(names)) < len(names):
        raise WhirlError("two files have the same stem, and so the same source", hint="give them in two runs")
    return names


def commit(
    db: StrPath, request: RunRequest, threads: int | None, progress: Progress | None = None
) -> Resolved:
    """The run takes no lock, and is done again under one if another has committed meanwhile."""
    has_options = any(value is not None for value in request.options.values())
    if not (request.files or request.remove or request.answers or request.relearn or has_options):
        raise WhirlError(
            "there is nothing to do", hint="give a file of records, --remove, --answers or --relearn"
        )
    with Runtime(
        as_count(threads, "threads") if threads is not None else available_cores(), progress
    ).active():
        # A run that fails leaves no folder behind.
        store = DiskStore(db) if Folder(db).manifest.exists() else None
        if store is not None:
            store.require_writable()
        run = Run(Snapshot.of(store.catalog if store else Catalog()), request)
        store = store or DiskStore(db)

        def changed(latest: Catalog) -> Catalog:
            nonlocal run
            if settings_in(latest) != run.stored.settings:
                run = Run(Snapshot.of(latest), request)
            return latest.changed(_staged(store, run)) if run.tables else latest

        store.commit(changed)
    result = Resolved(relation_from("", run.changes), run.notices)
    result.headline, result.summary = run.headline, run.summary
    return result


def _staged(store: DiskStore, run: Run) -> dict[str, Definition]:
    definitions = definitions_of(store, run.settings, run.tables)
    if (matcher := run.fitted) is not None:
        # Before the commit, so that no reader finds the records without their index.
        base = definitions["RecordBase"]
        assert isinstance(base, Relation)
        StoreMatcher(run.settings).fitted(base, lambda: matcher)
    return definitions
