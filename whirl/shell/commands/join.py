"""`whirl join`: match the rows of two files."""

import sys
from typing import TYPE_CHECKING

import click

from whirl.errors import counted
from whirl.formats.writing import write_file, write_stream
from whirl.shell.databases import stored_inputs
from whirl.shell.exits import exit_on_fault
from whirl.shell.interrupts import exit_on_interrupt
from whirl.shell.messages import show_notices
from whirl.shell.options import output_options, quiet_option, threads_option
from whirl.shell.output import Destination, standard_output
from whirl.shell.progress import ProgressBar
from whirl.shell.reports import show_program, show_summary
from whirl.shell.scheduler_option import scheduler_option
from whirl.shell.task_options import (
    Share,
    criteria_options,
    file_options,
    read_inputs,
    refuse_query_to_file,
    show_query_option,
)

if TYPE_CHECKING:
    from whirl.tasks.matching.join import Join


@click.command(short_help="Find each row's best match in another file.")
@click.argument("left")
@click.argument("right")
@criteria_options("COL[=COL]")
@click.option(
    "--top",
    metavar="K",
    type=click.IntRange(min=1),
    help="Matches for each left row. Default: 1. With --one-to-one, candidates for each.",
)
@click.option(
    "--min",
    "least",
    metavar="S",
    type=Share(),
    help="The least score, from 0 to 1. Default: 0.5; with --on alone, 0.",
)
@click.option("--one-to-one", is_flag=True, help="Use no row twice. The best pairs are settled first.")
@click.option(
    "--keep-unmatched", is_flag=True, help="Also output left rows with no match, with a blank score."
)
@click.option("--db", metavar="DIR", help="A database. RIGHT may then name one of its relations.")
@show_query_option
@output_options
@file_options
@threads_option
@scheduler_option
@quiet_option
def join(
    left: str,
    right: str,
    on: tuple[str, ...],
    weights: dict[str, float],
    exact: tuple[str, ...],
    similarity: tuple[str, ...],
    top: int | None,
    learn: bool,
    kinds: dict[str, str],
    ignore: tuple[str, ...],
    id: str | None,
    least: float | None,
    one_to_one: bool,
    keep_unmatched: bool,
    db: str | None,
    show_query: bool,
    format: str | None,
    output: str | None,
    threads: int | None,
    quiet: bool,
    **reading: tuple[str, ...],
) -> None:
    """For each row of LEFT, in order, output its best match in RIGHT: the columns of both, and a score.

    Without --on, it pairs the files' columns, learns what each is worth, and scores by probability.
    An option for reading, such as --skip 2, holds for both files; --skip right=2 is for one.

    \b
    Examples:
      whirl join customers.csv invoices.xlsx
      whirl join invoices.csv suppliers.csv --on payee=name
      whirl join a.csv b.xlsx --on name --on city --exact country --min 0.6 -o pairs.xlsx
      whirl join a.csv b.csv --on name --one-to-one --keep-unmatched
      whirl join today.csv Firms --db reference --on name
    """
    refuse_query_to_file(show_query, output)
    progress = ProgressBar(quiet)
    with exit_on_interrupt(progress.stop), exit_on_fault():
        destination = Destination(output, format, [left, right, db])
        with progress:
            from whirl.tasks.matching.choices import Choices
            from whirl.tasks.matching.join import Join

            stored = stored_inputs(db, {"Right": right}, threads, progress)
            choices = Choices(on or None, exact, weights, similarity, learn, kinds, ignore, id)
            spooled = None if one_to_one or choices.is_learned else "Left"
            one, other = read_inputs({"Left": left, "Right": right}, reading, progress, stored, spooled)
            job = Join.chosen(choices, one, other, top, least, one_to_one, keep_unmatched)
        if show_query:
            show_program(job.program)
            return
        _send(job, destination, threads, progress)
        if not quiet:
            rows, matched = one.count, job.tally.total
            headline = f"{counted(rows, 'left row')}: {matched:,} matched, {rows - matched:,} unmatched"
            if matched < rows and not keep_unmatched:
                headline += " (--keep-unmatched shows them)"
            show_summary(headline, job.tally.counts.tolist(), "best score", job.summary)
            show_notices(job.notices)


def _send(job: "Join", destination: Destination, threads: int | None, progress: ProgressBar) -> None:
    """Only the table needs the whole answer, to count it. Any other output is written batch by batch."""
    if destination.format == "table":
        with progress:
            result = job.result(threads, progress)
        destination.send([result], progress, job.score_names)
        return
    with progress:
        batches = job.batches(threads, progress)
        if destination.path is not None:
            write_file(batches, destination.path, destination.format, scores=job.score_names)
            return
        if sys.stdout.isatty():
            progress.stop(patience=None)
        write_stream(batches, standard_output(), destination.format, scores=job.score_names)
        sys.stdout.flush()
