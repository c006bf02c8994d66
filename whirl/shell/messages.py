"""Notices and errors, on standard error."""

import os
from collections.abc import Iterable

import click


def show_notices(notices: Iterable[str]) -> None:
    for notice in notices:
        _show("notice", "yellow", notice)


def show_error(error: object) -> None:
    _show("error", "red", str(error))


def _show(label: str, colour: str, text: str) -> None:
    prefix = f"{label}:" if os.environ.get("NO_COLOR") else click.style(f"{label}:", fg=colour, bold=True)
    click.echo(f"{prefix} {text}", err=True)
