"""What users stored with a release gives what it gave then. The README of each folder says what is there."""

import csv
import io
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import whirl
from whirl.shell.cli import main

STORED = Path(__file__).with_name("stored") / "70baa81"
# The matcher's scores, and the values that it picks for a merged row, may change. These may not.
DECISIONS = {"id", "ref", "left.title", "right.title", "group", "ids", "previous_group", "next_group"}
# Their topics came from a search of the background. They learn again, and only their labels must stay.
RELEARNED = {"classify-auto-background", "classify-auto-meaning"}


def commands(*names):
    """Each command's arguments, with the file of its output."""
    for line in (STORED / "commands.txt").read_text().splitlines():
        command, _, output = line.partition(" -o gave/")
        if output and (arguments := shlex.split(command)[1:])[0] in names:
            yield pytest.param(arguments, STORED / "gave" / output, id=output.removesuffix(".csv"))


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))


def columns_of(text):
    names, *rows = csv.reader(io.StringIO(text))
    return dict(zip(names, zip(*rows, strict=True), strict=True))


def now_and_then(arguments, output):
    done = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    return columns_of(done.stdout), columns_of(output.read_text(encoding="utf-8"))


@pytest.mark.parametrize(("arguments", "output"), list(commands("run", "classify")))
def test_a_database_or_a_classifier_gives_the_same_rows(arguments, output):
    if "meaning" in output.stem:
        pytest.importorskip("huggingface_hub", reason="needs the extra `meaning`")
    now, then = now_and_then(arguments, output)
    if output.stem in RELEARNED:
        assert now["predicted"] == then["predicted"]
        return
    scores = [list(map(float, each.pop("score"))) for each in (now, then)]
    assert now == then
    assert scores[0] == pytest.approx(scores[1], abs=1e-3)


@pytest.mark.parametrize(("arguments", "output"), list(commands("dedupe", "join")))
def test_the_matcher_decides_the_same(arguments, output):
    now, then = now_and_then(arguments, output)
    names = DECISIONS & then.keys()
    if "--merge" in arguments:
        names -= {"id", "ref"}
    assert {name: now[name] for name in names} == {name: then[name] for name in names}


def test_the_database_takes_another_append():
    database = whirl.Database("database")
    before = len(database.query("?- Register(..)"))
    database.append("Register", [dict.fromkeys(database.relations["Register"].columns, "Zyx Quay")])
    reopened = whirl.Database("database")
    assert len(reopened.query("?- Register(..)")) == before + 1
    assert reopened.query("?- Register(street: s), s ~[chars] 'zyx qay' top 1")[0][0] == "Zyx Quay"


@pytest.mark.parametrize("name", ["auto", "auto-background", "dis", "svm"])
def test_a_classifier_opens_as_an_estimator(name):
    then = columns_of(Path(f"gave/classify-{name}.csv").read_text(encoding="utf-8"))
    classifier = whirl.WhirlClassifier.load(f"classifiers/{name}.model")
    assert tuple(classifier.predict(then["text"])) == then["predicted"]


@pytest.mark.parametrize("name", ["auto-background", "auto-multi-label", "em"])
def test_a_classifier_can_be_saved_again_without_its_texts(name):
    whirl.WhirlClassifier.load(f"classifiers/{name}.model").save("again.model")
    now, then = now_and_then(
        ["classify", "--model=again.model", "inbox.csv"], Path(f"gave/classify-{name}.csv")
    )
    assert now["predicted"] == then["predicted"]
