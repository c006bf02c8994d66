"""`whirl dedupe` and `whirl join`."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import click

from whirl.errors import counted
from whirl.formats.atomic import all_or_none
from whirl.linkage.kinds import registry
from whirl.shell.databases import stored_inputs
from whirl.shell.exits import exit_on_fault, exit_on_interrupt
from whirl.shell.messages import show_notices, show_program, show_summary
from whirl.shell.options import (
    FILE_OPTIONS,
    Share,
    as_typed,
    by_column,
    file_options,
    meaning_options,
    output_options,
    quiet_option,
    read_inputs,
    refuse_query_to_file,
    repeatable,
    scheduler_option,
    show_query_option,
    threads_option,
    together,
)
from whirl.shell.output import Destination, as_wrong_usage, show_explanation, show_why, wants_json
from whirl.shell.progress import ProgressBar

if TYPE_CHECKING:
    from whirl.jobs.inputs import Input
    from whirl.linkage.pipeline import Pipeline
    from whirl.linkage.result import Matched
    from whirl.linkage.settings import MatchSettings


def _comparison_options(column: str) -> Callable[[Any], Any]:
    """`column` is how the help writes one."""
    return together(
        repeatable(
            "--on",
            column,
            "A column to compare: one by formula, several by learning. Repeatable. Default: all.",
        ),
        click.option("--learn", is_flag=True, help="Learn, even from one --on column."),
        click.option(
            "--kind",
            "kinds",
            metavar="COL=KIND",
            multiple=True,
            callback=by_column,
            help=f"What a column holds, if the guess is wrong: {', '.join(sorted(registry.names()))}.",
        ),
        repeatable("--ignore", "COL", "A column that is no evidence. Repeatable."),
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
            callback=by_column,
            help="Use the formula, with this weight for an --on column, from 0 to 1. "
            "Default: the further columns share 0.3.",
        ),
        repeatable("--exact", column, "A column that must be equal. Repeatable."),
        repeatable(
            "--similarity",
            "[COL:]OPTIONS",
            "Use the formula, with mixed (the default), words, chars, sound, edit, jaro, "
            "near=5, near=2% or near=7days; "
            'also stem=german, stop="inc ltd", synonyms=FILE. Repeat it for single columns: price:near=5.',
        ),
    )


def _further_options(is_join: bool) -> Callable[[Any], Any]:
    truth, unit = ("left_id,right_id", "left row") if is_join else ("id,entity", "group")
    earlier = "With --merge, an earlier such output" if is_join else "An earlier output"
    return together(
        meaning_options,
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
        repeatable(
            "--prefer",
            "[COL=]RULE",
            "The row that --merge takes: commonest, longest, newest:DATECOL, "
            f"source:COL=VALUE,VALUE{', left, right' if is_join else ''}. Repeatable.",
        ),
        click.option("--previous", metavar="FILE", help=f"{earlier}, whose group ids are kept."),
        click.option("--save-model", metavar="FILE", help="Write what was learned, as JSON."),
        click.option("--model", metavar="FILE", help="Use a saved model, in place of learning."),
        click.option("--why", is_flag=True, help="Print how each row got its score, in place of the rows."),
        click.option(
            "--why-not",
            metavar="LEFT RIGHT" if is_join else "ROW ROW",
            nargs=2,
            multiple=True,
            callback=lambda context, option, pairs: [tuple(map(as_typed, pair)) for pair in pairs],
            help="Print what kept two rows apart. Give each row's id, or a cell of its own. Repeatable.",
        ),
        show_query_option,
        output_options,
        file_options,
        threads_option,
        scheduler_option,
        quiet_option,
    )


@click.command(short_help="Group the duplicates in one or more files.")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@_comparison_options("COL")
@click.option(
    "--min",
    metavar="S",
    type=Share(),
    help="The least score that links two rows, up to 1. Default: 0.5; by formula, 0.8.",
)
@click.option("--source", metavar="COL", help="The column that names each row's source. Default: recognised.")
@repeatable("--unique", "SOURCE", "A source that has no duplicates of its own. Repeatable.")
@click.option("--db", metavar="DIR", help="A database. FILE may then name one of its relations.")
@_further_options(is_join=False)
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
    _run(files, given, link_only=False)


@click.command(short_help="Find each row's best match in another file.")
@click.argument("left")
@click.argument("right")
@_comparison_options("COL[=COL]")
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
@_further_options(is_join=True)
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
    _run([left, right], given, link_only=True)


def _run(files: Sequence[str], given: dict[str, Any], link_only: bool) -> None:
    """`given` has the command's options."""
    refuse_query_to_file(given["show_query"], given["output"])
    progress, explains = ProgressBar(given["quiet"]), given["why"] or bool(given["why_not"])
    as_json = explains and wants_json(given["format"], given["output"])
    with exit_on_interrupt(progress.stop), exit_on_fault():
        with progress, as_wrong_usage():
            from whirl.linkage.settings import MatchSettings

            optional = {"on": given["on"] or None, "answers": list(given["answers"]) or None}
            settings = MatchSettings.among(given | optional, link_only)
        read = [*files, given["db"], settings.model, *settings.files_read]
        destination = Destination(given["output"], given["format"], read)
        with progress:
            from whirl.linkage.pipeline import Pipeline
            from whirl.linkage.programs.join import JoinProgram
            from whirl.support import runtime

            is_streamed = settings.is_streamed and not explains
            is_spread = settings.is_spreadable and runtime.current().backend is not None and len(files) == 1
            is_spread &= not explains and destination.format != "table"
            tables = _inputs(files, settings, given, progress, is_streamed or is_spread)
            pipeline = Pipeline(*tables, settings, progress, destination.path)
            for pair in given["why_not"]:
                pipeline.explainer.rows_named(*pair)
        if given["show_query"]:
            _show_query(pipeline, given)
            return
        if is_streamed and isinstance(task := pipeline.task, JoinProgram):
            destination.stream(task.result, task.batches, progress, task.score_names)
            result, notices = None, [*task.notices, *pipeline.notices]
        elif pipeline.schema.left.spool is not None:
            with progress:
                batches = pipeline.batches()
            with nullcontext() if destination.path is None else all_or_none():
                pipeline.save()
                destination.stream(pipeline.result, lambda: batches, progress)
            result, notices = None, pipeline.findings.notices if pipeline.findings else []
        else:
            result = _produce(pipeline, destination, progress, shows_rows=not explains)
            notices = result.notices + (show_why([result], as_json) if given["why"] else [])
            for pair in given["why_not"]:
                show_explanation(result.why_not(*pair), as_json)
        if not given["quiet"]:
            _show_outcome(pipeline, result, notices)
        elif result is not None and result.quality is not None:
            click.echo(result.quality, err=True)


