"""`why_not` names the stage at which a pair was lost. What it says is held to what the result has."""

import json
import pickle
from itertools import combinations, product
from pathlib import Path

import pytest

import whirl
from tests.linkage.people import table
from tests.linkage.running import COLUMNS, run, sides, written
from whirl import WhirlError

LEFT = {"name": ["Acme Corp", "Acme Corporation", "Birch & Sons", None], "town": ["Ely", "Rye", "Ely", "Ely"]}
RIGHT = {
    "name": ["Acme Corp", "Acme Corp.", "Acme Holdings", "Birch Ltd"],
    "town": ["Ely", "Ely", "Rye", None],
}
FIRMS = {
    "id": ["A1", "A2", "A3", "B1", "C1", "D1"],
    "name": ["Oxbow Glass", "Oxbow Glass Ltd", "OXBOW GLASS LIMITED", "Tern Shipping", "Quillon Tools", None],
    "street": ["4 Kiln Lane", "4 Kiln Lane", "4 Kiln Ln", "Pier 3", "18 Forge Road", None],
}


def said(left, right, same):
    return {"left_id": left, "right_id": right, "same": same}


@pytest.fixture(scope="module")
def people():
    rows, _ = table(COLUMNS[:3], 150, duplicates=0.5)
    return rows


@pytest.mark.parametrize(
    ("options", "pair", "reason", "words"),
    [
        ({}, (1, 1), "matched", "a pair of the result"),
        ({}, (1, 2), "cut by top", 'went with the right "1"; this pair scores the same'),
        ({"top": 2}, (1, 3), "cut by top", 'the right "2"; this pair scores 0.170, which is 0.83 short of 1'),
        ({}, (3, 1), "under the threshold", "0 is never a match"),
        ({}, (4, 1), "under the threshold", "0 is never a match"),
        ({"min": 0.9}, (3, 4), "under the threshold", "short of 0.9"),
        ({"exact": "town"}, (2, 1), "not equal", '"town" has "Rye" and "Ely"'),
        ({"exact": "town"}, (3, 4), "not equal", '"Ely" and a blank'),
        ({"one_to_one": True}, (2, 1), "partner taken", '"1" went with the right "1";'),
        ({"one_to_one": True, "top": 1}, (2, 2), "cut by top", "not among the candidates"),
    ],
)
def test_a_join_by_formula(options, pair, reason, words):
    found = whirl.join(LEFT, RIGHT, "name", **options).why_not(*pair)
    assert found.reason == reason and words in str(found)


def test_the_formula_gives_the_score_that_the_pair_has_without_the_cuts():
    options = {"on": ["name", "town"], "similarity": "mixed"}
    every = {(row[0], row[2]): row[-1] for row in whirl.join(LEFT, RIGHT, top=4, **options)}
    result = whirl.join(LEFT, RIGHT, min=0.5, **options)
    for left, right in product(LEFT["name"][:3], RIGHT["name"]):
        found = result.why_not(left, right)
        assert found.score == pytest.approx(every.get((left, right), 0))
        assert (found.reason == "under the threshold") == (found.score < 0.5)
        assert found.reason == "matched" or found.needed >= found.score
        assert [line.partition(":")[0] for line in found.evidence] == ["name", "town"]


def test_a_dedupe_by_formula_links_by_chains():
    result = whirl.dedupe(
        {"name": ["a b", "b c", "c d", "d e f g h i j"]}, "name", min=0.3, similarity="words"
    )
    assert (result.why_not(1, 3).reason, result.why_not(1, 3).score) == ("matched", 0)
    found = result.why_not(3, 4)
    assert (found.reason, found.needed) == ("under the threshold", 0.3) and 0 < found.score < 0.3


@pytest.mark.parametrize("options", [{}, {"one_to_one": True}])
def test_a_learned_join(options):
    left, right = ([{name: row[name] for name in COLUMNS} for row in rows] for rows in sides(60))
    left, right = left + left[:3], right + right[:3]
    left, right = ([{"id": f"R{at}", **row} for at, row in enumerate(rows)] for rows in (left, right))
    result = whirl.join(left, right, id="id", **options)
    matched = {(row[0], row[7]): row[-1] for row in result}
    likely = {(row[0], row[7]): row[-1] for row in whirl.join(left, right, id="id", top=5, min=0.001)}
    reasons = set()
    for pair in {*likely, *product(["R0"], (row["id"] for row in right))}:
        found = result.why_not(*pair)
        reasons.add(found.reason)
        assert (found.reason == "matched") == (pair in matched)
        assert found.reason == "never a candidate" or found.score == pytest.approx(
            likely.get(pair, 0), abs=0.001
        )
        assert found.needed is None or found.gap == pytest.approx(found.needed - found.score, abs=1e-6)
    assert reasons == {
        "matched",
        "never a candidate",
        "under the threshold",
        "partner taken" if options else "cut by top",
    }


def test_a_learned_dedupe(people):
    result, reasons = whirl.dedupe(people), {}
    groups = result.to_arrow()["group"].to_pylist()
    pairs = [(i, j) for i, j in combinations(range(len(people)), 2) if i == 0 or groups[i] == groups[j]]
    for i, j in pairs:
        found = result.why_not(i + 1, j + 1)
        reasons[found.reason] = found
        assert (found.reason == "matched") == (groups[i] == groups[j])
    assert "would score about 0.0" in reasons["never a candidate"].message
    assert [line.partition(":")[0] for line in reasons["never a candidate"].evidence[:3]] == COLUMNS[:3]
    assert reasons["under the threshold"].score < reasons["under the threshold"].needed == 0.5


