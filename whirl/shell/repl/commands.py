"""The dot commands. This one registry drives dispatch, help and completion."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import click
from rich.text import Text

from whirl.errors import WhirlError, closest, counted, printable, quoted, suggestion
from whirl.formats.atomic import replacing, require_writable
from whirl.formats.cell_text import cell_texts
from whirl.formats.columns import is_text
from whirl.formats.overwriting import refuse_to_lose_answers, refuse_to_overwrite
from whirl.formats.paths import shown
from whirl.samples import DEMO, SUGGESTED
from whirl.shell.messages import show_notices
from whirl.shell.output import write_result
from whirl.shell.program import Program, expected_cells
from whirl.shell.repl.entries import ALSO, as_text
from whirl.shell.repl.workspace import Workspace, label, page, show_or_page, signature
from whirl.shell.screen import note, screen, show

Action = Callable[[Workspace, str], None]

_WRITTEN = "# Written by .write in the WHIRL prompt.\n"
# What users of SQL shells will try.
_ELSEWHERE = {
    **dict.fromkeys((".exit", ".q"), "did you mean `.quit`?"),
    ".whynot": 'write `.why not n: "Acme"`',
    ".tables": "did you mean `.relations`?",
    ".save": "`.output FILE` writes the last result, and `.write FILE` the definitions",
    **dict.fromkeys((".load", ".open"), 'write `load R from "file.csv"`, with no dot'),
    ".import": 'write `load R from "file.csv"` or `import "rules.whirl"`, with no dot',
}
# It fits 80 columns by 24 lines, and runs from top to bottom.
TOUR = """\
load Firm from "firms.csv"            # or .xlsx, .parquet, .jsonl, a folder
?- Firm(..)                           # every column
?- Firm(name: n, city: "Hull")        # columns by name; a constant filters
?- Firm(name: n), n ~ "paper mill"    # ~ scores how alike texts are, 0 to 1
?- Firm(name: n), n ~[chars] "papr"   # by 3-grams, which forgive typos
?- Firm(name: n), Bill(payee: p), n ~ p top 1 per p  # each payee's best match
?- Firm(name: n), Bill(payee: p), n ~ p >= 0.8       # all the close pairs
Paid(n, p) ?- Firm(name: n), Bill(payee: p), n ~ p top 1 per p  # a view
?- Firm(name: n), not Paid(n, _)      # a view is a table; _ is any value
Town(c, firms: count()) ?- Firm(city: c)       # also sum, avg, median, max
save Paid to "paid.csv"               # with its scores
explain ?- Paid(n, p), n != p         # the plan; explain analyze runs it too"""
_EXAMPLE_ROWS = 20


@dataclass(frozen=True, slots=True)
class Command:
    """`argument` is in square brackets if it may be left out."""

    name: str
    argument: str
    summary: str
    action: Action

    @property
    def usage(self) -> str:
        return f"{self.name} {self.argument}".rstrip()


COMMANDS: dict[str, Command] = {}


def dispatch(workspace: Workspace, name: str, argument: str) -> None:
    if (command := COMMANDS.get(name)) is None:
        match = closest(name, COMMANDS)
        hint = _ELSEWHERE.get(name) or (f"did you mean `{match}`?" if match else ".help lists the commands")
        raise WhirlError(f"there is no command `{name}`", hint=hint)
    argument = argument.strip()
    if argument and not command.argument:
        raise WhirlError(f"`{name}` takes no argument")
    if not argument and command.argument[:1].isalpha():
        raise WhirlError(f"`{name}` needs an argument", hint=f"write `{command.usage}`")
    command.action(workspace, argument)


def _command(name: str, argument: str, summary: str) -> Callable[[Action], Action]:
    def register(action: Action) -> Action:
        COMMANDS[name] = Command(name, argument, summary, action)
        return action

    return register


@_command(".help", "[tour|commands]", "the tour, or these commands")
def _help(_: Workspace, topic: str) -> None:
    if topic in ("", "tour"):
        _show_tour()
    elif topic == "commands":
        _show_aligned([(Text(each.usage, "magenta"), Text(each.summary)) for each in COMMANDS.values()])
    elif command := COMMANDS.get("." + topic.lstrip(".")):
        show(Text(f"{command.usage}  {command.summary}"))
    else:
        raise WhirlError(f"there is no help on {quoted(topic)}", hint="try `.help` or `.help commands`")


