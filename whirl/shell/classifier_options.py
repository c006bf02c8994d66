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

_BACKGROUND = "Background"


def classifier_options(command: _Command) -> _Command:
    background = click.option(
        "--background",
        metavar="FILE",
        multiple=True,
        help="Related texts with no labels: a table, a .txt file or a folder. Repeatable.",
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


def require_background(methods: Sequence[str], background: Sequence[str]) -> None:
    for name in methods:
        if METHODS[name].background == "needed" and not background:
            raise click.UsageError(f"--method {name} needs --background FILE")


def background_paths(background: Sequence[str]) -> dict[str, str | None]:
    """A relation for each file. They are numbered if there are several."""
    files = list(dict.fromkeys(background))
    if len(files) < 2:
        return {_BACKGROUND: next(iter(files), None)}
    return {f"{_BACKGROUND}{number}": path for number, path in enumerate(files, 1)}


def read_texts(
    paths: Mapping[str, str | None],
    text: Sequence[str],
    db: str | None,
    reading: FileOptions,
    progress: ProgressBar,
) -> dict[str, "Texts"]:
    """The column of texts of each relation that has a file. Several backgrounds also come as one."""
    from whirl.tasks.learning.tables import Pooled, Texts

    parts = [relation for relation in paths if relation.startswith(_BACKGROUND) and relation != _BACKGROUND]
    if parts:
        text = _for_each(text, parts)
        reading = {name: _for_each(values, parts) for name, values in reading.items()}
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
    if parts:
        columns[_BACKGROUND] = Pooled.out_of(_BACKGROUND, [columns[part] for part in parts])
    return columns


def _for_each(values: Sequence[str], parts: Sequence[str]) -> tuple[str, ...]:
    """`background=V` stands for `background1=V` and so on, wherever that is not given too."""
    named, spread = {value.partition("=")[0] for value in values}, []
    for value in values:
        file, equals, rest = value.partition("=")
        if equals and file == _BACKGROUND.lower():
            spread += [f"{part.lower()}={rest}" for part in parts if part.lower() not in named]
        else:
            spread.append(value)
    return tuple(spread)


def running(threads: int | None, progress: ProgressBar) -> AbstractContextManager[None]:
    from whirl.support.runtime import Runtime, available_cores

    return Runtime(threads or available_cores(), progress).active()
