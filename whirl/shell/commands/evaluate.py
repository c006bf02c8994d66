"""`whirl evaluate`: compare classifiers on labeled rows."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

import click

from whirl.classification.evaluation import curves
from whirl.classification.methods import FROM_EXAMPLES
from whirl.errors import printable
from whirl.formats.atomic import all_or_none
from whirl.formats.overwriting import refuse_to_overwrite
from whirl.reports.page import check_page
from whirl.shell.classifier_options import (
    background_paths,
    example_options,
    more_paths,
    read_texts,
    require_background,
    running,
    text_options,
)
from whirl.shell.exits import exit_on_fault, exit_on_interrupt
from whirl.shell.messages import show_notices
from whirl.shell.options import file_options, meaning_options, output_options, quiet_option, threads_option
from whirl.shell.output import Destination, as_wrong_usage
from whirl.shell.progress import ProgressBar

_Command = TypeVar("_Command", bound=Callable[..., Any])

_ERRORS = ["classes", "confusions", "coverage", "mislabeled"]
_TABLES = ["methods", *_ERRORS]


def _list_option(flag: str, name: str, kind: Any, **settings: Any) -> Callable[[_Command], _Command]:
    """Its values are parted by commas, or given by repeating it."""

    def split(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[Any]:
        items = (item.strip().removesuffix("%") for value in given for item in value.split(","))
        return list(dict.fromkeys(kind.convert(item, option, context) for item in items))

    return click.option(flag, name, multiple=True, callback=split, **settings)


@click.command(short_help="Measure classifiers, and what a background adds.")
@click.argument("labeled")
@click.option("--test", metavar="FILE", help="Labeled rows to test on, instead of cross-validation.")
@text_options
@example_options
@meaning_options
@_list_option(
    "--method",
    "methods",
    click.Choice(list(FROM_EXAMPLES), case_sensitive=False),
    metavar="M,...",
    help=f"To compare with nn: {', '.join(FROM_EXAMPLES)}."
    " Default: svm, auto; with a background also bg, dis, em.",
)
@_list_option(
    "--percent",
    "percentages",
    click.IntRange(1, 100),
    metavar="P,...",
    help="Shares of the training rows to learn from. Default: 20,40,60,80,100.",
)
@_list_option(
    "--per-class", "per_class", click.IntRange(1, 10**9), metavar="N,...", help="Or examples for each class."
)
@click.option(
    "--folds",
    metavar="N",
    type=click.IntRange(2, 10**6),
    default=5,
    help="Default: 5. With --test, random draws of the training rows.",
)
@click.option(
    "--words", metavar="N", type=click.IntRange(min=1), help="Cut labeled texts to their first N words."
)
@click.option("--seed", metavar="N", type=click.IntRange(min=0), help="For the shuffle. Default: 0.")
@click.option("--in-order", is_flag=True, help="Do not shuffle: row i goes to fold i mod N.")
@click.option(
    "--compare-backgrounds", is_flag=True, help="Try each --background by itself, as well as all together."
)
@_list_option(
    "--show",
    "shown",
    click.Choice([*_TABLES, "errors"], case_sensitive=False),
    metavar="T,...",
    help=f"The tables to output: methods (the default), {', '.join(_ERRORS)}; or errors, for those four.",
)
@click.option("--report", metavar="FILE", help="Also write all of them as a web page: .html.")
@click.option("--plot", metavar="FILE", help="Also draw the learning curves: .png, .svg or .pdf.")
@output_options
@file_options
@threads_option
@quiet_option
def evaluate(
    labeled: str,
    test: str | None,
    background: tuple[str, ...],
    text: tuple[str, ...],
    label: str,
    k: int,
    db: str | None,
    more: tuple[str, ...],
    multi_label: str | None,
    meaning: bool | str,
    methods: list[str],
    percentages: list[int],
    per_class: list[int],
    folds: int,
    words: int | None,
    seed: int | None,
    in_order: bool,
    compare_backgrounds: bool,
    shown: list[str],
    report: str | None,
    plot: str | None,
    format: str | None,
    output: str | None,
    threads: int | None,
    quiet: bool,
    **reading: tuple[str, ...],
) -> None:
    """Does this background help, and how many labels are needed? Try methods on the rows of LABELED.

    For each training size and method it outputs the accuracy, the macro-F1, the gain in accuracy on `nn`,
    and the p-value of a paired t-test of that gain over the folds. --show errors tells where `auto`, or
    the first --method, goes wrong.

    \b
    Examples:
      whirl evaluate titles.csv --background abstracts/ --plot curves.png
      whirl evaluate train.csv --test test.csv --method svm,auto --per-class 1,2,5,10
      whirl evaluate tickets.csv --show errors
      whirl evaluate tickets.csv --show mislabeled -o check.xlsx --report report.html
    """
    require_background(methods, background)
    if percentages and per_class:
        raise click.UsageError("give --percent or --per-class, not both")
    if in_order and seed is not None:
        raise click.UsageError("--in-order does not shuffle, so it takes no --seed")
    if compare_backgrounds and len(set(background)) < 2:
        raise click.UsageError("--compare-backgrounds needs --background two or more times")
    tables = [
        name for name in _TABLES if name in (shown or ["methods"]) or ("errors" in shown and name in _ERRORS)
    ]
    if len(tables) > 1 and output not in (None, "-"):
        raise click.UsageError(f"-o takes one table, but --show names {len(tables)}; --report holds them all")
    paths = {"Labeled": labeled, "Test": test, **background_paths(background), **more_paths(more)}
    progress = ProgressBar(quiet)
    with exit_on_interrupt(progress.stop), exit_on_fault():
        destination = Destination(output, format, [*paths.values(), db])
        for flag, path, check in [("--plot", plot, curves.check_plot), ("--report", report, check_page)]:
            if path is not None:
                destination.refuse_as(flag, path)
                with as_wrong_usage():
                    check(path)
                    refuse_to_overwrite(path, filter(None, [*paths.values(), db]))
        with progress, running(threads, progress):
            from whirl.classification.evaluation.comparison import FRACTIONS
            from whirl.classification.evaluation.evaluation import Evaluation, EvaluationOptions
            from whirl.classification.evaluation.report import report_of
            from whirl.reports.evaluation import write_evaluation_report

            options = EvaluationOptions(
                label,
                multi_label,
                methods,
                k,
                meaning,
                compare_backgrounds,
                percentages,
                per_class,
                folds,
                None if in_order else seed or 0,
                words,
            )
            job = Evaluation(read_texts(paths, text, db, reading, progress), options)
            results = list(map(job.table, tables))
            outcomes, page = job.outcomes if plot else None, report_of(job) if report else None
        # With no -o the other files must not wait for the table, whose reader may leave early.
        with all_or_none() if destination.path else nullcontext():
            if plot and outcomes:
                curves.plot(outcomes, plot)
            if report and page:
                write_evaluation_report(page, report)
            # The mislabeled rows bring the user's own columns, which may have any name.
            own = job.labeled.column.source.names if "mislabeled" in tables else []
            destination.send(results, progress, {*FRACTIONS} - {*own})
        if not quiet:
            click.echo("\n".join(map(printable, job.summary(tables))), err=True)
            show_notices(job.notices)
