"""Run the command, answer on its page, and run it again with the download."""

import csv
import io

import pytest

from tests.linkage.people import table
from tests.linkage.running import run, written
from tests.reports.test_matching_page import click, downloaded, figures
from whirl.jobs.inputs import Input
from whirl.linkage.entities.ids import ids_of
from whirl.linkage.review.answers import read_answers


@pytest.mark.parametrize("command", ["dedupe one.csv", "join left.csv right.csv"])
def test_answers_on_the_page_change_the_next_run(visit, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    people, _ = table(["first_name", "surname", "city"], 250, 0.4)
    rows = [row | {"id": f'=<i>"{at}", é'} for at, row in enumerate(people)]
    for name, part in [("one", rows), ("left", rows[::2]), ("right", rows[1::2])]:
        written(f"{name}.csv", part)

    def matches(*options):
        done = run(*command.split(), "--id", "id", "--report", "report.html", *options)
        assert done.exit_code == 0, done.output
        lines = list(csv.DictReader(io.StringIO(done.stdout)))
        if command.startswith("join"):
            return {(line["left.id"], line["right.id"]) for line in lines}
        return {
            (one["id"], other["id"])
            for one in lines
            for other in lines
            if one["group"] == other["group"] and one != other
        }

    before, page = matches(), visit(tmp_path / "report.html")
    assert figures(page)["Matched pairs"] == f"{len(before) // (1 if 'join' in command else 2):,}"
    shown = [
        tuple(ids)
        for ids in page.locator(".evidence thead").evaluate_all(
            "heads => heads.map(head => [...head.querySelectorAll('bdi')].map(id => id.textContent))"
        )
    ]
    parted = next(pair for pair in shown if pair in before)
    joined = next(pair for pair in shown if pair not in before and not {*pair} & {*parted})
    click(page, shown.index(parted), "No")
    click(page, shown.index(joined), "Yes")
    answers = downloaded(page, tmp_path)

    after = matches("--answers", "answers.csv")
    assert parted not in after
    assert joined in after
    again = downloaded(visit(tmp_path / "report.html"))
    assert {(frozenset(ids), same) for *ids, same in again} == {
        (frozenset(ids), same) for *ids, same in answers
    }


def test_answers_on_the_page_follow_numbered_rows(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people, _ = table(["first_name", "surname", "city"], 250, 0.4)
    assert run("dedupe", written("may.csv", people), "--report", "report.html").exit_code == 0
    page = visit(tmp_path / "report.html")
    click(page, 0, "No")
    [[left, right, *_]] = downloaded(page, tmp_path)
    june = Input.read("Table", people[::-1])
    answers = read_answers(["answers.csv"], ids_of(june, june, None))
    found = [people[::-1][row] for row in (*answers.left, *answers.right)]
    assert sorted(found, key=str) == sorted((people[int(id) - 1] for id in (left, right)), key=str)
