"""Answers and group ids stay with their rows when the rows are numbered afresh."""

import os

import pytest

import whirl
from tests.linkage.tables import saved
from whirl import WhirlError
from whirl.jobs.inputs import Input
from whirl.linkage.entities.ids import ids_of
from whirl.linkage.review.answers import read_answers
from whirl.linkage.review.terminal import require_reviewable

FIRMS = {
    "o": ("Oxbow Glass", "Leeds", "2024-01-05"),
    "O": ("Oxbow Glass", "Hull", "2024-02-06"),
    "b": ("Bramblewick Dairy", "York", "2024-03-07"),
    "q": ("Quillon Tool Hire", "Sheffield", "2024-04-08"),
    "Q": ("Quillon Tools", "Sheffield", "2024-05-09"),
    "e": ("Quillon Tools", "Sheffield", "2025-12-31"),
    "w": ("Wrenfield Joinery", "Derby", "2024-06-10"),
}
HEADER = "left_id,right_id,same,left.firm,right.firm,left.town,right.town,left.since,right.since\n"
QUILLONS = "3,4,yes,Quillon Tool Hire,Quillon Tools,Sheffield,Sheffield,2024-04-08,2024-05-09\n"


def export(letters, serial=None, form="{}"):
    return [
        ({serial: form.format(at)} if serial else {})
        | dict(zip(("firm", "town", "since"), FIRMS[letter], strict=True))
        for at, letter in enumerate(letters, 1)
    ]


def ids_in(rows, name=None):
    table = Input.read("Table", rows)
    return ids_of(table, table, name)


def pairs(answers, letters):
    return [
        "".join(sorted(letters[row] for row in pair))
        for pair in zip(answers.left, answers.right, strict=True)
    ]


@pytest.mark.parametrize("letters", ["obqQ", "wobqQ", "qQ", "QwqOb", "obqeQ"])
@pytest.mark.parametrize(
    ("serial", "name"), [(None, None), ("No.", None), ("id", None), ("index", None), ("Nr", "Nr")]
)
def test_an_answer_follows_its_rows(tmp_path, letters, serial, name):
    answers = read_answers([saved(tmp_path, HEADER + QUILLONS)], ids_in(export(letters, serial), name))
    assert pairs(answers, letters) == ["Qq"] and not answers.notices


@pytest.mark.parametrize("letters", ["obqw", "obqe", "obq", "obQw"])
@pytest.mark.parametrize("serial", [None, "id"])
def test_an_answer_goes_with_its_row(tmp_path, letters, serial):
    answers = read_answers([saved(tmp_path, HEADER + QUILLONS)], ids_in(export(letters, serial)))
    assert not len(answers) and "skipped 1 answer (row 1)" in answers.notices[0]


def test_a_named_id_outlasts_a_change_to_its_row(tmp_path):
    answers = read_answers([saved(tmp_path, HEADER + QUILLONS)], ids_in(export("obqe", "id"), "id"))
    assert pairs(answers, "obqe") == ["eq"]


@pytest.mark.parametrize("since", ["08/04/2024,9-May-24", "2.02E+07,2024-05-09"])
def test_cells_that_a_spreadsheet_rewrote(tmp_path, since):
    line = f"3.0,4,yes,'QUILLON TOOL HIRE,Quillon\u00a0 Tools,Sheffield,Sheffield,{since}\n"
    assert pairs(read_answers([saved(tmp_path, HEADER + line)], ids_in(export("wobqQ"))), "wobqQ") == ["Qq"]


def test_each_table_of_a_join_is_followed(tmp_path):
    ids = ids_in(export("qob"))[0], ids_in(export("wQ", "No."))[0]
    answers = read_answers([saved(tmp_path, HEADER + QUILLONS)], ids)
    assert (answers.left.tolist(), answers.right.tolist()) == ([0], [1])


def test_answers_about_another_table_are_a_mistake(tmp_path):
    with pytest.raises(WhirlError, match="no answer in"):
        read_answers([saved(tmp_path, HEADER + QUILLONS)], ids_in(export("obOw")))


def test_bare_numbers_hold_until_the_table_is_saved_again(tmp_path):
    rows = saved(tmp_path, "No.,firm\n1,Oxbow Glass\n2,Tern Shipping\n", "rows.csv")
    bare = saved(tmp_path, "left_id,right_id,same\n1,2,yes\n")
    answers = read_answers([bare], ids_in(rows))
    assert len(answers) == 1 and "by number alone" in answers.notices[0]
    with pytest.raises(WhirlError, match="no columns for the cells"):
        require_reviewable(bare, ids_in(rows))
    os.utime(bare, (0, 0))
    with pytest.raises(WhirlError, match="was saved later"):
        read_answers([bare], ids_in(rows))
    assert len(read_answers([bare], ids_in(rows, "No."))) == 1


def test_a_bare_line_is_refused_once_the_others_have_moved(tmp_path):
    with pytest.raises(WhirlError, match="has been renumbered"):
        read_answers([saved(tmp_path, HEADER + QUILLONS + "1,2,no,,,,,,\n")], ids_in(export("wobqQ")))


def groups(rows, previous, **more):
    result = whirl.dedupe(rows, "firm", previous=previous.to_arrow(), **more)
    return result.to_arrow()["group"].to_pylist()


@pytest.mark.parametrize("merge", [False, True])
@pytest.mark.parametrize(("serial", "form"), [("No.", "{}"), ("id", "{}"), ("id", "R{:03}"), ("id", "{}7")])
def test_group_ids_refuse_a_renumbered_key(merge, serial, form):
    previous = whirl.dedupe(export("obq", serial, form), "firm", merge=merge)
    assert groups(export("obqw", serial, form), previous) == [1, 2, 3, 4]
    with pytest.raises(WhirlError, match="have other ids"):
        groups(export("wobq", serial, form), previous)


def test_a_join_refuses_a_renumbered_key():
    previous = whirl.join(export("obq", "No."), export("obqw"), "firm", merge=True).to_arrow()
    with pytest.raises(WhirlError, match="have other ids"):
        whirl.join(export("wobq", "No."), export("obqw"), "firm", merge=True, previous=previous)


def test_a_changed_row_keeps_its_group_and_a_newcomer_in_its_place_does_not():
    previous = whirl.dedupe(export("obQ", "id"), "firm")
    assert groups(export("obe", "id"), previous) == [1, 2, 3]
    assert groups(export("obw", "id"), previous) == [1, 2, 4]
    assert groups(export("obw", "id"), previous, id="id") == [1, 2, 3]
