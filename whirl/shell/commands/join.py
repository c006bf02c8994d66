"""`whirl join`: match the rows of two files."""

from functools import partial
from typing import TYPE_CHECKING

import click

from whirl.shell.databases import stored_inputs
from whirl.shell.exits import exit_on_fault
from whirl.shell.interrupts import exit_on_interrupt
from whirl.shell.options import output_options, quiet_option, threads_option
from whirl.shell.output import Destination
from whirl.shell.production import produce, production_options, show_outcome
from whirl.shell.progress import ProgressBar
from whirl.shell.reports import show_program
from whirl.shell.scheduler_option import scheduler_option
from whirl.shell.task_options import (
    Share,
    criteria_options,
    file_options,
    meaning_options,
    read_inputs,
    refuse_query_to_file,
    show_query_option,
)

if TYPE_CHECKING:
    from whirl.tasks.matching.production.orders import Orders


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
@meaning_options
@production_options(is_join=True)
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
    meaning: bool | str,
    learn: bool,
    kinds: dict[str, str],
    ignore: tuple[str, ...],
    id: str | None,
    model: str | None,
    orders: "Orders",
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
        destination = Destination(output, format, [left, right, db, model, *orders.files])
        with progress:
            from whirl.tasks.matching.choices import Choices
            from whirl.tasks.matching.join import Join

            stored = stored_inputs(db, {"Right": right}, threads, progress)
            choices = Choices(
                on or None,
                exact,
                weights,
                similarity,
                learn or orders.need_learning,
                kinds,
                ignore,
                id,
                model,
                meaning,
            )
            spooled = None if one_to_one or choices.is_learned or orders.are_any else "Left"
            one, other = read_inputs({"Left": left, "Right": right}, reading, progress, stored, spooled)
            job = Join.chosen(choices, one, other, top, least, one_to_one, keep_unmatched)
        if choices.is_learned or orders.are_any:
            produce(job, choices, orders, destination, threads, progress, show_query, quiet)
        elif show_query:
            show_program(job.program)
        else:
            whole, batches = partial(job.result, threads, progress), partial(job.batches, threads, progress)
            destination.stream(whole, batches, progress, job.score_names)
            if not quiet:
                show_outcome(job, job.notices)
