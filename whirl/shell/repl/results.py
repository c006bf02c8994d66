"""Show a result at the prompt: a screenful at once, and all of it in a pager."""

import os
from collections.abc import Iterable, Iterator

import click

from whirl.result import Result
from whirl.shell.screen import drawn, plain_lines, screen, show, show_plain
from whirl.shell.table import Layout

# The entry, the header, the footer and the next prompt with its menu also need room.
_OTHER_LINES = 10
_PROMPT_LINES = 6
_FEWEST_ROWS, _MOST_ROWS = 10, 40
_SAMPLE_ROWS = 1000
_PAGE_ROWS = 100


def show_result(result: Result) -> None:
    if result.plan is not None:
        show_plain(result.plan)
        return
    console = screen()
    rows = min(max(console.height - _OTHER_LINES, _FEWEST_ROWS), _MOST_ROWS)
    layout = Layout(result, rows, console, ranked=True)
    show(*layout.header(), *layout.rows(), layout.footer(".more shows all"))


def page(result: Result) -> None:
    """Rows are laid out only as the pager asks for them, so any result opens at once."""
    console = screen()
    layout = Layout(result, _SAMPLE_ROWS, console, ranked=True, scrolls=True)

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
