"""What `join` and `dedupe` share: their options, and the run that heeds them."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import click

from whirl.errors import printable
from whirl.formats.atomic import all_or_none
from whirl.linkage.kinds import registry
from whirl.shell.databases import stored_inputs
from whirl.shell.exits import exit_on_fault
from whirl.shell.interrupts import exit_on_interrupt
from whirl.shell.messages import show_notices
from whirl.shell.options import as_typed
from whirl.shell.output import Destination, as_wrong_usage
from whirl.shell.progress import ProgressBar
from whirl.shell.reports import show_program, show_summary
from whirl.shell.task_options import (
    FILE_OPTIONS,
    Share,
    read_inputs,
    refuse_query_to_file,
    together,
    typed_texts,
)

if TYPE_CHECKING:
    from whirl.jobs.inputs import Input
    from whirl.linkage.pipeline import Pipeline
    from whirl.linkage.result import Matched
    from whirl.linkage.settings import Settings

Command = Callable[..., None]


def _weights(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, float]:
    weights = {}
    for assignment in map(as_typed, given):
        column, _, weight = assignment.rpartition("=")
        if not column:
            raise click.BadParameter(f"write COL=W, not `{printable(assignment)}`")
        weights[column] = Share().convert(weight, option, context)
    return weights


def _kinds(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    assignments = [as_typed(text).rpartition("=") for text in given]
    for column, _, kind in assignments:
        if not column:
            raise click.BadParameter(f"write COL=KIND, not `{printable(kind)}`")
    return {column: kind for column, _, kind in assignments}


def comparison_options(column: str) -> Callable[[Command], Command]:
    """`column` is how the help writes one."""
    columns: dict[str, Any] = {"metavar": column, "multiple": True, "callback": typed_texts}
    return together(
        click.option(
            "--on",
            help="A column to compare: one by formula, several by learning. Repeatable. Default: all.",
            **columns,
        ),
        click.option("--learn", is_flag=True, help="Learn, even from one --on column."),
        click.option(
            "--kind",
            "kinds",
            metavar="COL=KIND",
            multiple=True,
            callback=_kinds,
            help=f"What a column holds, if the guess is wrong: {', '.join(sorted(registry.names()))}.",
        ),
        click.option(
            "--ignore",
            metavar="COL",
            multiple=True,
            callback=typed_texts,
            help="A column that is no evidence. Repeatable.",
        ),
        click.option(
            "--id",
            metavar="COL",
            callback=lambda context, option, text: text and as_typed(text),
            help="The column that names the rows. It is no evidence. Default: recognised.",
        ),
        click.option(
            "--weight",
            "weights",
            metavar="COL=W",
            multiple=True,
            callback=_weights,
            help="Use the formula, with this weight for an --on column, from 0 to 1. "
            "Default: the further columns share 0.3.",
        ),
        click.option("--exact", help="A column that must be equal. Repeatable.", **columns),
        click.option(
            "--similarity",
            metavar="[COL:]OPTIONS",
            multiple=True,
            callback=typed_texts,
            help="Use the formula, with mixed (the default), words, chars, sound, edit, jaro, "
            "near=5, near=2% or near=7days; "
            'also stem=german, stop="inc ltd", synonyms=FILE. Repeat it for single columns: price:near=5.',
        ),
    )


def review_options(is_join: bool) -> Callable[[Command], Command]:
    truth, unit = ("left_id,right_id", "left row") if is_join else ("id,entity", "group")
    earlier = "With --merge, an earlier such output" if is_join else "An earlier output"
    return together(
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
            callback=typed_texts,
            help="The row that --merge takes: commonest, longest, newest:DATECOL, "
            f"source:COL=VALUE,VALUE{', left, right' * is_join}. Repeatable.",
        ),
        click.option("--previous", metavar="FILE", help=f"{earlier}, whose group ids are kept."),
        click.option("--save-model", metavar="FILE", help="Write what was learned, as JSON."),
        click.option("--model", metavar="FILE", help="Use a saved model, in place of learning."),
    )


def run_matching(files: Sequence[str], given: dict[str, Any], link_only: bool) -> None:
    """`given` has the command's options."""
    refuse_query_to_file(given["show_query"], given["output"])
    progress = ProgressBar(given["quiet"])
    with exit_on_interrupt(progress.stop), exit_on_fault():
        with progress, as_wrong_usage():
            from whirl.linkage.settings import Settings

            optional = {"on": given["on"] or None, "answers": list(given["answers"]) or None}
            settings = Settings.among(given | optional, link_only)
        read = [*files, given["db"], settings.model, *settings.files_read]
        destination = Destination(given["output"], given["format"], read)
        with progress:
            from whirl.linkage.pipeline import Pipeline

            pipeline = Pipeline(
                *_inputs(files, settings, given, progress), settings, progress, destination.path
            )
            if not given["show_query"]:
                pipeline.fit()
        if given["show_query"]:
            _show_query(pipeline)
        else:
            _produce(pipeline, destination, progress, given["quiet"])


