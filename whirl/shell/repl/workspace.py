"""What the prompt holds between entries, and how it runs an input and shows its results."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import click
import pyarrow.compute as pc

from whirl.columns.column import Column
from whirl.errors import Source, Span, WhirlError, counted, suggestion
from whirl.result import Outputs, Result
from whirl.shell.databases import open_database
from whirl.shell.messages import show_notices
from whirl.shell.program import Program
from whirl.shell.progress import ProgressBar
from whirl.shell.repl.definitions import Definitions
from whirl.shell.screen import drawn, note, plain_lines, screen, show, show_plain
from whirl.shell.table import TableLayout
from whirl.syntax import nodes
from whirl.syntax.quoting import quote

_LISTED_COLUMNS = 12
# Completion runs at each key press, so it reads no more than the start of a long column.
_ROWS_SEARCHED, _ROWS_AT_ONCE = 500_000, 20_000
_MOST_VALUES, _LONGEST_VALUE = 50, 200
# The entry, the header, the footer and the next prompt with its menu also need room.
_OTHER_LINES = 10
_PROMPT_LINES = 6
_FEWEST_ROWS, _MOST_ROWS = 10, 40
_SAMPLE_ROWS = 1000
_PAGE_ROWS = 100


class Workspace:
    def __init__(
        self,
        params: Mapping[str, str] | None = None,
        threads: int | None = None,
        folder: str | None = None,
        no_keep: bool = False,
    ) -> None:
        self.progress = ProgressBar()
        self.database, self.notices = open_database(folder, no_keep, threads, self.progress)
        self.is_kept = folder is not None and not (no_keep or self.notices)
        self.params = params or {}
        self.definitions = Definitions()
        self.last_input = ""
        self.is_timed = False
        self.has_quit = False
        # For the line editor: text to start the next entry with, and entries to offer under the Up key.
        self.draft = ""
        self.offered: list[str] = []
        self._last_result: Result | None = None
        self._known: dict[str, object] = {}

    @property
    def columns(self) -> dict[str, list[str]]:
        return {name: list(columns) for name, columns in self.database._catalog.schemas.items()}

    @property
    def named(self) -> dict[str, list[str]]:
        return {name: list(view.names) for name, view in self.database._catalog.named.items()}

    @property
    def answer(self) -> list[str]:
        return [] if self._last_result is None else self._last_result.columns[:-1]

    def values(self, name: str, column: int, start: str) -> list[str]:
        """For completion, which must neither evaluate a view nor fail."""
        try:
            relation = self.database._catalog.rows_at_hand(name)
            return [] if relation is None else values_starting(relation.columns[column], start)
        except (WhirlError, OSError, UnicodeError):
            return []

    @property
    def last_result(self) -> Result:
        if self._last_result is None:
            raise WhirlError("there is no result yet", hint="run a query first")
        return self._last_result

    def catch_up(self) -> None:
        """Take in what a database on disk has from other sessions."""
        latest = self.database._catalog.definitions
        for name in {**self._known, **latest}:
            if latest.get(name) is not self._known.get(name):
                self.definitions.adopt(name, latest.get(name))
        self._known = dict(latest)

    def run(self, program: Program) -> None:
        """Run an input, and show what it answered and defined."""
        outputs = self._apply(program)
        self._show(outputs, outputs.replaced)

    def extend(self, text: str) -> None:
        """Add rules or facts to those that their heads already have."""
        names = dict.fromkeys(map(self._extensible, Program(text, self.params).statements))
        known = "".join(f"{self.definitions.text_of(name)}\n" for name in names)
        try:
            outputs = self._apply(Program(known + text, self.params))
        except WhirlError as error:
            span = error.span
            if span is None or span.source.text != known + text or span.start < len(known):
                raise
            typed = Span(Source(text), span.start - len(known), span.end - len(known))
            raise WhirlError(error.message, typed, error.hint) from None
        self._show(outputs, [])

    def _extensible(self, statement: nodes.Statement) -> str:
        if (
            isinstance(statement, nodes.Define)
            or not isinstance(statement, nodes.Rule | nodes.Fact)
            or statement.head is None
        ):
            raise WhirlError("`.also` takes a rule or a fact", statement.span)
        name = statement.head.function
        hint = "copy it into a view with a rule, and add to that view"
        if name.name in self.definitions.loads:
            raise WhirlError(f"{name.name} is loaded from a file, so it takes no rules", name.span, hint)
        if name.name in self.definitions.stored:
            message = f"{name.name} has rows or parameters from the database, so it takes no rules"
            raise WhirlError(message, name.span, hint)
        if name.name not in self.definitions.clauses:
            hint = suggestion(name.name, self.definitions.clauses, "views") or "type the rule without `.also`"
            raise WhirlError(f"there is no view `{name.name}` to add to", name.span, hint)
        return name.name

    def _apply(self, program: Program) -> Outputs:
        program = replace(program, params={**self.definitions.defaults_for(program), **program.params})
        with self.progress:
            program.protect(self.definitions.files)
            outputs = self.database.run(program.text, program.params, path=program.path)
            self.definitions.record(program)
            latest = self.database._catalog.definitions
            self._known |= {name: latest.get(name) for name in outputs.defined}
        return outputs

    def _show(self, outputs: Outputs, replaced: list[str]) -> None:
        for result in outputs:
            if result.plan is None:
                self._last_result = result
            show_result(result)
        for name in outputs.defined:
            note(self._news(name, name in replaced))
        # What was said of a file when it was loaded need not follow every answer.
        earlier = (info for name, info in self.database.relations.items() if name not in outputs.defined)
        told = {notice for info in earlier for notice in info.notices}
        show_notices(notice for notice in outputs.notices if notice not in told)

    def _news(self, name: str, is_replaced: bool) -> str:
        info, clauses = self.database.relations[name], self.definitions.clauses.get(name, [])
        size = counted(len(clauses), "rule") if info.rows is None else counted(info.rows, "row")
        if name in self.named:
            return f"{'Replaced' if is_replaced else 'Defined'} {signature(name, info.columns)}."
        verb = "Replaced" if is_replaced else "Defined" if clauses else "Loaded"
        news = f"{verb} {signature(name, info.columns)}: {size}."
        if is_replaced and clauses:
            news += f" To add to it instead, use .also {'RULE' if info.rows is None else 'FACT'}."
        return news


def values_starting(column: Column, start: str) -> list[str]:
    """Some different values that begin so, in any case, and can be typed on one line."""
    found: set[str] = set()
    for first in range(0, min(len(column), _ROWS_SEARCHED), _ROWS_AT_ONCE):
        texts = Column(column.slice(first, first + _ROWS_AT_ONCE)).texts
        fitting = pc.unique(texts.filter(pc.starts_with(texts, start, ignore_case=True)))
        found.update(
            value
            for value in fitting[:_MOST_VALUES].to_pylist()
            if len(value) <= _LONGEST_VALUE and value.isprintable()
        )
        if len(found) >= _MOST_VALUES:
            break
    return sorted(found, key=lambda value: (value.casefold(), value))[:_MOST_VALUES]


def signature(name: str, columns: list[str]) -> str:
    """
    >>> signature("R", ["id", "Zip Code"])
    'R(id, "Zip Code")'
    """
    shown = [*map(label, columns[:_LISTED_COLUMNS]), *["…"] * (len(columns) > _LISTED_COLUMNS)]
    return f"{name}({', '.join(shown)})"


def label(column: str) -> str:
    """A column's name as it is written in a literal."""
    return column if column.isidentifier() else quote(column)


