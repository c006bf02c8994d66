"""`whirl classify`: label the rows of a file from labeled examples."""

from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from whirl.classification.methods import FROM_EXAMPLES
from whirl.errors import counted, printable
from whirl.formats.paths import shown
from whirl.shell.classifier_options import (
    background_paths,
    check_model_path,
    example_options,
    more_paths,
    read_texts,
    read_titles,
    require_background,
    running,
    text_options,
    title_options,
)
from whirl.shell.exits import exit_on_fault, exit_on_interrupt
from whirl.shell.messages import show_notices, show_program, show_summary
from whirl.shell.options import (
    Share,
    file_options,
    meaning_options,
    output_options,
    quiet_option,
    refuse_query_to_file,
    require_one_stdin,
    show_query_option,
    threads_option,
)
from whirl.shell.output import Destination
from whirl.shell.progress import ProgressBar

if TYPE_CHECKING:
    from whirl.classification.labeling import Labeling

_BEYOND_PROGRAMS = ["more", "multi_label", "meaning", "meaning_model", "titles_file", "pairs", "save_model"]
_FOR_LABELING = ["top", "least", "why", "precision", "reject"]
# For each option, those that make no sense beside it.
_EXCLUDED = {
    "model": [*_BEYOND_PROGRAMS, "background", "method", "k", "show_query"],
    "ask": _FOR_LABELING,
    "show_query": [*_BEYOND_PROGRAMS, "calibrate", "precision", "reject", "ask"],
    "titles_file": ["pairs"],
}


@click.command(short_help="Label each row of a file, from labeled examples.")
@click.argument("train")
@click.argument("test", required=False)
@text_options
@example_options
@title_options
@click.option(
    "--method",
    metavar="M",
    type=click.Choice(list(FROM_EXAMPLES), case_sensitive=False),
    default="auto",
    help=f"One of {', '.join(FROM_EXAMPLES)}. Default: auto.",
)
@meaning_options
@click.option(
    "--top", metavar="N", type=click.IntRange(min=1), help="Labels for each row, a line each. Default: 1."
)
@click.option("--min", "least", metavar="S", type=Share(), help="Leave the label blank below this score.")
@click.option("--calibrate", is_flag=True, help="Give probabilities as scores. Those of auto always are.")
@click.option(
    "--precision",
    metavar="P",
    type=Share(),
    help="Label only the surest rows, so that at least this share is right.",
)
@click.option(
    "--reject",
    metavar="S",
    type=Share(),
    help="Leave blank the texts that fit no class, and with them this share of those that fit one.",
)
@click.option("--why", is_flag=True, help="Add a column with the evidence for each label.")
@click.option(
    "--ask", metavar="N", type=click.IntRange(min=1), help="Output the N rows most worth labeling next."
)
@click.option(
    "--save-model", metavar="FILE", help="Keep the classifier in this file. TEST may then be left out."
)
@click.option(
    "--include-texts",
    is_flag=True,
    help="Put the examples and the background in that file, for all to read. Some methods need them.",
)
@click.option("--model", metavar="FILE", help="Apply a saved classifier. TRAIN is then left out.")
@show_query_option
@output_options
@file_options
@threads_option
@quiet_option
def classify(
    train: str,
    test: str | None,
    background: tuple[str, ...],
    text: tuple[str, ...],
    label: str,
    k: int,
    db: str | None,
    more: tuple[str, ...],
    multi_label: str | None,
    titles_file: str | None,
    pairs: list[tuple[str, str]],
    described: list[tuple[str, str]],
    method: str,
    meaning: bool | str,
    top: int | None,
    least: float | None,
    calibrate: bool,
    precision: float | None,
    reject: float | None,
    why: bool,
    ask: int | None,
    save_model: str | None,
    include_texts: bool,
    model: str | None,
    show_query: bool,
    format: str | None,
    output: str | None,
    threads: int | None,
    quiet: bool,
    **reading: tuple[str, ...],
) -> None:
    """Output each row of TEST, in order, with the label that the examples in TRAIN suggest.

    It adds the columns `predicted`, `source` (the step that decided) and `score`. An option for reading,
    such as --skip 2, holds for all the files; --skip test=2 is for one.

    \b
    Examples:
      whirl classify tickets.csv inbox.csv --text subject --text body --label team
      whirl classify few.csv new.csv --titles names.csv --background archive.csv
      whirl classify papers.csv new.csv --background abstracts/ --min 0.6 --why -o labeled.xlsx
      whirl classify tickets.csv inbox.csv --ask 50 -o round1.xlsx
      whirl classify tickets.csv --more round1.xlsx --save-model teams.model
      whirl classify --model teams.model inbox.csv --precision 0.95
    """
    _check_usage(click.get_current_context())
    require_background([method], background)
    refuse_query_to_file(show_query, output)
    paths = {"Train": train, "Test": test, **background_paths(background), **more_paths(more)}
    if model is not None:
        # With no TRAIN, the one argument is the file to label.
        paths = {"Test": train}
    progress = ProgressBar(quiet)
    require_one_stdin(*paths.values(), titles_file)
    with exit_on_interrupt(progress.stop), exit_on_fault():
        inputs = list(filter(None, [*paths.values(), titles_file, db, model]))
        destination = Destination(output, format, inputs, label)
        if save_model is not None:
            check_model_path(save_model, inputs, destination)
        with progress, running(threads, progress):
            from whirl.classification import saving
            from whirl.classification.classifier import Classifier
            from whirl.classification.inputs.tables import TEXT, examples_in
            from whirl.classification.inputs.training import Settings
            from whirl.classification.labeling import Labeling, LabelOptions
            from whirl.classification.program import program_for

            classifier = None if model is None else saving.load(model)
            usual = [TEXT] if classifier is None else classifier.columns
            titles, for_texts = read_titles(titles_file, pairs, described, reading, progress)
            texts = read_texts(paths, text, db, for_texts, progress, usual, spooled=None if ask else "Test")
            if show_query:
                tables = examples_in(texts, "Train", label, None), texts["Test"], texts.get("Background")
                program = program_for(*tables, method, k, top or 1, least or 0)
                progress.stop(patience=None)
                show_program(program)
                return
            if classifier is None:
                settings = Settings(method, k, meaning)
                classifier = Classifier.from_tables(settings, texts, label, multi_label, titles)
            if save_model is not None:
                saving.save(classifier, save_model, include_texts)
            options = LabelOptions(top, least, why, calibrate, precision, reject)
            # It labels the rows only as they are written out.
            labeling = Labeling(classifier, texts["Test"], options) if "Test" in texts else None
            as_csv = destination.format in ("csv", "tsv")
            questions = labeling.questions(ask, label, as_csv) if labeling and ask else None
        if questions is not None:
            destination.send([questions], progress)
        elif labeling is not None:
            with running(threads, progress):
                destination.stream(labeling.result, labeling.batches, progress)
        if quiet:
            return
        if save_model is not None:
            classes = counted(len(classifier.classes), "label")
            classes += ", with its texts," if include_texts else ""
            click.echo(f"saved a classifier of {classes} in {printable(shown(save_model))}", err=True)
        if labeling is not None and questions is None:
            _sum_up(labeling)
        show_notices(questions.notices if questions is not None else (labeling or classifier).notices)


