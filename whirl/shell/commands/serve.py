"""`whirl serve`: look records up over HTTP."""

import os
import re
from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import click

from whirl.errors import WhirlError, counted, printable, without_passwords
from whirl.formats.paths import shown
from whirl.service.access import LOOPBACK, TOKEN, TOKEN_VARIABLE, Access
from whirl.shell.databases import stored_inputs
from whirl.shell.exits import exit_on_fault, exit_on_interrupt
from whirl.shell.options import (
    FILE_OPTIONS,
    Share,
    as_typed,
    by_column,
    file_options,
    quiet_option,
    read_inputs,
    repeatable,
    threads_option,
)
from whirl.shell.progress import ProgressBar

if TYPE_CHECKING:
    from whirl.service.references import Reference

_OF_A_TABLE = ("id", "on", "kinds", "ignore", "exact", *FILE_OPTIONS)


@click.command(short_help="Look records up over HTTP, as from OpenRefine.")
@click.argument("file", required=False)
@click.option("--db", metavar="DIR", help="A database: its entities, or the relation that FILE names.")
@repeatable("--name", "COL", "The column that a query by name searches. Repeat it for a name in parts.")
@click.option("--id", metavar="COL", help="The column of the rows' ids. Default: recognised, or row numbers.")
@repeatable("--on", "COL", "A column to compare. Repeatable. Default: all.")
@click.option(
    "--kind", "kinds", metavar="COL=KIND", multiple=True, callback=by_column, help="What a column holds."
)
@repeatable("--ignore", "COL", "A column that is no evidence. Repeatable.")
@repeatable("--exact", "COL", "A column that must be equal. Repeatable.")
@click.option("--min", metavar="S", type=Share(), help="The least probability of a match. Default: 0.5.")
@click.option("--port", metavar="N", type=click.IntRange(0, 65535), default=8000, help="Default: 8000.")
@click.option(
    "--host", metavar="ADDRESS", default="127.0.0.1", help=f"Any but a loopback one needs ${TOKEN_VARIABLE}."
)
@repeatable("--allow-origin", "URL", "A site whose pages may use the service. Repeatable.")
@file_options
@threads_option
@quiet_option
def serve(file: str | None, host: str, port: int, quiet: bool, **given: Any) -> None:
    """Serve the rows of FILE, or the entities of a database, until Ctrl-C. It needs the extra `serve`.

    /reconcile is for OpenRefine, /match takes records as JSON, and /entities/ID gives one entity.

    \b
    Examples:
      whirl serve suppliers.csv
      whirl serve people.xlsx --id badge --name first --name last
      whirl serve --db entities --port 8080
    """
    if file is None and given["db"] is None:
        raise click.UsageError("give a FILE, or --db")
    if file is None and (unused := [name for name in _OF_A_TABLE if given[name]]):
        raise click.UsageError(f"--{unused[0].removesuffix('s')} is for a FILE; entities are as resolved")
    if given["min"] == 0:
        raise click.BadParameter("give a probability above 0, such as 0.8", param_hint="--min")
    address = f"[{host}]" if ":" in host else host
    access, progress = _access(address, given["allow_origin"]), ProgressBar(quiet)
    with exit_on_interrupt(progress.stop), exit_on_fault():
        if not (find_spec("starlette") and find_spec("uvicorn")):
            raise WhirlError(
                "the service needs Starlette and Uvicorn", hint='pip install "whirl-lang[serve]"'
            )
        from whirl.service import server

        with server.listen(host, port) as listener:
            with progress:
                latest = _references(file, given, progress)
                server.warm(latest())
            if not quiet:
                token = "" if access.token is None else f"/${TOKEN_VARIABLE}"
                _announce(latest(), f"http://{address}:{listener.getsockname()[1]}{token}/reconcile")
            server.run(server.application(latest, access), listener)


def _access(address: str, origins: tuple[str, ...]) -> Access:
    token = os.environ.get(TOKEN_VARIABLE) or None
    advice = f"set {TOKEN_VARIABLE} to 16 or more random letters and digits, as by `openssl rand -hex 16`"
    if token is None and not re.fullmatch(LOOPBACK, address):
        raise click.UsageError(f"other machines could reach this --host, so it needs a token: {advice}")
    if token is not None and not re.fullmatch(TOKEN, token):
        raise click.UsageError(f"the token is too short, or has signs other than - and _: {advice}")
    for origin in origins:
        if not re.fullmatch(r"https?://[\w.:\[\]-]+/?", origin, re.IGNORECASE):
            message = f"write one site, such as https://example.org:3333, not `{printable(origin)}`"
            raise click.BadParameter(message, param_hint="--allow-origin")
    return Access(token, [origin.lower().removesuffix("/") for origin in origins])


def _references(file: str | None, given: dict[str, Any], progress: ProgressBar) -> Callable[[], "Reference"]:
    """What gives the latest reference. One from a database is made again when that has changed."""
    from whirl.database import Database
    from whirl.disk.folder import Folder
    from whirl.jobs.inputs import Input
    from whirl.linkage.schema.sources import source_names
    from whirl.linkage.settings import MatchSettings
    from whirl.linkage.store.snapshot import Snapshot
    from whirl.service.references import StoreReference, TableReference

    db, named = given["db"], given["name"]
    # Opening a folder that is missing or empty would make a database of it.
    if db is not None and not Folder(db).manifest.exists():
        raise WhirlError(f"there is no database {shown(db)}", hint="`whirl resolve FILE --db DIR` makes one")
    database = Database(db, threads=given["threads"])
    if file is None:
        title = printable(Folder(db).path.name)
        of_catalog = lru_cache(1)(lambda now: StoreReference(title, Snapshot.of(now), named, given["min"]))
        return lambda: of_catalog(database._catalog)
    options = {"on": given["on"] or None, "id": given["id"] and as_typed(given["id"]), "learn": True}
    settings, paths = MatchSettings.among(given | options), {"Table": file}
    stored = stored_inputs(db, paths, given["threads"], progress)
    [table] = read_inputs(paths, {name: given[name] for name in FILE_OPTIONS}, progress, stored)
    if table.stored is None:
        title = printable(source_names([without_passwords(file)])[0])
        reference = TableReference(title, table, settings, named, progress)
        return lambda: reference
    name = table.stored.name
    of_relation = lru_cache(1)(
        lambda now: TableReference(name, Input.of("Table", now), settings, named, progress)
    )
    return lambda: of_relation(database._relation(name))


def _announce(reference: "Reference", url: str) -> None:
    from whirl.service.references import TableReference

    lines = []
    if reference.lookup is not None:
        schema = reference.lookup.schema
        lines += [f"compared: {', '.join(field.name for field in schema.fields)}", schema.remark]
        lines.append(f"a query by name searches: {' + '.join(reference.namings[0])}")
    if isinstance(reference, TableReference):
        lines.append(f"ids: {reference.ids.name or 'row numbers'}")
    lines.append(f"serving {counted(int((reference.entities > 0).sum()), 'record')} at {url}")
    click.echo("\n".join(map(printable, filter(None, lines))), err=True)
