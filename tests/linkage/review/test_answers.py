from pathlib import Path

import numpy as np
import pytest

from tests.linkage.tables import ids_for, saved, table
from whirl import WhirlError
from whirl.formats.writing import write_file
from whirl.linkage.entities.ids import ids_of
from whirl.linkage.kinds.registry import kind_named
from whirl.linkage.review.answers import read_answers
from whirl.linkage.review.questions import questions_of, questions_table
from whirl.linkage.schema.fields import FieldMapping

IDS = ids_for(*"abcde")
HEADER = "left_id,right_id,same\n"


def listed(answers):
    return list(zip(answers.left.tolist(), answers.right.tolist(), answers.same.tolist(), strict=True))


def frame(*rows):
    return [dict(zip(("left_id", "right_id", "same"), row, strict=True)) for row in rows]


def test_format_1_is_read():
    answers = read_answers([Path(__file__).with_name("answers-format-1.csv")], IDS)
    assert listed(answers) == [(0, 1, True), (0, 2, False)]
    assert [rows.tolist() for rows in answers.unsure] == [[2], [3]]


@pytest.mark.parametrize(
    ("yes", "no"),
    [("YES", " No "), ("y", "N"), ("1.0", "0"), ("TRUE", "false"), (True, False), (1, 0), (1.0, 0.0)],
)
def test_spellings(yes, no):
    answers = read_answers([frame(("a", "b", yes), ("a", "c", no), ("d", "gone", None))], IDS)
    assert listed(answers) == [(0, 1, True), (0, 2, False)]


def test_several_sources_and_repeats(tmp_path):
    path = saved(tmp_path, "\ufeffSame;Left ID;Right ID;note\r\n?;a;b;\r\ny;c;c;\r\nn;d;e;hm")
    columns = {"left_id": ["b", "e"], "right_id": ["a", "d"], "same": ["y", "no"]}
    answers = read_answers([path, columns, saved(tmp_path, HEADER, "none.csv")], IDS)
    assert listed(answers) == [(3, 4, False), (0, 1, True)]
    assert not len(answers.unsure[0]) and not len(read_answers([], IDS))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,b,\na,c,maybe", 'answers.csv", row 2: "maybe" in `same` is not an answer'),
        ("a,b,2", '"2" in `same`'),
        ("x,y,y\ny,z,n", "no answer in .* is about a row of the table"),
        ("a,b,y\na,,n", "row 2: right_id is blank"),
        ("a,a,no", 'row 1: "a" is paired with itself'),
        ("a,b,y\nc,d,y\nb,a,n", r'"a" and "b" are different \(.*row 3\), but the same \(.*row 1\)'),
        (
            "c,b,y\na,d,n\na,b,y\nd,c,y",
            r'row 2\).*"a" = "b" .*row 3\), "b" = "c" .*row 1\), "c" = "d" .*row 4',
        ),
    ],
)
def test_faults(tmp_path, rows, message):
    with pytest.raises(WhirlError, match=message):
        read_answers([saved(tmp_path, HEADER + rows)], IDS)


def test_a_contradiction_names_both_sources(tmp_path):
    with pytest.raises(WhirlError, match=r'the answers table, row 1.*answers.csv", row 2'):
        read_answers([saved(tmp_path, HEADER + "c,d,n\na,b,y"), frame(("a", "b", "n"))], IDS)


def test_a_hint_offers_no_option_that_answers_lack(tmp_path):
    with pytest.raises(WhirlError, match="CSV UTF-8"):
        read_answers([saved(tmp_path, f"{HEADER}é,b,y".encode("cp1252"))], IDS)


def test_two_tables_have_sides_and_no_chains():
    ids = ids_for("a", "b")[0], ids_for("a", "b")[0]
    answers = read_answers([frame(("a", "b", "y"), ("b", "a", "y"), ("b", "b", "y"), ("a", "a", "n"))], ids)
    assert listed(answers) == [(0, 1, True), (1, 0, True), (1, 1, True), (0, 0, False)]


def test_questions_stand_side_by_side():
    left = table("Left", id=["1"], note=["x"], first=["Ann"], last=["Lee"], age=[3])
    right = table("Right", id=["9"], name=["Anne Lee"], extra=[None], note=["y"])
    ids, pairs = ids_of(left, right, "id"), (np.array([0]), np.array([0]))
    columns = [FieldMapping([2, 3], [1], kind_named("name"))]
    assert list(questions_table(ids, pairs, columns).to_pylist()[0].items()) == [
        *[("left_id", "1"), ("right_id", "9"), ("same", None)],
        *[("left.first", "Ann"), ("left.last", "Lee"), ("right.name", "Anne Lee")],
        *[("left.note", "x"), ("right.note", "y"), ("left.age", 3), ("right.extra", None)],
    ]
    lines = [
        ("first + last / name", "Ann Lee", "Anne Lee"),
        ("note", "x", "y"),
        ("age", "3", ""),
        ("extra", "", ""),
    ]
    assert questions_of(ids, pairs, np.array([0.4]), columns) == [("1", "9", 0.4, lines)]


@pytest.mark.parametrize("name", ["ask.csv", "ask.xlsx"])
def test_text_stays_text_and_ids_read_back(tmp_path, name):
    rows = table(id=["=1", "007", "@x", "7"], name=["=1+1", "-5", "+44 20", None])
    ids, guard = ids_of(rows, rows, "id"), name.endswith("csv")
    asked = questions_table(ids, (np.array([0, 1]), np.array([2, 3])), [], guard)
    assert asked["left.name"].to_pylist() == ["'" * guard + "=1+1", "-5"]
    assert asked["right.name"].to_pylist() == ["'" * guard + "+44 20", None]
    write_file(asked.select([0, 1]).append_column("same", [[1.0, 0.0]]).to_reader(), tmp_path / name)
    assert listed(read_answers([tmp_path / name], ids)) == [(0, 2, True), (1, 3, False)]
