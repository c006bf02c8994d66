"""Reads the recorded cases, and runs their inputs."""

import io
import re
import shlex
import shutil
import warnings
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from click.testing import CliRunner

import whirl
from whirl.shell.cli import main

RECORDED = Path(__file__).with_name("recorded")


@dataclass
class Case:
    title: str
    text: str

    @property
    def input(self):
        return self._parts[0]

    @property
    def expected(self):
        """The last correction, or else the release's output. None until that is recorded."""
        return self._parts[-1] if len(self._parts) > 1 else None

    @property
    def _parts(self):
        return [part.strip("\n") for part in re.split(r"(?m)^---(?: corrected: \S.*)?$", self.text)]


def cases_of(kind):
    _, *parts = re.split(r"(?m)^=== (.*)\n", (RECORDED / f"{kind}.txt").read_text(encoding="utf-8"))
    return [Case(title, text) for title, text in zip(parts[::2], parts[1::2], strict=True)]


def _program(text):
    for result in whirl.Database(threads=1).run(text):
        print(*result.columns, sep=" | ")
        for *cells, score in result:
            print(*map(repr, cells), f"{score:.6f}", sep=" | ")


def _commands(text):
    for line in text.splitlines():
        _, *arguments = shlex.split(line)
        done = CliRunner().invoke(main, arguments, catch_exceptions=False)
        print(done.stdout + (f"exit status {done.exit_code}\n" if done.exit_code else ""), end="")


def _python(text):
    exec(text, {"whirl": whirl, "RECORDED": RECORDED})


RUNNERS = {"programs": _program, "commands": _commands, "python": _python}


def output_of(kind, case):
    with (
        TemporaryDirectory() as scratch,
        chdir(shutil.copytree(RECORDED.with_name("files"), Path(scratch, "files"))),
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(io.StringIO()) as printed,
    ):
        RUNNERS[kind](case.input)
    return printed.getvalue().strip("\n")
