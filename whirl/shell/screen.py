"""Standard output as a screen. Only `Text` is drawn on it, so markup in data is never interpreted."""

import os
import sys
from collections.abc import Iterable

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from whirl.errors import printable

_PIPE_WIDTH = 1000
_HANG = 4


def screen() -> Console:
    """A new one each time, as the terminal may have been resized."""
    has_edges = sys.stdout.isatty() or "COLUMNS" in os.environ
    return Console(width=None if has_edges else _PIPE_WIDTH, highlight=False, markup=False, emoji=False)


def drawn(lines: Iterable[Text], console: Console) -> str:
    with console.capture() as captured:
        for line in lines:
            console.print(line, soft_wrap=True)
    return captured.get()


def show(*lines: Text) -> None:
    # Rich itself would exit with status 1 at a closed pipe.
    sys.stdout.write(drawn(lines, screen()))
    sys.stdout.flush()


def note(text: str) -> None:
    """Tell the user what was done."""
    console = screen()
    show(*Text(printable(text), "dim").wrap(console, console.width))


def show_plain(text: str) -> None:
    """Text whose margins mean something, such as a tree. On a terminal, long lines keep clear of them."""
    print(*plain_lines(text, screen()), sep="\n")


def plain_lines(text: str, console: Console) -> list[str]:
    lines = [printable(line) for line in text.rstrip("\n").split("\n")]
    return [part for line in lines for part in _wrapped(line, console)] if console.is_terminal else lines


def _wrapped(line: str, console: Console) -> list[str]:
    body = line.lstrip(" │├└─")
    margin = line[: len(line) - len(body)]
    if cell_len(line) <= console.width or len(margin) + _HANG >= console.width // 2:
        return [line]
    first, *rest = (
        part.plain.rstrip() for part in Text(body).wrap(console, console.width - len(margin) - _HANG)
    )
    below = margin.translate(str.maketrans("├└─", "│  ")) + " " * _HANG
    return [margin + first, *(below + part for part in rest)]
