import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from tests.reports.samples import MARKUP, dedupe_report, pair
from whirl.errors import WhirlError
from whirl.jobs.inputs import Input
from whirl.linkage.entities.ids import ids_of
from whirl.linkage.review.answers import read_answers
from whirl.reports.differences import differences
from whirl.reports.matching import DoubtfulGroup, MatchWeight, Pair, PairColumn, write_matching_report

EARLIER = ["C20", "C21", "no"]


@pytest.fixture
def show(visit, tmp_path):
    def show(report):
        write_matching_report(report, tmp_path / "report.html")
        return visit(tmp_path / "report.html")

    return show


def downloaded(page, folder=None, action=None):
    with page.expect_download() as download:
        action() if action else page.get_by_role("button", name="Download answers").click()
    assert download.value.suggested_filename == "answers.csv"
    if folder is not None:
        download.value.save_as(folder / "answers.csv")
    header, *rows = csv.reader(io.StringIO(download.value.path().read_bytes().decode("utf-8-sig"), ""))
    assert header[:3] == ["left_id", "right_id", "same"]
    return rows


def click(page, place, name):
    page.locator(".question").nth(place).get_by_role("button", name=name).click()


def pressed(page):
    return page.get_by_role("button", pressed=True).all_inner_texts()


def figures(page):
    return dict(zip(*(page.locator(tag).all_inner_texts() for tag in ("dt", "dd")), strict=True))


def test_the_slider_changes_the_figures_and_marks_the_pairs(show):
    page = show(dedupe_report())
    badges = page.locator(".question .badge")
    assert figures(page) == {
        "Threshold": "0.50",
        "Matched pairs": "1,500",
        "Groups": "1,550",
    }
    assert badges.all_inner_texts() == ["matched", "not matched", "matched", "matched"]
    slider = page.get_by_role("slider")
    slider.click(position={"x": 8 + 0.7 * (slider.bounding_box()["width"] - 16), "y": 8})
    assert list(figures(page).values())[:3] == ["0.70", "1,300", "1,570"]
    assert badges.all_inner_texts() == ["not matched", "not matched", "matched", "not matched"]
    assert page.locator(".bin.matched").count() == 3


def test_a_join_with_a_truth(show):
    known = [{"pairs": 9, "precision": 0.9, "recall": 0.8, "f1": 0.85}] * 100 + [{"pairs": 0, "recall": 0}]
    page = show(dedupe_report(task="join", groups=(), figures=known, best_threshold=0.7))
    assert "Groups" not in figures(page)
    assert list(figures(page).values())[-3:] == ["90.0%", "80.0%", "85.0%"]
    assert "F1 is best at --min 0.7." in page.inner_text("#scores")
    page.get_by_role("slider").press("End")
    assert list(figures(page).values())[-3:] == ["–", "0.0%", "–"]


def test_evidence_is_shown_with_its_differences(show):
    page = show(dedupe_report())
    rows = page.locator(".question").first.locator("tbody tr:not(.term)")
    assert rows.first.locator("mark").all_inner_texts() == ["h"]
    assert "a typo apart\t+6.2" in rows.first.inner_text()
    assert "in all\t\t+3.5" in page.locator(".question").first.locator(".term").last.inner_text()
    assert rows.last.locator("mark, svg").count() == 0
    assert "equal\t43.0%\t<0.1%\t+10.7" in page.inner_text("#columns")
    assert page.inner_text("#ignored") == "Ignored: id (a key)."
    assert page.locator(".weakest th").all_inner_texts() == ["C7", "C9"]
    assert "And 2 more rows." in page.inner_text(".group")


def test_answers_by_mouse_survive_a_reload(show):
    page = show(dedupe_report())
    for place, name in [(0, "Yes"), (1, "Yes"), (1, "No"), (2, "No"), (2, "No"), (3, "No")]:
        click(page, place, name)
    page.reload()
    assert pressed(page) == ["Yes", "No", "No"]
    assert page.get_by_role("status").inner_text() == "4 answers"
    assert downloaded(page) == [EARLIER, ["C1", "C2", "yes"], ["C3", "C4", "no"], ["C7", "C9", "no"]]


