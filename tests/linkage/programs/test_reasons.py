"""What `join` and `dedupe` say about their results: `why`, and notices."""

import copy
import math
import pickle

import pytest

import whirl
from whirl.explanations.structure import TextMatch
from whirl.linkage.programs import join as join_program

LEFT = {"name": ["Zzyzx", "Acme Corp", "Birch & Sons"], "city": ["Hull", None, "York"]}
RIGHT = {"name": ["Birch and Sons", "Acme Ltd", "Acme Corp."], "city": ["Leeds", "York", "York"]}


def compared(explanation):
    [derivation] = explanation.derivations
    assert derivation.score == pytest.approx(explanation.score)
    return [match for match in derivation.literals if isinstance(match, TextMatch)]


@pytest.mark.parametrize("options", [{}, {"top": 2}, {"one_to_one": True}])
def test_each_line_of_a_join_is_explained(options, monkeypatch):
    monkeypatch.setattr(join_program, "_BATCH_ROWS", 2)
    found = whirl.join(LEFT, RIGHT, on=["name", "city"], similarity="mixed", **options)
    for place, row in enumerate(found):
        why = found.why(place)
        assert (*why.values.values(), why.score) == row
        assert [(match.left, match.right) for match in compared(why)] == [row[0:3:2], row[1:4:2]]
        assert math.prod(match.score for match in compared(why)) == pytest.approx(row[-1])
    assert str(found.head(2).why(-1)) == str(found.why(1))
    with pytest.raises(whirl.WhirlError, match="no row 1"):
        found.head(1).why(1)


def test_an_unmatched_row_is_explained():
    found = whirl.join(LEFT, RIGHT, on="name", min=0.5, keep_unmatched=True)
    assert "unmatched: no right row scores 0.5 or more" in str(found.why(0))


def test_a_duplicate_is_explained_against_its_representative():
    found = whirl.dedupe({"name": ["a b", "b c", "c d", None]}, on="name", min=0.2, similarity="words")
    [match] = compared(found.head(2).why(1))
    assert (match.left, match.right, [term for term, _ in match.terms]) == ("b c", "a b", ["b"])
    assert all("shares no term" in str(found.why(place)) for place in (2, 3))


def test_a_group_that_disagrees_on_a_column_gets_a_notice():
    table = {
        "name": ["Ann Lee"] * 2 + ["John Smith"] * 3,
        "born": ["1990-05-17", "1990-05-18", None, "1950-01-02", "1987-11-23"],
        "city": ["York", None, "Hull", "HULL", "Hull"],
    }
    found = whirl.dedupe(table, on=list(table), similarity="mixed")
    assert [row[3] for row in found] == [1, 1, 2, 2, 2]
    [notice] = [notice for notice in found.notices if "disagree" in notice]
    assert notice.startswith('the rows of 1 group wholly disagree on "born", first those of group 2')


def test_a_copy_can_say_why_and_a_pickle_keeps_the_rows():
    found = whirl.join(LEFT, RIGHT, on=["name", "city"], similarity="mixed", keep_unmatched=True)
    assert str(copy.deepcopy(found).why(1)) == str(found.why(1))
    restored = pickle.loads(pickle.dumps(found))
    assert (list(restored), restored.notices, restored.query) == (list(found), found.notices, found.query)
