"""Options that `classify` and `evaluate` share."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar

import click

from whirl.errors import WhirlError
from whirl.formats.atomic import require_writable
from whirl.formats.overwriting import refuse_to_overwrite
from whirl.shell.databases import stored_inputs
from whirl.shell.options import FileOptions, as_typed, read_inputs
from whirl.shell.output import Destination
from whirl.shell.progress import ProgressBar
from whirl.tasks.classification.methods import METHODS

if TYPE_CHECKING:
    from whirl.tasks.learning.tables import Texts

_Command = TypeVar("_Command", bound=Callable[..., Any])

_BACKGROUND, _MORE = "Background", "More"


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
        help="The column of texts; repeat it for several. Default: text. For one file: --text test=COL.",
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


def check_model_path(path: str, inputs: list[str], destination: Destination) -> None:
    require_writable(os.path.expanduser(path))
    refuse_to_overwrite(path, inputs)
    if (
        destination.path
        and len({os.path.realpath(os.path.expanduser(each)) for each in (path, destination.path)}) == 1
    ):
        raise click.UsageError("--save-model and -o name the same file")


def background_paths(background: Sequence[str]) -> dict[str, str | None]:
    return _numbered(_BACKGROUND, background)


def more_paths(more: Sequence[str]) -> dict[str, str | None]:
    return _numbered(_MORE, more)


def _numbered(relation: str, paths: Sequence[str]) -> dict[str, str | None]:
    """A relation for each file. They are numbered if there are several."""
    files = list(dict.fromkeys(paths))
    if len(files) < 2:
        return {relation: next(iter(files), None)}
    return {f"{relation}{number}": path for number, path in enumerate(files, 1)}


def read_texts(
    paths: Mapping[str, str | None],
    text: Sequence[str],
    db: str | None,
    reading: FileOptions,
    progress: ProgressBar,
    usual: Sequence[str] = ("text",),
    spooled: str | None = None,
) -> dict[str, "Texts"]:
    """The texts of each relation that has a file: in the `usual` columns, unless `text` names others.

    Several backgrounds also come as one.
    """
    from whirl.tasks.learning.tables import Pooled, Texts

    parts = {
        whole: [name for name in paths if name.startswith(whole) and name != whole]
        for whole in (_BACKGROUND, _MORE)
    }
    for whole in filter(parts.get, parts):
        text = _for_each(text, whole, parts[whole])
        reading = {name: _for_each(values, whole, parts[whole]) for name, values in reading.items()}
    relations = {relation.lower(): relation for relation in paths}
    names: dict[str, list[str]] = {}
    for value in map(as_typed, text):
        file, equals, name = value.partition("=")
        relation, name = (relations[file], name) if equals and file in relations else ("", value)
        names.setdefault(relation, []).append(name)
    names.setdefault("", list(usual))
    given = {relation: path for relation, path in paths.items() if path is not None}
    columns: dict[str, Texts] = {}
    for source in read_inputs(given, reading, progress, stored_inputs(db, given, None, progress), spooled):
        try:
            columns[source.relation] = Texts.of(source, names)
        except WhirlError as error:
            option = f"--text {source.relation.lower()}=COL" if columns else "--text COL"
            hint = f"{error.hint} (choose one with {option}, or pass over a title with --skip)"
            raise WhirlError(error.message, hint=hint) from None
    if parts[_BACKGROUND]:
        columns[_BACKGROUND] = Pooled.out_of(_BACKGROUND, [columns[part] for part in parts[_BACKGROUND]])
    return columns


def _for_each(values: Sequence[str], whole: str, parts: Sequence[str]) -> tuple[str, ...]:
    """`background=V` stands for `background1=V` and so on, wherever that is not given too."""
    named, spread = {value.partition("=")[0] for value in values}, []
    for value in values:
        file, equals, rest = value.partition("=")
        if equals and file == whole.lower():
            spread += [f"{part.lower()}={rest}" for part in parts if part.lower() not in named]
        else:
            spread.append(value)
    return tuple(spread)


def running(threads: int | None, progress: ProgressBar) -> AbstractContextManager[None]:
    from whirl.support.runtime import Runtime, available_cores

    return Runtime(threads or available_cores(), progress).active()
