"""`whirl dedupe`: group the duplicates in a file."""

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


@click.command(short_help="Group the duplicates in a file.")
@click.argument("file")
@criteria_options("COL")
@click.option(
    "--min",
    "least",
    metavar="S",
    type=Share(),
    help="The least score that links two rows, up to 1. Default: 0.5; with --on alone, 0.8.",
)
@click.option("--db", metavar="DIR", help="A database. FILE may then name one of its relations.")
@meaning_options
@production_options(is_join=False)
@show_query_option
@output_options
@file_options
@threads_option
@scheduler_option
@quiet_option
def dedupe(
    file: str,
    on: tuple[str, ...],
    weights: dict[str, float],
    exact: tuple[str, ...],
    similarity: tuple[str, ...],
    meaning: bool | str,
    learn: bool,
    kinds: dict[str, str],
    ignore: tuple[str, ...],
    id: str | None,
    model: str | None,
    orders: "Orders",
    least: float | None,
    db: str | None,
    show_query: bool,
    format: str | None,
    output: str | None,
    threads: int | None,
    quiet: bool,
    **reading: tuple[str, ...],
) -> None:
    """Output every row of FILE, in order, with its group, the group's size and representative, and a score.

    Without --on, it learns what each column is worth, and a row's score is the probability that it is the
    same thing as the representative. With --on alone, it is their similarity in the first such column.

    \b
    Examples:
      whirl dedupe customers.csv
      whirl dedupe customers.csv --ask 20 -o questions.xlsx
      whirl dedupe customers.csv --answers questions.xlsx --merge -o clean.csv
      whirl dedupe customers.csv --on name
      whirl dedupe customers.xlsx --on name --on street --exact zip --min 0.7 -o groups.xlsx
    """
    if least == 0:
        raise click.BadParameter("0 would link nearly all rows; give a score such as 0.8", param_hint="--min")
    refuse_query_to_file(show_query, output)
    progress = ProgressBar(quiet)
    with exit_on_interrupt(progress.stop), exit_on_fault():
        destination = Destination(output, format, [file, db, model, *orders.files])
        with progress:
            from whirl.tasks.matching.choices import Choices
            from whirl.tasks.matching.dedupe import Dedupe

            stored = stored_inputs(db, {"Table": file}, threads, progress)
            [rows] = read_inputs({"Table": file}, reading, progress, stored)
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
            job = Dedupe.chosen(choices, rows, least)
        if choices.is_learned or orders.are_any:
            produce(job, choices, orders, destination, threads, progress, show_query, quiet)
        elif show_query:
            show_program(job.program)
        else:
            with progress:
                result = job.result(threads, progress)
            destination.send([result], progress)
            if not quiet:
                show_outcome(job, result.notices)
