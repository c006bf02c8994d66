from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whirl.shell.repl.completion import suggestions
from whirl.shell.repl.entries import coloured, is_complete, parts_of
from whirl.shell.repl.workspace import Workspace
from whirl.similarity import registry

RELATIONS = {"Firm": ["id", "name", "Zip Code"], "Bill": ["payee"]}


@pytest.mark.parametrize(
    "entry",
    [
        *("", "?- R(a)", "?- R(a) # and,", 'load R from "f" [skip=1]', "?- E(from, to), from != to", "R(1)"),
        *("?- R(a.", "?- R(a))", "?- R(a),\n", '?- R("a\n', ".read it's.whirl", '?- R("(")', ".also"),
    ],
)
def test_enter_runs(entry):
    assert is_complete(entry)


@pytest.mark.parametrize(
    "entry",
    [
        *(
            "?- R(a) ∧",
            "?- R(a), # more",
            "?- R(a) and",
            "?- R(a",
            "?- R('it''s",
            "V(a) ?-",
            "?- R(a), a ~[chars]",
        ),
        *(
            "?- R(a) top 3 per",
            "load R from",
            'load R from "f" [skip=1',
            ".demo\n?- R(a),",
            ".also V(a) ?- R(a),",
        ),
    ],
)
def test_enter_continues(entry):
    assert not is_complete(entry)


def test_commands_cut_a_block_except_inside_a_string():
    entry = 'A("x\n.quit").\nA(2).\n  .drop A\n.also V(a) ?- A(a)\n top 1\n.rules'
    assert [(command, text.strip()) for command, text, _ in parts_of(entry)] == [
        (None, 'A("x\n.quit").\nA(2).'),
        (".drop", "A"),
        (".also", "V(a) ?- A(a)\n top 1"),
        (".rules", ""),
    ]


def test_colours_follow_the_grammar():
    entry = '.also V(to) ?- R(top: to, "a b": 1) ; top 3 per to # "why\n"open'
    assert [(role, text.strip()) for role, text in coloured(entry) if role] == [
        *[("keyword", ".also"), ("relation", "V"), ("operator", "?-"), ("relation", "R"), ("label", "top")],
        *[("label", '"a b"'), ("number", "1"), ("stray", ";"), ("keyword", "top"), ("number", "3")],
        *[("keyword", "per"), ("comment", '# "why'), ("string", '"open')],
    ]


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        (".r", [".relations", ".rules", ".read"]),
        (".schema f", ["Firm"]),
        (".timer o", ["on", "off"]),
        ("l", ["load"]),
        ("de", ["define", "default"]),
        ('import "my data/', ['q.whirl"']),
        ("define f(x) = concat(x", []),
        ("?- Bill(p), sp", ["split("]),
        ("?- clusters(Bill, n, g, mu", ["must_link: "]),
        ("?- clusters(Bill, n, g, cannot_link: B", ["Bill"]),
        ("?- clusters(Bill, n, g, threshold: ", []),
        ("?- Bill(p), p ~[learned, evidence=B", ["Bill"]),
        ("?- Bill(p), p ~[learned, answers=B", ["Bill"]),
        ("?- Bill(p), p i", ["in ("]),
        ("?- Bill(p), p n", ["not in ("]),
        ("?- Bill(p) top 1 by p ", ["asc", "desc", "min"]),
        ("?- Bill(desc) top 1 by desc asc, de", ["desc"]),
        ("?- fi", ["Firm("]),
        (".also V(x) ?- B", ["Bill("]),
        ("?- Firm(", ["id: ", "name: ", '"Zip Code": ', "..", "@row: "]),
        ("?- Firm(id: i,\n ", ["name: ", '"Zip Code": ', "..", "@row: ", "i"]),
        ("?- Firm(z", ['"Zip Code": ']),
        ('?- Firm("Z', ['"Zip Code": ']),
        ("?- Firm(name: nom), Bill(payee: ", ["nom"]),
        ("?- Firm(..), Bill(p), p ~ ", ["id", "name", "p"]),
        ("?- Bill(old). ?- Bill(other), other ~ o", ["other"]),
        ("?- Bill(p), p ~[c", ["chars"]),
        ("?- Bill(p), p ~[stem=ger", ["german"]),
        ("?- Bill(p), p ~[chars, w", ["weight="]),
        ("?- Bill(p), p ~[edit, ", ["weight="]),
        ("?- Bill(p), p ~[ne", ["near="]),
        ("?- Bill(p), p ~[synonyms=F", ["Firm"]),
        ("?- Bill(p), p ~[stem=none, w", ["words", "weight="]),
        ("?- Bill(stop), stop ~[chars, idf=", ["stop"]),
        ("?- Bill(p), z = if(missing(p), di", ["digits(", "distance("]),
        ("V(count(", ["distinct "]),
        ("V(p) ?- Bill(p) top 3 by me", ["median("]),
        ("?- Bill(p) top 3 by r", ["random(", "round(", "replace("]),
        ("?- Bill(p), con", ["concat(", "contains("]),
        ("?- Bill(p) t", ["top"]),
        ("?- Bill(p) top 1 p", ["per"]),
        ("?- Bill(p) top 1 per ", ["p", "Bill"]),
        ("V(p, n: co", ["count(", "count_distinct(", "coalesce(", "concat("]),
        ("?- one_to_one(B", ["Bill"]),
        ("load R f", ["from"]),
        ("save F", ["Firm"]),
        ('load R from "f.csv" [skip=1, s', ["separator=", "sheet=", "score="]),
        ('load R from "fi', ['firms.csv"']),
        (".output my", ["my data/"]),
        (".read my data/", ["q.whirl"]),
        (".read absent/", []),
        ('?- Bill(p), p ~ "F', []),
        ("?- Bill(p) # F", []),
    ],
)
def test_completion(folder, before, expected):
    Path("my data").mkdir()
    Path("my data/q.whirl").touch()
    assert [found.text for found in suggestions(before, RELATIONS)] == expected


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ('?- Firm(name: "', ['"Acme"', '"acorn ""A"""', '"O\'Hare"']),
        ('?- Firm(name: n), n not in ("x", "O', ['"O\'Hare"']),
        ('?- Firm(_, "ac', ['"Acme"', '"acorn ""A"""']),
        ('?- Firm(@row: r, 1, "acorn ""', ['"acorn ""A"""']),
        ("?- Firm(id: i, zip_code: 'l", ["'LS1'"]),
        ("?- Firm(\"Zip Code\": z, name: n), n != 'O''", ["'O''Hare'"]),
        ('?- Firm(..), (id = 1 or name ~[chars, stop="a"] "acm', ['"Acme"']),
        ('V(n) ?- Firm(_, n, _), contains(n, "o', ['"O\'Hare"']),
        ('?- Ready(n), n = "a', ['"Acme"']),
        *((before, []) for before in ('?- Waiting("', '?- Firm(nme: "', '?- Firm(1, 2, 3, "a', 'Firm(1, "a')),
        *((before, []) for before in ('?- Firm(name: n), m = "', '?- Firm(name: stop), stop ~[stop="')),
    ],
)
def test_completion_of_values(before, expected):
    workspace = Workspace()
    names = ["O'Hare", "Acme", 'acorn "A"', "Acme", "a\x1b[2J", None]
    workspace.database.load("Firm", {"id": range(6), "name": names, "Zip Code": ["LS1"] * 6})
    workspace.database.run("Waiting(n) ?- Firm(name: n). Ready(n) ?- Firm(id: 1, name: n).")
    found = suggestions(before, workspace.columns, workspace.values)
    assert [suggestion.text for suggestion in found] == expected


