"""`whirl.evaluate`; and several columns, files and labels, and meaning, there and in the shell."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score

import whirl
from tests.classification.evaluation.test_errors import SUBJECTS, tickets
from tests.classification.evaluation.test_evaluate import evaluate, files, save  # noqa: F401
from tests.classification.test_classify import cells, invoke
from tests.classification.test_estimators import NEW, NOTES, TRUTH, by_topic
from whirl import WhirlError
from whirl.similarity.meaning.encoders import name_of


def tagged(count, seed):
    """Texts on any of the subjects, and which those are."""
    draw = np.random.default_rng(seed)
    sets = [[name for name in SUBJECTS if draw.random() < 0.5] or ["login"] for _ in range(count)]
    texts = [
        " ".join(word for name in each for word in draw.choice(SUBJECTS[name].split(), 3)) for each in sets
    ]
    return texts, sets


def test_the_function_gives_the_tables_of_the_command():
    options = {"method": "dis", "percent": [30, 10], "folds": 2}
    found = whirl.evaluate("labeled.csv", background=NOTES, report="r.html", **options)
    done = evaluate(
        "--background notes.txt --method dis --percent 10,30 --folds 2 --show methods,errors --format jsonl"
    )
    tables = [found, found.classes, found.confusions, found.coverage, found.mislabeled]
    ours = [row for table in tables for row in table.to_arrow().to_pylist()]
    assert ours == [pytest.approx(json.loads(line), abs=1e-6) for line in done.stdout.splitlines()]
    assert done.stderr.startswith(found.summary)
    assert "<h1>Classifying labeled.csv</h1>" in Path("r.html").read_text("utf-8")


def test_a_pickle_keeps_the_rows_and_says_what_it_lacks():
    found = whirl.evaluate("labeled.csv", method="nn", per_class=2)
    again, classes = pickle.loads(pickle.dumps([found, found.classes]))
    assert (again.columns, list(again), classes.columns[-1]) == (found.columns, list(found), "f1")
    with pytest.raises(WhirlError, match="pickle its `coverage` too"):
        _ = again.coverage


def test_several_columns_are_read_as_one_text():
    whole = evaluate("--method nb --percent 20").stdout
    subjects, _, bodies = zip(*(text.partition(" ") for text in NEW), strict=True)
    frame = pd.DataFrame({"subject": subjects, "body": bodies, "label": TRUTH})
    frame.to_csv("labeled.csv", index=False)
    assert evaluate("--method nb --percent 20 --text subject --text body").stdout == whole
    assert evaluate("--method nb --percent 20 --text subject").stdout != whole
    found = whirl.evaluate(frame, text=["subject", "body"], method="nb", percent=20)
    assert f"{found[1][4]:.6f}" == whole.splitlines()[2].split(",")[4]


def test_a_slip_in_a_further_file_is_named_by_that_file():
    texts, labels = tickets(slips={6, 100})
    save("labeled.csv", texts[:100], labels[:100])
    save("round.csv", ["unanswered", *texts[100:]], ["", *labels[100:]])
    done = evaluate("--more round.csv --show mislabeled --report r.html --method nn --percent 100")
    expected = [("labeled.csv", "7", texts[6]), ("round.csv", "2", texts[100])]
    assert sorted(cells(done, "file", "row", "text")) == expected
    assert "round.csv: 2" in Path("r.html").read_text("utf-8")


def test_meaning_is_tried_both_ways_and_scores_as_in_classify():
    train, test = ({"text": NEW[part], "label": TRUTH[part]} for part in (slice(9), slice(9, None)))
    found = whirl.evaluate(train, test, method="auto", meaning=by_topic, percent=100)
    frame = found.to_pandas()
    assert frame.meaning.tolist() == ["no", "no", "yes"]
    for meaning, accuracy in zip([False, by_topic], frame.accuracy[1:], strict=True):
        labeled = whirl.classify(train, test, meaning=meaning).to_pandas()
        assert accuracy == pytest.approx((labeled.label == labeled.predicted).mean())
    gain = 100 * (frame.accuracy[2] - frame.accuracy[:2].max())
    assert found.summary.endswith(
        f"auto + meaning is best, at {frame.accuracy[2]:.1%}; meaning makes {gain:+.1f} points"
    )
    done = invoke(
        "evaluate",
        "labeled.csv",
        "--method=auto",
        "--percent=9",
        "--folds=2",
        "--meaning-model",
        name_of(by_topic),
    )
    assert cells(done, "method", "meaning") == [("nn", "no"), ("auto", "no"), ("auto", "yes")]


def test_figures_for_several_labels_are_those_of_scikit_learn_on_what_classify_gives():
    (texts, sets), (new, truth) = tagged(8, seed=1), tagged(60, seed=2)
    truth[0] = [*truth[0], "unheard"]
    save("labeled.csv", texts, map(";".join, sets))
    test = pd.DataFrame({"text": new, "label": list(map(";".join, truth))}).drop_duplicates("text")
    test.to_csv("test.csv", index=False)
    given = whirl.classify("labeled.csv", test, multi_label=";").to_pandas()
    true = test.set_index("text").label.str.get_dummies(";")
    predicted = pd.crosstab(given.text, given.predicted).reindex_like(true).fillna(0)
    done = evaluate("--test test.csv --multi-label ; --percent 100 --plot c.svg")
    expected = [f1_score(true, predicted, average=way) for way in ("micro", "macro")]
    [figures] = cells(done, "micro_f1", "macro_f1", "accuracy")
    assert list(map(float, figures)) == pytest.approx([*expected, accuracy_score(true, predicted)], abs=1e-6)
    assert 0.5 < expected[0] < 1
    assert '1 row with a label that "labeled.csv" lacks, such as "unheard"' in done.stderr
    assert "Micro-F1" in Path("c.svg").read_text()
    by_class = dict(cells(evaluate("--test test.csv --multi-label ; --show classes"), "label", "f1"))
    assert [float(by_class[name]) for name in true] == pytest.approx(
        f1_score(true, predicted, average=None), abs=1e-6
    )


def test_a_label_too_many_or_too_few_is_found():
    texts, sets = tagged(200, seed=3)
    gains, loses = sets.index(["billing"]), sets.index(["login", "shipping"])
    sets[gains], sets[loses] = ["billing", "shipping"], ["shipping"]
    found = whirl.evaluate(
        {"text": ["none", *texts], "label": [None, *sets]}, multi_label="pipe", percent=100, report="r.html"
    )
    assert {row[0]: set(row[-2].split("|")) for row in found.mislabeled} == {
        gains + 2: {"billing"},
        loses + 2: {"login", "shipping"},
    }
    assert "Micro-F1 on rows that were held out" in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize("labels", [["a", "[]", "[]", "[]", "[]"], ["a;b"] * 5, list("abcde")])
def test_tiny_tables_of_several_labels(labels):
    save("labeled.csv", ["one", "two", "three", "four", ""], labels)
    done = evaluate("--multi-label ; --percent 20,100 --show methods,errors --report r.html")
    assert (done.exit_code, done.stdout.count("\n\n")) == (0, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "sv"}, "did you mean `svm`"),
        ({"method": None}, "there is no method"),
        ({"method": "bg"}, "needs a background"),
        ({"method": "nb", "meaning": by_topic}, "only the method `auto` uses meaning"),
        ({"method": "nb", "multi_label": ";"}, "only the method `auto` gives a text several"),
        ({"per_class": 2, "multi_label": ";"}, "cannot be counted by class"),
        ({"percent": 0.5}, "`percent` is a whole number"),
        ({"percent": 101}, "at most 100"),
        ({"percent": 10, "per_class": 2}, "not both"),
        ({"folds": 1}, "at least 2"),
        ({"seed": -1}, "from 0 up"),
        ({"background": NOTES, "compare_backgrounds": True}, "no backgrounds to compare"),
        ({"report": "r.txt"}, "must end in .html"),
    ],
)
def test_faults_name_their_cause(options, message):
    with pytest.raises(WhirlError, match=message):
        whirl.evaluate("labeled.csv", **options)
