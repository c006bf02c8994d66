"""Runs the programs in tests/cases/*.txt, and compares what they print with what the files say.

    Firm("Acme").            Whatever comes before the first case is an input that each case starts from.

    === what the case shows
    ?- Firm(x).
    ---
    x | score                The answers, with text in quotes; then the notices. Or else the error.
    "Acme" | 1
    +++                      Optionally, a further input to the same database, and its own `---`.

An input whose last line is `# why not VALUES` prints that explanation of its last answer.

Cases run in a copy of tests/cases/data, with the parameters in PARAMS. `WHIRL_REGENERATE=1 pytest
tests/test_cases.py` rewrites the expected text (do not add `-n`). Review the difference before committing it.
"""

import os
import re
import shutil
from pathlib import Path

import pytest

import whirl
from whirl.shell.program import expected_cells

FOLDER = Path(__file__).with_name("cases")
PARAMS = {"q": "paper mill", "k": "2", "least": 0.5, "nothing": None, "sly": '") ∧ Secret(x'}


def read(path):
    """The opening input, and each case's text by its title."""
    opening, *parts = re.split(r"^=== (.*)\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
    assert len(set(parts[::2])) == len(parts[::2]), f"{path.name} repeats a title"
    return opening, dict(zip(parts[::2], parts[1::2], strict=True))


def show_cell(value):
    return "null" if value is None else f'"{value}"' if isinstance(value, str) else str(value)


def show_result(result):
    if result.plan is not None:
        return result.plan.rstrip("\n")
    rows = [[*map(show_cell, row), f"{round(score, 6):g}"] for *row, score in result]
    return "\n".join(map(" | ".join, [result.columns, *rows]))


def printed(db, program):
    try:
        outputs = db.run(program, PARAMS)
        if expected := program.partition("\n# why not")[2]:
            return str(outputs[-1]._why_not(expected_cells(expected)))
    except whirl.WhirlError as error:
        return f"error: {error}"
    notices = [f"notice: {notice}" for notice in outputs.notices]
    return "\n\n".join([*map(show_result, outputs), *notices]) or "(no output)"


def transcript(opening, case):
    db = whirl.Database(threads=1)
    db.run(opening)
    programs = [step.partition("\n---\n")[0].rstrip("\n") for step in case.split("\n+++\n")]
    return "\n+++\n".join(f"{program}\n---\n{printed(db, program)}" for program in programs)


FILES = {path: read(path) for path in sorted(FOLDER.glob("*.txt"))}


@pytest.mark.parametrize(
    ("path", "title"),
    [pytest.param(path, title, id=f"{path.stem}: {title}") for path in FILES for title in FILES[path][1]],
)
def test_case(path, title, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FOLDER / "data", tmp_path / "data"))
    opening, cases = FILES[path]
    found = transcript(opening, cases[title])
    if os.environ.get("WHIRL_REGENERATE"):
        cases[title] = found
        written = (f"=== {name}\n{text.rstrip()}\n" for name, text in cases.items())
        path.write_text(opening + "\n".join(written), encoding="utf-8")
    assert found == cases[title].rstrip()
