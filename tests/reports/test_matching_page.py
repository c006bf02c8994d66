"""What the page shows."""

import pytest

from tests.reports.samples import GROUP, MARKUP, ROWS, of_texts, sample_report
from tests.reports.using import figures, require_fit_for_a_phone, search
from whirl.errors import WhirlError
from whirl.reports.matching import MatchWeight, write_matching_report

STORY = "The ferry leaves the northern harbour at dawn, and carries cattle with their drovers to the market"
OTHER = (
    "Then a farmer loaves the southern barber at down, and marries kettle with those drivers to the market"
)


def test_the_slider_changes_the_figures_and_marks_the_pairs(show):
    page = show(sample_report())
    badges = page.locator(".question .badge")
    assert figures(page) == {
        "Threshold": "0.50",
        "Matched pairs": "1,500",
        "Rows merged away": "450",
        "Groups": "1,550",
    }
    assert badges.all_inner_texts() == ["matched", "not matched", "matched", "matched"]
    slider = page.get_by_role("slider")
    slider.click(position={"x": 8 + 0.7 * (slider.bounding_box()["width"] - 16), "y": 8})
    assert list(figures(page).values()) == ["0.70", "1,300", "430", "1,570"]
    assert badges.all_inner_texts() == ["not matched", "not matched", "matched", "not matched"]
    assert page.locator(".bin.matched").count() == 3


def test_a_join_with_a_truth(show):
    known = [{"pairs": 9, "precision": 0.9, "recall": 0.8, "f1": 0.85}] * 100 + [{"pairs": 0, "recall": 0}]
    page = show(sample_report(is_join=True, group=(), figures=known, best_threshold=0.7))
    assert "Groups" not in figures(page)
    assert list(figures(page).values())[-3:] == ["90.0%", "80.0%", "85.0%"]
    assert "F1 is best at --min 0.7." in page.inner_text("#scores")
    page.get_by_role("slider").press("End")
    assert list(figures(page).values())[-3:] == ["–", "0.0%", "–"]


def test_evidence_and_a_whole_group(show):
    page = show(sample_report())
    rows = page.locator(".question").first.locator("tbody tr:not(.term)")
    assert "a typo apart\t+6.2" in rows.first.inner_text()
    assert "in all\t+3.5" in page.locator(".question").first.locator(".term").last.inner_text()
    assert "not compared" in rows.last.inner_text() and rows.last.locator("mark, .lean").count() == 0
    assert "equal\t43.0%\t<0.1%\t+10.7" in page.inner_text("#columns")
    assert page.inner_text("#ignored") == "Ignored: id (a key)."
    assert page.locator(".weakest th").all_inner_texts() == ["C7", "C21"]
    page.get_by_role("button", name="Show 3 more rows").click()
    assert sorted(page.locator(".members tbody th").all_inner_texts()) == sorted(GROUP)
    assert page.get_by_role("button", name="Does not belong").count() == len(GROUP)


def test_a_search_opens_a_whole_group_with_its_reasons(show):
    page = show(sample_report())
    assert search(page, "york TERN19 zoe") == search(page, "C19") == ["Group 12 15 rows"]
    assert search(page, "group 12")[0] == "Group 12 15 rows"
    assert search(page, "tern19 leeds") == [] and page.inner_text("#hits") == "0 rows"
    search(page, "tern19")
    page.locator("#results").get_by_role("button", name="Why").first.click()
    assert page.locator("#results .members > tbody > tr:not(.reasons)").count() == len(GROUP)
    assert page.locator(".reasons .question").get_attribute("aria-label") == "C7 and C19"
    assert "a typo apart\t+6.2" in page.inner_text(".reasons")
    page.get_by_role("searchbox").press_sequentially("jyd")
    assert page.get_by_role("status").inner_text() == "1 answer"


