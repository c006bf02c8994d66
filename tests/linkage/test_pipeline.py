"""`join` and `dedupe` with what can be ordered around them."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest

import whirl
from tests.linkage.invented import firm_answers, numbered, orders, said
from tests.linkage.people import f1, groups_of, pairs_of, table
from tests.linkage.running import COLUMNS, run, sides, written


@pytest.fixture
def people(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows, entities = table(["first_name", "surname", "city"], 150, 0.4)
    written("people.csv", numbered(rows))
    written("truth.csv", [{"id": f"p{at}", "entity": entity} for at, entity in enumerate(entities)])
    return numbered(rows), entities


def test_the_truth_only_evaluates_and_the_best_threshold_gives_what_it_says(people):
    true = pairs_of(people[1])
    result = whirl.dedupe("people.csv", truth="truth.csv", min=0.999)
    assert list(result) == list(whirl.dedupe("people.csv", min=0.999))
    assert result.quality.f1 == pytest.approx(f1(pairs_of(groups_of(result)), true))
    best = whirl.dedupe("people.csv", min=result.quality.best_threshold)
    assert result.quality.f1 < result.quality.best_f1 == pytest.approx(f1(pairs_of(groups_of(best)), true))


def test_the_formula_is_evaluated_and_merged_as_it_is(people):
    plain = whirl.dedupe("people.csv", "surname")
    result = whirl.dedupe("people.csv", "surname", truth="truth.csv", merge=True)
    assert len(result) == max(groups_of(plain)) and result.quality.best_threshold is None
    assert result.quality.f1 == pytest.approx(f1(pairs_of(groups_of(plain)), pairs_of(people[1])))
    assert [row[-1] for row in result] == [
        min(row[-1] for row in plain if row[4] == at + 1) for at in range(len(result))
    ]


def test_a_notice_says_when_further_partners_were_left_out(tmp_path):
    rows = table(COLUMNS, 30, 0)[0]
    left = written(tmp_path / "left.csv", rows[:10])
    right = written(tmp_path / "right.csv", [*rows, rows[0] | {"surname": rows[0]["surname"].upper()}])
    assert "1 left row had further partners" in run("join", left, right).stderr
    assert "further partners" not in run("join", left, right, "--top", 3).stderr


def test_a_notice_says_when_the_result_hangs_on_the_threshold(people):
    scores = sorted(row[-1] for row in whirl.dedupe(people[0], min=0.01) if row[-1] < 1)
    assert "--ask" in run("dedupe", "people.csv", "--min", scores[-3]).stderr


def test_the_terms_of_an_explanation_add_up_to_the_score():
    left, right = sides()
    result = whirl.join(left, right, ignore="thing", min=0.01)
    for row in np.argsort([row[-1] for row in result])[:10].tolist():
        summary, *lines = result.why(row).derivations[0].literals[-1].evidence
        total, *terms = map(float, re.findall(r"([-+][\d.]+) bits", "\n".join([summary, *lines])))
        assert sum(terms) == pytest.approx(total, abs=0.05 * len(terms) + 0.05)
        assert 1 / (1 + 2**-total) == pytest.approx(result[row][-1], abs=0.01)


def test_a_join_is_evaluated_and_merged():
    left, right = sides()
    partners = {row["thing"]: row["id"] for row in right}
    truth = [
        {"left_id": row["id"], "right_id": partners[row["thing"]]} for row in left if row["thing"] in partners
    ]
    result = whirl.join(left, right, ignore="thing", truth=truth, prefer="right", keep_unmatched=True)
    assert result.quality.f1 == 1 and len(result) == len(left)
    for row, merged in zip(left, result.to_arrow().to_pylist(), strict=True):
        source = next((other for other in right if other["thing"] == row["thing"]), row)
        assert [merged[name] for name in COLUMNS] == [source[name] for name in COLUMNS]
        assert (merged["score"] is None) == (source is row)


def test_groups_keep_their_ids_when_rows_come_and_go(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # With a date of birth, no pair is so doubtful that it hangs on the other rows.
    written("people.csv", rows := numbered(table(["first_name", "surname", "city", "dob"], 150, 0.4)[0]))
    assert run("dedupe", "people.csv", "-o", "last.csv").exit_code == 0
    before = {row["id"]: row["group"] for row in csv.DictReader(Path("last.csv").read_text().splitlines())}
    written(
        "next.csv",
        [{"id": "new", "first_name": "Quilla", "surname": "Oxbow", "city": "Z", "dob": ""}, *rows[:10:-1]],
    )
    outcome = run("dedupe", "next.csv", "--previous", "last.csv")
    after = {row["id"]: row["group"] for row in csv.DictReader(io.StringIO(outcome.stdout))}
    assert int(after.pop("new")) > max(map(int, before.values())) and after.items() <= before.items()
    assert "1 new" in outcome.stderr


def test_questions_are_text_in_a_spreadsheet_and_come_back_as_answers(tmp_path):
    rows = [
        {"id": f"={at}", "name": f"=HYPERLINK(1) {end}"} for at, end in enumerate(["Works", "Work", "Wks"])
    ]
    source = written(tmp_path / "in.csv", rows)
    [asked] = csv.DictReader(io.StringIO(run("dedupe", source, "--id", "id", "--ask", 1).stdout))
    assert asked["same"] == "" and not any(cell.startswith("=") for cell in asked.values())
    answers = written(tmp_path / "answers.csv", [asked | {"same": "N"}])
    groups = {row[0]: row[2] for row in whirl.dedupe(source, id="id", answers=answers)}
    assert groups[asked["left_id"][1:]] != groups[asked["right_id"][1:]]


def test_answers_are_never_overwritten(people):
    written("q.csv", said([(0, 1, "no")]))
    for more in ([], ["--answers", "q.csv"]):
        outcome = run("dedupe", "people.csv", "--ask", 3, "-o", "q.csv", *more)
        assert outcome.exit_code and "would be overwritten" in outcome.stderr
    written("all.csv", said([(0, 1, "no"), (0, 2, "no")]))
    assert run("dedupe", "people.csv", "--ask", 3, "-o", "q.csv", "--answers", "all.csv").exit_code == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--report people.csv", "is an input"),
        ("--save-model out.csv -o out.csv", "named for two things"),
        ("--save-model nowhere/m.json", "there is no folder"),
        ("--model absent.json", "cannot read"),
        ("--review", "needs a file"),
        ("--review --answers new.csv", "needs a terminal"),
        ("--ask 3 --merge", "in place of the groups"),
        ("--id city", "is repeated"),
    ],
)
def test_a_bad_order_is_refused_and_writes_nothing(people, tmp_path, options, message):
    outcome = run("dedupe", "people.csv", *options.split())
    assert outcome.exit_code and message in outcome.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["people.csv", "truth.csv"]


@pytest.mark.parametrize(
    "rows", [[], [["a", "Ann"]], [["a", None], ["b", "Bo"]], [["a", "Ann"], ["b", "Ann"]]]
)
def test_tables_with_next_to_nothing(rows, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("id,name\n" + "".join(f"{id},{name or ''}\n" for id, name in rows))
    for task in (lambda **more: whirl.dedupe(path, **more), lambda **more: whirl.join(path, path, **more)):
        files = {"report": tmp_path / "r.html", "save_model": tmp_path / "m.json", "id": "id"}
        assert len(task(ask=3, **files)) <= len(rows)
        result = task(merge=True, model=tmp_path / "m.json")
        assert len(result) <= len(rows) and len(result.lookup({"name": "Ann"})) <= 1


def test_the_report_shows_doubtful_pairs_and_what_its_worths_leave_out(tmp_path):
    rows, entities = orders()
    whirl.dedupe(rows, answers=firm_answers(entities), report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert sum(row["goods"].split()[0] in page for row in rows) > 100 and "500 rows in" in page
    assert "what the answers taught" in page and "firm counts for more than this" in page


@pytest.mark.parametrize(
    "options", ["-o q.csv", "--save-model q.csv", "--ask 3 -o q.csv --answers other.csv"]
)
@pytest.mark.parametrize("same", ["yes", "unsure"])
def test_no_output_replaces_answers_that_are_kept_nowhere_else(people, options, same):
    written("other.csv", said([(5, 6, "no")]))
    before = Path(written("q.csv", said([(0, 1, same)]))).read_text()
    assert "holds answers" in run("dedupe", "people.csv", *options.split()).stderr
    assert Path("q.csv").read_text() == before


@pytest.mark.parametrize(
    ("flaw", "message"), [(None, 'row 3: the id "id" is blank'), (4, "repeated from row 1")]
)
def test_a_flaw_in_the_ids_does_not_turn_answers_into_row_numbers(flaw, message):
    rows = {"id": [4, 3, flaw, 1], "name": ["Ann Lee", "Bo Chan", "Cy Dale", "Di Eze"]}
    answers = [{"left_id": 3, "right_id": 4, "same": "yes"}]
    with pytest.raises(whirl.WhirlError, match=message):
        whirl.dedupe(rows, answers=answers)
    assert groups_of(whirl.dedupe(rows, answers=answers, ignore="id")) == [1, 2, 3, 3]


def test_answers_about_rows_that_have_gone_are_skipped(people):
    result = whirl.dedupe("people.csv", answers=said([(at, 0, "yes") for at in (900, 100, 901, 902)]))
    assert groups_of(result)[0] == groups_of(result)[100]
    assert "the answers table: skipped 3 answers (row 1, 3, 4) whose rows have gone" in result.notices


@pytest.mark.parametrize("orders", [{"review": True, "answers": []}, {"save_model": "-"}, {"save_model": ""}])
def test_an_order_with_no_file_is_refused(people, orders):
    with pytest.raises(whirl.WhirlError, match="a file to"):
        whirl.dedupe("people.csv", **orders)


def test_a_printed_program_says_what_it_leaves_out(people):
    outcome = run("dedupe", "people.csv", "--merge", "--save-model", "m.json", "--show-query")
    assert "without --merge, --save-model" in outcome.stderr and "--merge" not in outcome.stdout


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
def test_a_merged_join_keeps_its_ids_over_three_months(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    names = {"a": "Oxbow", "b": "Quillon", "c;": "Tarnside", "d": "Wrenfield", "e": "Larkhollow"}

    def month(number, left, right):
        written("left.csv", [{"id": key, "firm": names[key]} for key in left])
        written("right.csv", [{"id": list(names).index(key), "firm": names[key]} for key in right])
        previous = f"--previous {number - 1}.{kind}" * (number > 1)
        outcome = run(*f"join left.csv right.csv --id id --merge {previous} -o {number}.{kind}".split())
        assert outcome.exit_code == 0, outcome.stderr
        database = whirl.Database()
        database.load("T", f"{number}.{kind}")
        return [(row[0], int(row[1])) for row in database.query("?- T(ids: ids, group: group).")]

    first = month(1, ["a", "b", "c;"], ["a", "b", "c;"])
    assert first == [("left:a; right:0", 1), ("left:b; right:1", 2), ("left:c%3B; right:2", 3)]
    second = month(2, ["d", "e", "c;", "b", "a"], ["c;", "e", "a"])
    assert second == [("left:e; right:4", 4), ("left:c%3B; right:2", 3), ("left:a; right:0", 1)]
    assert month(3, ["d", "a"], ["a", "d"]) == [("left:d; right:3", 5), ("left:a; right:0", 1)]


@pytest.mark.parametrize(
    ("previous", "merge", "message"),
    [
        ({"group": [1], "ids": ["left:1"]}, False, "only when it is merged"),
        ({"group": [1], "id": [1]}, True, "no column `ids`"),
        ({"group": [1], "ids": ["1; 2"]}, True, 'row 1: ids "1" names neither left nor right'),
        ({"group": [1, 2], "ids": ["left:1", "left:1"]}, True, 'row 2: the id "1" is repeated'),
    ],
)
def test_a_join_refuses_what_is_no_earlier_merge(previous, merge, message):
    rows = {"id": [1, 5], "firm": ["Oxbow", "Quillon"]}
    with pytest.raises(whirl.WhirlError, match=message):
        whirl.join(rows, rows, "firm", merge=merge, previous=previous)
