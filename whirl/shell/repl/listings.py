"""What the prompt tells about the language, its commands and the relations."""

from collections.abc import Sequence

from rich.text import Text

from whirl.errors import counted, printable
from whirl.formats.cell_text import cell_texts
from whirl.formats.columns import is_text
from whirl.formats.paths import shown
from whirl.shell.repl.highlighting import as_text
from whirl.shell.repl.workspace import Workspace, label, signature
from whirl.shell.screen import note, screen, show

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


def show_tour(commands: list[str]) -> None:
    console = screen()
    show(
        Text("Every row has a score, and the best come first. Literals' scores multiply.", "bold"),
        as_text(TOUR),
        Text(),
        Text("End a line with a comma to go on. Tab completes; Ctrl-R searches the history."),
        *Text.assemble((" ".join(commands), "magenta"), "  (.help commands explains them)").wrap(
            console, console.width
        ),
    )


def show_commands(commands: list[tuple[str, str]]) -> None:
    _show_aligned([(Text(usage, "magenta"), Text(summary)) for usage, summary in commands])


def show_relations(workspace: Workspace) -> None:
    if not (relations := workspace.database.relations.values()):
        note('There are no relations yet. Try .demo, or load R from "file.csv".')
        return
    sizes = ["view" if info.rows is None else counted(info.rows, "row") for info in relations]
    width = max(map(len, sizes))
    _show_aligned(
        [
            (Text(size.rjust(width), "dim"), as_text(printable(signature(info.name, info.columns))))
            for size, info in zip(sizes, relations, strict=True)
        ]
    )


def show_schema(workspace: Workspace, name: str) -> None:
    """A view is not evaluated for this, so only a stored relation shows types and examples."""
    info = workspace.database.relations[name]
    if info.rows is None:
        show(as_text(f"{info.definition}"))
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
