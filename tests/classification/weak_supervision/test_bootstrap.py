"""`whirl bootstrap`, `whirl.TitleWordClassifier`, and `tcfp` as a supervised method."""

import io
import pickle
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

import whirl
from tests.classification.test_classify import invoke, rows
from whirl import TitleWordClassifier, WhirlError
from whirl.classification.classifier import Classifier, settings_for_titles
from whirl.classification.inputs.tables import Texts
from whirl.classification.inputs.titles import Titles
from whirl.columns.arrow import from_strings
from whirl.jobs.inputs import Input
from whirl.support.runtime import Runtime

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
both_methods = pytest.mark.parametrize("method", ["auto", "paper"])

TOPICS = {
    "sport": "football goals referee league striker stadium penalty coach keeper trophy",
    "food": "cooking oven flour butter recipe garlic sauce onions pastry kitchen",
    "sky": "astronomy planets orbit telescope comet galaxy lunar eclipse nebula stars",
}
TITLES = {label: words.split()[0] for label, words in TOPICS.items()}
FILLER = "the of and it today people report new week 2024"


def corpus(count, seed=0):
    """Six in ten texts lack their title."""
    draw, labels = random.Random(seed), [list(TOPICS)[row % 3] for row in range(count)]
    texts = [
        " ".join(draw.sample(TOPICS[label].split(), 4) + draw.sample(FILLER.split(), 4)) for label in labels
    ]
    return texts, labels


TEXTS, LABELS = corpus(90)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"id": [f"{row:03}" for row in range(90)], "text": TEXTS}).to_csv("docs.csv", index=False)
    Path("titles.csv").write_text("label,title\nsport,football\nfood,cooking\nsky,astronomy\n")
    Path("new.csv").write_text("n,text\n1,a late penalty\n2,\n3,garlic sauce\n4,zzz\n")


def run(*arguments):
    return invoke("bootstrap", "docs.csv", "--titles", "titles.csv", *arguments)


def titled(*titles):
    return invoke("bootstrap", "docs.csv", *(part for title in titles for part in ("--title", title)))


def predicted(done):
    return [row["predicted"] for row in rows(done)]


@both_methods
def test_every_row_in_order_with_its_label(method):
    done = run("--method", method)
    assert done.stdout.startswith("id,text,predicted,score\n000,")
    assert [(row["text"], row["predicted"]) for row in rows(done)] == list(zip(TEXTS, LABELS, strict=True))
    assert all(1 / 3 < float(row["score"]) <= 1 for row in rows(done))
    header, *lines = done.stderr.splitlines()
    assert header.split() == ["label", "rows", "with", "title", "keywords"]
    for line, label in zip(lines, TOPICS, strict=True):
        name, count, mentions, *keywords = line.replace(",", "").split()
        assert (name, count, int(mentions)) == (label, "30", sum(TITLES[label] in text for text in TEXTS))
        assert keywords and set(keywords) <= set(TOPICS[label].split()[1:])
    assert run("--method", method, "-q").stderr == ""


@both_methods
def test_a_test_row_with_no_known_word_scores_zero(method):
    done = run("--test", "new.csv", "--method", method)
    assert predicted(done) == ["sport", "sport", "food", "sport"]
    assert [float(row["score"]) > 0 for row in rows(done)] == [True, False, True, False]
    assert "2 rows with no known word" in done.stderr


def test_no_other_column_is_read_or_lost():
    before = rows(run())
    pd.DataFrame({"text": TEXTS, "label": "food", "predicted": "x", "score": 7}).to_csv(
        "docs.csv", index=False
    )
    after = rows(run())
    assert list(after[0]) == ["text", "label", "predicted", "score", "_predicted", "_score"]
    assert [(row["_predicted"], row["_score"]) for row in after] == [
        (r["predicted"], r["score"]) for r in before
    ]


def test_a_folder_with_titles_typed_in():
    Path("posts").mkdir()
    for row, text in enumerate(TEXTS):
        Path(f"posts/{row:02}.txt").write_text(text)
    done = invoke(
        "bootstrap",
        "posts",
        "--title",
        "sport=the football league",
        "--title",
        "cooking",
        "--title",
        "sky=comets",
    )
    assert predicted(done) == [label.replace("food", "cooking") for label in LABELS]
    assert rows(done)[1]["file"] == "01.txt"


def test_a_stored_relation_stands_for_a_file():
    assert invoke("load", "Posts", "docs.csv", "--db", "db").exit_code == 0
    assert predicted(invoke("bootstrap", "Posts", "--db", "db", "--titles", "titles.csv")) == LABELS


