"""A progress bar on standard error, for work that lasts."""

import logging
import sys
import threading
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from whirl.shell.messages import show_notices

if TYPE_CHECKING:
    from rich.progress import Progress

_DELAY = 0.7
_TICK = 0.1
_COMPILING = "compiling kernels"


class ProgressBar:
    """Pass it to `Database` as `progress`. It shows, on a terminal only, while a `with` block lasts.

    Reports only store the state. A thread draws it, so the bar moves during one long step too.
    """

    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._enabled = not quiet and sys.stderr.isatty()
        self._state = ("working", 0, 0)
        self._stopped = threading.Event()
        self._painter: threading.Thread | None = None

    def __call__(self, stage: str, done: int = 0, total: int = 0) -> None:
        self._state = (stage, done, total)

    def __enter__(self) -> Self:
        logging.getLogger("whirl").disabled = self._quiet
        if self._enabled:
            self._state = ("working", 0, 0)
            self._stopped.clear()
            self._painter = threading.Thread(target=self._paint, daemon=True)
            self._painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        logging.getLogger("whirl").disabled = False
        self.stop(patience=None)

    def stop(self, patience: float | None = 0.4) -> None:
        """Wipe the bar, waiting at most `patience` seconds. Any thread may call this."""
        self._stopped.set()
        if self._painter is not None:
            self._painter.join(patience)

    def show_notices(self, notices: Iterable[str]) -> None:
        """In the midst of the work: the bar makes way."""
        if not self._quiet and (notices := list(notices)):
            was_running = self._painter is not None and not self._stopped.is_set()
            self.stop(patience=None)
            show_notices(notices)
            if was_running:
                self.__enter__()

    def _paint(self) -> None:
        started = time.monotonic()
        if self._stopped.wait(_DELAY):
            return
        display = _display()
        if self._stopped.is_set() or not display.console.is_interactive:
            return
        with display:
            # The shell must get its cursor back however this process ends.
            display.console.show_cursor(True)
            while not self._stopped.is_set():
                stage, done, total = self._state
                label = f"{stage}, once" if stage == _COMPILING else stage
                for task in display.task_ids:
                    display.remove_task(task)
                display.add_task(
                    label, total=total or None, completed=done, seconds=time.monotonic() - started
                )
                self._stopped.wait(_TICK)


def _display() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[seconds]:.0f} s", style="dim"),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
