"""`whirl evaluate`."""

import math
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn.metrics import f1_score

from tests.classification.test_classify import cells, invoke
from tests.classification.test_estimators import NEW, NOTES, TRUTH
from whirl import WhirlClassifier
from whirl.classification.evaluation import curves
from whirl.classification.evaluation.comparison import paired_p_value
from whirl.classification.evaluation.experiment import Size, cross_validation, first_words
from whirl.columns.arrow import from_strings


def save(path, texts, labels):
    Path(path).write_text("text,label\n" + "".join(map("{},{}\n".format, texts, labels)))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("labeled.csv", NEW, TRUTH)
    Path("notes.txt").write_text("\n".join(NOTES))


def evaluate(options):
    return invoke("evaluate", "labeled.csv", *options.split())


def test_figures_are_those_of_the_estimator_on_the_same_folds():
    texts, labels, rows = np.array(NEW), np.array(TRUTH), np.arange(len(NEW))

    def by_fold(method, background):
        for fold in range(5):
            train, test = rows[rows % 5 != fold][:24], rows[rows % 5 == fold]
            classifier = WhirlClassifier(method, background=background).fit(texts[train], labels[train])
            predicted = classifier.predict(texts[test])
            yield np.mean(predicted == labels[test]), f1_score(labels[test], predicted, average="macro")

    done = evaluate("--background notes.txt --method auto --percent 20 --in-order")
    assert cells(done, "percent", "examples", "method", "background") == [
        ("20", "24", "nn", "no"),
        ("20", "24", "auto", "no"),
        ("20", "24", "auto", "yes"),
    ]
    nn, auto = np.array(list(by_fold("nn", None))), np.array(list(by_fold("auto", NOTES)))
    expected = [*auto.mean(axis=0), (auto - nn)[:, 0].mean(), ttest_rel(auto[:, 0], nn[:, 0]).pvalue]
    figures = cells(done, "accuracy", "macro_f1", "gain", "p_value")
    assert list(map(float, figures[2])) == pytest.approx(expected, abs=1e-6)
    assert figures[0][2:] == ("", "")
    assert "20%: auto + background is best" in done.stderr
    assert "the background makes +" in done.stderr


def test_the_seed_alone_decides_the_folds():
    first, again, other = (
        evaluate(f"--method nb --percent 30 {seed}").stdout for seed in ("", "--seed 0", "--seed 1")
    )
    assert first == again != other


def test_shuffled_folds_share_out_each_class_of_a_sorted_file():
    labels = np.repeat([0, 1, 2], [50, 10, 5])
    trials = cross_validation(labels, 5, seed=0)
    assert sorted(np.concatenate([trial.test for trial in trials])) == list(range(65))
    for train, test in trials:
        assert sorted([*train, *test]) == list(range(65))
        assert np.bincount(labels[test]).tolist() == [10, 2, 1]
        assert np.bincount(labels[Size(6, per_class=True).of(train, labels)]).tolist() == [6, 6, 4]
        assert len(set(labels[Size(40).of(train, labels)])) > 1


def test_a_fixed_split_counts_an_unseen_label_as_an_error():
    save("labeled.csv", ["red", "blue", "red hot"], "rbr")
    save("test.csv", ["blue", "red", "red", "green"], ["b", "r", "", "g"])
    done = evaluate("--test test.csv --method svm --per-class 5")
    assert (
        cells(done, "per_class", "examples", "accuracy", "macro_f1", "p_value")
        == [("5", "3", "0.666667", "0.555556", "")] * 2
    )
    assert 'lacks, such as "g"' in done.stderr
    assert "with no label" in done.stderr


def test_words_cuts_the_labeled_texts():
    assert first_words(from_strings([" a  b\nc d", "a", None]), 3).to_pylist() == ["a b c", "a", None]
    cut = evaluate("--method nn --percent 100 --words 1").stdout
    save("labeled.csv", [text.split()[0] for text in NEW], TRUTH)
    assert cut == evaluate("--method nn --percent 100").stdout


def test_equal_differences_have_no_p_value():
    assert math.isnan(paired_p_value(np.array([0.3, 0.4]), np.array([0.2, 0.3])))


def test_plot_and_table():
    done = evaluate(
        "--background notes.txt --method em --per-class 1,10 --folds 2 --plot c.svg --format table"
    )
    assert done.stdout.split()[:1] == ["per_class"]
    assert "p_value" in done.stdout
    assert all(f"<!-- {text} -->" in Path("c.svg").read_text() for text in ("nn", "em", "Examples a class"))


def test_a_plot_without_matplotlib_fails_before_the_work(monkeypatch):
    monkeypatch.setattr(curves, "find_spec", lambda name: None)
    assert "needs Matplotlib" in evaluate("--plot c.png").stderr


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--method em", 2, "needs --background"),
        ("--percent 0", 2, "not in the range"),
        ("--percent 20 --per-class 2", 2, "not both"),
        ("--in-order --seed 1", 2, "takes no --seed"),
        ("--plot c.gif", 2, "ends in .png"),
        ("--plot nowhere/c.png", 2, "there is no folder"),
        ("--folds 151", 1, "150 labeled rows, too few for 151 folds"),
        ("--test notes.txt", 1, "no column `label`"),
    ],
)
def test_faults_name_their_cause(options, status, message):
    done = evaluate(options)
    assert (done.exit_code, done.stdout) == (status, "")
    assert message in done.stderr
