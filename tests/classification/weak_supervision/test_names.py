"""`bootstrap` on short texts: label names, descriptions, examples, meaning, and the options of `paper`."""

import pickle
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import whirl
from tests.classification.test_classify import invoke, rows
from whirl import TitleWordClassifier, WhirlError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

REQUESTS = {
    "lights_on": ["turn the lights on", "lights on in the hall", "switch on the lamp"],
    "lights_off": ["turn the lights off", "lights off in the hall", "switch off the lamp"],
    "card_arrival": ["my card has not arrived", "card arrival date", "has the courier got my card"],
    "top_up_failed": ["my top up failed", "the top up was declined", "deposit declined and failed"],
}
NAMES = list(REQUESTS)
draw = random.Random(0)
LABELS = NAMES * 30
TEXTS = [f"{draw.choice(['Hi,', 'Please', ''])} {draw.choice(REQUESTS[label])}".strip() for label in LABELS]
SENSES = ["on illuminate", "off darken", "card courier shipment parcel", "top deposit funding wallet"]


def senses(texts):
    """An encoder that knows a few synonyms."""
    words = [set(text.lower().split()) for text in texts]
    return [[len(own & set(sense.split())) for sense in SENSES] for own in words]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"text": TEXTS}).to_csv("docs.csv", index=False)


def run(*arguments, titles=NAMES):
    return invoke("bootstrap", "docs.csv", *(f"--title={title}" for title in titles), *arguments)


def places(done, labels=NAMES):
    return [labels.index(row["predicted"]) for row in rows(done)]


RIGHT = [0, 1, 2, 3] * 30


@pytest.mark.parametrize(
    "names",
    [
        NAMES,
        ["LightsOn", "LightsOff", "CardArrival", "TopUpFailed"],
        ["lights-on", "LIGHTS_OFF", "card.arrival", "topUp failed?"],
    ],
)
def test_names_as_people_write_them(names):
    done = run(titles=names)
    assert places(done, names) == RIGHT
    assert "no document holds" not in done.stderr
    assert TitleWordClassifier(names).fit(TEXTS).predict(TEXTS[:4]).tolist() == names


def test_a_word_with_a_capital_inside_stays_whole_if_documents_hold_it():
    texts = ["paypal account", "my paypal", "pay my pal", "a pal to pay", "lend my friend and pal money"]
    classifier = TitleWordClassifier(["PayPal", "friend"]).fit(texts)
    assert classifier.predict(["paypal", "pal"]).tolist() == ["PayPal", "friend"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("names.txt", "\n".join(NAMES) + "\n\n"),
        ("names.csv", "\n".join(["Label", *NAMES])),
        ("names.csv", "label,title\n" + "".join(f"{name},\n" for name in NAMES)),
    ],
)
def test_a_file_of_names_alone(name, content):
    Path(name).write_text(content)
    assert run("--titles", name, titles=[]).stdout == run().stdout


def test_a_file_of_titles_with_columns_that_are_not_read_gets_a_notice():
    Path("names.csv").write_text("label,words\n" + "".join(f"{name},x\n" for name in NAMES))
    assert "no column `title` or `description`" in run("--titles", "names.csv", titles=[]).stderr


@pytest.mark.parametrize(
    ("titles", "notice"),
    [
        (["a=card", "b=Cards", "lights"], '"a" and "b" have the same title words'),
        (["card", "quidditch"], 'no document holds the title "quidditch"'),
        (["card", *(f"q{number}" for number in range(12))], "; and 2 more"),
    ],
)
def test_weak_titles_are_not_refused(titles, notice):
    done = run(titles=titles)
    assert len(rows(done)) == len(TEXTS)
    assert notice in done.stderr


def test_a_title_that_no_document_holds_still_labels_a_new_text():
    with pytest.warns(UserWarning, match="refund"):
        classifier = TitleWordClassifier([*NAMES, "refund"]).fit(TEXTS)
    assert classifier.predict([*TEXTS, "refunds"]).tolist() == [*LABELS, "refund"]