def show_result(result: Result) -> None:
    if result.plan is not None:
        show_plain(result.plan)
        return
    console = screen()
    rows = min(max(console.height - _OTHER_LINES, _FEWEST_ROWS), _MOST_ROWS)
    layout = TableLayout(result, rows, console, ranked=True)
    show(*layout.header(), *layout.rows(), layout.footer(".more shows all"))


def page(result: Result) -> None:
    """Rows are laid out only as the pager asks for them, so any result opens at once."""
    console = screen()
    layout = TableLayout(result, _SAMPLE_ROWS, console, ranked=True, scrolls=True)

    def pages() -> Iterator[str]:
        yield drawn(layout.header(), console)
        number = 1
        for batch in result.batches():
            for start in range(0, len(batch), _PAGE_ROWS):
                yield drawn(layout.rows(batch.slice(start, _PAGE_ROWS), number + start), console)
            number += len(batch)

    _to_pager(pages())


def show_or_page(text: str) -> None:
    """A tree is read from its root, which must not scroll off the screen."""
    console = screen()
    lines = plain_lines(text, console)
    if console.is_terminal and len(lines) > console.height - _PROMPT_LINES:
        _to_pager(["\n".join(lines)])
    else:
        show_plain(text)


def _to_pager(parts: Iterable[str]) -> None:
    os.environ.setdefault("LESS", "-RSPsArrows and Space scroll, / searches, q returns")
    click.echo_via_pager(parts)