def test_everything_works_by_keyboard_alone(show):
    page = show(dedupe_report())
    press = page.keyboard.press
    for key in [*["Tab"] * 6, "ArrowRight"]:
        press(key)
    assert figures(page)["Threshold"] == "0.51"
    # The first key only finds a pair, since none has been read yet.
    for key in ["n", "y", "N", "y", "k", "u", "Control+y", "Tab", "Tab", "Enter"]:
        press(key)
    expected = [EARLIER, ["C1", "C2", "yes"], ["C3", "C4", "no"], ["C5", "C6", "unsure"], ["C7", "C9", "no"]]
    assert downloaded(page, action=lambda: press("d")) == expected
    press("Space")
    page.reload()
    press("j")
    assert page.locator(":focus").get_attribute("aria-label") == "C7 and C9"


def test_the_pair_that_keys_answer_is_in_view(show):
    page = show(dedupe_report(pairs=[pair(f"L{number}", "r", 0.5) for number in range(60)]))
    page.keyboard.type("j" * 40)
    assert page.locator(":focus").get_attribute("aria-label") == "L39 and r"
    page.wait_for_timeout(200)
    box, bar = page.locator(":focus").bounding_box(), page.get_by_role("navigation").bounding_box()
    assert bar["height"] <= box["y"] <= page.viewport_size["height"] - box["height"]


def test_a_key_that_is_held_down_answers_once(show):
    page = show(dedupe_report())
    page.keyboard.press("j")
    for _ in range(3):
        page.keyboard.down("y")
    assert pressed(page) == ["Yes"]


@pytest.mark.parametrize(
    ("task", "expected"),
    [("dedupe", [["C1", "C2", "no"]]), ("join", [["C2", "C1", "yes"], ["C1", "C2", "no"]])],
)
def test_a_new_answer_replaces_an_earlier_one_to_the_same_pair(show, task, expected):
    page = show(dedupe_report(task=task, answers=[("C2", "C1", "yes")]))
    assert pressed(page) == ["Yes"] * (task == "dedupe")
    click(page, 0, "No")
    assert downloaded(page) == expected


def test_an_earlier_doubt_is_kept(show):
    page = show(dedupe_report(answers=[("C1", "C2", "unsure")]))
    assert pressed(page) == ["Unsure"]
    assert downloaded(page) == [["C1", "C2", "unsure"]]


def test_two_tabs_share_their_answers_and_another_report_does_not(show):
    one, other = show(dedupe_report()), show(dedupe_report())
    click(one, 0, "Yes")
    other.get_by_text("2 answers").wait_for()
    click(other, 1, "No")
    one.get_by_text("3 answers").wait_for()
    first, *rest = dedupe_report().pairs
    assert pressed(show(dedupe_report(pairs=[first._replace(lines=first.lines[1:]), *rest]))) == []


def test_answers_can_be_downloaded_where_storage_is_refused(show, context):
    context.add_init_script("Storage.prototype.setItem = () => { throw new DOMException('full'); }")
    page = show(dedupe_report())
    click(page, 0, "Yes")
    click(page, 1, "No")
    assert "download before you leave" in page.get_by_role("status").inner_text()
    assert len(downloaded(page)) == 3


def test_ids_download_exactly_and_never_as_formulas(show, tmp_path):
    plain = [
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
        "__proto__",
        *MARKUP,
    ]
    formulas = ["=1+1", "+44", "-5", "@home", "\tx", "\rx", "'=2", "''-"]
    ids = plain + formulas
    page = show(dedupe_report(pairs=[pair(id, "r", 0.5) for id in ids], groups=(), answers=()))
    page.keyboard.type("j" + "y" * len(ids))
    assert [row[0] for row in downloaded(page, tmp_path)] == plain + [f"'{id}" for id in formulas]
    table = Input.read("Table", {"id": [*ids, "r"]})
    answers = read_answers([tmp_path / "answers.csv"], ids_of(table, table, "id"))
    assert answers.left.tolist() == list(range(len(ids)))


