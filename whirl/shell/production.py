"""The options of `join` and `dedupe` for work that is done again and again, and the run that heeds them."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from whirl.formats.atomic import all_or_none
from whirl.shell.messages import show_notices
from whirl.shell.options import as_typed
from whirl.shell.output import Destination, as_wrong_usage
from whirl.shell.progress import ProgressBar
from whirl.shell.reports import show_program, show_summary
from whirl.shell.task_options import together

if TYPE_CHECKING:
    from whirl.tasks.matching.choices import Choices
    from whirl.tasks.matching.dedupe import Dedupe
    from whirl.tasks.matching.join import Join
    from whirl.tasks.matching.production.orders import Orders

Command = Callable[..., None]


def production_options(is_join: bool) -> Callable[[Command], Command]:
    """The command gets `model`, and all the others as `orders`."""
    truth, unit = ("left_id,right_id", "left row") if is_join else ("id,entity", "group")
    earlier = "With --merge, an earlier such output" if is_join else "An earlier output"
    options = together(
        click.option(
            "--ask",
            metavar="N",
            type=click.IntRange(min=1),
            help="Output the N pairs whose answers would help most, in place of the result.",
        ),
        click.option(
            "--answers",
            metavar="FILE",
            multiple=True,
            help="Pairs with yes or no in the column `same`, to learn from and obey. Repeatable.",
        ),
        click.option(
            "--review", is_flag=True, help="Ask in the terminal, and add to the last --answers file."
        ),
        click.option(
            "--truth", metavar="FILE", help=f"Known matches, as {truth}: gives precision and recall."
        ),
        click.option(
            "--report", metavar="FILE.html", help="Write a page of the scores and the doubtful pairs."
        ),
        click.option("--merge", is_flag=True, help=f"Output one row for each {unit}."),
        click.option(
            "--prefer",
            metavar="[COL=]RULE",
            multiple=True,
            help="The row that --merge takes: commonest, longest, newest:DATECOL, "
            f"source:COL=VALUE,VALUE{', left, right' * is_join}. Repeatable.",
        ),
        click.option("--previous", metavar="FILE", help=f"{earlier}, whose group ids are kept."),
        click.option("--save-model", metavar="FILE", help="Write what was learned, as JSON."),
        click.option("--model", metavar="FILE", help="Use a saved model, in place of learning."),
    )

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_orders(**given: Any) -> None:
            from whirl.tasks.matching.production.orders import Orders

            given["answers"] = list(given["answers"]) or None
            given["prefer"] = [as_typed(rule) for rule in given["prefer"]]
            with as_wrong_usage():
                orders = Orders(**{name: given.pop(name) for name in Orders.__dataclass_fields__})
            command(orders=orders, **given)

        return options(with_orders)

    return decorate


def produce(
    job: "Dedupe | Join",
    choices: "Choices",
    orders: "Orders",
    destination: Destination,
    threads: int | None,
    progress: ProgressBar,
    show_query: bool,
    quiet: bool,
) -> None:
    from whirl.tasks.matching.production.run import Production

    with progress:
        production = Production(job, choices, orders, threads, progress, destination.path)
        if not show_query:
            production.fit()
    if show_query:
        show_program(production.job.program)
        _tell_what_a_program_omits(orders)
        return
    production.review()
    with progress:
        result = production.result(guard=destination.format in ("csv", "tsv"))
    scores = () if orders.is_merging else getattr(production.job, "score_names", ())
    # A pipe that closes early is no reason to take the files back.
    with nullcontext() if destination.path is None else all_or_none():
        production.save()
        destination.send([result], progress, scores)
    if not quiet:
        show_outcome(production.job, result.notices, result.quality or result.expected, result.changes)
    elif result.quality is not None:
        click.echo(result.quality, err=True)


def _tell_what_a_program_omits(orders: "Orders") -> None:
    names = ("ask", "review", "truth", "report", "merge", "prefer", "previous", "save_model")
    if flags := [f"--{name.replace('_', '-')}" for name in names if getattr(orders, name)]:
        show_notices([f"the program gives the matches alone, without {', '.join(flags)}"])


def show_outcome(job: "Dedupe | Join", notices: Sequence[str], *figures: object) -> None:
    from whirl.tasks.matching.join import Join

    headline, title = job.headline, "score"
    if isinstance(job, Join):
        is_hiding = job.tally.total < job.criteria.left.count and not job.keep_unmatched
        headline, title = headline + " (--keep-unmatched shows them)" * is_hiding, "best score"
    show_summary(headline, job.tally.counts.tolist(), title, job.summary)
    for figure in figures:
        if figure is not None:
            click.echo(str(figure), err=True)
    show_notices(notices)
