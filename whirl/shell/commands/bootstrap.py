"""`whirl bootstrap`: label documents from a title for each category."""

import re
from typing import TYPE_CHECKING

import click

from whirl.errors import WhirlError, printable
from whirl.formats.paths import STDIN
from whirl.shell.classifier_options import read_texts, running
from whirl.shell.exits import exit_on_fault
from whirl.shell.interrupts import exit_on_interrupt
from whirl.shell.messages import show_notices
from whirl.shell.options import as_typed, output_options, quiet_option, threads_option
from whirl.shell.output import Destination
from whirl.shell.progress import ProgressBar
from whirl.shell.task_options import FileOptions, file_options, read_inputs

if TYPE_CHECKING:
    from whirl.tasks.bootstrapping.labeling import Labeling
    from whirl.tasks.bootstrapping.titles import Titles


def _pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[tuple[str, str]]:
    parts = [as_typed(assignment).partition("=") for assignment in given]
    return [(label.strip(), words if equals else label) for label, equals, words in parts]


@click.command(short_help="Label documents with no examples, from a title for each category.")
@click.argument("docs")
@click.option("--titles", "titles_file", metavar="FILE", help="A table with the columns label and title.")
@click.option(
    "--title",
    "pairs",
    metavar="LABEL=WORDS",
    multiple=True,
    callback=_pairs,
    help="A category, in place of --titles. Repeat it. LABEL alone is its own title.",
)
@click.option("--test", metavar="FILE", help="Label these rows, and only learn from DOCS.")
@click.option(
    "--method",
    type=click.Choice(["auto", "paper"], case_sensitive=False),
    default="auto",
    help="Default: auto. paper is Ko and Seo's.",
)
@click.option(
    "--text",
    metavar="COL",
    multiple=True,
    help="The column of texts. Default: text. For one file: --text test=COL.",
)
@click.option("--db", metavar="DIR", help="A database. Its relations may then stand for DOCS and --test.")
@output_options
@file_options
@threads_option
@quiet_option
def bootstrap(
    docs: str,
    titles_file: str | None,
    pairs: list[tuple[str, str]],
    test: str | None,
    method: str,
    text: tuple[str, ...],
    db: str | None,
    format: str | None,
    output: str | None,
    threads: int | None,
    quiet: bool,
    **reading: tuple[str, ...],
) -> None:
    """Learn categories from the unlabeled texts of DOCS, a table or a folder, and a title for each.

    It outputs each row of DOCS, or of --test, in order, with the columns `predicted` and `score`, and
    shows each category's keywords. An option for reading, such as --skip 2, holds for DOCS and --test;
    --skip titles=2 is for one file.

    \b
    Examples:
      whirl bootstrap articles/ --title sport="football tennis" --title politics
      whirl bootstrap posts.csv --text body --titles topics.csv --test new.csv -o labeled.csv
    """
    if (titles_file is None) == (not pairs):
        raise click.UsageError("name the categories either with --titles FILE, or with a --title for each")
    paths, progress = {"Docs": docs, "Test": test}, ProgressBar(quiet)
    if titles_file == STDIN and STDIN in paths.values():
        raise click.UsageError("standard input can be read only once")
    for_titles, for_texts = _split(reading)
    with exit_on_interrupt(progress.stop), exit_on_fault():
        destination = Destination(output, format, [docs, test, titles_file, db])
        with progress, running(threads, progress):
            from whirl.tasks.bootstrapping.labeling import label_rows
            from whirl.tasks.bootstrapping.titles import Titles

            if titles_file is None:
                titles = Titles.of(pairs)
            else:
                titles = _read_titles(titles_file, for_titles, progress)
            texts = read_texts(paths, text, db, for_texts, progress)
            labeling = label_rows(texts["Docs"], texts.get("Test", texts["Docs"]), titles, method)
        destination.send([labeling.result], progress)
        if not quiet:
            _show_categories(titles, labeling)
            show_notices(labeling.result.notices)


def _split(reading: FileOptions) -> tuple[FileOptions, FileOptions]:
    """The titles are mostly typed by hand, so they take only the options that name them."""
    for_titles, for_texts = {}, {}
    for name, values in reading.items():
        for_titles[name] = tuple(
            value.removeprefix("titles=") for value in values if value.startswith("titles=")
        )
        for_texts[name] = tuple(value for value in values if not value.startswith("titles="))
    return for_titles, for_texts


def _read_titles(path: str, reading: FileOptions, progress: ProgressBar) -> "Titles":
    from whirl.tasks.bootstrapping.titles import Titles

    try:
        return Titles.read(*read_inputs({"Titles": path}, reading, progress))
    except WhirlError as error:
        hint = error.hint and re.sub(rf"--({'|'.join(reading)}) ", r"\g<0>titles=", error.hint)
        raise WhirlError(error.message, hint=hint) from None


def _show_categories(titles: "Titles", labeling: "Labeling") -> None:
    findings, lines = labeling.findings, [("label", "rows", "with title", "keywords")]
    for label, count, mentions, keywords in zip(
        titles.labels, labeling.counts, findings.mentions, findings.keywords, strict=True
    ):
        lines.append((printable(str(label)), f"{count:,}", f"{mentions:,}", printable(", ".join(keywords))))
    left, middle, right, _ = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, rows, holding, words in lines:
        click.echo(f"{name:<{left}}  {rows:>{middle}}  {holding:>{right}}  {words}".rstrip(), err=True)