def test_completion_finds_a_value_far_down_a_column():
    workspace = Workspace()
    workspace.database.load("Firm", {"name": ["Acme"] * 50_000 + ["Zenith"]})
    assert workspace.values("Firm", 0, "z") == ["Zenith"]


def test_a_registered_measure_is_completed(monkeypatch):
    class Rhyme:
        options = ("syllables",)

    monkeypatch.setitem(registry._registered, "rhyme", Rhyme)
    assert [found.text for found in suggestions("?- Bill(p), p ~[rh", RELATIONS)] == ["rhyme"]
    assert [found.text for found in suggestions("?- Bill(p), p ~[rhyme s", RELATIONS)] == ["syllables="]


PARTS = [*"()[]\"',.:~=#\n ;∧1\0", "?-", "..", "Firm", "top", "load", "from", ".also", ".read", ".x", "@row"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PARTS), max_size=12).map("".join))
def test_any_half_typed_entry_is_handled(entry):
    assert "".join(text for _, text in coloured(entry)) == entry
    assert all(found.replaces <= len(entry) for found in suggestions(entry, RELATIONS))
    assert is_complete(entry) or is_complete(entry + "\n")


def test_completion_knows_named_expressions_and_the_last_result():
    def texts(before):
        return [
            found.text
            for found in suggestions(before, RELATIONS, named={"tidy": ["x"]}, answer=["p", "name"])
        ]

    assert texts("?- Bill(p), z = ti") == texts("V(ti") == ["tidy("]
    assert texts(".why not p: 1, n") == texts(".why not n") == ["name: "] and texts(".why n") == ["not "]


def test_new_words_are_coloured_only_as_keywords():
    entry = "?- in(desc), desc in (1) top 1 by desc desc"
    roles = [(role, text) for role, text in coloured(entry) if role and text in ("in", "desc")]
    assert roles == [("relation", "in"), ("operator", "in"), ("keyword", "desc")]
