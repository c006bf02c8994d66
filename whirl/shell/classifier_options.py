"""Options that `classify` and `evaluate` share."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar

import click

from whirl.errors import WhirlError
from whirl.shell.databases import stored_inputs
from whirl.shell.options import as_typed
from whirl.shell.progress import ProgressBar
from whirl.shell.task_options import FileOptions, read_inputs
from whirl.tasks.classification.methods import METHODS

if TYPE_CHECKING:
    from whirl.tasks.learning.tables import Texts

_Command = TypeVar("_Command", bound=Callable[..., Any])


def classifier_options(command: _Command) -> _Command:
    background = click.option(
        "--background", metavar="FILE", help="Related texts with no labels: a table, a .txt file or a folder."
    )
    text = click.option(
        "--text",
        metavar="COL",
        multiple=True,
        help="The column of texts. Default: text. For one file: --text background=COL.",
    )
    label = click.option(
        "--label",
        metavar="COL",
        default="label",
        callback=lambda context, option, name: as_typed(name),
        help="The column of labels. Default: label.",
    )
    k = click.option(
        "--k", metavar="K", type=click.IntRange(min=1), default=30, help="Neighbours that vote. Default: 30."
    )
    db = click.option(
        "--db", metavar="DIR", help="A database. Its relations' names may then stand for files."
    )
    return background(text(label(k(db(command)))))


def require_background(methods: Sequence[str], background: str | None) -> None:
    for name in methods:
        if METHODS[name].background == "needed" and background is None:
            raise click.UsageError(f"--method {name} needs --background FILE")


def read_texts(
    paths: Mapping[str, str | None],
    text: Sequence[str],
    db: str | None,
    reading: FileOptions,
    progress: ProgressBar,
) -> dict[str, "Texts"]:
    """The column of texts of each relation that has a file."""
    from whirl.tasks.learning.tables import Texts

    relations, names = {relation.lower(): relation for relation in paths}, {}
    for value in map(as_typed, text):
        file, equals, name = value.partition("=")
        relation, name = (relations[file], name) if equals and file in relations else ("", value)
        if relation in names:
            raise click.UsageError("--text names one column for each file")
        names[relation] = name
    given = {relation: path for relation, path in paths.items() if path is not None}
    columns: dict[str, Texts] = {}
    for source in read_inputs(given, reading, progress, stored_inputs(db, given, None, progress)):
        try:
            columns[source.relation] = Texts.of(source, names)
        except WhirlError as error:
            option = f"--text {source.relation.lower()}=COL" if columns else "--text COL"
            hint = f"{error.hint} (choose one with {option}, or pass over a title with --skip)"
            raise WhirlError(error.message, hint=hint) from None
    return columns


def running(threads: int | None, progress: ProgressBar) -> AbstractContextManager[None]:
    from whirl.support.runtime import Runtime, available_cores

    return Runtime(threads or available_cores(), progress).active()
