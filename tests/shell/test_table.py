import io

import pytest
from rich.cells import cell_len
from rich.console import Console

import whirl
from whirl.shell.screen import drawn
from whirl.shell.table import TableLayout, shared_spans
from whirl.similarity.tfidf.options import TermOptions


def lines(table, width, query="?- T(..)", rows=10, **options):
    db = whirl.Database()
    db.load("T", table)
    console = Console(file=io.StringIO(), width=width)
    layout = TableLayout(db.query(query), rows, console, **options)
    return drawn([*layout.header(), *layout.rows(), layout.footer("more")], console).splitlines()


@pytest.mark.parametrize("width", [40, 41, 80, 200])
def test_wide_characters_line_up_within_the_width(width):
    names = ["北京银行" * 20, "cre\u0300me", "👩‍💻 ok", "x" * 300]
    header, rule, *rows, _ = lines({"name": names, "n": [1, 22, 333, None]}, width, ranked=True)
    assert {cell_len(row.rpartition(" ")[0]) for row in rows} == {cell_len(header)}
    assert max(map(cell_len, [rule, *rows])) <= width


def test_control_characters_and_markup_stay_text():
    shown = "\n".join(lines({"[red]a\x1b": ["\x1b[2J[bold]x[/bold]\n:smile:\x07"]}, 80, "?- T(..)"))
    assert r"[red]a\x1b" in shown and r"\x1b[2J[bold]x[/bold]\n:smile:\x07" in shown
    assert "\x1b" not in shown


def test_what_is_left_out_is_counted_and_numbers_are_never_cut():
    table = {"id": [10**17 + row for row in range(30)]} | {f"text{n}": ["long " * 9] * 30 for n in range(9)}
    shown = lines(table, 60)
    assert shown[2].startswith(f"{10**17}  long")
    assert shown[-1] == "first 10 of 30 rows, 7 columns not shown; more"
    assert "text8" in lines(table, 60, scrolls=True)[0]


def test_compared_columns_are_the_last_to_be_left_out():
    table = {f"text{number}": ["some long words here"] for number in range(9)}
    header = lines(table, 50, '?- T(..), text7 ~ "words"')[0]
    assert header.split() == ["text0", "text7", "score"]


@pytest.mark.parametrize(
    ("text", "other", "options", "shared"),
    [
        ("O'Brien & Sons, L.L.C.", "obrien llc", TermOptions(), ["O'Brien", "L.L.C"]),
        ("CRE\u0300ME-brûlée", "creme", TermOptions(), ["CRE\u0300ME"]),
        ("Acme Inc", "Acme Inc", TermOptions(stop=frozenset(["inc"])), ["Acme"]),
        ("Tern Harbour Shop", "harbor shipping", TermOptions(gram=3, stem=None), ["Harbour"]),
        ("Sony KX-1032 phone", "kx1032", TermOptions(mixed=True), ["KX", "1032"]),
        ("Acme", "", TermOptions(), []),
    ],
)
def test_shared_words(text, other, options, shared):
    assert [text[start:end] for start, end in shared_spans(text, other, options)] == shared
