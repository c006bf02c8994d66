"""`whirl check`: find a program's errors without running it."""

import sys

import click

from whirl.errors import counted
from whirl.shell.databases import open_database
from whirl.shell.exits import exit_on_fault
from whirl.shell.messages import show_error, show_notices
from whirl.shell.options import load_option, param_option, quiet_option
from whirl.shell.progress import ProgressBar


@click.command(short_help="Find a program's errors, without reading its data.")
@click.argument(
    "files",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
)
@load_option
@param_option
@click.option("--db", metavar="DIR", help="The database whose relations the program reads.")
@quiet_option
def check(
    files: tuple[str, ...], loads: dict[str, str], params: dict[str, str], db: str | None, quiet: bool
) -> None:
    """Show every error of each program that needs no data to be read. The status is 1 if there is any.

    Nothing is loaded, run or saved. Give the --load, --param and --db of the run.

    \b
    Examples:
      whirl check queries/*.whirl
      whirl check report.whirl --load Firm=firms.csv --param least=0.8
    """
    errors: dict[str, None] = {}
    with exit_on_fault():
        from whirl.logical.constants import Constants
        from whirl.session.checking import Check

        catalog = open_database(db, True, None, ProgressBar(quiet=True))[0]._catalog
        for file in files:
            found = Check(file, Constants.of(params), catalog, loads)
            show_notices(() if quiet else found.notices)
            errors |= dict.fromkeys(map(str, found.errors))
    for error in errors:
        show_error(error)
    if not quiet:
        click.echo(f"Found {counted(len(errors), 'error')}." if errors else "Found no errors.", err=True)
    sys.exit(1 if errors else 0)
