"""`--meaning` on `join` and `dedupe`."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import whirl
from whirl.linkage.scoring import meaning
from whirl.shell.cli import main
from whirl.similarity.meaning import approximate

JOBS = {"job": ["physician", "attorney", "automobile mechanic", "bread baker"]}
TRADES = {"trade": ["car repairman", "baker of bread", "doctor", "lawyer", "gardener"]}
MATCHES = [
    ("physician", "doctor"),
    ("attorney", "lawyer"),
    ("automobile mechanic", "car repairman"),
    ("bread baker", "baker of bread"),
]
FIRMS = ["Oxbow Glass", "Tern Paper Mills", "Quillon Tool Hire", "Bramblewick Dairy", "Harbor Freight"]


def sense(texts):
    """An encoder to which each of the matches is one thing, and so is a text whatever its second word."""
    keys = [dict(MATCHES).get(text, text).split()[0].encode() for text in texts]
    return [np.random.default_rng(list(key)).normal(size=64) for key in keys]


def write(folder, name, columns):
    lines = [",".join(columns), *map(",".join, zip(*columns.values(), strict=True))]
    (folder / name).write_text("\n".join(lines) + "\n")
    return str(folder / name)


def test_the_formula_matches_texts_that_share_no_term():
    found = whirl.join(JOBS, TRADES, on="job=trade", meaning=True)
    assert [row[:2] for row in found] == MATCHES
    assert [row[:2] for row in whirl.join(JOBS, TRADES, on="job=trade")] != MATCHES
    assert '"physician" ≈ "doctor"' in str(found.why(0))


def test_with_several_columns_meaning_has_a_score_of_its_own():
    left, right = JOBS | {"town": ["York"] * 4}, TRADES | {"town": ["Hull"] * 5}
    found = whirl.join(left, right, on=["job=trade", "town"], similarity="mixed", meaning=sense)
    assert list(found.columns[-4:]) == ["job_score", "town_score", "meaning_score", "score"]
    assert [row[-1] for row in found] == pytest.approx([np.prod(row[-4:-1]) for row in found])


def test_the_formula_of_dedupe_needs_both_kinds_of_likeness():
    names = {"name": ["Oxbow Glass Works", "Oxbow Glass Work", "Glass Oxbow Works", "Oxbow Dairy"]}
    assert [row[1] for row in whirl.dedupe(names, on="name", min=0.7)] == [1, 1, 1, 2]
    assert [row[1] for row in whirl.dedupe(names, on="name", min=0.7, meaning=sense)] == [1, 1, 2, 3]


def test_the_learned_matcher_takes_candidates_and_evidence_from_meaning():
    left, right = {"name": JOBS["job"] + FIRMS}, {"name": TRADES["trade"] + FIRMS}
    found = whirl.join(left, right, kinds={"name": "text"}, meaning=sense)
    assert [row[:2] for row in found] == [*MATCHES, *zip(FIRMS, FIRMS, strict=True)]
    assert MATCHES[0] not in [row[:2] for row in whirl.join(left, right, kinds={"name": "text"})]
    assert "meaning: +" in str(found.why(0)) and "meaning: of name" in found.summary
    with pytest.raises(whirl.WhirlError, match="cannot look up"):
        found.lookup({"name": "doctor"})


def test_meaning_nominates_only_within_exact_columns():
    left = {"name": ["physician", "attorney", None, *FIRMS], "land": ["a", "b", "a", *"aaaaa"]}
    right = {"name": ["doctor", "lawyer", "N/A", *FIRMS], "land": ["a", "a", "a", *"aaaaa"]}
    found = whirl.join(left, right, exact="land", kinds={"name": "text"}, meaning=sense)
    assert [row[0] for row in found] == ["physician", *FIRMS]


def test_meaning_has_no_say_on_people_in_one_table():
    people = {"first_name": ["Ann", "Anne", "Bob"], "last_name": ["Lee", "Lee", "Lee"]}
    found = whirl.dedupe(people, meaning=sense)
    assert list(found) == list(whirl.dedupe(people)) and "meaning: not used" in found.summary


@pytest.mark.parametrize("names", [["Oxbow Glass"], ["Oxbow Glass", "Oxbow Glass", None]])
def test_a_tiny_table_is_no_fault(names):
    table, kinds = {"name": names}, {"name": "text"}
    assert len(whirl.dedupe(table, kinds=kinds, meaning=sense)) == len(names)
    assert len(whirl.join(table, table, kinds=kinds, meaning=sense)) == len(list(filter(None, names)))


@pytest.mark.parametrize("command", ["join", "dedupe"])
@pytest.mark.parametrize("options", [["--on", "name"], ["--kind", "name=text"]])
def test_the_shown_query_gives_the_same_scores(command, options, tmp_path):
    tables = [JOBS["job"] + FIRMS + ["Oxbow Glass Ltd"], TRADES["trade"] + FIRMS][: 1 + (command == "join")]
    files = [write(tmp_path, f"{at}.csv", {"name": names}) for at, names in enumerate(tables)]
    arguments = [command, *files, *options, "--meaning", "--quiet"]
    lines = CliRunner().invoke(main, arguments).stdout.splitlines()[1:]
    program = CliRunner().invoke(main, [*arguments, "--show-query"]).stdout
    scores = [f"{row[-1]:.6f}" for row in whirl.Database().query(program)]
    assert "meaning" in program and len(lines) > 5
    assert sorted(line.rpartition(",")[2] for line in lines) == sorted(scores)


def test_a_saved_model_records_the_files_of_its_meaning(tmp_path, model_folder):
    tables, path = ({"name": JOBS["job"] + FIRMS}, {"name": TRADES["trade"] + FIRMS}), tmp_path / "m.json"
    expected = list(whirl.join(*tables, meaning=model_folder(), min=0, save_model=path))
    assert json.loads(path.read_text())["meaning"]["name"] == str(model_folder())
    assert list(whirl.join(*tables, min=0, model=path)) == expected
    assert list(whirl.join(*tables, min=0, model=path, meaning=model_folder(name="moved"))) == expected
    model_folder({"1_Pooling/config.json": {"pooling_mode_cls_token": True}})
    with pytest.raises(whirl.WhirlError, match="made with other files"):
        whirl.join(*tables, model=path)
    whirl.join(*tables, save_model=path)
    with pytest.raises(whirl.WhirlError, match="made without meaning"):
        whirl.join(*tables, model=path, meaning=True)


def test_a_large_table_finds_its_nominees_approximately(monkeypatch):
    left = {"name": JOBS["job"] + FIRMS}
    right = {"name": TRADES["trade"] + FIRMS + [f"w{number}x" for number in range(1600)]}
    monkeypatch.setattr(meaning, "_MOST_EXACT", 1000)
    monkeypatch.setattr(approximate, "LEAST_VECTORS", 1000)
    built, build = [], approximate._built
    monkeypatch.setattr(approximate, "_built", lambda vectors: built.append(len(vectors)) or build(vectors))
    found = whirl.join(left, right, kinds={"name": "text"}, meaning=sense)
    assert MATCHES[0] in [row[:2] for row in found] and len(built) == 1