def test_differences(show):
    cases = [
        ("Jon Smith Ltd", "SMITH John", ["Ltd", "h"]),
        ("Fund II", "fund III", ["I"]),
        ("İzmir Road", "Izmer Rd", ["i", "oa", "e"]),
        ("bora bora", "Bora", ["bora"]),
        ("-5", "5", ["-"]),
        ("𝐀bcd 😀", "𝐁bcd 😁", ["𝐀", "😀", "𝐁", "😁"]),
        ("北京大学", "南京大学", ["北", "南"]),
        ("Leeds", "York", ["Leeds", "York"]),
        ("Leeds", " ", []),
        (STORY, STORY.replace("cattle", "kettle"), ["cattle", "kettle"]),
        (STORY, OTHER, []),
    ]
    page = show(of_texts(*(case[:2] for case in cases)))
    rows = page.locator(".evidence tbody tr:first-child")
    read = "(rows, tag) => rows.map((row) => [...row.querySelectorAll(tag)].map((each) => each.textContent))"
    assert rows.evaluate_all(read, "mark") == [marks for *_, marks in cases]
    assert rows.evaluate_all(read, "td bdi") == [texts for *texts, _ in cases]
    assert rows.evaluate_all(read, "u") == [[]] * (len(cases) - 1) + [["with", "market"] * 2]


def test_a_long_text_opens_to_its_end(show):
    page = show(of_texts((f"{STORY} " * 40 + "Amen", OTHER * 30)))
    texts, is_cut = (
        page.locator(".clamped"),
        "all => all.map((text) => text.scrollHeight > text.clientHeight + 9)",
    )
    assert texts.evaluate_all(is_cut) == [True, True]
    page.get_by_role("button", name="Show all").first.click()
    assert texts.evaluate_all(is_cut) == [False, False] and texts.first.inner_text().endswith("Amen")
    page.get_by_role("button", name="Show less").last.click()
    assert texts.evaluate_all(is_cut) == [True, True]


@pytest.mark.parametrize("is_join", [False, True])
def test_it_fits_a_phone(show, is_join):
    rows = ROWS | {"C1": (STORY, OTHER, "Llanfairpwllgwyngyll"), "C8": (OTHER, STORY, "Leeds")}
    names = ("description", "manufacturer", "town")
    page = show(sample_report(rows, group=() if is_join else GROUP, is_join=is_join, names=names))
    search(page, "C8")
    require_fit_for_a_phone(page, ".evidence td.side-0, .evidence td.side-1")


def test_a_word_without_end_does_not_widen_the_page(show):
    page = show(sample_report({"a" * 900: ("x" * 10**4, "", ""), **ROWS}, [("a" * 900, "C1", 0.5)]))
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize("text", [" ".join(MARKUP), "a\u202eb\x00\u2066\n"], ids=["markup", "controls"])
def test_text_stays_text_everywhere(show, text):
    def opened(text, title):
        ids = [f"{text}{number}" for number in range(3)]
        page = show(
            sample_report(
                dict.fromkeys(ids, (text, text, text)),
                [(*ids[:2], 0.5)],
                group=ids,
                answers=[(*ids[1:], "yes")],
                names=[text] * 3,
                title=title,
                headline=text,
                columns=[(text, text, [MatchWeight(text, 1, 0.5, 0.25)])],
                ignored={text: text},
            )
        )
        search(page, "group 12")
        page.locator("#decisions summary").click()
        page.locator("#decisions .question").wait_for()
        return page

    def tags(page):
        return page.locator("*").evaluate_all("all => all.map(element => element.tagName)")

    page, spelled = opened(text, f"{text}\udcff"), text.encode("unicode_escape").decode()
    usual = opened("WORD", "WORD\udcff")
    assert page.title() == spelled + r"\udcff"
    assert tags(page) == tags(usual)
    shown, expected = (
        each.locator(".evidence, .members, #columns").all_inner_texts() for each in (page, usual)
    )
    assert shown == [each.replace("WORD", spelled) for each in expected]


def test_the_policy_stops_what_escaping_might_miss(context, tmp_path):
    path, page = tmp_path / "report.html", context.new_page()
    write_matching_report(sample_report(), path)
    (tmp_path / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    slipped = '<main><script>document.title = "ran"</script><img src="dot.svg">'
    path.write_text(path.read_text("utf-8").replace("<main>", slipped), "utf-8")
    page.goto(path.as_uri())
    assert page.title() == "Duplicates in customers.csv"
    assert page.locator("img").evaluate("image => image.naturalWidth") == 0


def test_nothing_to_show(show):
    page = show(sample_report({}, (), (), (), histogram=[0] * 10, columns=(), ignored={}))
    page.keyboard.type("jyd/a")
    assert "No pair is in doubt." in page.inner_text("main") and page.inner_text("#hits") == "0 rows"
    assert page.get_by_role("button", name="Download answers").is_disabled()


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(WhirlError, match=r"cannot write .*report\.html"):
        write_matching_report(sample_report(), tmp_path / "missing" / "report.html")
