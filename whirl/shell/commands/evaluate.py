"""`whirl evaluate`: compare classifiers on labeled rows."""

import os
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any, TypeVar

import click

from whirl.errors import WhirlError
from whirl.formats.atomic import all_or_none
from whirl.formats.writing import refuse_to_overwrite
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
from whirl.shell.task_options import file_options
from whirl.tasks.classification import curves
from whirl.tasks.classification.methods import METHODS

_Command = TypeVar("_Command", bound=Callable[..., Any])

_PERCENTAGES = [20, 40, 60, 80, 100]


def _list_option(flag: str, name: str, kind: Any, **settings: Any) -> Callable[[_Command], _Command]:
    """Its values are parted by commas, or given by repeating it."""

    def split(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[Any]:
        items = (item.strip().removesuffix("%") for value in given for item in value.split(","))
        return list(dict.fromkeys(kind.convert(item, option, context) for item in items))

    return click.option(flag, name, multiple=True, callback=split, **settings)


@click.command(short_help="Measure classifiers, and what a background adds.")
@click.argument("labeled")
@click.option("--test", metavar="FILE", help="Labeled rows to test on, instead of cross-validation.")
@classifier_options
@_list_option(
    "--method",
    "methods",
    click.Choice(list(METHODS), case_sensitive=False),
    metavar="M,...",
    help=f"To compare with nn: {', '.join(METHODS)}. Default: svm, auto; with a background also bg, dis, em.",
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
    methods: list[str],
    percentages: list[int],
    per_class: list[int],
    folds: int,
    words: int | None,
    seed: int | None,
    in_order: bool,
    plot: str | None,
    format: str | None,
    output: str | None,
    threads: int | None,
    quiet: bool,
    **reading: tuple[str, ...],
) -> None:
    """Does this background help, and how many labels are needed? Try methods on the rows of LABELED.

    For each training size and method it outputs the accuracy, the macro-F1, the gain in accuracy on `nn`,
    and the p-value of a paired t-test of that gain over the folds.

    \b
    Examples:
      whirl evaluate titles.csv --background abstracts/ --plot curves.png
      whirl evaluate train.csv --test test.csv --method svm,auto --per-class 1,2,5,10
    """
    require_background(methods, background)
    if percentages and per_class:
        raise click.UsageError("give --percent or --per-class, not both")
    if in_order and seed is not None:
        raise click.UsageError("--in-order does not shuffle, so it takes no --seed")
    paths, progress = {"Labeled": labeled, "Test": test, **background_paths(background)}, ProgressBar(quiet)
    with exit_on_interrupt(progress.stop), exit_on_fault():
        destination = Destination(output, format, [*paths.values(), db])
        if plot is not None:
            plot = os.path.expanduser(plot)
            _check_plot(plot, output, filter(None, paths.values()))
        with progress, running(threads, progress):
            from whirl.tasks.classification.evaluate import FRACTIONS, Evaluation, report_of, verdicts
            from whirl.tasks.classification.trials import Size
            from whirl.tasks.learning.tables import Labeled

            texts = read_texts(paths, text, db, reading, progress)
            job = Evaluation(
                Labeled(texts["Labeled"], label),
                Labeled(texts["Test"], label) if "Test" in texts else None,
                texts.get("Background"),
                methods,
                [
                    Size(amount, bool(per_class))
                    for amount in sorted(per_class or percentages or _PERCENTAGES)
                ],
                folds,
                None if in_order else seed or 0,
                words,
                k,
            )
            outcomes = job.run()
        # With no -o the plot must not wait for the table, whose reader may leave early.
        with all_or_none() if destination.path else nullcontext():
            if plot is not None:
                curves.plot(outcomes, plot)
            destination.send([report_of(outcomes)], progress, FRACTIONS)
        if not quiet:
            click.echo("\n".join(verdicts(outcomes)), err=True)
            show_notices(job.notices)


def _check_plot(plot: str, output: str | None, inputs: Iterable[str]) -> None:
    if output is not None and os.path.realpath(os.path.expanduser(output)) == os.path.realpath(plot):
        raise click.UsageError("--plot and -o name the same file")
    try:
        curves.check_plot(plot)
        refuse_to_overwrite(plot, inputs)
    except WhirlError as error:
        raise click.UsageError(str(error)) from None
