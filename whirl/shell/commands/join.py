"""`whirl join`: match the rows of two files."""

from typing import Any

import click

from whirl.shell.matching import comparison_options, review_options, run_matching
from whirl.shell.options import output_options, quiet_option, threads_option
from whirl.shell.scheduler_option import scheduler_option
from whirl.shell.task_options import Share, file_options, meaning_options, show_query_option


@click.command(short_help="Find each row's best match in another file.")
@click.argument("left")
@click.argument("right")
@comparison_options("COL[=COL]")
@click.option(
    "--top",
    metavar="K",
    type=click.IntRange(min=1),
    help="Matches for each left row. Default: 1. With --one-to-one, candidates for each.",
)
@click.option(
    "--min",
    metavar="S",
    type=Share(),
    help="The least score, from 0 to 1. Default: 0.5; by formula, 0.",
)
@click.option("--one-to-one", is_flag=True, help="Use no row twice. The best pairs are settled first.")
@click.option(
    "--keep-unmatched", is_flag=True, help="Also output left rows with no match, with a blank score."
)
@click.option("--db", metavar="DIR", help="A database. RIGHT may then name one of its relations.")
@meaning_options
@review_options(is_join=True)
@show_query_option
@output_options
@file_options
@threads_option
@scheduler_option
@quiet_option
def join(left: str, right: str, **given: Any) -> None:
    """For each row of LEFT, in order, output its best match in RIGHT: the columns of both, and a score.

    It pairs the files' columns, learns what each is worth, and scores by probability. With one --on
    column, or with --similarity or --weight, a formula scores instead.
    An option for reading, such as --skip 2, holds for both files; --skip right=2 is for one.

    \b
    Examples:
      whirl join customers.csv invoices.xlsx
      whirl join invoices.csv suppliers.csv --on payee=name
      whirl join a.csv b.xlsx --on name --on city --exact country --min 0.6 -o pairs.xlsx
      whirl join a.csv b.csv --on name --one-to-one --keep-unmatched
      whirl join today.csv Firms --db reference --on name
    """
    run_matching([left, right], given, link_only=True)
