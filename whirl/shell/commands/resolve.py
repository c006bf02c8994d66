"""`whirl resolve`: keep records, and the entities that they make, in a database."""

from typing import Any

import click

from whirl.shell.exits import exit_on_fault, exit_on_interrupt
from whirl.shell.messages import show_notices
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

_KEPT = ("on", "kinds", "ignore", "exact", "unique", "prefer")


@click.command(short_help="Add records to a database, and keep their entities.")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option(
    "--db", metavar="DIR", required=True, help="The database's folder. It is made if it is missing."
)
@click.option("--source-name", metavar="NAME", help="The records' source. Default: the file's stem.")
@click.option("--id", metavar="COL", help="The column of their keys. Default: recognised.")
@click.option("--remove", metavar="FILE", help="Remove the records whose keys this file lists.")
@click.option(
    "--answers",
    metavar="FILE",
    multiple=True,
    help="Pairs with yes or no in the column `same`, to keep and obey. Repeatable.",
)
@click.option("--relearn", is_flag=True, help="Learn again, and regroup all the records.")
@repeatable("--on", "COL[=COL]", "A column to compare. Repeatable. Default: all.")
@click.option(
    "--kind", "kinds", metavar="COL=KIND", multiple=True, callback=by_column, help="What a column holds."
)
@repeatable("--ignore", "COL", "A column that is no evidence. Repeatable.")
@repeatable("--exact", "COL", "A column that must be equal. Repeatable.")
@repeatable("--unique", "SOURCE", "A source that has no duplicates of its own. Repeatable.")
@click.option("--min", metavar="S", type=Share(), help="The least probability of a match. Default: 0.5.")
@repeatable("--prefer", "[COL=]RULE", "The record that a merged row takes, as in `dedupe`. Repeatable.")
@file_options
@threads_option
@quiet_option
def resolve(files: tuple[str, ...], db: str, remove: str | None, quiet: bool, **given: Any) -> None:
    """Add the records of each FILE to a database, or replace those that have the same keys.

    Each record gets an entity, whose id lasts. Queries read `Entity`, `Record`, `Merged` and `Change`.
    The options from --on to --prefer hold until they are given again.

    \b
    Examples:
      whirl resolve customers.csv --db entities
      whirl resolve today.csv --source-name customers --db entities
      whirl resolve --remove gone.csv --db entities
      whirl run --db entities -e '?- Entity(source: s, id: i, entity: e).'
    """
    progress = ProgressBar(quiet)
    with exit_on_interrupt(progress.stop), exit_on_fault():
        with progress:
            from whirl.linkage.store.api import commit, sources_of
            from whirl.linkage.store.intake import RunRequest

            source, key = (given[name] and as_typed(given[name]) for name in ("source_name", "id"))
            sources = sources_of(files, source)
            reading = {name: given[name] for name in FILE_OPTIONS}
            tables = read_inputs(dict(zip(sources, files, strict=True)), reading, progress) if files else []
            gone = (
                None
                if remove is None
                else read_inputs({"Gone": remove}, {} if files else reading, progress)[0]
            )
            options = {name: given[name] or None for name in _KEPT} | {"min": given["min"]}
            request = RunRequest(
                dict(zip(sources, tables, strict=True)),
                gone,
                source,
                key,
                given["answers"],
                given["relearn"],
                options,
            )
            result = commit(db, request, given["threads"], progress)
        if not quiet:
            click.echo("\n".join(filter(None, [result.summary, result.headline])), err=True)
            show_notices(result.notices)
