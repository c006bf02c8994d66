"""Options that several commands share."""

import math
import os
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

import click

from whirl.errors import WhirlError, describe, printable, without_passwords
from whirl.formats.options import ReadOptions
from whirl.formats.paths import STDIN
from whirl.formats.writing import TEXT_FORMATS
from whirl.shell.exits import exit_on_fault, exit_on_interrupt
from whirl.shell.progress import ProgressBar

if TYPE_CHECKING:
    from whirl.jobs.inputs import Input

_Command = TypeVar("_Command", bound=Callable[..., Any])
FileOptions = Mapping[str, tuple[str, ...]]

FILE_OPTIONS = {
    "separator": ("CHAR", "A character, or comma, semicolon, tab, pipe, space, none. Default: detected."),
    "encoding": ("NAME", "Such as windows-1252. Default: UTF-8."),
    "skip": ("N", "Lines to pass over before the header."),
    "header": ("BOOL", "false if the first row is data; the columns are then column1, column2, ..."),
    "sheet": ("NAME", "A workbook's sheet, or its position from 1."),
    "table": ("NAME", "A table or view of SQLite or PostgreSQL."),
}
# An option and its value, as the readers' hints write them.
OPTION_IN_HINT = re.compile(rf"\b({'|'.join(FILE_OPTIONS)})=(\S*)")


def as_typed(argument: str) -> str:
    """An argument's text. Under an ASCII locale its other bytes arrive undecoded, and are taken as UTF-8."""
    try:
        return os.fsencode(argument).decode() if printable(argument) != argument else argument
    except UnicodeError:
        raise click.BadParameter(f"{printable(argument)} is not UTF-8 text") from None


def typed_texts(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(as_typed, given))


