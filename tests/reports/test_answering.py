"""Answers by mouse and key, and what the browser keeps of them."""

import json

import pytest

from tests.reports.samples import DOUBTFUL, GROUP, MARKUP, ROWS, of_texts, sample_report
from tests.reports.using import click, downloaded, listed, pressed, status, toggle_row
from whirl.jobs.inputs import Input
from whirl.linkage.entities.ids import ids_of
from whirl.linkage.review.answers import read_answers

EARLIER = ["C22", "C23", "no"]
MANY = [("Ann", "Anne")] * 40


def focused(page):
    return page.locator(":focus").get_attribute("aria-label")


def test_answers_by_mouse_survive_a_reload(show):
    page = show(sample_report())
    for place, name in [(0, "Yes"), (1, "Yes"), (1, "No"), (2, "No"), (2, "No"), (3, "No")]:
        click(page, place, name)
    page.reload()
    assert pressed(page) == ["Yes", "No"]
    assert status(page) == "4 answers, 3 not downloaded"
    assert downloaded(page) == [EARLIER, ["C1", "C2", "yes"], ["C3", "C4", "no"], ["C7", "C21", "no"]]
    assert status(page) == "4 answers"


def test_everything_works_by_keyboard_alone(show):
    page = show(sample_report())
    # The first key only finds a pair, since none has been read yet.
    for key in ["n", "y", "N", "y", "k", "u", "Control+y", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expected = [EARLIER, ["C1", "C2", "yes"], ["C3", "C4", "no"], ["C5", "C6", "unsure"], ["C7", "C21", "no"]]
    assert downloaded(page, action=lambda: page.keyboard.press("d")) == expected
    page.keyboard.type("/C1")
    assert page.get_by_role("searchbox").input_value() == "C1"


def test_keys_answer_only_a_pair_that_is_in_view(show):
    page = show(of_texts(*MANY))
    page.keyboard.type("j" * 30)
    assert focused(page) == "L29 and R29"
    box, bar = page.locator(":focus").bounding_box(), page.get_by_role("navigation").bounding_box()
    assert bar["height"] <= box["y"] <= page.viewport_size["height"] - box["height"]
    page.locator(".question").nth(5).evaluate("pair => pair.scrollIntoView()")
    page.keyboard.press("y")
    assert (status(page), focused(page)) == ("0 answers", "L5 and R5")
    for _ in range(3):
        page.keyboard.down("y")
    assert downloaded(page) == [["L5", "R5", "yes"]]


def test_a_click_advances_as_a_key_does(show):
    page = show(of_texts(*MANY[:3]))
    click(page, 0, "Yes")
    page.keyboard.press("n")
    click(page, 2, "Yes")
    page.keyboard.press("n")
    assert pressed(page) == ["Yes", "No", "Yes"]


def test_a_double_click_is_one_answer(show):
    page = show(sample_report(answers=()))
    click(page, 0, "Yes", click_count=2)
    assert (pressed(page), focused(page)) == (["Yes"], "C3 and C4")
    # At the foot of the window, the first click scrolls the next pair under the pointer.
    page.locator(".question").nth(1).evaluate("pair => pair.scrollIntoView(false)")
    click(page, 1, "No", click_count=2)
    assert (pressed(page), focused(page)) == (["Yes", "No"], "C5 and C6")
    toggle_row(page, "C8", click_count=2)
    assert len(downloaded(page)) == 2 + len(GROUP[1:])


def test_a_row_that_does_not_belong_gets_a_no_with_each_that_stays(show):
    page = show(sample_report(group=GROUP[:4], answers=[("C8", "C9", "yes")]))

    def said():
        return {" ".join([*sorted(ids), same]) for *ids, same in downloaded(page)}

    toggle_row(page, "C9")
    assert said() == {"C7 C9 no", "C8 C9 no", "C10 C9 no"}
    toggle_row(page, "C8")
    assert said() == {"C7 C9 no", "C10 C9 no", "C7 C8 no", "C10 C8 no", "C8 C9 yes"}
    toggle_row(page, "C9")
    assert said() == {"C7 C8 no", "C10 C8 no", "C8 C9 no"}
    toggle_row(page, "C8")
    assert said() == {"C8 C9 yes"}
    toggle_row(page, "C10")
    click(page, 3, "Yes")
    assert said() == {"C8 C9 yes", "C10 C7 yes"}
    for id in ("C7", "C8", "C9"):
        toggle_row(page, id)
    assert page.get_by_role("button", name="Does not belong", pressed=False).is_disabled()


@pytest.mark.parametrize(
    ("is_join", "expected"),
    [(False, [["C1", "C2", "no"]]), (True, [["C2", "C1", "unsure"], ["C1", "C2", "no"]])],
)
def test_a_new_answer_replaces_an_earlier_one_to_the_same_pair(show, is_join, expected):
    page = show(sample_report(is_join=is_join, group=(), answers=[("C2", "C1", "unsure")]))
    assert pressed(page) == ["Unsure"] * (not is_join)
    click(page, 0, "No")
    assert downloaded(page) == expected


def test_earlier_answers_can_be_seen_changed_and_taken_back(show):
    page = show(sample_report(answers=[EARLIER, ("C3", "C24", "yes")]))
    assert listed(page) == ["No given to this run", "Yes given to this run"]
    for summary in page.locator("#decisions summary").all():
        summary.click()
    assert "Zoë Tern22" in page.inner_text("#decisions .evidence")
    for place in (0, 1):
        page.locator("#decisions").get_by_role("button", name="Yes").nth(place).click()
    assert listed(page) == ["Yes not downloaded", "Taken back not downloaded"]
    assert downloaded(page) == [["C22", "C23", "yes"]]
    page.reload()
    assert listed(page) == ["Yes downloaded"]


def test_answers_outlast_a_round_but_yield_to_a_file_that_was_edited(show):
    page = show(sample_report(answers=()))
    click(page, 0, "Yes")
    click(page, 1, "Yes")
    downloaded(page)
    click(page, 2, "No")
    filed = [("C1", "C2", "yes"), ("C3", "C4", "no"), ("C5", "C6", "yes")]
    page = show(sample_report(doubtful=(), answers=filed, threshold=0.9))
    assert listed(page) == ["No not downloaded", "Yes given to this run", "No given to this run"]
    assert downloaded(page) == [["C1", "C2", "yes"], ["C3", "C4", "no"], ["C5", "C6", "no"]]


def test_two_tabs_share_their_answers(show):
    one, other = show(sample_report()), show(sample_report())
    click(one, 0, "Yes")
    other.get_by_text("2 answers").wait_for()
    click(other, 1, "No")
    one.get_by_text("3 answers").wait_for()


def test_a_changed_table_is_offered_the_answers_about_its_rows(show):
    page = show(sample_report(answers=(), is_numbered=True))
    click(page, 0, "Yes")
    click(page, 1, "No")
    moved = ROWS | {"C1": ROWS["C24"], "C24": ROWS["C1"], "C3": ("Somebody", "else", "")}
    page = show(sample_report(moved, answers=(), is_numbered=True))
    assert (status(page), pressed(page)) == ("0 answers, 1 more from another report", [])
    page.locator(".stray > summary").click()
    page.get_by_role("button", name="Use them here").click()
    assert downloaded(page) == [["C24", "C2", "yes", *ROWS["C1"][:2], "", *ROWS["C2"]]]


def test_answers_that_the_first_version_stored_are_offered_and_left_in_place(show):
    page, name = show(sample_report()), "whirl-answers-" + "5e" * 32
    log = [["C1", "C2", "no"], ["C3", "C4", "no"], ["C2", "C1", "yes"], ["C3", "C4", None], ["X", "Y", "no"]]
    page.evaluate("([name, text]) => localStorage.setItem(name, text)", [name, json.dumps(log)])
    page.reload()
    assert status(page) == "1 answer, 1 more from another report"
    page.locator(".stray > summary").click()
    assert "Jon Bramblewick" in page.inner_text(".stray details")
    page.get_by_role("button", name="Use them here").click()
    assert (status(page), pressed(page)) == ("2 answers, 1 not downloaded", ["Yes"])
    assert json.loads(page.evaluate("name => localStorage.getItem(name)", name)) == log


def test_an_answer_about_rows_that_a_large_page_lacks_is_kept(show):
    whole = sample_report(answers=())
    click(show(whole), 0, "Yes")
    part = sample_report({id: ROWS[id] for id in ("C3", "C4")}, DOUBTFUL[1:2], (), ()).contents
    page = show(sample_report(contents=part._replace(digest=whole.contents.digest), limit="2 rows"))
    page.locator("#decisions summary").click()
    assert "does not hold the cells" in page.inner_text("#decisions .question")
    assert downloaded(page) == [["C1", "C2", "yes"]]


def test_answers_can_be_downloaded_where_storage_is_refused(show, context):
    context.add_init_script("Storage.prototype.setItem = () => { throw new DOMException('full'); }")
    page = show(sample_report())
    click(page, 0, "Yes")
    click(page, 1, "No")
    assert "download before you leave" in page.get_by_role("alert").inner_text()
    assert len(downloaded(page)) == 3


def test_ids_and_cells_download_exactly_and_never_as_formulas(show, tmp_path):
    spellings = [
        "007",
        "7",
        "NA",
        "1e3",
        "a",
        " a ",
        'say "x", y',
        "two\nlines",
        "a\r\nb",
        "é😀\u202e",
        "'quoted",
    ]
    plain, formulas = (
        [*spellings, "__proto__", *MARKUP],
        ["=1+1", "+44", "-5", "@home", "\tx", "\rx", " =3", "'=2", "''-"],
    )
    ids = plain + formulas
    rows = {id: (id, "", "") for id in [*ids, "r"]}
    page = show(sample_report(rows, [(id, "r", 0.5) for id in ids], (), (), is_numbered=True))
    page.keyboard.type("j" + "y" * len(ids))
    expected = plain + [f"'{id}" for id in formulas]
    assert [(row[0], row[3]) for row in downloaded(page, tmp_path)] == [(id, id) for id in expected]
    table = Input.read("Table", {"id": [*rows]})
    answers = read_answers([tmp_path / "answers.csv"], ids_of(table, table, "id"))
    assert answers.left.tolist() == list(range(len(ids)))
