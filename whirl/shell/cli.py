"""The `whirl` command."""

import click

from whirl import __version__
from whirl.shell.commands.dedupe import dedupe
from whirl.shell.commands.join import join
from whirl.shell.commands.run import run


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="whirl %(version)s")
def main() -> None:
    """Join, search and classify messy text: Datalog with a similarity literal.

    \b
    Examples:
      whirl join invoices.csv suppliers.csv --on payee=name
      whirl dedupe customers.csv --on name
      whirl run queries/soft_join.whirl
      whirl run --load F=firms.csv -e '?- F(name: n), n ~ "acme corp" top 5'
      whirl run --help
    """


main.add_command(run)
main.add_command(join)
main.add_command(dedupe)
