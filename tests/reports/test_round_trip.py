"""Run the command, answer on its page, and run it again with the download."""

import csv
import io

import pytest

from tests.linkage.people import table
from tests.linkage.running import run, written
from tests.reports.using import click, downloaded, figures, listed, search, status, toggle_row
from whirl.jobs.inputs import Input
from whirl.linkage import report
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
    if command.startswith("join"):
        assert figures(page)["Left rows matched"] == str(len(before))
        for id in (pair := min(before)):
            search(page, id)
            assert page.locator("#results .question.matched").first.get_attribute("aria-label").count(id)
        assert page.locator("#results").get_by_role("group", name=" and ".join(pair)).count() == 1
        search(page, "")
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
    matches("--min", "0.3")
    page.reload()
    assert status(page) == "2 answers, 2 not downloaded"
    answers = downloaded(page, tmp_path)

    after = matches("--answers", "answers.csv")
    assert parted not in after
    assert joined in after
    page.reload()
    assert sorted(listed(page)) == ["No given to this run", "Yes given to this run"]
    again = downloaded(page)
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


@pytest.fixture
def dedupe(tmp_path, monkeypatch):
    """Of people, with a family at the end. It gives the output's lines by their ids."""
    monkeypatch.chdir(tmp_path)
    family = [
        ("Ann", "Leeds"),
        ("Ann", "Leeds"),
        ("Ann", "Leeds"),
        ("Anne", "Leeds"),
        ("A.", "Leds"),
        ("Anna", ""),
    ]
    people = table(["first_name", "surname", "city"], 94, 0.4)[0][:94]
    written(
        "one.csv", people + [{"first_name": name, "surname": "Oxbowe", "city": city} for name, city in family]
    )

    def dedupe(*options):
        done = run("dedupe", "one.csv", "--report", "report.html", "--min", "0.05", *options)
        assert done.exit_code == 0, done.output
        return {str(at): line for at, line in enumerate(csv.DictReader(io.StringIO(done.stdout)), 1)}

    return dedupe


def test_a_group_has_the_output_s_scores_and_any_row_can_leave_it(dedupe, visit, tmp_path):
    lines, page, family = dedupe(), visit(tmp_path / "report.html"), [str(id) for id in range(95, 101)]
    [name] = {lines[id]["group"] for id in family}
    assert figures(page)["Rows merged away"] == str(
        len(lines) - len({line["group"] for line in lines.values()})
    )
    assert search(page, "oxbowe") == [f"Group {name} 6 rows"]
    page.locator("#results .members").wait_for()
    ids, scores = (
        page.locator(f"#results .members tbody {cell}").all_inner_texts() for cell in ("th", ".number")
    )
    assert dict(zip(ids, scores, strict=True)) == {id: f"{float(lines[id]['score']):.3f}" for id in family}
    assert len({*scores}) > 2
    page.locator("#results").get_by_role("button", name="Why").nth(ids.index("96") - 1).click()
    assert "copies of one record" in page.inner_text(".reasons")

    # The representative, which has two copies; and a row that resembles them.
    for id in ("95", "98"):
        toggle_row(page, id, "#results")
    downloaded(page, tmp_path)
    groups = {id: line["group"] for id, line in dedupe("--answers", "answers.csv").items()}
    [staying] = {groups[id] for id in ("96", "97", "99", "100")}
    assert staying not in (groups["95"], groups["98"])

    page.reload()
    assert listed(page) == ["Does not belong given to this run"] * 2
    page.locator("#decisions summary", has_text="Anne").click()
    page.get_by_role("button", name="Take back").click()
    downloaded(page, tmp_path)
    groups = {id: line["group"] for id, line in dedupe("--answers", "answers.csv").items()}
    assert groups["98"] == groups["96"] != groups["95"]


@pytest.mark.parametrize(("limit", "size"), [("MOST_ROWS", 99), ("MOST_MEGABYTES", 0.001)])
def test_a_larger_table_gives_only_what_is_in_doubt(dedupe, visit, tmp_path, monkeypatch, limit, size):
    monkeypatch.setattr(report, limit, size)
    monkeypatch.setattr(report, "_DOUBTFUL", 1)
    monkeypatch.setattr(report, "_PAIRS", 10)
    lines, page = dedupe(), visit(tmp_path / "report.html")
    held = page.evaluate("data.tables[0].ids")
    assert 0 < len(held) < len(lines)
    assert f"covers only the {len(held)} rows" in page.inner_text("#find")
    assert search(page, "oxbowe") == [f"Group {lines['100']['group']} 6 rows"]


def test_a_join_says_why_a_row_has_no_partner(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people = [{"id": f"p{at}", **row} for at, row in enumerate(table(["name", "city"], 40, 0)[0])]
    written("left.csv", [*people, people[0] | {"id": "twin"}, {"id": "blank"}])
    done = run(
        "join", "left.csv", written("right.csv", people), "--one-to-one", "--id", "id", "--report", "r.html"
    )
    [loser] = {"p0", "twin"} - {line["left.id"] for line in csv.DictReader(io.StringIO(done.stdout))}
    page = visit(tmp_path / "r.html")
    assert figures(page)["Unmatched"] == "2"
    for id, reason in [("blank", "No row is a likely partner"), (loser, "Another pair took its place")]:
        search(page, id)
        page.locator("#results details").first.get_by_text(reason).wait_for()
        assert page.locator("#results .matched").count() == 0