def test_a_label_given_again_adds_title_words():
    assert titled("a=football", "b=oven", "a=comet").stdout == titled("a=football comet", "b=oven").stdout


@pytest.mark.parametrize("method", ["nn", "tcfp"])
def test_the_output_trains_a_classifier(method):
    assert run("-o", "labeled.csv").exit_code == 0
    done = invoke("classify", "labeled.csv", "new.csv", "--label", "predicted", "--method", method, "--why")
    assert predicted(done)[::2] == ["sport", "food"]
    assert "garlic" in rows(done)[2]["why"]


def test_tcfp_is_evaluated_like_any_method():
    pd.DataFrame({"text": TEXTS, "label": LABELS}).to_csv("labeled.csv", index=False)
    report = rows(invoke("evaluate", "labeled.csv", "--method", "tcfp", "--percent", "100"))
    assert [float(row["accuracy"]) for row in report if row["method"] == "tcfp"][-1] == 1
    assert cross_val_score(whirl.WhirlClassifier("tcfp"), TEXTS, LABELS, cv=3).tolist() == [1, 1, 1]


def test_reading_options_reach_the_titles_only_by_name():
    expected = run().stdout.replace("text", "body", 1)
    Path("docs.csv").write_text("Export\n" + Path("docs.csv").read_text().replace("text", "body", 1))
    assert run("--skip", "1", "--text", "body").stdout == expected
    Path("titles.csv").write_text("My topics\n" + Path("titles.csv").read_text())
    assert run("--skip", "1", "--skip", "titles=1", "--text", "body").stdout == expected


@pytest.mark.parametrize(
    ("title", "notice", "is_used"),
    [
        ("x=quidditch", 'no document holds the title "quidditch" of "x": few rows or none get', False),
        ("x=comet quidditch", 'no document holds "quidditch", from the title of "x"', True),
        ("x=It", 'only stop words, which documents on any topic hold, are in the title of "x"', True),
    ],
)
def test_a_poor_title_gets_a_notice(title, notice, is_used):
    done = titled(title, "sport=football", "food=cooking")
    assert notice in done.stderr
    assert set(predicted(done)) == {"sport", "food", *["x"] * is_used}


@pytest.mark.parametrize(
    ("titles", "message"),
    [
        (["a=muggle", "b=quidditch"], 'no document holds "muggle"; "quidditch"'),
        (["a=planet", "b=?!"], 'the title of "b" has no words'),
        (["a=planet", "=oven"], 'the title "oven" has no label'),
        (["a=planet"], "at least two categories"),
    ],
)
def test_titles_that_cannot_work_are_refused(titles, message):
    done = titled(*titles)
    assert (done.exit_code, done.stdout) == (1, "")
    assert message in done.stderr


def test_wrong_usage_and_empty_files():
    assert titled().exit_code == run("--title", "a=b").exit_code == run("-o", "titles.csv").exit_code == 2
    Path("new.csv").write_text("text\n")
    assert run("--test", "new.csv").stdout == "text,predicted,score\n"
    Path("docs.csv").write_text("id,text\n1,\n")
    assert "has no text in its column `text`" in run().stderr
    Path("titles.csv").write_text("name,title\na,b\n")
    assert "`label`" in run().stderr


@both_methods
def test_progress_is_reported_and_threads_change_nothing(method):
    texts, stages, scores = from_strings(corpus(1500)[0]), set(), []
    documents, titles = Texts.of(Input.read("Docs", {"text": texts}), {}), Titles.of(TITLES.items())
    for threads in (1, 3):
        with Runtime(threads, lambda stage, done, total: stages.add(stage)).active():
            classifier = Classifier.from_titles(settings_for_titles(method, False), titles, documents)
            scores.append(classifier.vote(texts, 3).table(len(texts), 3))
    assert np.array_equal(*scores)
    assert {"refining" if method == "auto" else "comparing contexts", "classifying"} <= stages


@both_methods
def test_tiny_collections_give_proper_scores(method):
    draw, words = random.Random(1), ["red", "blue", "green", "the", "7", "ox", "elk"]
    for _ in range(25):
        texts = [" ".join(draw.choices(words, k=draw.randrange(4))) for _ in range(draw.randrange(4))]
        texts += draw.choice([["red blue"], ["red", "blue"], ["red blue", "red blue"]])
        shares = TitleWordClassifier(["red", "blue"], method).fit(texts).predict_proba([*texts, "zzz"])
        assert (shares >= 0).all() and np.allclose(shares.sum(axis=1), 1), texts