@_command(".demo", "", "load sample tables, and suggest queries")
def _demo(workspace: Workspace, _: str) -> None:
    if workspace.is_kept:
        hint = "start whirl without --db, or with --no-keep"
        raise WhirlError("the sample tables would be kept in your database", hint=hint)
    workspace.run(Program.read(DEMO, workspace.params))
    show(Text(), Text("Try these; the Up key brings them back. Then ask .why 1", "bold"))
    for purpose, query in SUGGESTED.items():
        show(as_text(f"# {purpose}\n{query}"))
    workspace.offered += reversed(SUGGESTED.values())


@_command(".relations", "", "list the tables and views")
def _relations(workspace: Workspace, _: str) -> None:
    if not (relations := workspace.database.relations.values()):
        note('There are no relations yet. Try .demo, or load R from "file.csv".')
        return
    kinds = dict.fromkeys(workspace.named, "expression")
    sizes = [
        kinds.get(info.name, "view") if info.rows is None else counted(info.rows, "row") for info in relations
    ]
    width = max(map(len, sizes))
    _show_aligned(
        [
            (Text(size.rjust(width), "dim"), as_text(printable(signature(info.name, info.columns))))
            for size, info in zip(sizes, relations, strict=True)
        ]
    )


@_command(".schema", "R", "show a relation's columns and definition")
def _schema(workspace: Workspace, name: str) -> None:
    """A view is not evaluated for this, so only a stored relation shows types and examples."""
    info = workspace.database.relations[_known(workspace, name)]
    if info.rows is None:
        show(as_text(f"{info.definition}"))
        if name not in workspace.named:
            note(f"It is a view. Columns: {', '.join(map(label, info.columns))}.")
        return
    # The row number keeps equal rows apart. Its variable must not be a column's name.
    row = "_".join(["row", *filter(str.isidentifier, info.columns)])
    head = workspace.database.query(f"?- {name}(@row: {row}, ..), {row} <= {_EXAMPLE_ROWS}").to_arrow()
    lines = []
    for column, values in zip(info.columns, head.columns[1:-1], strict=True):
        example = next((text for chunk in values.chunks for text in cell_texts(chunk).drop_null()), "")
        kind = "text" if is_text(values.type) else str(values.type)
        lines.append(
            (Text(printable(label(column)), "cyan"), Text(kind, "dim"), Text(printable(str(example)[:500])))
        )
    _show_aligned(lines)
    loaded = workspace.definitions.loads.get(name)
    origin = "the database" if name in workspace.definitions.stored else "facts"
    note(f"{counted(info.rows, 'row')}, from {shown(loaded.file) if loaded else origin}.")


@_command(".rules", "", "show the rules of every view")
def _rules(workspace: Workspace, _: str) -> None:
    rules = [info.definition for info in workspace.database.relations.values() if info.definition]
    if rules:
        show(as_text("\n".join(rules)))
    else:
        note("There are no rules yet.")


@_command(ALSO, "RULE", "add a rule or a fact to those that its head has")
def _also(workspace: Workspace, text: str) -> None:
    workspace.extend(text)


@_command(".drop", "R", "forget a relation")
def _drop(workspace: Workspace, name: str) -> None:
    workspace.database.drop(name)
    workspace.definitions.forget(name)
    note(f"Dropped {name}.")
    if readers := workspace.definitions.readers_of(name):
        show_notices([f"until {name} is defined again, what reads it will fail: {', '.join(readers)}"])


@_command(".more", "", "page through the whole of the last result")
def _more(workspace: Workspace, _: str) -> None:
    page(workspace.last_result)


@_command(".why", "N", 'show how row N got its score, or .why not n: "Acme"')
def _why(workspace: Workspace, argument: str) -> None:
    result, (word, _, values) = workspace.last_result, argument.partition(" ")
    if word != "not" and not (
        argument.isdecimal() and len(argument) < 20 and 1 <= int(argument) <= len(result)
    ):
        hint = f"the last result has {counted(len(result), 'row')}, numbered from 1"
        raise WhirlError(f"there is no row {quoted(argument)}", hint=hint)
    with workspace.progress:
        explanation = (
            result._why_not(expected_cells(values)) if word == "not" else result.why(int(argument) - 1)
        )
    show_or_page(str(explanation))