ABOUT = {"T1": "lights or a lamp", "T2": "Where is my card?", "T3": "A top up or deposit has failed"}
CODES = list(ABOUT)


def test_descriptions_and_examples_stand_in_for_titles():
    typed = run(*(f"--describe={code}={text}" for code, text in ABOUT.items()), titles=CODES)
    assert places(typed, CODES) == [0, 0, 1, 2] * 30
    assert "no document holds" not in typed.stderr
    table = pd.DataFrame({"label": CODES, "description": ABOUT.values()})
    table.to_csv("described.csv", index=False)
    table.rename(columns={"description": "text"}).to_csv("examples.csv", index=False)
    assert run("--titles", "described.csv", titles=[]).stdout == typed.stdout
    assert run("--examples", "examples.csv", titles=CODES).stdout == typed.stdout
    for name, part in {"first.csv": table[:1], "second.csv": table[1:]}.items():
        part.rename(columns={"description": "text"}).to_csv(name, index=False)
    assert run("--examples", "first.csv", "--examples", "second.csv", titles=CODES).stdout == typed.stdout
    for classifier in [
        TitleWordClassifier(table),
        TitleWordClassifier(CODES, examples=ABOUT),
        TitleWordClassifier(CODES, examples={code: [text] for code, text in ABOUT.items()}),
        TitleWordClassifier(CODES, examples="examples.csv"),
    ]:
        scores = clone(classifier).fit(TEXTS).predict_proba(TEXTS).max(axis=1)
        assert scores == pytest.approx([float(row["score"]) for row in rows(typed)], abs=1e-6)


def test_examples_serve_whole_documents_too():
    words = [
        [f"{stem}{first}{second}x" for first in "abcdefghij" for second in "klmnopqrst"] for stem in "pq"
    ]
    texts = [" ".join(random.Random(row).sample(words[row % 2], 60)) for row in range(40)]
    classifier = TitleWordClassifier(["one", "two"], examples={"one": texts[0], "two": texts[1]})
    assert classifier.fit(texts[2:]).predict(texts).tolist() == ["one", "two"] * 20


def test_examples_that_are_not_used_get_a_notice():
    done = run("--describe", "card_arival=where is it")
    assert (
        'for "card_arival", which is not among the categories (did you mean "card_arrival"?)' in done.stderr
    )
    assert "titles alone" in run("--describe", "card_arrival=where is it", "--method", "paper").stderr
    assert run("--describe", "where is it").exit_code == 2
    with pytest.raises(WhirlError, match="`examples` is a dict"):
        TitleWordClassifier(NAMES, examples=["where is it"]).fit(TEXTS)


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_why_has_the_words_as_written(method):
    Path("new.csv").write_text("n,text\n1,Couriers ARRIVING\n2,\n3,zzz\n")
    found = rows(run("--test", "new.csv", "--why", "--method", method, titles=["quidditch", *NAMES]))
    assert list(found[0]) == ["n", "text", "predicted", "why", "score"]
    assert [sorted(row["why"].split(", ")) for row in found] == [["ARRIVING", "Couriers"], [""], [""]]


def test_meaning_finds_titles_and_texts_that_share_no_word():
    titles = ["illuminate", "darken", "shipment", "funding"]
    classifier = TitleWordClassifier(titles, meaning=senses).fit(TEXTS)
    assert classifier.predict([*TEXTS, "parcel", "wallet"]).tolist() == [*titles * 30, *titles[2:]]
    copy = pickle.loads(pickle.dumps(classifier))
    assert np.array_equal(copy.predict_proba(TEXTS), classifier.predict_proba(TEXTS))
    with pytest.raises(WhirlError, match="cannot be saved"):
        classifier.save("a.model")


