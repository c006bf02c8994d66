"""Options that `classify`, `bootstrap` and `evaluate` share."""

import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import click

from whirl.classification.methods import METHODS
from whirl.errors import WhirlError
from whirl.formats.atomic import require_writable
from whirl.formats.overwriting import refuse_to_overwrite
from whirl.shell.databases import stored_inputs
from whirl.shell.options import FileOptions, as_typed, read_inputs, together
from whirl.shell.output import Destination
from whirl.shell.progress import ProgressBar

if TYPE_CHECKING:
    from whirl.classification.inputs.tables import Texts
    from whirl.classification.inputs.titles import Titles

_BACKGROUND, _MORE = "Background", "More"


def _pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[tuple[str, str]]:
    parts = [as_typed(assignment).partition("=") for assignment in given]
    return [(label.strip(), words if equals else label) for label, equals, words in parts]


def _descriptions(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> list[tuple[str, str]]:
    if not all("=" in assignment for assignment in given):
        raise click.BadParameter("write LABEL=TEXT")
    return _pairs(context, option, given)


text_options = together(
    click.option(
        "--background",
        metavar="FILE",
        multiple=True,
        help="Related texts with no labels: a table, a .txt file or a folder. Repeatable.",
    ),
    click.option(
        "--text",
        metavar="COL",
        multiple=True,
        help="The column of texts; repeat it for several. Default: text. For one file: --text test=COL.",
    ),
    click.option("--db", metavar="DIR", help="A database. Its relations' names may then stand for files."),
)
example_options = together(
    click.option(
        "--label",
        metavar="COL",
        default="label",
        callback=lambda context, option, name: as_typed(name),
        help="The column of labels. Default: label.",
    ),
    click.option(
        "--more", metavar="FILE", multiple=True, help="More examples, such as answers to --ask. Repeatable."
    ),
    click.option(
        "--multi-label",
        metavar="SEP",
        help="Any number of labels a text, parted by a character, or by comma, semicolon, pipe, tab, space.",
    ),
    click.option(
        "--k", metavar="K", type=click.IntRange(min=1), default=30, help="Neighbours that vote. Default: 30."
    ),
)
title_options = together(
    click.option(
        "--titles",
        "titles_file",
        metavar="FILE",
        help="A table with the column label, and perhaps title and description; or a .txt file of labels.",
    ),
    click.option(
        "--title",
        "pairs",
        metavar="LABEL=WORDS",
        multiple=True,
        callback=_pairs,
        help="A label and its title, in place of --titles. Repeat it. LABEL alone is its own title.",
    ),
    click.option(
        "--describe",
        "described",
        metavar="LABEL=TEXT",
        multiple=True,
        callback=_descriptions,
        help="A description or an example of a label. Repeatable.",
    ),
)


def require_background(methods: Sequence[str], background: Sequence[str]) -> None:
    for name in methods:
        if METHODS[name].background == "needed" and not background:
            raise click.UsageError(f"--method {name} needs --background FILE")


def check_model_path(path: str, inputs: list[str], destination: Destination) -> None:
    require_writable(path)
    refuse_to_overwrite(path, inputs)
    destination.refuse_as("--save-model", path)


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
    from whirl.classification.inputs.tables import PooledTexts, Texts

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
        columns[_BACKGROUND] = PooledTexts.out_of(_BACKGROUND, [columns[part] for part in parts[_BACKGROUND]])
    return columns


def read_titles(
    path: str | None,
    pairs: Sequence[tuple[str, str]],
    described: Sequence[tuple[str, str]],
    reading: FileOptions,
    progress: ProgressBar,
) -> tuple["Titles | None", FileOptions]:
    """The titles of `title_options`, and the options for reading that are left for the other files.

    Titles are mostly typed by hand, so their file takes only the options that name it.
    """
    from whirl.classification.inputs.titles import Titles

    if path is None and not pairs:
        return None, reading
    own = {
        name: tuple(each.removeprefix("titles=") for each in values if each.startswith("titles="))
        for name, values in reading.items()
    }
    left = {
        name: tuple(each for each in values if not each.startswith("titles="))
        for name, values in reading.items()
    }
    if path is None:
        return Titles.of(pairs).including(described), left
    try:
        return Titles.read(*read_inputs({"Titles": path}, own, progress)).including(described), left
    except WhirlError as error:
        hint = error.hint and re.sub(rf"--({'|'.join(reading)}) ", r"\g<0>titles=", error.hint)
        raise WhirlError(error.message, hint=hint) from None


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
