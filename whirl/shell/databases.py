"""`--db`: the database on disk that a command works with."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

import click

from whirl.errors import WhirlError, printable, suggestion
from whirl.formats.paths import STDIN, absolute, is_address, is_pattern, shown
from whirl.shell.progress import ProgressBar

if TYPE_CHECKING:
    from whirl.database import Database
    from whirl.jobs.inputs import Input

db_option = click.option(
    "--db", metavar="DIR", help="Keep relations, rules and indexes in this folder, for later commands."
)
no_keep_option = click.option(
    "--no-keep", is_flag=True, help="With --db: read the database, but keep no new relation or rule."
)


def require_database(folder: str) -> None:
    """For a command that only reads. A mistyped name must not become a new, empty database."""
    if not os.path.exists(os.path.expanduser(folder)):
        raise WhirlError(
            f"there is no database {shown(folder)}", hint="`whirl load R FILE --db DIR` makes one"
        )


def open_database(
    folder: str | None, no_keep: bool, threads: int | None, progress: ProgressBar
) -> tuple["Database", list[str]]:
    """Where nothing can be kept, definitions last for this command. The notices say so."""
    from whirl.database import Database

    if folder is not None and no_keep:
        require_database(folder)
    database = Database(folder, threads=threads, progress=progress)
    if folder is None or (database._store.is_writable and not no_keep):
        return database, []
    database._detach()
    return database, [] if no_keep else [f"{shown(folder)} is read-only, so no new relation or rule is kept"]


def stored_inputs(
    folder: str | None, paths: Mapping[str, str], threads: int | None, progress: ProgressBar
) -> dict[str, "Input"]:
    """The task's inputs whose paths name relations of the database. A file of such a name is `./name`."""
    if folder is None:
        return {}
    from whirl.database import Database
    from whirl.jobs.inputs import Input

    require_database(folder)
    database = Database(folder, threads=threads, progress=progress)
    known = database.relations
    stored = {}
    for role, path in paths.items():
        # Under an ASCII locale, an argument's other bytes arrive undecoded.
        name = os.fsencode(path).decode(errors="replace") if printable(path) != path else path
        if name in known:
            stored[role] = name
        elif not (path == STDIN or is_address(path) or is_pattern(path) or os.path.exists(absolute(path))):
            raise WhirlError(
                f"{shown(name)} is neither a relation of the database {shown(folder)} nor a file",
                hint=suggestion(name, known, "relations"),
            )
    return {role: Input.of(role, database._relation(name)) for role, name in stored.items()}
