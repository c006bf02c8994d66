"""The `whirl` command."""

import atexit
import gc
import os
import sys
from typing import Any

import click

from whirl import __version__
from whirl.errors import printable, without_passwords
from whirl.shell.commands.bootstrap import bootstrap
from whirl.shell.commands.check import check
from whirl.shell.commands.classify import classify
from whirl.shell.commands.evaluate import evaluate
from whirl.shell.commands.load import load
from whirl.shell.commands.matching import dedupe, join
from whirl.shell.commands.repl import repl
from whirl.shell.commands.resolve import resolve
from whirl.shell.commands.run import run
from whirl.shell.commands.serve import serve
from whirl.support import allocators


class _PromptByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own = [flag for option in self.get_params(ctx) for flag in option.opts]
        names_no_command = not args or (args[0].startswith("-") and args[0] not in own)
        if names_no_command and not ctx.resilient_parsing:
            args = ["repl", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            # Click repeats stray arguments, and a shell's `*` makes those from the names of files.
            message = "\n".join(map(printable, without_passwords(error.format_message()).split("\n")))
            if message == error.format_message():
                raise
            raise click.UsageError(message, error.ctx) from None

    # CPython keeps frames in chunks of 16 KB, and maps and unmaps one for each call that crosses their edge.
    # That can be a fifth of a small run. A frame this large gets a chunk with room for all that it calls.
    invoke.__code__ = invoke.__code__.replace(co_stacksize=2**16)


@click.group(
    cls=_PromptByDefault, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, message="whirl %(version)s")
def main() -> None:
    """Join, search and classify messy text: Datalog with a similarity literal.

    With no command, it opens the interactive prompt.

    \b
    Examples:
      whirl join invoices.csv suppliers.csv --on payee=name
      whirl dedupe customers.csv --on name
      whirl classify examples.csv inbox.csv --background notes/
      whirl run queries/soft_join.whirl
      whirl run --load F=firms.csv -e '?- F(name: n), n ~ "acme corp" top 5'
      whirl run --help
    """
    # Imports and big files make millions of objects that last. Scanning them is a fifth of a small run.
    gc.set_threshold(400_000)
    atexit.register(gc.freeze)
    allocators.start_frugally()
    # Python makes a stream None if the process was started with it closed.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


main.add_command(repl)
main.add_command(run)
main.add_command(check)
main.add_command(load)
main.add_command(join)
main.add_command(dedupe)
main.add_command(resolve)
main.add_command(serve)
main.add_command(classify)
main.add_command(evaluate)
main.add_command(bootstrap)
