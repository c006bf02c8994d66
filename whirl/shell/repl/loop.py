"""Read an entry, carry it out, and survive whatever it does."""

import signal
import threading
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType

from rich.text import Text

from whirl import __version__
from whirl.errors import WhirlError, counted, printable
from whirl.formats.paths import shown
from whirl.shell.exits import as_fault
from whirl.shell.messages import show_error, show_notices
from whirl.shell.program import Program
from whirl.shell.repl.commands import dispatch
from whirl.shell.repl.entries import ALSO, EntryPart, parts_of
from whirl.shell.repl.prompt import editor
from whirl.shell.repl.workspace import Workspace
from whirl.shell.screen import note, show, show_plain
from whirl.syntax.parser import is_name
from whirl.syntax.quoting import quote

# None of these is a program, so taking them as commands hides nothing.
_BARE_WORDS = {"help": ".help", "?": ".help", "quit": ".quit", "exit": ".quit"}
_TIMED = (None, ALSO, ".read", ".why", ".output")
_GREETING = "  .help is a tour, .demo loads sample tables, Ctrl-D leaves."
# An exception leaves an import half done. The compiler swallows it, or is left with broken tables.
_FRAGILE = ("importlib", "_frozen_importlib", "_frozen_importlib_external", "numba", "llvmlite")
_RETRY_SECONDS = 0.01


def converse(
    loads: Mapping[str, str],
    params: Mapping[str, str],
    threads: int | None,
    folder: str | None,
    no_keep: bool,
) -> None:
    workspace = Workspace(params, threads, folder, no_keep)
    prompt = editor(workspace)
    show(Text.assemble((f"WHIRL {__version__}", "bold"), (_GREETING, "dim")))
    if folder is not None:
        note(f"{printable(shown(folder))} holds {counted(len(workspace.columns), 'relation')}.")
    show_notices(workspace.notices)
    for name, path in loads.items():
        carry_out(workspace, f"load {name} from {quote(path)}")
    while not workspace.has_quit:
        draft, workspace.draft = workspace.draft, ""
        while workspace.offered:
            prompt.history.append_string(workspace.offered.pop(0))
        try:
            carry_out(workspace, prompt.prompt(default=draft))
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def carry_out(workspace: Workspace, entry: str) -> None:
    """The entry's parts in turn, up to the first that fails."""
    try:
        with cancellable():
            for part in parts_of(_BARE_WORDS.get(entry.strip(), entry)):
                if not workspace.has_quit:
                    _perform(workspace, part)
    except KeyboardInterrupt:
        print()
        note("Cancelled.")
    except (WhirlError, MemoryError, OSError) as error:
        show_error(as_fault(error))
    except Exception:
        # A bug of ours must not cost the user their definitions.
        show_error("this is a bug in WHIRL; your relations are unharmed")
        show_plain(traceback.format_exc())


def _perform(workspace: Workspace, part: EntryPart) -> None:
    started = time.perf_counter()
    workspace.catch_up()
    if part.is_whirl:
        workspace.last_input = f"{part.command or ''} {part.text}".strip()
    if part.command:
        dispatch(workspace, part.command, part.text)
    elif is_name(name := part.text.strip()):
        workspace.run(Program(f"?- {name}(..)", workspace.params))
    else:
        workspace.run(Program(part.text, workspace.params))
    if workspace.is_timed and part.command in _TIMED:
        note(f"Time: {time.perf_counter() - started:.3f} s")


@contextmanager
def cancellable() -> Iterator[None]:
    """Within the block, Ctrl-C raises KeyboardInterrupt at the first moment that it is safe to."""
    retry: threading.Timer | None = None

    def interrupt(_: int, frame: FrameType | None) -> None:
        nonlocal retry
        if retry is not None:
            retry.cancel()
        if not _is_fragile(frame):
            raise KeyboardInterrupt
        retry = threading.Timer(_RETRY_SECONDS, signal.raise_signal, [signal.SIGINT])
        retry.start()

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, lambda *_: None)
        if retry is not None:
            retry.cancel()
            retry.join()
        signal.signal(signal.SIGINT, previous)


def _is_fragile(frame: FrameType | None) -> bool:
    modules = (caller.f_globals.get("__name__", "") for caller, _ in walk_stack(frame))
    return any(module.partition(".")[0] in _FRAGILE for module in modules)
