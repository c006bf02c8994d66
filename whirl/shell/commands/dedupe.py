"""`whirl dedupe`: group the duplicates in one or more files."""

from typing import Any

import click

from whirl.shell.matching import comparison_options, review_options, run_matching
from whirl.shell.options import output_options, quiet_option, threads_option
from whirl.shell.scheduler_option import scheduler_option
from whirl.shell.task_options import Share, file_options, meaning_options, show_query_option, typed_texts


@click.command(short_help="Group the duplicates in one or more files.")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@comparison_options("COL")
@click.option(
    "--min",
    metavar="S",
    type=Share(),
    help="The least score that links two rows, up to 1. Default: 0.5; by formula, 0.8.",
)
@click.option("--source", metavar="COL", help="The column that names each row's source. Default: recognised.")
@click.option(
    "--unique",
    metavar="SOURCE",
    multiple=True,
    callback=typed_texts,
    help="A source that has no duplicates of its own. Repeatable.",
)
@click.option("--db", metavar="DIR", help="A database. FILE may then name one of its relations.")
@meaning_options
@review_options(is_join=False)
@show_query_option
@output_options
@file_options
@threads_option
@scheduler_option
@quiet_option
def dedupe(files: tuple[str, ...], **given: Any) -> None:
    """Output every row of FILE, in order, with its group, the group's size and representative, and a score.

    It learns what each column is worth, and a row's score is the probability that it is the same thing as
    the representative. With one --on column, or with --similarity or --weight, a formula scores instead.
    Several files are stacked, and their columns paired.

    \b
    Examples:
      whirl dedupe customers.csv
      whirl dedupe customers.csv --ask 20 -o questions.xlsx
      whirl dedupe customers.csv --answers questions.xlsx --merge -o clean.csv
      whirl dedupe crm.csv billing.xlsx --unique billing
      whirl dedupe customers.csv --on name
      whirl dedupe customers.xlsx --on name --on street --exact zip --min 0.7 -o groups.xlsx
    """
    if given["min"] == 0:
        raise click.BadParameter("0 would link nearly all rows; give a score such as 0.8", param_hint="--min")
    run_matching(files, given, link_only=False)
