"""`whirl repl`, which is also plain `whirl`: the interactive prompt."""

import sys

import click

from whirl.formats.paths import STDIN
from whirl.shell.commands.run import run
from whirl.shell.databases import db_option, no_keep_option
from whirl.shell.exits import exit_on_fault, exit_on_interrupt
from whirl.shell.options import load_option, param_option, scheduler_option, threads_option


@click.command(short_help="Open the interactive prompt (the default).")
@load_option
@param_option
@db_option
@no_keep_option
@threads_option
@scheduler_option
@click.pass_context
def repl(
    context: click.Context,
    loads: dict[str, str],
    params: dict[str, str],
    db: str | None,
    no_keep: bool,
    threads: int | None,
) -> None:
    """Open the interactive prompt. With standard input piped, act as `whirl run -`.

    \b
    Examples:
      whirl
      whirl --load Firm=firms.csv --load Bill=bills.xlsx
      whirl --db reference
    """
    if not sys.stdin.isatty():
        context.invoke(run, file=STDIN, loads=loads, params=params, db=db, no_keep=no_keep, threads=threads)
        return
    with exit_on_fault():
        with exit_on_interrupt(lambda: None):
            from whirl.shell.repl.loop import converse

        converse(loads, params, threads, db, no_keep)
