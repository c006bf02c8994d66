"""`--save-model` and `--model`, and the same in Python."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import whirl
from tests.classification.test_classify import BACKGROUND, cells, classify, files, invoke  # noqa: F401
from tests.classification.test_estimators import LABELS, NEW, NOTES, TEXTS
from whirl.classification.learners.base import Learner
from whirl.classification.methods import FROM_EXAMPLES

EXAMPLE = Path(__file__).with_name("classifier-1.model")
WITHOUT_TEXTS = ["auto", "nb", "svm", "tcfp", "em"]


def apply(*arguments, model="m.model"):
    return invoke("classify", "--model", str(model), "test.csv", *arguments)


def rewrite(change):
    before = members()
    change(manifest := json.loads(before["manifest.json"]))
    with zipfile.ZipFile("m.model", "w") as file:
        for name, content in (before | {"manifest.json": json.dumps(manifest)}).items():
            file.writestr(name, content)


@pytest.mark.parametrize("method", FROM_EXAMPLES)
def test_a_saved_model_gives_the_same_lines_without_learning(method, monkeypatch):
    options = ["--why", "--top", "2", "--calibrate", "--reject", "0.5"]
    expected = classify("--method", method, "--save-model=m.model", "--include-texts", *BACKGROUND, *options)
    monkeypatch.setattr(FROM_EXAMPLES[method].learner, "learn", None)
    monkeypatch.setattr(Learner, "learn", None)
    done = apply(*options)
    assert (done.exit_code, done.stdout) == (0, expected.stdout)


def members():
    with zipfile.ZipFile("m.model") as file:
        return {name: file.read(name) for name in file.namelist()}


def arrays():
    return [np.load(io.BytesIO(content)) for name, content in members().items() if name.endswith(".npy")]


def assert_holds_no_word(texts):
    content = b"".join(members().values())
    assert not [word for text in texts for word in text.split() if word.encode() in content]


@pytest.mark.parametrize("method", WITHOUT_TEXTS)
def test_without_its_texts_a_model_gives_the_same_lines(method, monkeypatch):
    options = ["--top", "2", "--calibrate", "--reject", "0.5"]
    expected = classify("--method", method, "--save-model", "m.model", *BACKGROUND, *options)
    # It cannot learn again, so it must serve in any later version as it is.
    rewrite(lambda manifest: manifest["state"].update(version="0"))
    monkeypatch.setattr(FROM_EXAMPLES[method].learner, "learn", None)
    done = apply(*options)
    assert (done.exit_code, done.stdout) == (0, expected.stdout)
    assert cells(apply("--why"), "why")[-1] in ("dog", "words: dog")
    assert len(cells(apply("--ask", "2"), "id")) == 2


@pytest.mark.parametrize("method", WITHOUT_TEXTS)
def test_by_default_a_model_has_no_word_and_no_vector_of_a_text(method):
    classifier = whirl.WhirlClassifier(method, background=NOTES).fit(TEXTS, LABELS)
    classifier.save("m.model")
    assert_holds_no_word(TEXTS + NOTES)
    assert not [
        array.shape for array in arrays() if array.ndim > 1 and len(array) in (len(TEXTS), len(NOTES))
    ]
    assert np.array_equal(
        whirl.WhirlClassifier.load("m.model").predict_proba(NEW), classifier.predict_proba(NEW)
    )


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_a_model_made_from_titles_has_no_word(method):
    titles = {"a": NOTES[2].split()[0], "b": NOTES[0].split()[0]}
    whirl.TitleWordClassifier(titles, method).fit(NOTES).save("m.model")
    assert_holds_no_word(NOTES)


@pytest.mark.parametrize("kind", ["nb", "tcfp", "titles"])
def test_the_order_of_the_terms_does_not_spell_out_a_text(kind):
    def saved(text):
        texts = [text, "football goal", "football referee", "bread oven"]
        if kind == "titles":
            whirl.TitleWordClassifier(["football", "bread"], "paper").fit(texts).save("m.model")
        else:
            whirl.WhirlClassifier(kind).fit(texts, [1, 2, 2, 1]).save("m.model")
        return [array.tolist() for array in arrays() if array.dtype.kind in "iu"]

    assert saved("bread dog bites postman") == saved("bread postman bites dog")


@pytest.mark.parametrize("method", sorted(set(FROM_EXAMPLES) - set(WITHOUT_TEXTS)))
def test_a_method_that_needs_its_texts_is_saved_only_when_told(method):
    done = classify("--method", method, "--save-model", "m.model", *BACKGROUND)
    assert (done.exit_code, done.stdout) == (1, "") and "--include-texts" in done.stderr
    classifier = whirl.WhirlClassifier(method, background=NOTES).fit(TEXTS, LABELS)
    with pytest.raises(whirl.WhirlError, match="include_texts=True"):
        classifier.save("m.model")
    assert not Path("m.model").exists()
    classifier.save("m.model", include_texts=True)
    assert TEXTS[0].encode() in members()["manifest.json"]


def test_with_meaning_no_embedding_of_a_text_is_saved_unasked():
    pytest.importorskip("onnxruntime")
    done = classify("--meaning", "--save-model", "m.model", *BACKGROUND)
    assert done.exit_code == 1 and "both meaning and a background" in done.stderr
    expected = classify("--meaning", "--save-model", "m.model")
    assert apply().stdout == expected.stdout and b"Russian" not in members()["manifest.json"]
    rewrite(lambda manifest: manifest["state"].update(fingerprint="another"))
    assert "has changed since it learned" in apply().stderr


def test_the_model_knows_its_columns_and_its_bytes_repeat():
    Path("two.csv").write_text("a,b,label\nred,horses,x;y\nblue,cats,z\n")
    Path("test.csv").write_text("b,a,c\nhorses,red,blue cats\n")
    for name in ("m.model", "again.model"):
        done = invoke("classify", "two.csv", "--text=a", "--text=b", "--multi-label=;", "--save-model", name)
        assert (done.stdout, "3 labels" in done.stderr) == ("", True)
    assert Path("m.model").read_bytes() == Path("again.model").read_bytes()
    assert cells(apply(), "predicted") == ["x", "y"]
    assert cells(apply("--text", "c"), "predicted") == ["z"]


def test_python_and_the_shell_share_models():
    classifier = whirl.WhirlClassifier("nb").fit(["dog", "russian horses"], [9, 2])
    classifier.save("m.model")
    assert cells(apply(), "predicted")[::4] == ["2", "9"]
    assert [row[2] for row in whirl.classify(test="test.csv", model="m.model")][::4] == [2, 9]
    loaded = whirl.WhirlClassifier.load("m.model")
    assert (loaded.method, loaded.classes_.tolist()) == ("nb", [2, 9])
    assert loaded.predict_proba(["dog"]) == pytest.approx(classifier.predict_proba(["dog"]))
    assert whirl.classify("train.csv", save_model="m.model") is None
    assert whirl.WhirlClassifier.load("m.model").predict(["cats"]).tolist() == ["cat"]


def test_a_function_cannot_be_saved():
    classifier = whirl.WhirlClassifier(meaning=lambda texts: [[len(text), 1] for text in texts])
    with pytest.raises(whirl.WhirlError, match="function cannot be saved"):
        classifier.fit(["dog", "horse"], [1, 2]).save("m.model")
    assert not Path("m.model").exists()


@pytest.mark.parametrize("name", ["classifier-1.model", "classifier-2.model"])
def test_each_format_still_opens(name):
    """The second holds no texts to learn from again."""
    assert cells(apply(model=EXAMPLE.with_name(name)), "predicted") == [
        "horse",
        "cat",
        "horse",
        "horse",
        "dog",
    ]


def test_a_model_of_another_version_learns_again():
    expected = classify("--save-model", "m.model", "--include-texts")
    rewrite(lambda manifest: manifest["state"].update(version="0", learned={}))
    done = apply()
    assert done.stdout == expected.stdout and "learned again" in done.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(version=99), "a later version"),
        (lambda manifest: manifest["state"].update(method="forest"), "a later version"),
        (lambda manifest: manifest.update(format="other"), "is not a saved classifier"),
        (lambda manifest: manifest["state"].pop("labels"), "is damaged"),
        (lambda manifest: manifest["state"]["texts"].pop(), "is damaged"),
        (
            lambda manifest: manifest["state"]["learned"].update(wording=manifest["state"]["labels"]),
            "is damaged",
        ),
    ],
)
def test_a_changed_model_is_refused(change, message):
    classify("--save-model", "m.model")
    rewrite(change)
    done = apply()
    assert (done.exit_code, done.stdout) == (1, "") and message in done.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda whole: whole[: len(whole) // 2], "is damaged"),
        (lambda whole: whole[:200] + bytes(20) + whole[220:], "is damaged"),
        (lambda whole: b"", "is not a saved classifier"),
        (lambda whole: b"text,label\n", "is not a saved classifier"),
        (lambda whole: b'{\n "format": "whirl matcher",\n "version": 1}', "is a model for matching"),
    ],
)
def test_other_bytes_are_refused(change, message):
    Path("m.model").write_bytes(change(EXAMPLE.read_bytes()))
    done = apply()
    assert (done.exit_code, done.stdout) == (1, "") and message in done.stderr


def test_a_model_made_from_titles_has_no_examples():
    titles = ["--title", "horse=horses", "--title", "dog=dog"]
    assert invoke("bootstrap", "train.csv", *titles, "--save-model", "m.model").exit_code == 0
    assert cells(apply("--why"), "predicted", "why")[-1] == ("dog", "dog")
    assert len(cells(apply("--ask", "2"), "id")) == 2
    done = apply("--precision", "0.9")
    assert (done.exit_code, done.stdout) == (1, "") and "has no examples" in done.stderr
