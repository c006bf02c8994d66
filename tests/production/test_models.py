"""Saved models, and looking new records up."""

import json
import pickle
import random
from pathlib import Path

import pytest
from whirl.similarity.learned.model_text import saved_in

import whirl
from tests.learned.people import groups_of, table, typo
from tests.learned.test_tasks import COLUMNS, run, sides, written
from tests.production.invented import by_program, firm_answers, numbered, orders

FORMAT_1 = Path(__file__).with_name("model-format-1.json")
SHAPES = {"fields": COLUMNS, "list": ["company"], "texts": ["company", "address", "phone"]}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_model_gives_its_own_table_the_same_scores_and_holds_none_of_its_text(shape, tmp_path):
    rows, path = numbered(table(SHAPES[shape], 200)[0]), tmp_path / "model"
    learned = whirl.dedupe(rows, save_model=path)
    assert json.loads(path.read_text())["shape"] == shape
    assert not any(
        cell.lower() in path.read_text() for row in rows for cell in list(row.values())[1:] if len(cell) > 7
    )
    reused = whirl.dedupe(rows, model=path)
    assert list(reused) == list(learned)
    assert {line["row"]: line["group"] for line in by_program(reused, Table=rows)} == dict(
        enumerate(groups_of(learned), 1)
    )


def test_a_model_carries_what_answers_taught_to_other_rows(tmp_path):
    rows, entities = orders()
    whirl.dedupe(rows[:300], answers=firm_answers(entities), save_model=tmp_path / "m.json")
    truth = [{"id": row["id"], "entity": entity} for row, entity in zip(rows, entities, strict=True)][300:]
    later = [dict(reversed(row.items())) | {"new": "x"} for row in rows[300:]]
    assert whirl.dedupe(later, model=tmp_path / "m.json", truth=truth).quality.f1 > 0.95
    assert whirl.dedupe(later, truth=truth).quality.f1 < 0.3


def test_a_model_of_format_1_opens():
    rows, entities = orders()
    truth = [{"id": row["id"], "entity": entity} for row, entity in zip(rows, entities, strict=True)]
    assert whirl.dedupe(rows, model=FORMAT_1, truth=truth).quality.f1 > 0.95


def test_a_model_of_a_join_holds_when_the_other_table_is_the_smaller(tmp_path):
    left, right = sides()
    learned = whirl.join(left, right, ignore="thing", exact="city", save_model=tmp_path / "m.json")
    assert list(whirl.join(left, right, model=tmp_path / "m.json")) == list(learned)
    found = whirl.join(left, right[:60], model=tmp_path / "m.json").to_arrow().to_pylist()
    assert len(found) > 10 and all(row["left.thing"] == row["right.thing"] for row in found)


def changed(**changes):
    return json.dumps(json.loads(FORMAT_1.read_text()) | changes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is damaged, or is no model"),
        ("\x80\x04", "is damaged, or is no model"),
        (FORMAT_1.read_text()[:900], "is damaged, or is no model of the matcher: .* line"),
        ("[1]", "is no model of the matcher"),
        (changed(version=2), "version 2, newer than"),
        (changed(rounds=[]), "`rounds` is not of the right length"),
        (changed(main=7), "`main` is not one of 0, 1"),
        (
            changed(correction={"constant": float("nan"), "odds": 1, "columns": [0, 0, 0]}),
            "`correction.constant`",
        ),
        (
            FORMAT_1.read_text().replace('"different"', '"unlike"', 1),
            r"`rounds\[0\].levels\[0\].different` is missing",
        ),
        (FORMAT_1.read_text().replace('"goods"', '"wares"'), 'a column "wares", which .* does not have'),
    ],
    ids=range(10),
)
def test_a_model_that_cannot_be_used_is_refused_with_the_cause(text, message, tmp_path):
    (tmp_path / "m.json").write_text(text, "latin-1")
    with pytest.raises(whirl.WhirlError, match=message):
        whirl.dedupe(orders()[0][:20], model=tmp_path / "m.json")


