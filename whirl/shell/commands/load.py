"""`whirl load`: keep a file in a database."""

import click

from whirl.errors import counted, printable
from whirl.shell.databases import require_database
from whirl.shell.exits import exit_on_fault, exit_on_interrupt
from whirl.shell.options import as_typed, file_options, quiet_option, read_inputs, threads_option
from whirl.shell.progress import ProgressBar


@click.command(short_help="Keep a file in a database, as a relation.")
@click.argument("relation", metavar="R")
@click.argument("file")
@click.option(
    "--db", metavar="DIR", required=True, help="The database's folder. It is made if it is missing."
)
@click.option("--append", is_flag=True, help="Add the rows to those that R has, instead of replacing them.")
@click.option("--score", metavar="COL", help="The column that holds the rows' scores.")
@file_options
@threads_option
@quiet_option
def load(
    relation: str,
    file: str,
    db: str,
    append: bool,
    score: str | None,
    threads: int | None,
    quiet: bool,
    **reading: tuple[str, ...],
) -> None:
    """Keep FILE (- is standard input) in a database, as the relation R.

    \b
    Examples:
      whirl load Firms firms.csv --db reference
      whirl load Firms new_firms.xlsx --db reference --append
      whirl join today.csv Firms --db reference --on name
    """
    progress, name = ProgressBar(quiet), as_typed(relation)
    with exit_on_interrupt(progress.stop), exit_on_fault():
        with progress:
            from whirl.columns.relation import relation_from
            from whirl.database import Database, require_name

            require_name(name)
            if append:
                require_database(db)
            [source] = read_inputs({name: file}, reading, progress)
            rows = relation_from(name, source.table, score and as_typed(score))
            database = Database(db, threads=threads, progress=progress)
            before = database.relations.get(name)
            (database.append if append else database.load)(name, rows)
            after = database.relations.get(name)
        if not quiet:
            size, columns = counted(len(rows), "row"), printable(", ".join(rows.names))
            if append:
                news = f"Added {size} to {name}" + (f": it has {after.rows or 0:,}" if after else "")
            else:
                news = f"{'Replaced' if before else 'Loaded'} {name}({columns}): {size}"
            click.echo(f"{news}.", err=True)
