"""Runs the examples of README.md, CONTRIBUTING.md and docs/*.md, and the doctests of the package.

A page's examples run from top to bottom, in a scratch folder that holds a copy of `queries/` and, at its top,
of the files in `queries/data/`. What a fenced block does depends on its opening line:

    ```csv firms.csv   Any language followed by a file name: the block is saved under that name, not run.
    ```whirl           An input. A page's inputs share a database, so each sees what earlier ones defined.
    ```python          Code; a page's blocks share their variables. With `>>>` prompts, it is a doctest.
    ```console         Each `$ command` is run, and the lines under it are its output.
    ```output          What the `whirl` or `python` block just above it prints.

Any other block (`sh`, `text`) is not run: keep those for installing, and for outlines of syntax.

Shown output is optional. It is compared line by line, ignoring blank lines and the width of spaces and
rules; `...` stands for any text, or any lines. WHIRL's answers may be shown as CSV or as the terminal's
table. Standard error is shown whole or not at all. An example must fail if its output has `error:`, and
only then.
"""

import contextlib
import doctest
import importlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import whirl
from whirl.shell.cli import main
from whirl.shell.exits import exit_on_fault
from whirl.shell.messages import show_notices
from whirl.shell.output import Destination
from whirl.shell.progress import ProgressBar

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
}
FENCE = re.compile(r"^( *)```(\w*) *(\S*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
TABLE_RULE = "───"


@dataclass
class Block:
    place: str
    language: str
    file: str
    text: str
    shown: str = ""


def blocks(page):
    found = []
    for fence in FENCE.finditer(PAGES[page]):
        line = PAGES[page].count("\n", 0, fence.start()) + 1
        block = Block(f"{page}:{line}", fence[2], fence[3], textwrap.dedent(fence[4]))
        if block.language == "output":
            assert found[-1].language in ("whirl", "python"), f"{block.place}: this is the output of nothing"
            found[-1].shown = block.text
        else:
            found.append(block)
    return found


def _tidy(text):
    lines = (" ".join(re.sub("─+", "─", line).split()) for line in text.splitlines())
    return "\n".join(filter(None, lines))


def agrees(shown, printed):
    parts = re.split(r"\n?\.\.\.\n?", _tidy(shown))
    return re.fullmatch(".*".join(map(re.escape, parts)), _tidy(printed), re.DOTALL) is not None


def check(place, shown, status, stdout, both_streams):
    assert (status != 0) == ("error:" in shown.lower()), f"{place} ends with status {status}:\n{both_streams}"
    if shown.strip() and not (agrees(shown, stdout) or agrees(shown, both_streams)):
        pytest.fail(f"{place} shows\n{shown}\nbut prints\n{both_streams}", pytrace=False)


def invoke(command, arguments):
    result = CliRunner().invoke(command, arguments, prog_name="whirl", catch_exceptions=False)
    return result.exit_code, result.stdout, result.output


def run_whirl(block, db):
    @click.command()
    def show():
        with exit_on_fault():
            outputs = db.run(block.text)
            Destination(None, "table" if TABLE_RULE in block.shown else "csv").send(
                outputs, ProgressBar(True)
            )
            show_notices(outputs.notices)

    check(block.place, block.shown, *invoke(show, []))


def run_python(block, variables):
    if block.text.startswith(">>>"):
        test = doctest.DocTestParser().get_doctest(block.text, {}, block.place, block.place, 0)
        test.globs = variables
        runner = doctest.DocTestRunner(
            verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        )
        assert not runner.run(test, clear_globs=False).failed, f"{block.place}: see the captured output"
        return
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile(block.text, block.place, "exec"), variables)
    assert not block.shown or agrees(block.shown, printed.getvalue()), f"{block.place}:\n{printed.getvalue()}"


def run_console(block):
    for entry in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
        command, shown = _command_and_output(entry)
        check(f"{block.place}: {command}", shown, *_run_command(command, as_table=TABLE_RULE in shown))


def _command_and_output(entry):
    """A command goes on past a backslash, and inside quotes."""
    command, _, rest = entry.replace("\\\n", " ").partition("\n")
    while rest and re.search("['\"]", _unquoted(command)):
        line, _, rest = rest.partition("\n")
        command += "\n" + line
    return command, rest


def _unquoted(command):
    return re.sub(r"""'[^']*'|"[^"]*"|\s#.*""", "", command)


def _run_command(command, as_table):
    """Only what needs a shell pays for a process."""
    program, *arguments = shlex.split(command, comments=True)
    if Path(program).name == "whirl" and not re.search(r"[|<>;&*$]", _unquoted(command)):
        table = ["--format", "table"] if as_table and "--format" not in arguments else []
        return invoke(main, arguments + table)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-c", command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PATH": path},
    )
    return done.returncode, done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES)
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "queries", tmp_path / "queries")
    shutil.copytree(ROOT / "queries" / "data", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)
    monkeypatch.setattr("whirl.similarity.registry._registered", {})
    monkeypatch.setattr("whirl.linkage.kinds.registry.registered", {})
    db, variables = whirl.Database(), {"__name__": "__main__"}
    for block in blocks(page):
        if block.file:
            Path(block.file).parent.mkdir(parents=True, exist_ok=True)
            Path(block.file).write_text(block.text, encoding="utf-8")
        elif block.language == "whirl":
            run_whirl(block, db)
        elif block.language == "python":
            run_python(block, variables)
        elif block.language == "console":
            run_console(block)


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("a  1\n\nb 2\nc 3", True),
        ("a 1\n...\nc 3", True),
        ("a 1\nb ...", True),
        ("a 1", False),
        ("b...", False),
    ],
)
def test_shown_output_must_be_whole_or_marked_as_cut(shown, expected):
    assert agrees(shown, "a 1\nb 2\nc 3\n") == expected


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", FENCE.sub("", PAGES[page])):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), f"{page} links to {target}"
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]


@pytest.mark.parametrize("name", main.list_commands(click.Context(main)))
def test_each_command_and_its_options_are_documented(name):
    manual = {page: text for page, text in PAGES.items() if page.startswith("docs/")}
    about = [text for text in manual.values() if f"whirl {name}" in text]
    assert about, f"no page of docs/ mentions `whirl {name}`"
    # The options that commands share are described once.
    mentioned = set(re.findall(r"(?<![\w-])--?\w[\w-]*", "\n".join([*about, manual["docs/cli.md"]])))
    command = main.get_command(click.Context(main), name)
    options = [option for option in command.params if isinstance(option, click.Option) and not option.hidden]
    assert [flag for option in options for flag in option.opts if flag not in mentioned] == []


@pytest.mark.parametrize(
    "module",
    [
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for path in sorted(ROOT.glob("whirl/**/*.py"))
        if re.search(r"^\s*>>> ", path.read_text(encoding="utf-8"), re.MULTILINE)
    ],
)
def test_doctests(module):
    results = doctest.testmod(importlib.import_module(module), verbose=False, optionflags=doctest.ELLIPSIS)
    assert results.attempted and not results.failed
