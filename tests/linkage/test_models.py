"""Saved models."""

import json
from pathlib import Path

import pytest

import whirl
from tests.linkage.invented import by_program, firm_answers, numbered, orders
from tests.linkage.people import groups_of, table
from tests.linkage.running import COLUMNS, SHAPES, run, sides, written
from whirl.linkage.scoring.model import saved_in, text_of

RELEASED = Path(__file__).parents[1] / "compatibility" / "stored" / "70baa81"
FORMAT_1 = Path(__file__).with_name("model-format-1.json")


@pytest.mark.parametrize("shape", SHAPES)
def test_a_model_gives_its_own_table_the_same_scores_and_holds_none_of_its_text(shape, tmp_path):
    rows, path = numbered(table(SHAPES[shape], 200)[0]), tmp_path / "model"
    learned = whirl.dedupe(rows, save_model=path)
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
        (changed(version=3), "version 3, newer than"),
        (changed(columns=[]), "`columns` is not of the right length"),
        (changed(version=2), "`survey` is missing"),
        (
            changed(correction={"constant": float("nan"), "odds": 1, "columns": [0, 0, 0]}),
            "`correction.constant`",
        ),
        (FORMAT_1.read_text().replace('"goods"', '"wares"'), 'a column "wares", which .* does not have'),
    ],
    ids=range(9),
)
def test_a_model_that_cannot_be_used_is_refused_with_the_cause(text, message, tmp_path):
    (tmp_path / "m.json").write_text(text, "latin-1")
    with pytest.raises(whirl.WhirlError, match=message):
        whirl.dedupe(orders()[0][:20], model=tmp_path / "m.json")


def test_no_change_to_one_value_of_a_model_escapes_as_another_error(tmp_path):
    def spoiled(value):
        yield from (None, "x", -1, [], {})
        if isinstance(value, list | dict):
            for key in list(value if isinstance(value, dict) else range(len(value)))[
                : 9 if isinstance(value, dict) else 1
            ]:
                for part in spoiled(value[key]):
                    yield value | {key: part} if isinstance(value, dict) else [part, *value[1:]]

    refused, path = 0, tmp_path / "m.json"
    whirl.dedupe(orders()[0][:20], model=FORMAT_1, save_model=path)
    for content in (*spoiled(json.loads(FORMAT_1.read_text())), *spoiled(json.loads(path.read_text()))):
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


def test_the_shell_saves_a_model_and_uses_it(tmp_path):
    source, model = written(tmp_path / "people.csv", table(COLUMNS, 100)[0]), tmp_path / "m.json"
    first = run("dedupe", source, "--save-model", model)
    assert first.exit_code == 0 and run("dedupe", source, "--model", model).stdout == first.stdout


@pytest.mark.parametrize("path", [FORMAT_1, *sorted(RELEASED.glob("*.json"))], ids=lambda path: path.stem)
def test_a_released_model_keeps_its_columns_and_what_answers_taught(path):
    old = json.loads(path.read_text())
    new = json.loads(text_of(saved_in(path.read_text(), "it")))
    kept = ("task", "columns", "probing", "correction")
    assert (old["version"], new["version"]) == (1, 2)
    assert [new[key] for key in kept] == [old[key] for key in kept]
