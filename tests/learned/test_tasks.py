"""The learned matcher through `join`, `dedupe` and the language."""

import csv
import datetime
import io

import pytest
from click.testing import CliRunner

import whirl
from tests.learned.people import groups_of, table
from tests.properties.harness import SETUPS
from whirl.shell.cli import main

COLUMNS = ["first_name", "surname", "dob", "address", "city", "phone"]


def sides(count=300):
    """The right table holds the first row of each thing. The left has the duplicates, and some strangers."""
    rows, entities = table(COLUMNS, count, duplicates=0.4)
    firsts = {entity: at for at, entity in reversed(list(enumerate(entities)))}
    numbered = [{"id": at, **row, "thing": entities[at]} for at, row in enumerate(rows)]
    is_right = [firsts[entity] == at and entity % 5 > 0 for at, entity in enumerate(entities)]
    return [[row for row, side in zip(numbered, is_right, strict=True) if side == kept] for kept in (0, 1)]


def written(path, rows):
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return str(path)


def run(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)])


def test_a_join_pairs_columns_of_other_names_and_shapes():
    left, right = sides()
    renamed = [
        {"ref": row["thing"], "tel": row["phone"], "who": f"{row['first_name']} {row['surname']}"}
        | {"born": datetime.date.fromisoformat(row["dob"]), "colour": "red"}
        for row in right
    ]
    result = whirl.join(left, renamed, ignore=["thing", "ref"])
    found = result.to_arrow().to_pylist()
    assert all(row["thing"] == row["ref"] for row in found)
    assert len(found) == sum(row["thing"] % 5 > 0 for row in left)
    for line in (
        "first_name + surname = who",
        "dob = born",
        "phone = tel",
        "colour (only in the right table)",
    ):
        assert line in result.summary


def test_row_numbers_are_no_evidence_though_they_agree():
    left = [{"id": at, "name": row["name"]} for at, row in enumerate(table(["name"], 80, 0, seed=1)[0])]
    right = [{"id": at, "name": row["name"]} for at, row in enumerate(table(["name"], 80, 0, seed=2)[0])]
    result = whirl.join(left, right)
    assert len(result) <= 2 and "id (a key)" in result.summary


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


@pytest.mark.parametrize("options", [{}, {"min": 0.9}, {"exact": "city"}, {"on": ["surname"], "learn": True}])
def test_the_printed_program_gives_the_groups_of_a_dedupe(tmp_path, options):
    result = whirl.dedupe(written(tmp_path / "t.csv", table(COLUMNS, 300)[0]), **options)
    assert [row[1:] for row in sorted(whirl.Database().query(result.query))] == list(result)
    assert max(groups_of(result)) < len(result) - 20
    assert min(row[-1] for row in result) >= options.get("min", 0.5)


def test_threads_change_nothing(monkeypatch):
    for module, name in [("candidates", "_ROWS_PER_TASK"), ("comparing", "_PAIRS_PER_TASK")]:
        monkeypatch.setattr(f"whirl.similarity.learned.{module}.{name}", 100)
    rows, (left, right) = table(COLUMNS)[0], sides()
    assert list(whirl.dedupe(rows, threads=1)) == list(whirl.dedupe(rows, threads=3))
    assert list(whirl.join(left, right, threads=1)) == list(whirl.join(left, right, threads=3))


@pytest.mark.parametrize("right", ["L", "R"])
@pytest.mark.parametrize("rest", ["top 2 per i", "top 7", "∧ i < j top 1 per i", "∧ c = d top all min 0.3"])
def test_a_search_finds_what_scoring_every_pair_finds(right, rest):
    left_rows, right_rows = sides(40)
    body = f"L(@row: i, surname: a, dob: b, city: c) ∧ {right}(@row: j, surname: x, dob: y, city: d)"
    similar = "record(a, b, c) ~[learned{}] record(x, y, d)"
    # Under a weight of 1 beside a key that every pair passes, no index is searched.
    scored = f"S(i, j, c, d) ?- {body} ∧ i * 0 + j * 0 = 0 ∧ {similar.format(', weight=1')} top all."
    for threads, tuning in SETUPS:
        database = whirl.Database(threads=threads)
        database._tuning = tuning
        database.load("L", left_rows + left_rows[:5])
        database.load("R", right_rows + right_rows[:5])
        expected = list(database.query(f"{scored} V(i, j) ?- S(i, j, c, d) {rest}."))
        assert (
            expected and list(database.query(f"V(i, j) ?- {body} ∧ {similar.format('')} {rest}.")) == expected
        )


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


def test_the_summary_is_on_standard_error_and_a_kind_corrects_it(tmp_path):
    path = written(tmp_path / "t.csv", sides()[0])
    done = run("dedupe", path, "--kind", "city=category", "--ignore", "thing")
    assert done.exit_code == 0 and "taken for" not in done.stdout
    assert [line.split()[:2] for line in done.stderr.splitlines()[3:6]] == [
        ["dob", "birth_date"],
        ["address", "address"],
        ["city", "category"],
    ]
    assert "ignored: id (a key); thing (as asked)" in done.stderr
    assert run("dedupe", path, "--quiet").stderr == ""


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
