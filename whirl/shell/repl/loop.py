"""Read an entry, carry it out, and survive whatever it does."""

import time
import traceback
from collections.abc import Mapping

from rich.text import Text

from whirl import __version__
from whirl.errors import WhirlError, counted, printable
from whirl.formats.paths import shown
from whirl.shell.exits import as_fault
from whirl.shell.messages import show_error, show_notices
from whirl.shell.program import Program
from whirl.shell.repl.cancelling import cancellable
from whirl.shell.repl.commands import dispatch
from whirl.shell.repl.entries import ALSO, Piece, pieces_of
from whirl.shell.repl.prompt import editor
from whirl.shell.repl.workspace import Workspace
from whirl.shell.screen import note, show, show_plain
from whirl.syntax.parser import is_name
from whirl.syntax.quoting import quote

# None of these is a program, so taking them as commands hides nothing.
_BARE_WORDS = {"help": ".help", "?": ".help", "quit": ".quit", "exit": ".quit"}
_TIMED = (None, ALSO, ".read", ".why", ".output")
_GREETING = "  .help is a tour, .demo loads sample tables, Ctrl-D leaves."


def converse(
    loads: Mapping[str, str],
    params: Mapping[str, str],
    threads: int | None,
    folder: str | None,
    no_keep: bool,
) -> None:
    workspace = Workspace(params, threads, folder, no_keep)
    prompt = editor(lambda: workspace.columns, workspace.values)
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
    """The entry's pieces in turn, up to the first that fails."""
    try:
        with cancellable():
            for piece in pieces_of(_BARE_WORDS.get(entry.strip(), entry)):
                if not workspace.has_quit:
                    _perform(workspace, piece)
    except KeyboardInterrupt:
        print()
        note("Cancelled.")
    except (WhirlError, MemoryError, OSError) as error:
        show_error(as_fault(error))
    except Exception:
        # A bug of ours must not cost the user their definitions.
        show_error("this is a bug in WHIRL; your relations are unharmed")
        show_plain(traceback.format_exc())


def _perform(workspace: Workspace, piece: Piece) -> None:
    started = time.perf_counter()
    workspace.catch_up()
    if piece.is_whirl:
        workspace.last_input = f"{piece.command or ''} {piece.text}".strip()
    if piece.command:
        dispatch(workspace, piece.command, piece.text)
    elif is_name(name := piece.text.strip()):
        workspace.run(Program(f"?- {name}(..)", workspace.params))
    else:
        workspace.run(Program(piece.text, workspace.params))
    if workspace.is_timed and piece.command in _TIMED:
        note(f"Time: {time.perf_counter() - started:.3f} s")