def test_no_change_to_one_value_of_a_model_escapes_as_another_error():
    def spoiled(value):
        yield from (None, "x", -1, [], {})
        if isinstance(value, list | dict):
            for key in list(value if isinstance(value, dict) else range(len(value)))[
                : 9 if isinstance(value, dict) else 1
            ]:
                for part in spoiled(value[key]):
                    yield value | {key: part} if isinstance(value, dict) else [part, *value[1:]]

    refused = 0
    for content in spoiled(json.loads(FORMAT_1.read_text())):
        try:
            saved_in(json.dumps(content), "it")
        except whirl.WhirlError:
            refused += 1
    assert refused > 150


def test_options_may_repeat_what_a_model_has_but_not_contradict_it():
    rows = orders()[0][:20]
    assert (
        len(whirl.dedupe(rows, ["firm", "goods", "mail"], id="id", kinds={"mail": "email"}, model=FORMAT_1))
        == 20
    )
    for options in ({"on": "firm"}, {"ignore": "goods"}, {"kinds": {"mail": "code"}}):
        with pytest.raises(whirl.WhirlError, match="the model"):
            whirl.dedupe(rows, model=FORMAT_1, **options)
    with pytest.raises(whirl.WhirlError, match="made by dedupe"):
        whirl.join(rows, rows[:5], model=FORMAT_1)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_new_record_finds_its_row_and_a_stranger_finds_none(shape):
    rows, draw = numbered(table(SHAPES[shape], 330, duplicates=0)[0]), random.Random(0)
    result, first = (
        whirl.dedupe(rows[:300] + [row | {"id": f"q{at}"} for at, row in enumerate(rows[50:90])]),
        SHAPES[shape][0],
    )
    found = [result.lookup(row | {first: typo(draw, row[first])}) for row in rows[:30]]
    assert (
        sum([line[0] for line in each] == [row["id"]] for each, row in zip(found, rows, strict=False)) >= 27
    )
    assert sum(len(result.lookup(row)) for row in rows[300:]) <= 1
    assert [(line[0], line[-2]) for line in result.lookup(rows[50], top=5)] == [("p50", 51), ("q0", 51)]
    assert not len(result.lookup({}))


@pytest.mark.parametrize("size", [40, None])
def test_a_lookup_agrees_with_the_join(size):
    left, right = sides()
    result = whirl.join(left, right[:size], ignore="thing", keep_unmatched=True)
    looked = [next(iter(result.lookup(row)), [None])[0] for row in left]
    assert looked == result.to_arrow()["right.id"].to_pylist()


def test_a_lookup_reads_dates_as_the_table_has_them_and_keeps_to_exact_columns():
    rows = numbered(table(["first_name", "surname", "dob", "city"], 200, 0)[0])
    for row in rows:
        year, month, day = row["dob"].split("-")
        row["dob"] = f"{month}/{day}/{year}"
    row = next(row for row in rows if row["dob"][:2] < row["dob"][3:5] <= "12")
    result, (month, day, year) = whirl.dedupe(rows, exact="city"), row["dob"].split("/")
    assert list(result.lookup(row)) == list(result.lookup(row | {"dob": f"{year}-{month}-{day}"})) != []
    assert not len(result.lookup(row | {"city": "Elsewhere"}))


def test_a_lookup_names_its_faults():
    rows = numbered(table(["name", "city"], 20)[0])
    result = whirl.dedupe(rows)
    for lookup, message in (
        (lambda: result.lookup({"nmae": "x"}), "nmae"),
        (lambda: result.lookup("Ann"), "a record is a dict"),
        (lambda: whirl.dedupe(rows, "name").lookup(rows[0]), "only the learned matcher"),
        (lambda: pickle.loads(pickle.dumps(result)).lookup(rows[0]), "not after pickling"),
    ):
        with pytest.raises(whirl.WhirlError, match=message):
            lookup()


def test_the_shell_saves_a_model_and_uses_it(tmp_path):
    source, model = written(tmp_path / "people.csv", table(COLUMNS, 100)[0]), tmp_path / "m.json"
    first = run("dedupe", source, "--save-model", model)
    assert first.exit_code == 0 and run("dedupe", source, "--model", model).stdout == first.stdout
