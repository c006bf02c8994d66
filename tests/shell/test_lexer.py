"""The Pygments lexer, against the grammar and every program that the project shows or tests."""

import dataclasses
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, String, Text

from whirl.errors import Source, WhirlError
from whirl.shell.lexer import WhirlLexer
from whirl.syntax import nodes
from whirl.syntax.parser import grammar, parse

ROOT = Path(__file__).parents[2]


def tokens(text):
    return list(WhirlLexer().get_tokens_unprocessed(text))


@pytest.fixture(scope="module")
def programs():
    """Each with its statements."""
    texts = ["explain analyze ?- R(x)."]
    texts += [path.read_text("utf-8") for path in ROOT.glob("queries/**/*.whirl")]
    for page in ROOT.glob("docs/*.md"):
        texts += re.findall(r"^```whirl.*?\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    for cases in ROOT.glob("tests/cases/*.txt"):
        texts += cases.read_text("utf-8").splitlines()
    parsed = {}
    for text in texts:
        try:
            parsed[text] = parse(Source(text))
        except WhirlError:
            continue
    assert len(parsed) > 500
    return parsed


def names_in(node):
    if isinstance(node, nodes.Name):
        yield node
    elif isinstance(node, tuple):
        for part in node:
            yield from names_in(part)
    elif type(node).__module__ == nodes.__name__:
        yield from names_in(tuple(getattr(node, field.name) for field in dataclasses.fields(node)))


def test_every_word_of_the_grammar_is_coloured(programs):
    patterns = [terminal.pattern.value for terminal in grammar().terminals]
    words = {word for pattern in patterns for word in re.findall(r"(?<![\\@\w])[a-z]{2,}", pattern)}
    assert {"load", "not", "distinct"} <= words
    found = {part for text in programs for _, kind, part in tokens(text) if kind in (Keyword, Operator)}
    # `if` is written and coloured as any function is.
    assert words - found <= {"if"}


def test_no_name_is_taken_for_a_keyword_and_no_text_is_lost(programs):
    for text, statements in programs.items():
        found = tokens(text)
        assert "".join(part for _, _, part in found) == text and Error not in {kind for _, kind, _ in found}
        keywords = {start for start, kind, _ in found if kind in (Keyword, Operator)}
        names = [name for name in names_in(statements) if name.span.start in keywords]
        assert [name.name for name in names if name.name != "min"] == [], text


def test_the_kinds_of_token():
    text = '?- Firm(to: to) ∧ to ~ "a ""b""" top 5. # why\n; "open'
    assert [(kind, part.strip()) for _, kind, part in tokens(text) if kind != Text] == [
        *[(Operator, "?-"), (Name.Function, "Firm"), (Name.Attribute, "to"), (Operator, "∧")],
        *[(Operator, "~"), (String, '"a ""b"""'), (Keyword, "top"), (Number, "5")],
        *[(Comment.Single, "# why"), (Error, ";"), (String, '"open')],
    ]


def test_pygments_finds_it_by_the_entry_point(tmp_path):
    """As an installer would record it, since a checkout need not be installed."""
    points = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["entry-points"]
    (record := tmp_path / "checkout-0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: checkout\nVersion: 0\n")
    lines = [f"{name} = {home}" for name, home in points["pygments.lexers"].items()]
    (record / "entry_points.txt").write_text("\n".join(["[pygments.lexers]", *lines]))
    (tmp_path / "query.whirl").write_text("?- Firm(..) top 1.")
    code = f"import sys; sys.path.append({str(ROOT)!r}); from pygments.cmdline import main; main(sys.argv)"
    for choice in ([], ["-l", "whirl"]):
        command = [sys.executable, "-c", code, *choice, "-f", "html", "query.whirl"]
        page = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
        assert '<span class="nf">Firm</span>' in page and '<span class="k">top</span>' in page