def _check_usage(context: click.Context) -> None:
    flags = {str(option.name): max(option.opts, key=len) for option in context.command.params}
    given = {name for name in flags if context.get_parameter_source(name) != ParameterSource.DEFAULT}
    for name, others in _EXCLUDED.items():
        if name in given and (other := next(filter(given.__contains__, others), None)):
            raise click.UsageError(f"{flags[other]} does not go with {flags[name]}")
    if "include_texts" in given and "save_model" not in given:
        raise click.UsageError("--include-texts needs --save-model")
    if "described" in given and not given & {"titles_file", "pairs"}:
        raise click.UsageError("--describe needs --titles or --title")
    if "model" in given and "test" in given:
        raise click.UsageError("--model takes the place of TRAIN: give only the file to label")
    if not given & {"model", "test"}:
        if "save_model" not in given:
            raise click.UsageError("Missing argument 'TEST'.")
        if other := next(
            filter(given.__contains__, [*_FOR_LABELING, "calibrate", "ask", "output", "format"]), None
        ):
            raise click.UsageError(f"{flags[other]} needs TEST; or give it later, with --model")


def _sum_up(labeling: "Labeling") -> None:
    counts = [
        f"{count:,} {'' if source == 'rejected' else 'by '}{source}"
        for source, count in sorted(labeling.sources.items())
    ]
    headline = ": ".join(filter(None, [counted(labeling.tally.total, "row"), ", ".join(counts)]))
    headline += f"; {labeling.unsure:,} left blank" if labeling.unsure else ""
    show_summary(headline, labeling.tally.counts.tolist(), "best score")
