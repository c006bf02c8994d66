"""`whirl run`: run a program."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

import click

from whirl.errors import WhirlError
from whirl.formats.atomic import all_or_none
from whirl.shell.databases import db_option, no_keep_option, open_database, require_database
from whirl.shell.exits import exit_on_fault, exit_on_interrupt
from whirl.shell.messages import show_notices
from whirl.shell.options import (
    OPTION_IN_HINT,
    as_typed,
    load_option,
    output_options,
    param_option,
    quiet_option,
    require_one_stdin,
    scheduler_option,
    threads_option,
)
from whirl.shell.output import Destination, show_explanation, show_why, wants_json
from whirl.shell.progress import ProgressBar

if TYPE_CHECKING:
    from whirl.database import Database
    from whirl.result import Result
    from whirl.shell.program import Program


@click.command(short_help="Run a program.")
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option(
    "-e", "--execute", "texts", metavar="TEXT", multiple=True, help="The program itself, in place of FILE."
)
@load_option
@param_option
@db_option
@no_keep_option
@click.option("--why", is_flag=True, help="Print how each row got its score, in place of the rows.")
@click.option(
    "--why-not", metavar="VALUES", help='Print what kept this row out of the last answer: name: "Acme", id: 7'
)
@output_options
@threads_option
@scheduler_option
@quiet_option
def run(
    file: str | None,
    texts: tuple[str, ...],
    loads: dict[str, str],
    params: dict[str, str],
    db: str | None,
    no_keep: bool,
    why: bool,
    why_not: str | None,
    format: str | None,
    output: str | None,
    threads: int | None,
    quiet: bool,
) -> None:
    """Run the program in FILE (- is standard input), and output the answer to each of its queries.

    \b
    Examples:
      whirl run queries/soft_join.whirl
      whirl run --load F=firms.csv --param q=acme -e '?- F(name: n), n ~ $q top 5'
      whirl run --load A=a.csv --load B=b.xlsx -o pairs.parquet \\
          -e '?- A(name: a), B(name: b), a ~ b top 1 per a'
    """
    if (file is None) == (not texts):
        raise click.UsageError("give one program: a FILE, - for standard input, or -e TEXT")
    explains = why or why_not is not None
    as_json = explains and wants_json(format, output)
    inputs = [*loads.values(), *([file] if file else [])]
    require_one_stdin(*inputs)
    inputs += [db] if db else []
    progress = ProgressBar(quiet)
    with exit_on_interrupt(progress.stop), exit_on_fault():
        destination = Destination(output, format, inputs, label=None)
        from whirl.shell.program import Program, expected_cells

        expected = None if why_not is None else expected_cells(as_typed(why_not))
        program = Program.read(file, params) if file else Program("\n".join(map(as_typed, texts)), params)
        _check_files(program, inputs, destination)
        defines = bool(loads) or program.defines
        if db is not None and not defines:
            require_database(db)
        with all_or_none(), ExitStack() as commit:
            with progress:
                database, unkept = open_database(db, no_keep, threads, progress)
                draft = commit.enter_context(database._together())
                notices = _load_all(draft, loads)
                progress("working")
                outputs = draft.run(program.text, params, path=program.path)
            if destination.path is not None:
                _write_answer(outputs, destination, progress)
            with progress:
                commit.close()
        # Only now, since a reader that leaves early, as `head` does, must not undo the run.
        shows_rows = destination.path is None and not explains
        destination.send([result for result in outputs if shows_rows or result.plan is not None], progress)
        notices += outputs.notices + (show_why(outputs, as_json) if why else []) + (unkept if defines else [])
        if expected is not None:
            if not (answers := [result for result in outputs if result.plan is None]):
                raise WhirlError("the program has no answer for --why-not", hint="add a query: `?- R(..)`")
            show_explanation(answers[-1]._why_not(expected), as_json)
        if not quiet:
            show_notices(dict.fromkeys(notices))


def _write_answer(results: Sequence["Result"], destination: Destination, progress: ProgressBar) -> None:
    if not (answers := [result for result in results if result.plan is None]):
        raise WhirlError("the program has no answer for -o to write", hint="add a query: `?- R(..)`")
    destination.send(answers, progress)


def _load_all(database: "Database", loads: dict[str, str]) -> list[str]:
    from whirl.session.loading import sharing_files

    with sharing_files():
        return [notice for name, path in loads.items() for notice in _load(database, name, path)]


def _load(database: "Database", name: str, path: str) -> list[str]:
    """Returns the notices of reading the file."""
    try:
        database.load(name, path)
    except WhirlError as error:
        raise WhirlError(error.message, hint=_with_statement(error.hint, name, path)) from None
    read = database._file_notices.get(name, ())
    database._note(
        {name: [notice._replace(hint=_with_statement(notice.hint, name, path)) for notice in read]}
    )
    return database.relations[name].notices


def _with_statement(hint: str | None, name: str, path: str) -> str | None:
    """`--load` takes no options, so a hint that offers one must say where it goes."""
    from whirl.syntax.quoting import quote

    if not hint or not (option := OPTION_IN_HINT.search(hint)):
        return hint
    statement = f"load {name} from {quote(path)} [{option[0].rstrip(';,:')}]."
    return f"{hint}; options need a statement in place of --load: {statement}"


def _check_files(program: "Program", inputs: list[str], destination: Destination) -> None:
    """This also finds a syntax error before a long `--load` would."""
    program.protect(inputs)
    if destination.path is not None and program.queries > 1:
        raise click.UsageError(
            f"-o writes one table, but the program has {program.queries} queries: "
            'make them views, and write each with `save V to "file"`'
        )
    destination.protect(program.loaded_files)
