"""Titles, examples and a background together."""

import pickle
from pathlib import Path

import pandas as pd
import pytest

import whirl
from tests.classification.test_classify import cells, invoke, rows
from tests.classification.test_saving import assert_holds_no_word
from tests.classification.weak_supervision.test_bootstrap import TEXTS, TITLES, files  # noqa: F401
from whirl import WhirlClassifier, WhirlError

# The examples have no word of the documents, so only the titles can tie a label to those.
WORDS = {"sport": "offside", "food": "simmer", "sky": "parallax"}
NEW = ["offside", "simmer", "parallax", "penalty", "garlic", "comet"]
ALL_THREE = ["few.csv", "new.csv", "--titles", "titles.csv", "--background", "docs.csv"]


def examples(each, labels=WORDS):
    lines = [(f"{WORDS[label]} q{number}", label) for number in range(each) for label in labels]
    frame = pd.DataFrame(lines, columns=["text", "label"])
    frame.to_csv("few.csv", index=False)
    Path("new.csv").write_text("\n".join(["text", *NEW]))
    return frame


@pytest.mark.parametrize(("each", "source"), [(2, "titles"), (6, "auto")])
def test_each_source_of_labels_has_its_say(each, source):
    frame, expected = examples(each), [*WORDS] * 2
    done = invoke("classify", *ALL_THREE)
    assert cells(done, "predicted", "source") == [(label, source) for label in expected]
    scores = pytest.approx(list(map(float, cells(done, "score"))), abs=1e-6)
    assert [row[-1] for row in whirl.classify(frame, "new.csv", titles=TITLES, background=TEXTS)] == scores
    classifier = WhirlClassifier(titles=TITLES, background=TEXTS).fit(frame.text, frame.label)
    assert pickle.loads(pickle.dumps(classifier)).predict_proba(NEW).max(axis=1) == scores


@pytest.mark.parametrize("each", [2, 6])
@pytest.mark.parametrize("saving", [[], ["--include-texts"]])
def test_a_saved_model_gives_the_same_lines(each, saving):
    examples(each)
    options = ["--top", "2", "--reject", "0.3"]
    expected = invoke("classify", *ALL_THREE, *options, "--save-model", "m.model", *saving)
    assert rows(invoke("classify", "--model", "m.model", "new.csv", *options)) == rows(expected)
    if not saving:
        assert_holds_no_word([*TITLES.values(), *WORDS.values()])


def test_a_label_may_have_only_a_title_or_only_examples():
    frame = examples(6, ["food", "sky"])
    titles = ["--title", "sport=football", "--title", "food=cooking", "--describe", "sport=offside"]
    done = invoke("classify", "few.csv", "new.csv", *titles, "--background", "docs.csv")
    assert cells(done, "predicted")[:5] == [*WORDS, "sport", "food"]
    classifier = WhirlClassifier(titles={1: "football", 2: "cooking"}, background=TEXTS)
    classifier.fit(frame.text, frame.label.map({"food": 2, "sky": 3}))
    assert classifier.predict(["parallax", "penalty", "garlic"]).tolist() == [3, 1, 2]


def test_titles_serve_without_a_background():
    examples(2)
    Path("new.csv").write_text("text\nfootball\nsimmer\n")
    assert cells(invoke("classify", *ALL_THREE[:4]), "predicted") == ["sport", "food"]


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_without_examples_the_function_is_bootstrap(method):
    result = whirl.classify(test="new.csv", titles="titles.csv", background="docs.csv", method=method)
    done = invoke("bootstrap", "docs.csv", "--titles", "titles.csv", "--test", "new.csv", "--method", method)
    assert [(row[2], f"{row[-1]:.6f}") for row in result] == cells(done, "predicted", "score")


def test_bootstrap_learns_from_a_background_and_labels_only_its_own_rows():
    done = invoke("bootstrap", "new.csv", "--titles", "titles.csv", "--background", "docs.csv")
    assert cells(done, "predicted")[::2] == ["sport", "food"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "svm"}, "only the method `auto` uses titles"),
        ({"multi_label": ";"}, "do not go with several labels"),
        ({"train": None}, "need a `background`"),
        ({"train": None, "model": "m.model"}, "either `train` or `model`"),
        ({"titles": "titles.csv", "save_model": "titles.csv"}, "would be overwritten"),
    ],
)
def test_faults_name_their_cause(options, message):
    with pytest.raises(WhirlError, match=message):
        whirl.classify(**{"train": examples(1), "test": "new.csv", "titles": TITLES} | options)


@pytest.mark.parametrize("options", [["--describe", "a=b"], ["--titles", "titles.csv", "--title", "a"]])
def test_wrong_usage(options):
    assert invoke("classify", "docs.csv", "new.csv", *options).exit_code == 2
