"""What a command shows besides its answer: notices, errors, a summary, or its program."""

import os
import sys
from collections.abc import Iterable, Sequence

import click

from whirl.errors import printable

_BAR = 30


def show_notices(notices: Iterable[str]) -> None:
    for notice in notices:
        _show("notice", "yellow", notice)


def show_error(error: object) -> None:
    _show("error", "red", str(error))


def _show(label: str, colour: str, text: str) -> None:
    prefix = f"{label}:" if os.environ.get("NO_COLOR") else click.style(f"{label}:", fg=colour, bold=True)
    click.echo(f"{prefix} {text}", err=True)


def show_program(program: str) -> None:
    """Byte for byte, so that it runs; but a terminal gets control characters spelled out."""
    if sys.stdout.isatty():
        sys.stdout.write("\n".join(map(printable, program.split("\n"))))
    else:
        sys.stdout.buffer.write(program.encode(errors="surrogateescape"))


def show_summary(headline: str, tenths: Sequence[int], title: str, learned: str = "") -> None:
    """On standard error. `tenths` counts the scores from 0, from 0.1, and so on up to 1."""
    lines = [learned, headline] if learned else [headline]
    if any(tenths):
        width = max(len(f"{sum(tenths):,}"), len("rows"))
        block = "█" if "utf" in (sys.stderr.encoding or "").lower() else "#"
        lines.append(f"  {title:<10}  {'rows':>{width}}  {'in all':>{width + 2}}")
        filled = [tenth for tenth, count in enumerate(tenths) if count]
        for tenth in range(filled[-1], filled[0] - 1, -1):
            count, label = tenths[tenth], "1" if tenth == 10 else f"from {tenth / 10}"
            bar = block * -(-_BAR * count // max(tenths))
            lines.append(
                f"  {label:<10}  {count:>{width},}  {sum(tenths[tenth:]):>{width + 2},}  {bar}".rstrip()
            )
    click.echo("\n".join(lines), err=True)
