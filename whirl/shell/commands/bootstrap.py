"""`whirl bootstrap`: label documents from a title for each category."""

from typing import TYPE_CHECKING

import click

from whirl.classification.methods import FROM_TITLES
from whirl.errors import counted, printable
from whirl.shell.classifier_options import (
    background_paths,
    check_model_path,
    read_texts,
    read_titles,
    running,
    text_options,
    title_options,
)
from whirl.shell.exits import exit_on_fault, exit_on_interrupt
from whirl.shell.messages import show_notices
from whirl.shell.options import (
    file_options,
    meaning_options,
    output_options,
    quiet_option,
    require_one_stdin,
    threads_option,
)
from whirl.shell.output import Destination
from whirl.shell.progress import ProgressBar

if TYPE_CHECKING:
    from whirl.classification.labeling import Labeling


@click.command(short_help="Label documents from a name or a title for each category.")
@click.argument("docs")
@title_options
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
    type=click.Choice(list(FROM_TITLES), case_sensitive=False),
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
@text_options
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
    background: tuple[str, ...],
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
    paths = {"Docs": docs, "Test": test, **labeled, **background_paths(background)}
    progress = ProgressBar(quiet)
    require_one_stdin(*paths.values(), titles_file, stop_words)
    with exit_on_interrupt(progress.stop), exit_on_fault():
        inputs = list(filter(None, [*paths.values(), titles_file, stop_words, db]))
        destination = Destination(output, format, inputs)
        if save_model is not None:
            check_model_path(save_model, inputs, destination)
        with progress, running(threads, progress):
            from whirl.classification import saving
            from whirl.classification.classifier import Classifier, settings_for_titles
            from whirl.classification.inputs.tables import BACKGROUND, PooledTexts
            from whirl.classification.inputs.titles import read_examples
            from whirl.classification.labeling import Labeling, LabelOptions

            settings = settings_for_titles(method, meaning, _read_words(stop_words), number_tokens, select)
            titles, for_texts = read_titles(titles_file, pairs, described, reading, progress)
            assert titles is not None
            texts = read_texts(paths, text, db, for_texts, progress)
            for relation in labeled:
                titles = titles.including(read_examples(texts[relation]))
            documents = texts["Docs"]
            if background:
                documents = PooledTexts.out_of("Docs", [documents, texts[BACKGROUND]])
            classifier = Classifier.from_titles(settings, titles, documents)
            if save_model is not None:
                saving.save(classifier, save_model)
        with running(threads, progress):
            labeling = Labeling(
                classifier, texts.get("Test", texts["Docs"]), LabelOptions(why=why, shows_source=False)
            )
            destination.stream(labeling.result, labeling.batches, progress)
        if not quiet:
            _sum_up(labeling)


def _read_words(path: str | None) -> frozenset[str] | None:
    from whirl.jobs.inputs import Input

    if path is None:
        return None
    return frozenset(Input.read("Words", path).column(0).texts.drop_null().to_pylist())


def _sum_up(labeling: "Labeling") -> None:
    from whirl.classification.learners.base import MAJORITY
    from whirl.classification.weak_supervision.base import TitleLearner

    learner, lines = labeling.classifier.learner, [("label", "rows", "with title", "keywords")]
    assert isinstance(learner, TitleLearner)
    for number, label in enumerate(learner.training.names.to_pylist()):
        counts = f"{labeling.labels[number]:,}", f"{learner.mentions[number]:,}"
        lines.append((printable(label), *counts, printable(", ".join(learner.keywords[number]))))
    left, middle, right, _ = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, rows, holding, words in lines:
        click.echo(f"{name:<{left}}  {rows:>{middle}}  {holding:>{right}}  {words}".rstrip(), err=True)
    notices = labeling.notices
    if guessed := labeling.sources[MAJORITY]:
        notices.append(
            f"{counted(guessed, 'row')} with no known word got the commonest label, and a score of 0"
        )
    show_notices(notices)