def test_a_pair_that_scores_enough_is_parted_by_its_groups():
    firms = FIRMS | {"name": ["Oxbow Glass", "Oxbow Glass Ltd", "Oxbow Glas Works", *FIRMS["name"][3:]]}
    pairs = list(combinations(firms["id"][:3], 2))
    usual = whirl.dedupe(firms)
    results = [whirl.dedupe(firms, min=usual.why_not(*pair).score - 1e-7) for pair in pairs]
    parted = [result.why_not(*pair) for result, pair in zip(results, pairs, strict=True)]
    assert {found.reason for found in parted} == {"matched", "other groups"}
    assert all(found.reason == "matched" or found.score >= found.needed for found in parted)


def test_answers_keep_rows_and_their_groups_apart():
    result = whirl.dedupe(FIRMS, answers=[said("A1", "A2", "no"), said("A2", "C1", "yes")])
    assert [result.why_not("A1", other).reason for other in ("A2", "C1")] == ["answered no", "answered no"]
    assert result.why_not("A1", "A2").score > 0.5 > result.why_not("A2", "C1").score
    [parted] = [found for one in ("A1", "A2") if (found := result.why_not(one, "A3")).reason != "matched"]
    assert parted.reason == "answered no" and 'hold "A1" and "A2"' in parted.message


def test_a_unique_source_keeps_rows_and_their_groups_apart():
    crm, web = (
        {name: [cells[at] for at in rows] for name, cells in FIRMS.items()} for rows in ([0, 1, 3], [2, 4])
    )
    for source, at in ((crm, 0), (crm, 1), (web, 0)):
        source["name"][at], source["street"][at] = "Oxbow Glass Ltd", "4 Kiln Lane"
    result = whirl.dedupe({"crm": crm, "web": web}, unique="crm", min=0.1)
    assert result.why_not("crm:A1", "A2").reason == "unique source"
    assert {result.why_not(one, "web:A3").reason for one in ("A1", "A2")} == {"matched", "unique source"}


def test_blanks_and_exact_columns_under_the_learned_matcher():
    result = whirl.dedupe(FIRMS | {"zone": list("nnsnnn")}, exact="zone", merge=True)
    assert [result.why_not("A1", other).reason for other in ("A2", "A3", "D1")] == [
        "matched",
        "not equal",
        "blank",
    ]


def test_rows_go_by_id_or_by_a_cell_and_faults_are_named():
    result = whirl.dedupe({"name": ["Acme", "Acme", "Apex \x1b[2J"], "due": [70, 70, 95]}, "name")
    assert result.why_not(1, 95).right_id == "3"
    found = result.why_not(1, "Apex \x1b[2J")
    assert "\x1b" not in str(found) and json.loads(found.to_json())["cells"] == {
        "name": ["Acme", "Apex \x1b[2J"]
    }
    for pair, message in {
        (0, 1): "row numbers, 1 to 3",
        ("Acme", 3): 'an id: "1", "2"',
        (2, 2): "both are",
    }.items():
        with pytest.raises(WhirlError, match=message):
            result.why_not(*pair)
    with pytest.raises(WhirlError, match="pickled"):
        pickle.loads(pickle.dumps(result)).why_not(1, 2)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written("firms.csv", [dict(zip(FIRMS, row, strict=True)) for row in zip(*FIRMS.values(), strict=True)])
    written("bills.csv", [{"name": "Oxbow Glass"}, {"name": "Tern Shiping"}])


@pytest.mark.parametrize("command", ["dedupe firms.csv", "join bills.csv firms.csv --on name"])
def test_the_commands_explain_in_place_of_the_rows(files, command):
    asked = [*command.split(), "--why-not", "Oxbow Glass", "B1", "--why-not", "Oxbow Glass", "A2"]
    done = run(*asked)
    assert (
        done.exit_code == 0 and done.stdout.count("the pair by itself") == 2 and ",score" not in done.stdout
    )
    first, second = map(json.loads, run(*asked, "--format", "jsonl").stdout.splitlines())
    assert (first["version"], first["right_id"], first["score"] < 0.1) == (1, "B1", True)
    assert second["reason"] == ("matched" if "dedupe" in command else "cut by top")
    assert run(*asked, "-o", "out.csv").stdout == done.stdout
    rows = run(*command.split()).stdout
    assert Path("out.csv").read_text() == rows
    whys = list(map(json.loads, run(*command.split(), "--why", "--format", "jsonl").stdout.splitlines()))
    assert [why["row"] for why in whys] == list(range(1, rows.count("\n")))


def test_a_wrong_id_or_format_is_named_before_the_work(files, monkeypatch):
    monkeypatch.setattr("whirl.linkage.pipeline.Pipeline.result", None)
    done = run("dedupe", "firms.csv", "--why-not", "A1", "Z9", "-o", "out.csv")
    assert done.exit_code == 1 and '"Z9"' in done.stderr and not Path("out.csv").exists()
    assert run("dedupe", "firms.csv", "--why", "--format", "csv").exit_code == 2