@_command(".output", "FILE", "write the last result: .csv, .xlsx, .parquet, .jsonl")
def _output(workspace: Workspace, argument: str) -> None:
    result, path = workspace.last_result, _path(argument)
    refuse_to_overwrite(path, workspace.definitions.files, label=None)
    refuse_to_lose_answers(path, own=result.batches().schema.names[:-1])
    write_result(result, path, workspace.progress)
    note(f"Wrote {counted(len(result), 'row')} to {shown(path)}.")


@_command(".read", "FILE", "run a program")
def _read(workspace: Workspace, argument: str) -> None:
    workspace.run(Program.read(_path(argument), workspace.params))


@_command(".write", "FILE", "save the loads, facts and rules as a program")
def _write(workspace: Workspace, argument: str) -> None:
    path, count = _path(argument), len(workspace.database.relations)
    if not count:
        raise WhirlError("nothing is defined yet")
    require_writable(path)
    if os.path.isfile(path):
        with open(path, "rb") as file:
            if file.read(len(_WRITTEN)) not in (b"", _WRITTEN.encode()):
                hint = "choose another name, or remove the file first"
                raise WhirlError(f"{shown(path)} exists, and `.write` did not make it", hint=hint)
    with replacing(path) as stream:
        stream.write(f"{_WRITTEN}\n{workspace.definitions.as_program(os.path.dirname(path))}".encode())
    note(f"Wrote {counted(count, 'relation')} to {shown(path)}.")


@_command(".edit", "[R]", "open the last entry, or R's definition, in your editor")
def _edit(workspace: Workspace, name: str) -> None:
    text = workspace.definitions.text_of(_known(workspace, name)) if name else workspace.last_input
    try:
        edited = click.edit(text, extension=".whirl", require_save=False)
    except (click.ClickException, UnicodeError) as error:
        raise WhirlError(str(error), hint="name an editor that saves UTF-8 in the variable EDITOR") from None
    workspace.draft = (edited or "").strip()


@_command(".timer", "[on|off]", "show how long each entry takes")
def _timer(workspace: Workspace, state: str) -> None:
    if state not in ("", "on", "off"):
        raise WhirlError(f"`.timer` is on or off, not {quoted(state)}")
    workspace.is_timed = state == "on" if state else not workspace.is_timed
    note(f"The timer is {'on' if workspace.is_timed else 'off'}.")


@_command(".quit", "", "leave; so does Ctrl-D")
def _quit(workspace: Workspace, _: str) -> None:
    workspace.has_quit = True


def _known(workspace: Workspace, name: str) -> str:
    if name not in (known := workspace.database.relations):
        raise WhirlError(f"there is no relation `{name}`", hint=suggestion(name, known, "relations"))
    return name


def _path(argument: str) -> str:
    """The rest of the line is the path, spaces included, so quotes round it are optional."""
    is_quoted = len(argument) > 1 and argument[0] == argument[-1] and argument[0] in "\"'"
    return os.path.expanduser(argument[1:-1] if is_quoted else argument)


def _show_tour() -> None:
    console = screen()
    show(
        Text("Every row has a score, and the best come first. Literals' scores multiply.", "bold"),
        as_text(TOUR),
        Text(),
        Text("End a line with a comma to go on. Tab completes; Ctrl-R searches the history."),
        *Text.assemble((" ".join(COMMANDS), "magenta"), "  (.help commands explains them)").wrap(
            console, console.width
        ),
    )


def _show_aligned(rows: Sequence[tuple[Text, ...]]) -> None:
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    room = screen().width
    for row in rows:
        padded = (
            Text.assemble(cell, " " * (width - cell.cell_len))
            for cell, width in zip(row, widths, strict=True)
        )
        line = Text("  ").join(padded)
        line.rstrip()
        line.truncate(room, overflow="ellipsis")
        show(line)
