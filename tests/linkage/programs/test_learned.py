"""The learned matcher through `join` and `dedupe`."""

import csv
import io

import pytest

import whirl
from tests.linkage.people import f1, groups_of, pairs_of, table
from tests.linkage.running import COLUMNS, run, sides, written
from whirl.executor.cuts import Collector


@pytest.mark.parametrize(
    "options",
    [[], ["--top", 3, "--min", 0.001], ["--one-to-one"], ["--exact", "city"], ["--learn", "--on", "surname"]],
)
def test_the_printed_program_gives_the_pairs_of_a_join(tmp_path, options):
    left, right = (
        written(tmp_path / name, rows) for name, rows in zip(("l.csv", "r.csv"), sides(), strict=True)
    )
    command = ["join", left, right, "--ignore", "thing", *options]
    lines = list(csv.reader(io.StringIO(run(*command).stdout)))[1:]
    rows = whirl.Database().query(run(*command, "--show-query").stdout)
    assert len(lines) > 50
    assert sorted((line[0], line[8], line[-1]) for line in lines) == sorted(
        (row[2], row[10], f"{row[-1]:.6f}") for row in rows
    )
    assert "--exact" not in options or all(line[5] == line[13] for line in lines)


def test_one_to_one_pairs_off_copies_as_its_program_does_without_forming_their_pairs(tmp_path, monkeypatch):
    left, right = sides(80)
    numbered = [left[0] | {"thing": f"copy {at}"} | ({} if at % 9 else {"city": ""}) for at in range(300)]
    files = [
        written(tmp_path / name, [*rows[:9], *numbered[:copies], *rows[9:], *numbered[-copies // 4 :]])
        for name, rows, copies in (("l.csv", left, 200), ("r.csv", right, 150))
    ]
    sizes, finish = [], Collector.finish
    monkeypatch.setattr(Collector, "finish", lambda own: sizes.append(len(found := finish(own))) or found)
    result = whirl.join(*files, one_to_one=True, ignore="thing")
    assert max(sizes) < 2000
    assert [row[2:] for row in sorted(whirl.Database().query(result.query))] == list(result)
    assert len(result) > 180


@pytest.mark.parametrize("options", [{}, {"min": 0.9}, {"exact": "city"}, {"on": ["surname"], "learn": True}])
def test_the_printed_program_gives_the_groups_of_a_dedupe(tmp_path, options):
    result = whirl.dedupe(written(tmp_path / "t.csv", table(COLUMNS, 300)[0]), **options)
    assert [row[1:] for row in sorted(whirl.Database().query(result.query))] == list(result)
    assert max(groups_of(result)) < len(result) - 20
    assert min(row[-1] for row in result) >= options.get("min", 0.5)


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setattr("whirl.linkage.blocking.candidates._ROWS_PER_TASK", 30)
    monkeypatch.setattr("whirl.linkage.scoring.scorer.PAIRS_PER_TASK", 100)
    rows, (left, right) = table(COLUMNS, 80)[0], sides(80)
    assert list(whirl.dedupe(rows, threads=1)) == list(whirl.dedupe(rows, threads=3))
    assert list(whirl.join(left, right, threads=1)) == list(whirl.join(left, right, threads=3))


def test_why_gives_each_columns_evidence():
    rows = table(COLUMNS)[0]
    first = {**rows[0], "first_name": "William", "surname": "Oakhurst", "phone": "555-0100"}
    result = whirl.dedupe([first, first | {"first_name": "Bill", "phone": "N/A"}, *rows[1:]])
    text = str(result.why(1))
    assert "\\n" not in text
    for line in (
        "first_name: very alike, +",
        "surname: equal, +",
        "phone: blank, no evidence",
        "a probability of",
    ):
        assert line in text


@pytest.mark.parametrize("rows", [0, 1, 2])
def test_tables_of_almost_no_rows(rows):
    few = {name: [row[name] for row in table(COLUMNS, rows, 0)[0]] for name in COLUMNS}
    assert groups_of(whirl.dedupe(few, on=COLUMNS, learn=True)) == list(range(1, rows + 1))
    assert len(whirl.join(few, few, on=COLUMNS, learn=True)) == rows
    assert len(whirl.dedupe(few)) == len(whirl.join(few, few)) == rows


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: whirl.join({"price": ["1.50"]}, {"town": ["Hull"]}),
            'no columns in common.*"price".*"town"',
        ),
        (lambda: whirl.dedupe({"id": [1, 2], "note": ["", "N/A"]}), r'"id" \(a key\), "note" \(empty\)'),
        (lambda: whirl.dedupe({"a": ["x"]}, kinds={"a": "fone"}), "no kind `fone`"),
        (lambda: whirl.dedupe({"a": ["x"]}, on="a", similarity="learned"), "is no `similarity`"),
        (lambda: whirl.dedupe({"a": ["x"]}, ignore="b"), "no column `b`"),
        (lambda: whirl.dedupe({"a": ["x"]}, weights={"a": 0.5}), "chooses its own weights"),
        (lambda: whirl.Database().query('T("a"). ?- T(x) ∧ x ~[learned] "a".'), "takes no constant"),
        (lambda: whirl.Database().query("T(1). ?- T(x) ∧ T(y) ∧ record(x, x) ~[learned] y."), "2 fields"),
        (lambda: whirl.Database().query("T(1). ?- T(x) ∧ y = record(x)."), "only stand beside"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(whirl.WhirlError, match=message):
        call()


@pytest.mark.parametrize("task", ["dedupe", "join"])
@pytest.mark.parametrize(
    ("on", "options", "flags", "is_learned"),
    [
        (["surname"], {}, "", False),
        (["surname"], {"learn": True}, "--learn", True),
        (["surname", "city"], {}, "", True),
        (["surname", "city"], {"similarity": "mixed"}, "--similarity mixed", False),
        (["surname", "city"], {"weights": {"city": 0.3}}, "--weight city=0.3", False),
    ],
)
def test_several_columns_are_learned_from_unless_the_formula_is_asked_for(
    task, on, options, flags, is_learned, tmp_path
):
    files = [written(tmp_path / "t.csv", table(COLUMNS, 30)[0])] * (1 + (task == "join"))
    result = getattr(whirl, task)(*files, on=on, **options)
    shown = run(task, *files, *(f"--on={name}" for name in on), *flags.split(), "--show-query").stdout
    assert ("~[learned" in result.query, "~[learned" in shown) == (is_learned, is_learned)


def test_several_columns_do_not_chain_namesakes_into_groups():
    rows, entities = table(["first_name", "surname", "dob", "city"], 1000)
    found = groups_of(whirl.dedupe(rows, on=list(rows[0])))
    assert f1(pairs_of(found), pairs_of(entities)) > 0.95