def _inputs(
    files: Sequence[str], settings: "Settings", given: dict[str, Any], progress: ProgressBar
) -> tuple["Input", "Input"]:
    """The left and the right table. For `dedupe` they are one."""
    from whirl.linkage.schema.sources import source_names, stack

    names = ["Left", "Right"] if settings.link_only else ["Table"] if len(files) == 1 else source_names(files)
    paths, reading = dict(zip(names, files, strict=True)), {name: given[name] for name in FILE_OPTIONS}
    stored = stored_inputs(
        given["db"], {"Right": files[1]} if settings.link_only else paths, settings.threads, progress
    )
    tables = read_inputs(paths, reading, progress, stored, "Left" if settings.is_streamed else None)
    if len(tables) > 1 and not settings.link_only:
        tables = [stack(dict(zip(names, tables, strict=True)), settings.on, settings.exact)]
    return tables[0], tables[-1]


def _show_query(pipeline: "Pipeline") -> None:
    show_program(pipeline.task.program)
    names = ("ask", "review", "truth", "report", "merge", "prefer", "previous", "save_model")
    if flags := [f"--{name.replace('_', '-')}" for name in names if getattr(pipeline.settings, name)]:
        show_notices([f"the program gives the matches alone, without {', '.join(flags)}"])


def _produce(pipeline: "Pipeline", destination: Destination, progress: ProgressBar, quiet: bool) -> None:
    from whirl.linkage.programs.partners import Partners

    task, settings = pipeline.task, pipeline.settings
    scores = task.score_names if isinstance(task, Partners) and not settings.is_merging else ()
    if isinstance(task, Partners) and settings.is_streamed:
        destination.stream(task.result, task.batches, progress, scores)
        if not quiet:
            _show_outcome(pipeline, None, [*task.notices, *pipeline.notices])
        return
    pipeline.review()
    with progress:
        result = pipeline.result(guard=destination.format in ("csv", "tsv"))
    # A pipe that closes early is no reason to take the files back.
    with nullcontext() if destination.path is None else all_or_none():
        pipeline.save()
        destination.send([result], progress, scores)
    if not quiet:
        _show_outcome(pipeline, result, result.notices)
    elif result.quality is not None:
        click.echo(result.quality, err=True)


def _show_outcome(pipeline: "Pipeline", result: "Matched | None", notices: Sequence[str]) -> None:
    task, settings, headline = pipeline.task, pipeline.settings, pipeline.task.headline
    if settings.link_only and task.tally.total < pipeline.schema.left.count and not settings.keep_unmatched:
        headline += " (--keep-unmatched shows them)"
    title = "best score" if settings.link_only else "score"
    show_summary(headline, task.tally.counts.tolist(), title, "" if result is None else result.summary)
    for figure in () if result is None else (result.quality, result.changes):
        if figure is not None:
            click.echo(str(figure), err=True)
    show_notices(notices)
