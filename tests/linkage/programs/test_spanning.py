"""The formula's groups, found from only some of their links, are those of the program that lists them all."""

import random

import pytest

import whirl
from tests.linkage.running import written
from whirl.executor.cuts import Collector

ON = ["first", "last", "town"]


def people(draw, count):
    firsts = ["ann", "Ann", "anna", "ann marie", "marie ann", "john", "johnn", "john paul", "paul", "--", ""]
    words = ["".join(draw.choices("abcde", k=4)) for _ in range(draw.choice([8, 60]))]
    blanks = [""] * draw.choice([0, 0, 5])
    return [
        {"first": draw.choice(firsts), "kind": draw.choice(["x", "x", "y", ""])}
        | {name: draw.choice(words + blanks) for name in ON[1:]}
        for _ in range(count)
    ]


@pytest.mark.parametrize("seed", range(8))
def test_the_groups_are_those_of_the_printed_program(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("whirl.linkage.programs.formula._MANY_NAMESAKES", 0)
    draw = random.Random(seed)
    result = whirl.dedupe(
        written(tmp_path / "t.csv", people(draw, 80)),
        on=ON,
        similarity="mixed",
        min=draw.choice([0.5, 0.65, 0.8]),
        exact=draw.choice([[], [], ["kind"]]),
        weights=draw.choice([{}, {"first": 0.9}, {"last": 0.8}, {"last": 0.6, "town": 0.5}]),
    )
    assert sorted((row[0], row[-4]) for row in whirl.Database().query(result.query)) == [
        (number, row[-4]) for number, row in enumerate(result, 1) if row[-1]
    ]


def test_a_common_name_does_not_list_all_its_links(monkeypatch):
    sizes, finish = [], Collector.finish
    monkeypatch.setattr(Collector, "finish", lambda own: sizes.append(len(found := finish(own))) or found)
    rows = [{"first": "john", "last": f"l{at}", "town": f"t{at % 7}" if at % 5 else ""} for at in range(2000)]
    assert {row[-4] for row in whirl.dedupe(rows, on=ON, similarity="words", min=0.75)} == {1}
    assert max(sizes) < 3 * len(rows)
