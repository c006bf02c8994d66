"""The line editor: keys, colours, the menu of completions, and history."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import is_searching
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.formatted_text.utils import split_lines
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout.processors import TabsProcessor
from prompt_toolkit.lexers import Lexer
from prompt_toolkit.styles import Style

from whirl.errors import printable, without_passwords
from whirl.shell.repl.completion import suggestions
from whirl.shell.repl.entries import COLOURS, coloured, is_complete
from whirl.shell.repl.workspace import Workspace

# Each key press lexes the whole entry again, which a huge paste would make slow.
_LONGEST_ASSISTED = 20_000
_MENU_LINES = 5


def editor(workspace: Workspace) -> PromptSession[str]:
    colours = {role: f"ansi{colour.replace('_', '')}" for role, colour in COLOURS.items()}
    return PromptSession(
        [("bold", "whirl> ")],
        prompt_continuation=[("class:comment", "  ...> ")],
        multiline=True,
        lexer=_Colours(),
        style=Style.from_dict(colours),
        include_default_pygments_style=False,
        input_processors=[TabsProcessor(char1=" ", char2=" ")],
        completer=_Menu(workspace),
        reserve_space_for_menu=_MENU_LINES,
        history=_history(),
        auto_suggest=AutoSuggestFromHistory(),
        key_bindings=_keys(),
        enable_suspend=True,
    )


class _HistoryFile(FileHistory):
    def store_string(self, string: str) -> None:
        super().store_string(without_passwords(string))


def _history() -> History:
    base = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    path = Path(base, "whirl", "history")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
    except OSError:
        return InMemoryHistory()
    return _HistoryFile(path)


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def _enter(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
            if buffer.document.char_before_cursor in ("(", "=", os.sep):
                buffer.start_completion()
        elif is_complete(buffer.text) and not _is_pasting(event):
            buffer.validate_and_handle()
        else:
            buffer.newline(copy_margin=False)

    @keys.add("escape", "enter", filter=~is_searching)
    def _new_line(event: KeyPressEvent) -> None:
        event.current_buffer.newline(copy_margin=False)

    return keys


def _is_pasting(event: KeyPressEvent) -> bool:
    """Some terminals don't mark a paste. There it shows as text that arrives together with the Enter."""
    waiting = event.key_processor.input_queue
    return bool(waiting) and (
        waiting[0].key in (Keys.Enter, Keys.ControlJ) or not isinstance(waiting[0].key, Keys)
    )


class _Colours(Lexer):
    def lex_document(self, document: Document) -> Callable[[int], StyleAndTextTuples]:
        text = document.text
        parts = coloured(text) if len(text) <= _LONGEST_ASSISTED else [("", text)]
        lines = list(split_lines([(role and f"class:{role}", part) for role, part in parts]))
        return lambda number: lines[number]


class _Menu(Completer):
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        before, known = document.text_before_cursor, self._workspace
        if len(before) > _LONGEST_ASSISTED:
            return
        for text, replaces, note in suggestions(
            before, known.columns, known.values, known.named, known.answer
        ):
            # Unasked, the menu opens only within a word, or at the start of a bracket.
            if complete_event.completion_requested or replaces or before.endswith(("(", "[")):
                yield Completion(text, -replaces, printable(text), printable(note))
