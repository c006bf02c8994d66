"""`whirl classify`: label the rows of a file from labeled examples."""

import click

from whirl.errors import counted
from whirl.shell.classifier_options import (
    background_paths,
    classifier_options,
    read_texts,
    require_background,
    running,
)
from whirl.shell.exits import exit_on_fault
from whirl.shell.interrupts import exit_on_interrupt
from whirl.shell.messages import show_notices
from whirl.shell.options import output_options, quiet_option, threads_option
from whirl.shell.output import Destination
from whirl.shell.progress import ProgressBar
from whirl.shell.reports import show_program, show_summary
from whirl.shell.task_options import Share, file_options, refuse_query_to_file, show_query_option
from whirl.tasks.classification.methods import METHODS


@click.command(short_help="Label each row of a file, from labeled examples.")
@click.argument("train")
@click.argument("test")
@classifier_options
@click.option(
    "--method",
    metavar="M",
    type=click.Choice(list(METHODS), case_sensitive=False),
    default="auto",
    help=f"One of {', '.join(METHODS)}. Default: auto.",
)
@click.option(
    "--top",
    metavar="N",
    type=click.IntRange(min=1),
    default=1,
    help="Labels for each row, a line each. Default: 1.",
)
@click.option(
    "--min", "least", metavar="S", type=Share(), default=0.0, help="Leave the label blank below this score."
)
@click.option("--why", is_flag=True, help="Add a column with the evidence for each label.")
@show_query_option
@output_options
@file_options
@threads_option
@quiet_option
def classify(
    train: str,
    test: str,
    background: tuple[str, ...],
    text: tuple[str, ...],
    label: str,
    k: int,
    db: str | None,
    method: str,
    top: int,
    least: float,
    why: bool,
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
      whirl classify tickets.csv inbox.csv --text subject --label team
      whirl classify titles.csv new.csv --background abstracts/ --min 0.6 --why -o labeled.xlsx
      whirl classify titles.csv new.csv --background abstracts.txt --method dis --show-query
    """
    require_background([method], background)
    refuse_query_to_file(show_query, output)
    paths, progress = {"Train": train, "Test": test, **background_paths(background)}, ProgressBar(quiet)
    with exit_on_interrupt(progress.stop), exit_on_fault():
        destination = Destination(output, format, [*paths.values(), db])
        with progress, running(threads, progress):
            from whirl.tasks.classification.classify import Classification
            from whirl.tasks.learning.tables import Labeled

            texts = read_texts(paths, text, db, reading, progress)
            examples = Labeled(texts["Train"], label)
            job = Classification(examples, texts["Test"], texts.get("Background"), method, k, top, least, why)
            result = None if show_query else job.result()
        if result is None:
            show_program(job.program)
            return
        destination.send([result], progress)
        if not quiet:
            counts = [f"{count:,} by {source}" for source, count in job.sources.items()]
            headline = ": ".join(filter(None, [counted(job.tally.total, "row"), ", ".join(counts)]))
            headline += f"; {job.unsure:,} left blank" if job.unsure else ""
            show_summary(headline, job.tally.counts.tolist(), "best score")
            show_notices(result.notices)