def _inputs(
    files: Sequence[str],
    settings: "MatchSettings",
    given: dict[str, Any],
    progress: ProgressBar,
    is_spooled: bool,
) -> tuple["Input", "Input"]:
    """The left and the right table. For `dedupe` they are one."""
    from whirl.linkage.schema.sources import source_names, stack

    names = ["Left", "Right"] if settings.link_only else ["Table"] if len(files) == 1 else source_names(files)
    paths, reading = dict(zip(names, files, strict=True)), {name: given[name] for name in FILE_OPTIONS}
    stored = stored_inputs(
        given["db"], {"Right": files[1]} if settings.link_only else paths, settings.threads, progress
    )
    tables = read_inputs(paths, reading, progress, stored, names[0] if is_spooled else None)
    if len(tables) > 1 and not settings.link_only:
        tables = [stack(dict(zip(names, tables, strict=True)), settings.on, settings.exact)]
    return tables[0], tables[-1]


def _show_query(pipeline: "Pipeline", given: dict[str, Any]) -> None:
    show_program(pipeline.task.program)
    names = (
        "ask",
        "review",
        "truth",
        "report",
        "merge",
        "prefer",
        "previous",
        "save_model",
        "why",
        "why_not",
    )
    if flags := [f"--{name.replace('_', '-')}" for name in names if given[name]]:
        show_notices([f"the program gives the matches alone, without {', '.join(flags)}"])


def _produce(
    pipeline: "Pipeline", destination: Destination, progress: ProgressBar, shows_rows: bool
) -> "Matched":
    """A file gets the rows in any case."""
    with progress:
        pipeline.fit()
    pipeline.review()
    with progress:
        result = pipeline.result(guard=destination.format in ("csv", "tsv"))
    # A pipe that closes early is no reason to take the files back.
    with nullcontext() if destination.path is None else all_or_none():
        pipeline.save()
        if shows_rows or destination.path is not None:
            destination.send(
                [result], progress, () if pipeline.settings.is_merging else pipeline.task.score_names
            )
    return result


def _show_outcome(pipeline: "Pipeline", result: "Matched | None", notices: Sequence[str]) -> None:
    task, settings, headline = pipeline.task, pipeline.settings, pipeline.task.headline
    if settings.link_only and task.tally.total < pipeline.schema.left.count and not settings.keep_unmatched:
        headline += " (--keep-unmatched shows them)"
    if settings.link_only and not settings.threshold and settings.min is None:
        headline += "; with no --min, any score above 0 is a match"
    title = "best score" if settings.link_only else "score"
    described = pipeline.findings if result is None else result
    show_summary(headline, task.tally.counts.tolist(), title, "" if described is None else described.summary)
    for figure in () if result is None else (result.quality, result.changes):
        if figure is not None:
            click.echo(str(figure), err=True)
    if result is not None and settings.ask is not None and len(result):
        asked = counted(len(result), "question")
        click.echo(f"the output has {asked}: put yes or no under `same`, then pass it to --answers", err=True)
    show_notices(notices)
