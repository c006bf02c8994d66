"""Asks about pairs in the terminal. An answer is on the disk before the next pair shows."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import NoReturn

import numpy as np
from prompt_toolkit.application import Application
from prompt_toolkit.formatted_text import ANSI
from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import get_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.output import create_output
from prompt_toolkit.utils import is_dumb_terminal
from rich.console import Console
from rich.table import Table
from rich.text import Text

from whirl.columns import arrow
from whirl.errors import WhirlError, counted, printable
from whirl.formats.paths import shown
from whirl.jobs.sheets import as_no_formula, read_sheet
from whirl.linkage.entities.ids import SIDES, BothIds
from whirl.linkage.review.answers import NO, UNSURE, WORDS, YES, Answers, AnswerSheet, read_answer_sheet
from whirl.linkage.review.answers_file import AnswersFile
from whirl.linkage.review.differences import differences
from whirl.linkage.review.questions import Question, kept_cells

_KEYS = "y yes  n no  u unsure  z undo  q quit"
_SCROLLS = {"up": -1, "down": 1, "pageup": -10, "pagedown": 10}
# Bold and underline remain without colour.
_DIFFERENT = "bold underline red"
_NARROWEST_TABLE = 56
# Characters kept at each end of a long stretch that both texts have, and of a very long text.
_SHARED_REACH, _TEXT_REACH = 40, 2000


def require_reviewable(path: object, ids: BothIds) -> None:
    """Raise now what `review` would raise after the learning."""
    file = AnswersFile(path)
    for own, side in zip(ids, SIDES, strict=True):
        wanted = kept_cells(own, side, np.arange(0)) if own.may_be_positions and not file.is_new else {}
        if wanted and wanted.keys().isdisjoint(read_sheet("Answers", file.path).names):
            raise WhirlError(
                f"{shown(file.path)} has no columns for the cells by which numbered rows are found again",
                hint="add another --answers FILE.csv for the new answers; the file need not exist",
            )
    if not sys.stderr.isatty() or is_dumb_terminal():
        raise WhirlError(
            "a review needs a terminal", hint="without one, write the pairs with --ask N and fill them in"
        )


def review(
    path: object,
    next_questions: Callable[[Answers], Sequence[Question]],
    ids: BothIds,
    others: Sequence[object] = (),
    one_to_one: bool = False,
) -> Answers:
    """Ask until there are no questions, or `q`. Gives all answers: those of `others`, and those in `path`."""
    require_reviewable(path, ids)
    sheets = [read_answer_sheet(source, ids) for source in others]
    state = _Review(AnswersFile(path), ids, sheets, one_to_one)
    screen = _Screen(state)
    while True:
        state.waiting += next_questions(state.answers)
        if not state.waiting or not screen.ask():
            return state.answers
        print(f"learning from {counted(len(state.answers), 'answer')}…", file=sys.stderr, flush=True)


class _Review:
    """The questions that wait, and the answers so far."""

    def __init__(self, file: AnswersFile, ids: BothIds, others: list[AnswerSheet], one_to_one: bool) -> None:
        self.file, self._ids, self._others, self._one_to_one = file, ids, others, one_to_one
        self.waiting: list[Question] = []
        self._done: list[tuple[Question, bytes]] = []
        self.answers = self._read()

    def answer(self, verdict: int) -> str:
        """One that contradicts the others is refused, since it would make the file unusable."""
        question = self.waiting[0]
        keys = question.left_id, question.right_id
        left, right = (
            side.find(arrow.from_strings([key])) for side, key in zip(self._ids, keys, strict=True)
        )
        answers = self._read(AnswerSheet(left, right, np.array([verdict]), ["this answer"]))
        columns = {"left_id": self._ids[0].written(left), "right_id": self._ids[1].written(right)}
        columns["same"] = arrow.from_strings([WORDS[verdict]])
        for own, side, rows in zip(self._ids, SIDES, (left, right), strict=True):
            columns |= {name: as_no_formula(texts) for name, texts in kept_cells(own, side, rows).items()}
        line = self.file.add({name: texts[0].as_py() for name, texts in columns.items()})
        self.answers = answers
        self._done.append((self.waiting.pop(0), line))
        return f"saved: {WORDS[verdict]}"

    def undo(self) -> str:
        if not self._done:
            return "nothing to undo"
        question, line = self._done[-1]
        self.file.remove(line)
        self._done.pop()
        self.waiting.insert(0, question)
        self.answers = self._read()
        return "undone"

    def _read(self, *pending: AnswerSheet) -> Answers:
        saved = [] if self.file.is_new else [read_answer_sheet(self.file.path, self._ids)]
        return Answers.of([*self._others, *saved, *pending], self._ids, self._one_to_one)


class _Screen:
    def __init__(self, review: _Review) -> None:
        self._review, self._message, self._top = review, "", 0
        self._input, self._output = create_input(always_prefer_tty=True), create_output(sys.stderr)
        self._body = Window(FormattedTextControl(self._pair))

    def ask(self) -> bool:
        """Until no question waits; or False, for `q`. The terminal is as usual again between batches."""
        # Keys that were pressed during the learning are no answers to a pair that nobody has seen.
        with self._input.raw_mode():
            early = [press.data for press in (*get_typeahead(self._input), *self._input.read_keys())]
        if "\x03" in early:
            _pass_on(signal.SIGINT)
        if "q" in early:
            return False
        heading, keys = (
            Window(FormattedTextControl(text), wrap_lines=True, dont_extend_height=True)
            for text in (self._heading, self._footer)
        )
        layout = Layout(HSplit([heading, self._body, keys]))
        app: Application[bool | signal.Signals] = Application(
            layout, key_bindings=self._bindings(), full_screen=True, input=self._input, output=self._output
        )
        with _ending_on_signals(app) as listen:
            ending = app.run(listen, handle_sigint=False)
        return _pass_on(ending) if isinstance(ending, signal.Signals) else ending

    def _bindings(self) -> KeyBindings:
        keys, review = KeyBindings(), self._review
        for verdict in (YES, NO, UNSURE):
            for key in (WORDS[verdict][0], WORDS[verdict][0].upper()):
                keys.add(key)(partial(self._act, partial(review.answer, verdict)))
        for key in ("z", "Z", "backspace"):
            keys.add(key)(partial(self._act, review.undo))
        for key in ("q", "Q", "c-d"):
            keys.add(key)(lambda event: event.app.exit(result=False))
        keys.add("c-c")(lambda event: event.app.exit(result=signal.SIGINT))
        for key, lines in _SCROLLS.items():
            keys.add(key)(partial(self._scroll, lines))
        return keys

    def _act(self, action: Callable[[], str], event: KeyPressEvent) -> None:
        try:
            self._message, self._top = action(), 0
        except WhirlError as error:
            self._message = f"not saved: {printable(error.message)}"
        if not self._review.waiting:
            event.app.exit(result=True)

    def _scroll(self, lines: int, event: KeyPressEvent) -> None:
        self._top += lines

    def _heading(self) -> str:
        answers, waiting = self._review.answers, self._review.waiting
        yes, unsure = int(answers.same.sum()), len(answers.unsure[0])
        counts = (
            f"{counted(len(answers) + unsure, 'answer')}: {yes} yes, {len(answers) - yes} no, {unsure} unsure"
        )
        question = f"Are these the same? ({waiting[0].probability:.0%} likely)" if waiting else ""
        return f"{counts}, in {printable(shown(os.path.basename(self._review.file.path)))}\n{question}\n"

    def _pair(self) -> ANSI:
        lines = self._lines()
        room = self._body.render_info.window_height if self._body.render_info else len(lines)
        self._top = max(min(self._top, len(lines) - room), 0)
        return ANSI("\n".join(lines[self._top :]))

    def _lines(self) -> list[str]:
        waiting = self._review.waiting
        return drawn(waiting[0], self._output.get_size().columns) if waiting else []

    def _footer(self) -> str:
        # The heading and the footer take five lines, or more where they wrap.
        may_overflow = len(self._lines()) + 7 > self._output.get_size().rows
        return f"{self._message}\n{_KEYS}{'  ↑↓ scroll' if may_overflow else ''}"


def _pass_on(number: signal.Signals) -> NoReturn:
    """The program meets the signal as it would at any other time. The shell does so on another thread."""
    signal.raise_signal(number)
    raise SystemExit(128 + number)


@contextmanager
def _ending_on_signals(app: Application[bool | signal.Signals]) -> Iterator[Callable[[], None] | None]:
    """A signal ends the application, which restores the terminal. Gives what to call as it starts.

    The event loop takes the process's handlers and its wake-up socket, and does not give them back.
    """
    if os.name != "posix" or threading.current_thread() is not threading.main_thread():
        yield None
        return
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def end(number: signal.Signals) -> None:
        if not app.is_done:
            app.exit(result=number)

    def listen() -> None:
        for number, handler in handlers.items():
            if handler != signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, end, number)

    wakeup = signal.set_wakeup_fd(-1)
    try:
        yield listen
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(wakeup)


def drawn(question: Question, width: int) -> list[str]:
    """Lines with ANSI styles. A column has `=` before it if its texts are equal, and `≠` if they differ."""
    console = Console(width=width, force_terminal=True, color_system="standard", legacy_windows=False)
    one, other = (Text(printable(key), "dim") for key in (question.left_id, question.right_id))
    rows = [(" ", Text("id", "dim"), one, other)]
    for name, left, right in question.lines:
        if left or right:
            sign = "=" if left == right else "≠" if left and right else " "
            rows.append((sign, Text(printable(name)), *_marked(left, right)))
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(width=1)
    if width >= _NARROWEST_TABLE:
        table.add_column(overflow="fold", width=min(max(row[1].cell_len for row in rows), width // 5))
        table.add_column(overflow="fold", ratio=1)
        table.add_column(overflow="fold", ratio=1)
        for row in rows:
            table.add_row(*row)
    else:
        table.add_column(overflow="fold", ratio=1)
        for sign, *cells in rows:
            for mark, cell in zip((sign, "<", ">"), cells, strict=True):
                table.add_row(mark, cell)
    with console.capture() as captured:
        console.print(table)
    return captured.get().rstrip("\n").split("\n")


@lru_cache(256)
def _marked(left: str, right: str) -> tuple[Text, Text]:
    marked = Text(), Text()
    texts = (printable(_shortened(text, _TEXT_REACH)) for text in (left, right))
    for text, pieces in zip(marked, differences(*texts), strict=True):
        for part, differs in pieces:
            text.append(part if differs else _shortened(part, _SHARED_REACH), _DIFFERENT if differs else None)
    return marked


def _shortened(text: str, reach: int) -> str:
    return text if len(text) <= 3 * reach else f"{text[:reach]} … {text[-reach:]}"
