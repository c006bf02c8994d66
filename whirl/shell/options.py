"""Options that several commands share."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

from whirl.errors import printable
from whirl.formats.writing import TEXT_FORMATS

_Command = TypeVar("_Command", bound=Callable[..., Any])


def as_typed(argument: str) -> str:
    """An argument's text. Under an ASCII locale its other bytes arrive undecoded, and are taken as UTF-8."""
    try:
        return os.fsencode(argument).decode() if printable(argument) != argument else argument
    except UnicodeError:
        raise click.BadParameter(f"{printable(argument)} is not UTF-8 text") from None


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


def output_options(command: _Command) -> _Command:
    """`--format` and `-o`, which make a `whirl.shell.output.Destination`."""
    format = click.option(
        "--format",
        type=click.Choice(["table", *TEXT_FORMATS], case_sensitive=False),
        help="Default: a table on a terminal, CSV in a pipe.",
    )
    output = click.option(
        "-o", "--output", metavar="FILE", help="Write to a file: .csv, .tsv, .jsonl, .parquet or .xlsx."
    )
    return format(output(command))