@both_methods
def test_one_document_a_category_is_enough(method):
    classifier = TitleWordClassifier(["red", "blue"], method).fit(["red apple", "the blue sea of a"])
    assert classifier.predict(["of a the apple"]).tolist() == ["red"]
    assert classifier.predict(["sea", "apple", "blue", "red"]).tolist() == ["blue", "red", "blue", "red"]


@both_methods
def test_the_estimator_agrees_with_the_command(method):
    classifier = TitleWordClassifier(titles=TITLES, method=method).fit(pd.Series(TEXTS))
    new, labels = corpus(30, seed=1)
    assert classifier.score(new, labels) == 1
    assert classifier.classes_.tolist() == ["food", "sky", "sport"]
    assert set(classifier.keywords_["sky"]) <= set(TOPICS["sky"].split())
    scores = [float(row["score"]) for row in rows(run("--method", method))]
    assert classifier.predict_proba(TEXTS).max(axis=1) == pytest.approx(scores, abs=1e-6)
    assert classifier.predict([None, "zzz"]).tolist() == ["sport", "sport"]
    assert classifier.predict([]).tolist() == []
    assert np.array_equal(classifier.predict_proba(new[:1]), classifier.predict_proba(new)[:1])


@pytest.mark.parametrize(
    "titles",
    [
        "titles.csv",
        pd.DataFrame({"label": list(TITLES), "title": list(TITLES.values())}),
        pd.Series(TITLES),
        [{"label": label, "title": title} for label, title in TITLES.items()],
        list(TITLES.items()),
        {label: words.split()[:2] for label, words in TOPICS.items()},
    ],
)
def test_the_forms_of_titles(titles):
    assert clone(TitleWordClassifier(titles)).fit(TEXTS).predict(TEXTS).tolist() == LABELS


def test_labels_keep_their_type_and_given_labels_are_not_read():
    classifier = TitleWordClassifier(dict(zip([10, 9, 8], TITLES.values(), strict=True)))
    assert classifier.fit(TEXTS, [8] * 90).predict(TEXTS[:3]).tolist() == [10, 9, 8]


def test_the_estimator_names_what_is_wrong():
    with pytest.raises(NotFittedError):
        TitleWordClassifier(TITLES).predict(TEXTS)
    with pytest.warns(UserWarning, match="quidditch"):
        assert TitleWordClassifier(TITLES | {"x": "quidditch"}).fit(TEXTS).keywords_["x"] == []
    for classifier, texts, message in [
        (TitleWordClassifier(TITLES, "papr"), TEXTS, "did you mean `paper`"),
        (TitleWordClassifier(None), TEXTS, "`titles` is a dict"),
        (TitleWordClassifier({"a": 1, "b": 2}), TEXTS, "must be a text"),
        (TitleWordClassifier({"a": "oven", 2: "comet"}), TEXTS, "of one type"),
        (TitleWordClassifier(TITLES), [], "no text"),
        (TitleWordClassifier(TITLES), "one text", "is a list"),
    ]:
        with pytest.raises(WhirlError, match=message):
            classifier.fit(texts)


@both_methods
def test_a_pickle_names_no_private_class(method):
    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            assert module.startswith("numpy") or (module, name) == ("whirl", "TitleWordClassifier")
            return super().find_class(module, name)

    classifier = TitleWordClassifier(TITLES, method).fit(TEXTS)
    copy = Watcher(io.BytesIO(pickle.dumps(classifier))).load()
    assert np.array_equal(copy.predict_proba(TEXTS), classifier.predict_proba(TEXTS))
    assert copy.keywords_ == classifier.keywords_


def test_a_pickle_from_before_a_change_of_folding_still_knows_its_words():
    texts = ["football goal", "football referee", "goal by the referee", "bread boeuf", "a hot boeuf"]
    state = TitleWordClassifier({"sport": "football", "food": "bread"}).fit(texts).__getstate__()
    state["_model"] = {
        "format": 2,
        "method": "auto",
        "terms": ["footbal", "bread", "bœuf"],
        "frequencies": np.array([2, 1, 2]),
        "documents": len(texts),
        "found": np.array([True, True]),
        "learned": {"weights": np.array([[1.0, 0], [0, 1], [0, 1]])},
        "sizes": np.array([3, 2]),
    }
    restored = TitleWordClassifier({})
    restored.__setstate__(state)
    assert restored.predict(["bœuf"]).tolist() == ["food"]


@pytest.mark.parametrize(
    "titles",
    [[(["a", "b"], "oak"), (["c"], "pine")], {"label": [["a", "b"], ["c"]], "title": ["oak", "pine"]}],
)
def test_labels_that_are_lists_are_refused(titles):
    with pytest.raises(WhirlError, match="holds lists"):
        TitleWordClassifier(titles).fit(["oak", "pine"])
