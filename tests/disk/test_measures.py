"""The other measures in a saved database."""

import pytest

from tests.disk.helpers import Watched, files_in, firms

SAME = {"one": ["acme", "north river"], "other": ["tern", "oxbow"]}


def filled(path):
    database = Watched(path)
    database.load("Firm", firms(100))
    database.load("Same", SAME)
    return database


@pytest.mark.parametrize(
    "literal",
    [
        "a ~[edit] b",
        "a ~[jaro] b",
        "a ~[sound] b",
        "i ~[near=9] j",
        "a ~[mixed, synonyms=Same] b",
        'concat(a, " ", i) ~ b ∧ score(1 / (1 + j))',
    ],
)
def test_a_view_answers_alike_after_reopening(folder, literal):
    view = f"V(i, j) ?- Firm(i, a, _) ∧ Firm(j, b, _) ∧ i < j ∧ {literal} top 2 per i."
    [expected], [first] = filled(None).run(view), filled(folder).run(view)
    assert list(expected) == list(first) == list(Watched(folder).query("?- V(i, j)")) != []


def test_indexes_are_keyed_on_what_the_synonyms_say(folder):
    search = "?- Firm(name: n) ∧ n ~[synonyms=Same] 'tern' >= 1"
    database = filled(folder)
    database.run(f"V(n) {search}.")
    assert {name for name, _ in database.query(search)} == {"acme", "tern"}
    reopened = Watched(folder)
    reopened.load("Same", {"one": SAME["other"][::-1], "other": SAME["one"][::-1]})
    assert {name for name, _ in reopened.query("?- V(n)")} == {"acme", "tern"}
    assert not reopened.built
    reopened.append("Same", {"one": ["glass"], "other": ["acme"]})
    assert {name for name, _ in database.query("?- V(n)")} == {"acme", "tern", "glass"}


def test_sound_keeps_files_of_its_own(folder):
    filled(folder).query("?- Firm(name: n) ∧ n ~[sound] 'turn'")
    assert files_in(folder, "*-sound-*.index") and not files_in(folder, "*-tfidf-*.index")
