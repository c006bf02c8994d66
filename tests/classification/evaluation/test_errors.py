"""`whirl evaluate`: where a classifier goes wrong."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from tests.classification.evaluation.test_evaluate import evaluate, files, save  # noqa: F401
from tests.classification.test_classify import cells, invoke
from tests.classification.test_estimators import NEW, NOTES, TRUTH
from whirl.classification.evaluation.label_noise import Ranking, chances_of_noise

SUBJECTS = {
    "billing": "invoice refund charge receipt payment price",
    "login": "password locked account reset username code",
    "shipping": "parcel courier late address tracking delivery",
}


def tickets(count=150, slips=()):
    """Plain texts and their labels. The rows `slips` have the next subject's."""
    draw, names = np.random.default_rng(0), list(SUBJECTS)
    texts = [" ".join(draw.choice(SUBJECTS[names[row % 3]].split(), 3)) for row in range(count)]
    return texts, [names[(row + (row in slips)) % 3] for row in range(count)]


@pytest.fixture
def classified():
    """What `classify` makes of the test file: true label, predicted label, text and score."""
    save("labeled.csv", NEW[:20], TRUTH[:20])
    save("test.csv", NEW[20:], TRUTH[20:])
    done = invoke("classify", "labeled.csv", "test.csv", "--method", "nn")
    return cells(done, "label", "predicted", "text", "score")


def test_figures_by_class_are_those_of_scikit_learn(classified):
    done = evaluate("--test test.csv --method nn,svm --show classes")
    found = cells(done, "label", "precision", "recall", "f1", "rows")
    truth, predicted, *_ = zip(*classified, strict=True)
    expected = precision_recall_fscore_support(truth, predicted, labels=[row[0] for row in found])
    figures = np.array([row[1:] for row in found], float)
    assert figures == pytest.approx(np.transpose(expected), abs=1e-6)
    assert figures[:, 2].tolist() == sorted(figures[:, 2])
    assert f"nn gets {np.mean(np.equal(truth, predicted)):.1%} of 130 rows right" in done.stderr


def test_confusions_come_commonest_first_with_their_surest_example(classified):
    done = evaluate("--test test.csv --method nn --show confusions")
    found = cells(done, "label", "predicted", "rows", "example", "share")
    counts = Counter(row[:2] for row in classified if row[0] != row[1])
    assert {row[:2]: int(row[2]) for row in found} == counts != {}
    assert [int(row[2]) for row in found] == sorted(counts.values(), reverse=True)
    for label, predicted, rows, example, share in found:
        mistaken = [row for row in classified if row[:2] == (label, predicted)]
        assert example == max(mistaken, key=lambda row: float(row[3]))[2]
        assert float(share) == pytest.approx(int(rows) / sum(row[0] == label for row in classified), abs=1e-6)


def test_coverage_is_what_min_gives(classified):
    found = cells(evaluate("--test test.csv --method nn --show coverage"), "rows", "accuracy", "min")
    assert len(found) > 3
    assert found[-1][0] == "130"
    for rows, accuracy, least in found:
        kept = [row[0] == row[1] for row in classified if float(row[3]) >= float(least)]
        assert (len(kept), np.mean(kept)) == pytest.approx((int(rows), float(accuracy)), abs=1e-6)


def test_a_class_that_is_never_predicted_or_never_true_has_a_blank():
    save("labeled.csv", ["red", "blue", "grey"], "rbx")
    save("test.csv", ["blue", "red"], "bg")
    assert cells(evaluate("--test test.csv --method nn --show classes"), "label", "precision", "recall") == [
        ("g", "", "0.000000"),
        ("r", "0.000000", ""),
        ("b", "1.000000", "1.000000"),
    ]


@pytest.mark.parametrize("options", ["", "--test test.csv", "--method nn --per-class 1 --in-order"])
def test_slips_are_found_by_their_rows_in_the_file(options):
    texts, labels = tickets(slips={6, 70, 131})
    save("test.csv", texts[:6], labels[:6])
    lines = map("T{},{},{},high\n".format, range(150), texts, labels)
    Path("labeled.csv").write_text("id,text,label,accuracy\nT,no label,,low\n" + "".join(lines))
    done = evaluate(f"--show mislabeled {options}")
    assert sorted(cells(done, "id", "row", "label", "suggested", "accuracy")) == [
        ("T131", "133", "billing", "shipping", "high"),
        ("T6", "8", "login", "billing", "high"),
        ("T70", "72", "shipping", "login", "high"),
    ]
    assert "probably mislabeled: 3 rows" in done.stderr


def test_right_labels_a_lone_label_and_a_blank_text_raise_no_alarm():
    texts, labels = tickets()
    save("labeled.csv", [*texts, "refund of a charge", ""], [*labels, "refunds", "login"])
    assert evaluate("--show mislabeled").stdout == "row,text,label,suggested,score\n"


@pytest.mark.parametrize("ranked", [30, 20])
def test_chances_are_probabilities_where_slips_are_random(ranked):
    draw, rows = np.random.default_rng(1), 6000
    chances = draw.dirichlet(np.full(30, 0.05), rows)
    meant = (chances.cumsum(axis=1) < draw.random((rows, 1))).sum(axis=1)
    labels = np.where(draw.random(rows) < 0.1, draw.integers(30, size=rows), meant)
    order = np.argsort(-chances, axis=1)[:, :ranked]
    # The square root makes the scores too timid, as those of many classifiers are.
    found = chances_of_noise(labels, Ranking(order, np.take_along_axis(chances, order, axis=1) ** 0.5))
    assert found.mean() == pytest.approx(np.mean(labels != meant), abs=0.01)
    assert found[found > 0.5].mean() == pytest.approx(np.mean((labels != meant)[found > 0.5]), abs=0.03)


@pytest.mark.parametrize("labels", ["aaaaaa", "abcdef", "aaabbb"])
def test_tiny_tables_give_every_table_and_a_report(labels):
    save("labeled.csv", ["one", "two", "three", "four", "five", ""], labels)
    done = evaluate("--show errors,methods --percent 100 --report r.html")
    firsts = [table.split(",")[0] for table in done.stdout.split("\n\n")]
    assert firsts == ["percent", "label", "label", "rows", "row"]
    assert "No training row looks mislabeled" in Path("r.html").read_text("utf-8")


def test_backgrounds_compared_score_as_they_do_in_runs_of_their_own():
    Path("other$_$.txt").write_text("\n".join(tickets()[0] + NOTES[:5]))
    common = "--method dis --percent 20 --folds 2"
    alone = [
        cells(evaluate(f"{common} --background {names}"), "accuracy")[1]
        for names in ("notes.txt", "other$_$.txt", "notes.txt --background other$_$.txt")
    ]
    done = evaluate(
        f"{common} --background notes.txt --background other$_$.txt --compare-backgrounds --plot c.svg"
    )
    assert cells(done, "background", "accuracy")[1:] == list(
        zip(["notes.txt", "other$_$.txt", "all"], alone, strict=True)
    )
    assert alone[0] != alone[1]
    assert all(f"; {name} makes " in done.stderr for name in ("notes.txt", "other$_$.txt", "their union"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--show errors -o out.csv", "-o takes one table, but --show names 4"),
        ("--show wrong", "is not one of"),
        ("--report labeled.csv", "must end in .html"),
        ("--report nowhere/r.html", "there is no folder"),
        ("--report r.html -o r.html --format csv", "name the same file"),
        ("--background notes.txt --compare-backgrounds", "two or more times"),
    ],
)
def test_faults_name_their_cause(options, message):
    done = evaluate(options)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
