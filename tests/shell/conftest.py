import os
import shutil
import sys
import time
from pathlib import Path

import pexpect
import pyte
import pytest

import whirl.samples

PATIENCE = 120


class Terminal:
    """A process on a pseudo-terminal, and the screen that a person would see."""

    def __init__(self, arguments, columns, rows, environment):
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.Stream(self.screen)
        self.raw = ""
        self.child = pexpect.spawn(
            sys.executable, arguments, dimensions=(rows, columns), env=environment, encoding="utf-8"
        )
        # The line editor asks the terminal where its cursor is.
        self.screen.write_process_input = self.child.send

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def read(self):
        try:
            data = self.child.read_nonblocking(1 << 16, 0.05)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        self.raw += data
        self.stream.feed(data)
        return True

    def until(self, wanted):
        """Wait for a text on the screen, or for a test of the screen to pass."""
        deadline = time.monotonic() + PATIENCE
        while not (wanted(self.text) if callable(wanted) else wanted in self.text):
            assert self.read() and time.monotonic() < deadline, f"waited for {wanted!r} on:\n{self.text}"

    def send(self, keys, wanted):
        self.child.send(keys)
        self.until(wanted)

    def prompt(self):
        self.until(lambda text: text.endswith("whirl>"))

    def clear(self):
        self.prompt()
        self.send("\x0c", lambda text: text == "whirl>")

    def enter(self, entry, wanted):
        """Run an entry on a cleared screen."""
        self.clear()
        self.send(entry + "\r", wanted)
        self.prompt()

    def look_of(self, word, line):
        """The colour and weight of a word on the first line that holds `line`."""
        row = next(number for number, text in enumerate(self.screen.display) if line in text)
        cell = self.screen.buffer[row][self.screen.display[row].index(word)]
        return cell.fg, cell.bold

    def status(self):
        deadline = time.monotonic() + PATIENCE
        while self.read():
            assert time.monotonic() < deadline, self.text
        return self.child.wait()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory, with the sample tables in it."""
    for table in Path(whirl.samples.DEMO).parent.glob("*.csv"):
        shutil.copy(table, tmp_path)
    monkeypatch.chdir(tmp_path)
    for name in ("COLUMNS", "LINES", "NO_COLOR", "FORCE_COLOR", "LESS", "VISUAL"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def terminal(folder):
    opened = []

    def open_terminal(*arguments, columns=80, rows=24, **variables):
        own = {"TERM": "xterm", "PYTHONUTF8": "1", "XDG_STATE_HOME": str(folder / "state")}
        opened.append(Terminal(["-m", "whirl", *arguments], columns, rows, os.environ | own | variables))
        return opened[-1]

    yield open_terminal
    for each in opened:
        each.child.close(force=True)


@pytest.fixture
def endless(folder):
    """A query that outlasts any test in little memory: every pair of many like rows is looked at."""
    (folder / "many.csv").write_text("id,name\n" + "".join(f"{row},firm {row}\n" for row in range(200_000)))
    return 'load M from "many.csv". ?- M(i, a), M(j, b), a ~ b, i - j = 0.5 top 1 per i'
