"""`--scheduler`, which puts a whole command on a Dask cluster."""

from collections.abc import Callable
from contextlib import ExitStack, closing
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
        with ExitStack() as held:
            with exit_on_interrupt(lambda: None), exit_on_fault():
                import logging

                from whirl.cluster.clients import connect, using

                # Dask would log tracebacks for the faults that the command explains.
                logging.disable()
                held.callback(logging.disable, logging.NOTSET)
                held.enter_context(using(held.enter_context(closing(connect(scheduler)))))
            return command(*given, **named)

    option = click.option("--scheduler", metavar="ADDRESS", help="Run the searches on this Dask cluster.")
    return option(connected)