def together(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _assignments(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    values: dict[str, str] = {}
    for assignment in given:
        name, equals, value = assignment.partition("=")
        name = as_typed(name).strip()
        if not name or not equals:
            raise click.BadParameter(f"write {option.metavar}, not `{printable(assignment)}`")
        if name in values:
            raise click.BadParameter(f"`{printable(name)}` is given twice")
        values[name] = value
    return values


def _parameters(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    return {name: as_typed(value) for name, value in _assignments(context, option, given).items()}


load_option = click.option(
    "--load",
    "loads",
    metavar="R=FILE",
    multiple=True,
    callback=_assignments,
    help="Load a file as relation R; - is standard input. Repeatable.",
)
param_option = click.option(
    "--param",
    "params",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parameters,
    help="The value of $NAME. Repeatable.",
)
threads_option = click.option(
    "--threads", metavar="N", type=click.IntRange(min=1), help="Threads to use. Default: all cores."
)
quiet_option = click.option("-q", "--quiet", is_flag=True, help="Show no notices and no progress.")


# These make a `whirl.shell.output.Destination`.
output_options = together(
    click.option(
        "--format",
        type=click.Choice(["table", *TEXT_FORMATS], case_sensitive=False),
        help="Default: a table on a terminal, CSV in a pipe.",
    ),
    click.option(
        "-o", "--output", metavar="FILE", help="Write to a file: .csv, .tsv, .jsonl, .parquet or .xlsx."
    ),
)


class Share(click.ParamType):  # type: ignore[type-arg]
    """A number from 0 to 1. Click's own range lets `nan` through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            number = float(value)
        except ValueError:
            number = math.nan
        if not 0 <= number <= 1:
            self.fail(f"`{printable(str(value))}` is not a number from 0 to 1, such as 0.8", param, ctx)
        return number


show_query_option = click.option(
    "--show-query", is_flag=True, help="Print the WHIRL program that does this job, and stop."
)

# The options of `load`. A command takes them as `**file_options`, and hands them to `read_inputs`.
file_options = together(
    *(
        click.option(f"--{name}", metavar=metavar, multiple=True, callback=typed_texts, help=text)
        for name, (metavar, text) in FILE_OPTIONS.items()
    )
)


def refuse_query_to_file(show_query: bool, output: str | None) -> None:
    if show_query and output not in (None, "-"):
        raise click.UsageError("--show-query writes no answer for -o; to keep the program, add `> FILE`")


def by_column(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    """`COL=W` or `COL=KIND`. A column's name may itself hold `=`."""
    values: dict[str, Any] = {}
    for assignment in map(as_typed, given):
        column, _, value = assignment.rpartition("=")
        if not column:
            raise click.BadParameter(f"write {option.metavar}, not `{printable(assignment)}`")
        values[column] = Share().convert(value, option, context) if option.name == "weights" else value
    return values


def repeatable(flag: str, metavar: str, help: str) -> Callable[[Any], Any]:
    return click.option(flag, metavar=metavar, multiple=True, callback=typed_texts, help=help)


def require_one_stdin(*paths: str | None) -> None:
    if paths.count(STDIN) > 1:
        raise click.UsageError("standard input can be read only once")


def meaning_options(command: _Command) -> _Command:
    """The command gets one argument, `meaning`: False, True, or a model's name."""

    @click.option("--meaning", is_flag=True, help="Also use sentence embeddings. Needs the extra `meaning`.")
    @click.option(
        "--meaning-model", metavar="NAME", help="A model on the hub, or a folder. Implies --meaning."
    )
    @wraps(command)
    def merged(meaning: bool, meaning_model: str | None, **others: Any) -> Any:
        return command(meaning=meaning_model or meaning, **others)

    return cast(_Command, merged)


def read_inputs(
    paths: Mapping[str, str],
    given: FileOptions,
    progress: ProgressBar,
    stored: Mapping[str, "Input"] | None = None,
    spooled: str | None = None,
) -> list["Input"]:
    """Read each relation's file. A value such as `left=2` is for that file alone.

    The rows of the relation `spooled` wait on disk, unless another needs the same ones in memory.
    """
    from whirl.jobs.inputs import Input
    from whirl.support.runtime import Runtime, available_cores

    require_one_stdin(*paths.values())
    threads = click.get_current_context().params.get("threads") or available_cores()
    inputs, read, by_file = [], list[Input](), _by_file(paths, given, stored or ())
    readings = [(paths[relation], options) for relation, options in by_file.items()]
    for relation, options in by_file.items():
        if stored and relation in stored:
            if options:
                raise click.UsageError(
                    f"--{min(options)} is for files, but {paths[relation]} is in the database"
                )
            inputs.append(stored[relation])
            continue
        progress(f"reading {printable(without_passwords(paths[relation]))}")
        only = f"{relation.lower()}=" if len(paths) > 1 else ""
        waits = relation == spooled and readings.count((paths[relation], options)) == 1
        try:
            with Runtime(threads).active():
                read.append(source := Input.read(relation, paths[relation], options, waits, read))
        except WhirlError as error:
            raise WhirlError(error.message, hint=_with_flags(error.hint, only)) from None
        # At once, since they may explain a later fault; and so the task has none left to give.
        progress.show_notices(
            describe(message, hint=_with_flags(hint, only)) for message, hint in source.notices
        )
        inputs.append(replace(source, notices=()))
    progress("working")
    return inputs


def _with_flags(hint: str | None, only: str) -> str | None:
    return hint and OPTION_IN_HINT.sub(rf"--\1 {only}\2", hint)


def _by_file(
    paths: Mapping[str, str], given: FileOptions, stored: Collection[str] = ()
) -> dict[str, dict[str, str]]:
    """A value that names no file goes to each whose format has the option, or else to all, to be refused."""
    from whirl.formats.reading import reader_for

    relations = {relation.lower(): relation for relation in paths}
    shared: dict[str, dict[str, str]] = {relation: {} for relation in paths}
    own: dict[str, dict[str, str]] = {relation: {} for relation in paths}
    for name, values in given.items():
        files = (relation for relation in paths if relation not in stored)
        takers = [relation for relation in files if name in reader_for(paths[relation]).options]
        for value in values:
            file, equals, rest = value.partition("=")
            if equals and file.lower() in relations and len(paths) > 1:
                own[relations[file.lower()]][name] = value = rest
            else:
                for relation in takers or paths:
                    shared[relation][name] = value
            try:
                ReadOptions.of({name: value})
            except WhirlError as error:
                raise click.BadParameter(str(error), param_hint=f"--{name}") from None
    return {relation: shared[relation] | own[relation] for relation in paths}


def scheduler_option(command: Callable[..., None]) -> Callable[..., None]:
    """`--scheduler` puts the whole command on a Dask cluster. The command itself never sees the option."""

    @wraps(command)
    def connected(*given: Any, scheduler: str | None, **named: Any) -> None:
        if scheduler is None:
            return command(*given, **named)
        with ExitStack() as held:
            with exit_on_interrupt(lambda: None), exit_on_fault():
                import logging

                from whirl.cluster.clients import connect, using

                # Dask would log tracebacks for the faults that the command explains.
                logging.disable()
                held.callback(logging.disable, logging.NOTSET)
                held.enter_context(using(held.enter_context(closing(connect(scheduler)))))
            return command(*given, **named)

    option = click.option("--scheduler", metavar="ADDRESS", help="Share the work with this Dask cluster.")
    return option(connected)
