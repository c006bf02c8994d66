"""`whirl bootstrap`: label documents from a title for each category."""

import re
from typing import TYPE_CHECKING

import click

from whirl.errors import WhirlError, printable
from whirl.formats.paths import STDIN
from whirl.shell.classifier_options import check_model_path, read_texts, running
from whirl.shell.exits import exit_on_fault, exit_on_interrupt
from whirl.shell.messages import show_notices
from whirl.shell.options import (
    FileOptions,
    as_typed,
    file_options,
    meaning_options,
    output_options,
    quiet_option,
    read_inputs,
    threads_option,
)
from whirl.shell.output import Destination
from whirl.shell.progress import ProgressBar

if TYPE_CHECKING:
    from whirl.tasks.bootstrapping.labeling import Labeling
    from whirl.tasks.bootstrapping.titles import Titles


def _pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[tuple[str, str]]:
    parts = [as_typed(assignment).partition("=") for assignment in given]
    return [(label.strip(), words if equals else label) for label, equals, words in parts]


def _descriptions(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> list[tuple[str, str]]:
    if not all("=" in assignment for assignment in given):
        raise click.BadParameter("write LABEL=TEXT")
    return _pairs(context, option, given)


@click.command(short_help="Label documents from a name or a title for each category.")
@click.argument("docs")
@click.option(
    "--titles",
    "titles_file",
    metavar="FILE",
    help="A table with the column label, and perhaps title and description; or a .txt file of labels.",
)
@click.option(
    "--title",
    "pairs",
    metavar="LABEL=WORDS",
    multiple=True,
    callback=_pairs,
    help="A category, in place of --titles. Repeat it. LABEL alone is its own title.",
)
@click.option(
    "--describe",
    "described",
    metavar="LABEL=TEXT",
    multiple=True,
    callback=_descriptions,
    help="A description or an example of a category. Repeatable.",
)
@click.option(
    "--examples",
    metavar="FILE",
    multiple=True,
    help="A few labeled texts: a table with the column label. Repeatable.",
)
@click.option("--test", metavar="FILE", help="Label these rows, and only learn from DOCS.")
@click.option("--why", is_flag=True, help="Add a column with the words that speak most for the label.")
@click.option(
    "--method",
    type=click.Choice(["auto", "paper"], case_sensitive=False),
    default="auto",
    help="Default: auto. paper is Ko and Seo's.",
)
@click.option("--save-model", metavar="FILE", help="Keep the classifier, for `whirl classify --model`.")
@meaning_options
@click.option("--stop-words", metavar="FILE", help="For paper: leave out these words, not its own list.")
@click.option("--number-tokens", is_flag=True, help="For paper: read all numbers as one word.")
@click.option(
    "--select",
    metavar="N",
    type=click.IntRange(min=1),
    help="For paper: classify by the N most telling words.",
)
@click.option(
    "--text",
    metavar="COL",
    multiple=True,
    help="The column of texts; repeat it for several. Default: text. For one file: --text test=COL.",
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
    described: list[tuple[str, str]],
    examples: tuple[str, ...],
    test: str | None,
    why: bool,
    method: str,
    save_model: str | None,
    meaning: bool | str,
    stop_words: str | None,
    number_tokens: bool,
    select: int | None,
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
    shows each category's keywords. An option for reading, such as --skip 2, holds for the files of
    texts; --skip titles=2 is for one file.

    \b
    Examples:
      whirl bootstrap articles/ --title sport="football tennis" --title politics
      whirl bootstrap tickets.csv --title card_arrival --title top_up_failed --meaning
      whirl bootstrap posts.csv --text body --titles topics.csv --test new.csv -o labeled.csv
    """
    if (titles_file is None) == (not pairs):
        raise click.UsageError("name the categories either with --titles FILE, or with a --title for each")
    labeled = {f"Examples{place + 1 if place else ''}": path for place, path in enumerate(examples)}
    paths, progress = {"Docs": docs, "Test": test, **labeled}, ProgressBar(quiet)
    if [titles_file, stop_words, STDIN if STDIN in paths.values() else None].count(STDIN) > 1:
        raise click.UsageError("standard input can be read only once")
    for_titles, for_texts = _split(reading)
    with exit_on_interrupt(progress.stop), exit_on_fault():
        inputs = list(filter(None, [*paths.values(), titles_file, stop_words, db]))
        destination = Destination(output, format, inputs)
        if save_model is not None:
            check_model_path(save_model, inputs, destination)
        with progress, running(threads, progress):
            from whirl.tasks.bootstrapping.labeling import label_rows
            from whirl.tasks.bootstrapping.model import method_of
            from whirl.tasks.bootstrapping.titles import Titles, read_examples

            encoder = meaning or None
            chosen = method_of(method, encoder, _read_words(stop_words), number_tokens, select)
            if titles_file is None:
                titles = Titles.of(pairs)
            else:
                titles = _read_titles(titles_file, for_titles, progress)
            texts = read_texts(paths, text, db, for_texts, progress)
            learned_from, titles = texts["Docs"], titles.including(described)
            for relation in labeled:
                titles = titles.including(read_examples(texts[relation]))
            labeling = label_rows(learned_from, texts.get("Test", learned_from), titles, chosen, encoder, why)
            if save_model is not None:
                columns = [learned_from.source.names[column] for column in learned_from.columns]
                labeling.model.save(save_model, titles.labels, columns)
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


def _read_words(path: str | None) -> list[str] | None:
    from whirl.jobs.inputs import Input

    if path is None:
        return None
    return list(Input.read("Words", path).column(0).texts.to_pylist())


def _show_categories(titles: "Titles", labeling: "Labeling") -> None:
    findings, lines = labeling.findings, [("label", "rows", "with title", "keywords")]
    for label, count, mentions, keywords in zip(
        titles.labels, labeling.counts, findings.mentions, findings.keywords, strict=True
    ):
        lines.append((printable(str(label)), f"{count:,}", f"{mentions:,}", printable(", ".join(keywords))))
    left, middle, right, _ = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, rows, holding, words in lines:
        click.echo(f"{name:<{left}}  {rows:>{middle}}  {holding:>{right}}  {words}".rstrip(), err=True)