@pytest.mark.parametrize("text", [" ".join(MARKUP), "a\u202eb\x00\u2066\udcff"], ids=["markup", "controls"])
def test_text_stays_text_everywhere(show, text):
    def filled(text):
        asked = Pair(
            text,
            text,
            0.5,
            [PairColumn(text, text, text, text, 1.0), PairColumn(text, text, "я", text, None)],
            {},
        )
        return dedupe_report(
            title=text,
            headline=text,
            columns=[(text, text, [MatchWeight(text, 1, 0.5, 0.25)])],
            ignored={text: text},
            pairs=[asked],
            groups=[DoubtfulGroup(text, 2, [(text, [text], 1)], asked)],
            cell_names=[text],
            answers=[(text, text, "yes")],
        )

    def tags(page):
        return page.locator(":not(mark)").evaluate_all("all => all.map(element => element.tagName)")

    page, spelled = show(filled(text)), text.encode("unicode_escape").decode()
    usual = show(filled("WORD"))
    assert page.title() == spelled
    assert page.inner_text("main") == usual.inner_text("main").replace("WORD", spelled)
    assert tags(page) == tags(usual)


def test_the_policy_stops_what_escaping_might_miss(context, tmp_path):
    path, page = tmp_path / "report.html", context.new_page()
    write_matching_report(dedupe_report(), path)
    (tmp_path / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    slipped = '<main><script>document.title = "ran"</script><img src="dot.svg">'
    path.write_text(path.read_text("utf-8").replace("<main>", slipped), "utf-8")
    page.goto(path.as_uri())
    assert page.title() == "Duplicates in customers.csv"
    assert page.locator("img").evaluate("image => image.naturalWidth") == 0


def test_nothing_to_show(show):
    page = show(dedupe_report(histogram=[0] * 10, columns=(), pairs=(), groups=(), answers=(), ignored={}))
    page.keyboard.type("jyd")
    assert "No pair is in doubt." in page.inner_text("main")
    assert page.get_by_role("button", name="Download answers").is_disabled()


def test_long_cells_are_cut_and_fit_a_narrow_screen(show):
    long = Pair("a" * 900, "b", 0.5, [PairColumn("notes", "x" * 10**6, "y " * 10**6, "different", -1.0)], {})
    page = show(dedupe_report(pairs=[long]))
    page.set_viewport_size({"width": 420, "height": 800})
    assert len(page.content()) < 50_000
    assert page.evaluate("document.documentElement.scrollWidth") <= 420


def test_numpy_numbers_give_the_same_bytes(tmp_path):
    report = dedupe_report(pairs=[pair("a", "b", 0.5)])
    from_numpy = replace(
        report,
        histogram=np.array(report.histogram),
        pairs=[pair("a", "b", np.float32(0.5))],
        figures=[figures | {"pairs": np.int64(figures["pairs"])} for figures in report.figures],
    )
    write_matching_report(report, tmp_path / "one.html")
    write_matching_report(from_numpy, tmp_path / "other.html")
    assert (tmp_path / "one.html").read_bytes() == (tmp_path / "other.html").read_bytes()


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(WhirlError, match=r"cannot write .*report\.html"):
        write_matching_report(dedupe_report(), tmp_path / "missing" / "report.html")


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("Fund II", "fund III", ([], ["I"])),
        ("İzmir Road", "Izmer Rd", (["i", "oa"], ["e"])),
        ("bora bora", "Bora", (["bora"], [])),
        ("-5", "5", (["-"], [])),
        ("Leeds", "York", (["Leeds"], ["York"])),
        ("Leeds", " ", ([], [])),
    ],
)
def test_differences(left, right, expected):
    found = differences(left, right)
    assert tuple([piece.text for piece in side if piece.differs] for side in found) == expected
    assert ["".join(piece.text for piece in side) for side in found] == [left, right]