@pytest.mark.parametrize("options", [[], ["--method", "paper", "--number-tokens"], ["--meaning"]])
def test_classify_applies_a_saved_model(options):
    if "--meaning" in options:
        pytest.importorskip("onnxruntime")
    pd.DataFrame({"subject": "Help", "body": TEXTS}).to_csv("docs.csv", index=False)
    Path("new.csv").write_text("subject,body\nHelp,lamp off\nCourier,7 days\n,\n")
    columns = ["--text", "subject", "--text", "body"]
    learned = rows(run(*columns, "--test", "new.csv", "--save-model", "a.model", *options))
    applied = rows(invoke("classify", "--model", "a.model", "new.csv"))
    assert [(row["predicted"], row["score"]) for row in applied] == [
        (row["predicted"], row["score"]) for row in learned
    ]


def test_a_model_is_not_saved_over_another_file_of_the_run():
    before = Path("docs.csv").read_text()
    assert run("--save-model", "docs.csv").exit_code != 0
    assert run("--save-model", "a.csv", "-o", "a.csv").exit_code == 2
    assert Path("docs.csv").read_text() == before


def test_the_estimator_saves_its_labels_with_their_type():
    TitleWordClassifier(dict(zip([9, 7, 8, 1], NAMES, strict=True))).fit(TEXTS).save("a.model")
    result = whirl.classify(test={"text": TEXTS[:4]}, model="a.model")
    assert [row[1] for row in result] == [9, 7, 8, 1]


def test_a_model_of_an_earlier_version_still_opens():
    found = invoke("classify", "--model", str(Path(__file__).with_name("titles-2.model")), "docs.csv")
    assert places(found) == RIGHT


def test_the_real_model_knows_synonyms_and_must_stay_the_same():
    pytest.importorskip("onnxruntime")
    texts = ["my puppy barks", "a terrier on a leash", "bake a loaf", "fresh baguette and rolls"]
    classifier = TitleWordClassifier(["dog", "bread"], meaning=True).fit(texts)
    assert classifier.predict(["poodle", "sourdough"]).tolist() == ["dog", "bread"]
    state = classifier.__getstate__()
    state["_model"]["fingerprint"] = "another"
    with pytest.raises(WhirlError, match="has changed"):
        classifier.__setstate__(state)


def test_options_belong_to_one_method():
    assert "option of `auto`" in run("--meaning", "--method", "paper").stderr
    assert "options of `paper`" in run("--select", "300").stderr
    with pytest.raises(WhirlError, match="`select` is a whole number"):
        TitleWordClassifier(NAMES, "paper", select=0).fit(TEXTS)


PAGES = [
    "course exam room 101",
    "course exam at 9.30",
    "staff office 555-867-5309",
    "staff office (555) 123-4567",
]


def known(words, **options):
    """Which of these words has a say."""
    classifier = TitleWordClassifier(["course", "staff"], "paper", **options).fit(PAGES)
    copy = pickle.loads(pickle.dumps(classifier))
    return [word for word in words if copy.predict_proba([word]).max() > 0.51]


def test_the_options_of_paper():
    words = ["at", "exam", "room", "7", "212-555-0100"]
    assert known(words) == ["exam", "room"]
    assert known(words, stop_words={"Exams"}) == ["at", "room"]
    assert known(words, number_tokens=True) == words[1:]
    assert known(words, select=4) == ["exam"]


def test_the_options_of_paper_in_the_shell():
    pd.DataFrame({"text": PAGES}).to_csv("docs.csv", index=False)
    Path("stop.txt").write_text("exam room\noffice\n")
    Path("new.csv").write_text("text\nexam\noffice\n7\n")
    options = ["--method", "paper", "--stop-words", "stop.txt", "--number-tokens", "--select", "9"]
    found = rows(run("--test", "new.csv", *options, titles=["course", "staff"]))
    assert [float(row["score"]) for row in found] == [0, 0, 1]
