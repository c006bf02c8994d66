import csv

import pytest

from tests.classification.evaluation.test_errors import tickets
from tests.classification.test_classify import cells, invoke
from tests.reports.samples import MARKUP
from tests.reports.using import figures, require_fit_for_a_phone
from whirl.classification.evaluation.report import GLOSSARY
from whirl.classification.methods import FROM_EXAMPLES


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def evaluate(texts, labels, *options, **more):
        with open("tickets.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(
                [("text", "label", *more), *zip(texts, labels, *more.values(), strict=True)]
            )
        return invoke("evaluate", "tickets.csv", "--percent", "10,100", "--report", "report.html", *options)

    return evaluate


@pytest.fixture
def page(evaluate, visit, tmp_path):
    evaluate(*tickets(slips={6, 9, 70}))
    return visit(tmp_path / "report.html")


def column(page, section, place):
    return page.locator(f"#{section} tbody tr:visible > :nth-child({place})").all_inner_texts()


def test_the_page_has_the_figures_of_the_table(evaluate, visit, tmp_path):
    texts, labels = tickets(slips={6, 9, 70})
    accuracies = cells(evaluate(texts, labels), "accuracy")
    page = visit(tmp_path / "report.html")
    assert page.title() == "Classifying tickets.csv"
    assert page.inner_text(".headline") == "auto gets 98.0% of 150 rows right; probably mislabeled: 3 rows"
    assert column(page, "methods", 1) == ["nn", "svm", "auto"]
    assert column(page, "methods", 2) + column(page, "methods", 3) == [
        f"{float(accuracy):.1%}" for accuracy in accuracies
    ]
    assert page.locator(".curves circle").count() == 6
    assert column(page, "confusions", 3) == ["2", "1"]
    assert sorted(column(page, "confusions", 5)[0].split("\n")) == sorted([texts[6], texts[9]])
    assert sorted(column(page, "mislabeled", 1), key=int) == ["7", "10", "71"]
    assert page.locator(".glossary dt").all_inner_texts() == ["nn", "svm", "auto"]
    assert "support vector machine" in page.inner_text(".glossary")
    assert {*FROM_EXAMPLES} < {*GLOSSARY}


def test_rows_go_by_their_ids_and_long_texts_open_on_a_phone(evaluate, visit, tmp_path):
    texts, labels = tickets(slips={6})
    texts[6] = " ".join([texts[6]] * 40)
    evaluate(
        texts, labels, customer_id=[7] * len(texts), ticket_id=[f"T{900 - at}" for at in range(len(texts))]
    )
    page = visit(tmp_path / "report.html")
    assert page.locator("#mislabeled th").first.inner_text() == "ticket_id"
    assert column(page, "mislabeled", 1) == ["T894"]
    require_fit_for_a_phone(page, "td.text")
    text = page.locator("#mislabeled .long")
    cut = text.bounding_box()["height"]
    page.locator("#mislabeled").get_by_role("button", name="Show all").click()
    assert text.inner_text() == texts[6] and text.bounding_box()["height"] > 2 * cut


def test_by_mouse(page):
    assert column(page, "classes", 1) == ["login", "billing", "shipping"]
    for expected in (["48", "51", "51"], ["51", "51", "48"]):
        page.get_by_role("button", name="Rows").click()
        assert column(page, "classes", 2) == expected
    page.get_by_role("button", name="shipping").click()
    assert (column(page, "classes", 1), column(page, "mislabeled", 1)) == (["shipping"], ["71"])
    page.get_by_role("button", name="shipping").click()
    assert len(column(page, "mislabeled", 1)) == 3
    page.get_by_role("slider").click()
    assert 50 <= float(figures(page)["Coverage"].rstrip("%")) < 55


def test_by_keyboard_alone(page):
    assert list(figures(page).values())[:3] == ["100.0%", "150", "98.0%"]
    for key in ["Tab"] * 7 + ["ArrowLeft"] * 10 + ["Tab", "Enter"]:
        page.keyboard.press(key)
    assert figures(page)["Coverage"] == "90.0%"
    assert column(page, "classes", 1) == ["billing", "login", "shipping"]
    for key in ["Shift+Tab", "Shift+Tab", "B", "I"]:
        page.keyboard.press(key)
    assert column(page, "confusions", 2) == ["billing"]


def test_text_stays_text(evaluate, visit, tmp_path):
    texts, labels = tickets(slips={6})
    names = dict(zip(sorted(set(labels)), [MARKUP[1], MARKUP[2], "a\u202eb"], strict=True))
    evaluate([f"{text} {' '.join(MARKUP)}" for text in texts], map(names.get, labels))
    page = visit(tmp_path / "report.html")
    assert sorted(column(page, "classes", 1)) == sorted([MARKUP[1], MARKUP[2], r"a\u202eb"])
    assert column(page, "mislabeled", 2) == column(page, "confusions", 5) == [" ".join([texts[6], *MARKUP])]
    assert page.locator("img, main script, main h1 ~ h1").count() == 0
    page.get_by_role("button", name=MARKUP[1]).click()
    assert column(page, "mislabeled", 4) == [MARKUP[1]]
