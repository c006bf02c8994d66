"""`--save-model` and `--model`, and the same in Python."""

import json
import zipfile
from pathlib import Path

import pytest

import whirl
from tests.tasks.test_classify import BACKGROUND, cells, classify, files, invoke  # noqa: F401
from whirl.tasks.classification.methods import METHODS
from whirl.tasks.learning.model import Model

EXAMPLE = Path(__file__).with_name("classifier-1.model")


def apply(*arguments, model="m.model"):
    return invoke("classify", "--model", str(model), "test.csv", *arguments)


def rewrite(change):
    with zipfile.ZipFile("m.model") as file:
        members = {name: file.read(name) for name in file.namelist()}
    change(manifest := json.loads(members["manifest.json"]))
    with zipfile.ZipFile("m.model", "w") as file:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            file.writestr(name, content)


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_gives_the_same_lines_without_learning(method, monkeypatch):
    options = ["--why", "--top", "2", "--calibrate", "--reject", "0.5"]
    expected = classify("--method", method, "--save-model", "m.model", *BACKGROUND, *options)
    monkeypatch.setattr(METHODS[method].model, "learn", None)
    monkeypatch.setattr(Model, "learn", None)
    done = apply(*options)
    assert (done.exit_code, done.stdout) == (0, expected.stdout)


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


def test_the_first_format_still_opens():
    assert cells(apply(model=EXAMPLE), "predicted") == ["horse", "cat", "horse", "horse", "dog"]


def test_a_model_of_another_version_learns_again():
    expected = classify("--save-model", "m.model")
    rewrite(lambda manifest: manifest["state"].update(version="0", learned={}))
    done = apply()
    assert done.stdout == expected.stdout and "learned again" in done.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(version=2), "a later version"),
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
