"""`--scheduler`, which puts a whole command on a Dask cluster."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from whirl.shell.exits import exit_on_fault
from whirl.shell.interrupts import exit_on_interrupt


def scheduler_option(command: Callable[..., None]) -> Callable[..., None]:
    """The command itself never sees the option."""

    @wraps(command)
    def connected(*given: Any, scheduler: str | None, **named: Any) -> None:
        if scheduler is None:
            return command(*given, **named)
        with exit_on_interrupt(lambda: None), exit_on_fault():
            from whirl.cluster.clients import connect, using

            client = connect(scheduler)
        try:
            with using(client):
                return command(*given, **named)
        finally:
            client.close()

    option = click.option("--scheduler", metavar="ADDRESS", help="Run the searches on this Dask cluster.")
    return option(connected)
