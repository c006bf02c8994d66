"""A measure from outside the package."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whirl
from tests.oracle.measures import edit
from tests.properties.harness import examples
from tests.properties.test_measures import check_clause, clause_of
from whirl.similarity import registry


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})


class Lengths:
    name = "lengths"

    def space(self, left, right):
        self.left, self.right = (
            np.array([len(text or "") for text in side.texts.to_pylist()]) for side in (left, right)
        )
        return self

    def score(self, left, right):
        one, other = self.left[left], self.right[right]
        return np.minimum(one, other) / np.maximum(one, other)

    def explain(self, left, right):
        return f"{self.left[left]} against {self.right[right]}"


WORDS = {"word": ["a", "abc", None, "abcd", "wxyz"]}


def test_it_runs_through_top_why_and_a_saved_database(tmp_path):
    whirl.register_measure(Lengths)
    db = whirl.Database(tmp_path / "db")
    db.load("Word", WORDS)
    db.run("Best(a, b) ?- Word(a) ∧ Word(b) ∧ a != b ∧ a ~[lengths] b >= 0.5 top 1 per a.")
    found = whirl.Database(tmp_path / "db").query("?- Best(a, b).")
    assert list(found) == [("abcd", "wxyz", 1), ("wxyz", "abcd", 1), ("abc", "abcd", 0.75)]
    assert "a ~[lengths] b >= 0.5: 3 against 4" in str(found.why(2))
    registry._registered.clear()
    with pytest.raises(whirl.WhirlError, match="no option `lengths`"):
        whirl.Database(tmp_path / "db").query("?- Best(a, b).")


def test_join_takes_it():
    whirl.register_measure(Lengths)
    assert list(whirl.join({"word": ["xyz"]}, WORDS, "word", similarity="lengths")) == [("xyz", "abc", 1)]


def test_the_default_search_is_exact():
    @whirl.register_measure
    class PlainEdit:
        name = "edit"

        def space(self, left, right):
            self.left, self.right = left.texts.to_pylist(), right.texts.to_pylist()
            return self

        def score(self, left, right):
            return [edit(self.left[one], self.right[other]) for one, other in zip(left, right, strict=True)]

    @examples(25)
    @given(st.sampled_from(["search", "join", "join", "two similarities"]), st.data())
    def check(shape, data):
        check_clause(data, clause_of(data, shape, ["edit"]), filters=6)

    check()


@pytest.mark.parametrize(
    ("score", "message"),
    [
        (lambda self, left, right: [1.5] * len(left), "gave 1.5"),
        (lambda self, left, right: [np.nan] * len(left), "gave nan"),
        (lambda self, left, right: 1, "one score for each pair"),
    ],
)
def test_wrong_scores_are_refused(score, message):
    whirl.register_measure(type("Wrong", (Lengths,), {"score": score}))
    db = whirl.Database()
    db.load("Word", WORDS)
    with pytest.raises(whirl.WhirlError, match=message):
        db.query('?- Word(a) ∧ a ~[lengths] "abc"')


@pytest.mark.parametrize("name", ["words", "weight", "two words", None])
def test_wrong_names_are_refused(name):
    with pytest.raises(whirl.WhirlError):
        whirl.register_measure(type("Named", (Lengths,), {"name": name}))
