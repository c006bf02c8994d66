"""`whirl.WhirlClassifier`, and the methods against plain arithmetic."""

import io
import pickle
import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer
from sklearn.svm import LinearSVC

from whirl import Database, WhirlClassifier, WhirlError
from whirl.classification import auto, saving
from whirl.classification.features import neighbours
from whirl.classification.features.matrices import unit_rows
from whirl.classification.features.terms import HashedVocabulary
from whirl.classification.learners import base, by_wording, svm
from whirl.classification.methods import FROM_EXAMPLES
from whirl.columns.arrow import from_strings


def made_up(count, words, seed, purity=0.7, topical=True):
    """Texts and their classes. Each class has 60 random words of its own."""
    chance = random.Random(0)
    stock = ["".join(chance.choices("bcdfghjklmnpqrtvwxz", k=6)) for _ in range(180)]
    chance = random.Random(seed)
    if not topical:
        chance.shuffle(stock)
    classes = [(row + 1) % 3 for row in range(count)]
    texts = [
        " ".join(chance.choice(stock[kind::3] if chance.random() < purity else stock) for _ in range(words))
        for kind in classes
    ]
    return texts, ["abc"[kind] for kind in classes]


TEXTS, LABELS = made_up(45, 3, seed=1)
NEW, TRUTH = made_up(150, 3, seed=2)
NOTES = made_up(90, 20, seed=3)[0]


def fitted(method, **parameters):
    return WhirlClassifier(method, **{"background": NOTES} | parameters).fit(TEXTS, LABELS)


def similarities(one, other, statistics):
    vocabulary = HashedVocabulary.among(from_strings(statistics))
    return (vocabulary.weights(from_strings(one)) @ vocabulary.weights(from_strings(other)).T).toarray()


@pytest.mark.parametrize("method", ["nn", "bg", "dis"])
def test_programs_agree_with_dense_arithmetic(method):
    k, direct = 7, similarities(NEW, TEXTS, TEXTS)
    bridged = similarities(NEW, NOTES, NOTES)[:, None, :] * similarities(TEXTS, NOTES, NOTES)
    for row, found in enumerate(fitted(method, k=k).predict_proba(NEW)):
        clauses = {"nn": [direct[row]], "bg": [bridged[row]], "dis": [direct[row], bridged[row]]}[method]
        doubt = defaultdict(lambda: 1.0)
        for scores in clauses:
            for place in np.argsort(-scores.round(9).ravel(), kind="stable")[:k]:
                where = np.unravel_index(place, scores.shape)
                doubt[LABELS[where[0]]] *= 1 - scores[where]
        expected = np.array([1 - doubt[label] for label in "abc"])
        assert found == pytest.approx(expected / expected.sum() if expected.any() else [1 / 3] * 3, abs=1e-6)


def test_naive_bayes_agrees_with_scikit_learn():
    reference = make_pipeline(CountVectorizer(), MultinomialNB()).fit(TEXTS, LABELS)
    assert fitted("nb").predict_proba(NEW) == pytest.approx(reference.predict_proba(NEW))


def test_margins_agree_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(svm, "_TOLERANCE", 1e-4)
    monkeypatch.setattr(svm, "_MOST_EPOCHS", 1000)
    chance = np.random.default_rng(0)
    terms = unit_rows(sparse.random_array((40, 30), density=0.1, format="csr", random_state=chance))
    dense, labels = chance.normal(size=(40, 4)) / 2, np.arange(40) % 3
    both = np.hstack([terms.toarray(), dense])
    expected = LinearSVC(C=2, intercept_scaling=0.5, tol=1e-8).fit(both, labels).decision_function(both)
    weights = svm.fit_svm(terms, dense, labels[:, None] == np.arange(3), 2)
    assert svm.svm_margins(terms, dense, weights) == pytest.approx(expected, abs=1e-3)


def test_auto_reads_the_order_of_words():
    texts = ["from savings to checking", "from checking to savings"] * 3
    classifier = WhirlClassifier().fit(texts, ["out", "in"] * 3)
    assert classifier.predict(["cash to savings", "cash from savings"]).tolist() == ["in", "out"]


def test_merging_base_learners_into_one_set_of_weights_changes_no_score(monkeypatch):
    examples = made_up(500, 3, seed=1, purity=0.5)
    merged = WhirlClassifier().fit(*examples)
    monkeypatch.setattr(auto, "MERGED", ())
    monkeypatch.setattr(auto, "merge_into_wording", lambda learned, weights: None)
    apart = WhirlClassifier().fit(*examples)
    assert apart._classifier.learner.learned["blend"][2:].any()
    chances = apart.predict_proba(NEW)
    monkeypatch.undo()
    assert merged.predict_proba(NEW) == pytest.approx(chances, abs=1e-5)


@pytest.mark.parametrize("method", FROM_EXAMPLES)
def test_probabilities_batches_and_pickles(method, monkeypatch):
    classifier, texts = fitted(method), [*NEW[:20], None, "", "qq", TEXTS[0]]
    chances = classifier.predict_proba(texts)
    assert classifier.classes_.tolist() == ["a", "b", "c"]
    assert chances.sum(axis=1) == pytest.approx(1)
    assert classifier.predict(texts).tolist() == classifier.classes_[chances.argmax(axis=1)].tolist()
    assert classifier.predict_proba([]).shape == (0, 3)
    assert classifier.predict_proba(texts[3:4]) == pytest.approx(chances[3:4], abs=1e-12)
    assert classifier.predict_proba(texts[:9] * 60)[:9] == pytest.approx(chances[:9], abs=1e-12)

    class OnlyPlainValues(pickle.Unpickler):
        def find_class(self, module, name):
            assert module.startswith("numpy") or (module, name) == ("whirl", "WhirlClassifier")
            return super().find_class(module, name)

    monkeypatch.setattr(base, "_BATCH_ROWS", 16)
    monkeypatch.setattr(neighbours, "_BATCH_PAIRS", 1)
    monkeypatch.setattr(neighbours, "_FEWEST_ROWS", 10)
    restored = OnlyPlainValues(io.BytesIO(pickle.dumps(classifier))).load()
    assert restored.predict_proba(texts) == pytest.approx(chances, abs=1e-12)


def test_a_pickle_of_another_version_learns_again(monkeypatch):
    classifier = fitted("svm")
    expected = classifier.predict(NEW).tolist()
    classifier._classifier.learner.learned["weights"] = np.zeros(1)
    stored = pickle.dumps(classifier)
    monkeypatch.setattr(saving, "__version__", "99")
    assert pickle.loads(stored).predict(NEW).tolist() == expected


def test_a_model_from_before_format_3_learns_again_with_the_base_learners_that_it_had(monkeypatch):
    examples = made_up(500, 3, seed=1, purity=0.5)
    with monkeypatch.context() as earlier:
        earlier.setattr(by_wording, "_EXAMPLES_FOR_MERGED", 10**9)
        classifier = WhirlClassifier().fit(*examples)
    state, expected = classifier.__getstate__(), classifier.predict_proba(NEW)
    state["_model"]["version"] = "0"
    del state["_model"]["is_early_stack"]
    restored = WhirlClassifier()
    restored.__setstate__(state)
    assert np.array_equal(restored.predict_proba(NEW), expected)
    assert not np.allclose(WhirlClassifier().fit(*examples).predict_proba(NEW), expected)


def test_a_pickle_from_before_a_change_of_folding_learns_again():
    classifier = fitted("svm")
    state = classifier.__getstate__()
    state["_model"] |= {"version": saving.__version__, "learned": {"weights": np.zeros(1)}}
    restored = WhirlClassifier()
    restored.__setstate__(state)
    assert restored.predict(NEW).tolist() == classifier.predict(NEW).tolist()


@pytest.mark.parametrize("method", ["bg", "dis", "em", "auto"])
def test_a_fitting_background_helps(method):
    assert fitted(method).score(NEW, TRUTH) > fitted("nn").score(NEW, TRUTH) + 0.05


def test_auto_learns_from_one_example_a_class():
    classifier = WhirlClassifier(background=NOTES).fit(*made_up(3, 3, seed=1, purity=1))
    assert classifier.score(NEW, TRUTH) > 0.75


def test_auto_ignores_a_misleading_background():
    examples, misleading = made_up(300, 3, seed=4), made_up(90, 20, seed=5, purity=1, topical=False)[0]
    alone, misled = (WhirlClassifier(background=notes).fit(*examples) for notes in (None, misleading))
    assert misled.score(NEW, TRUTH) > alone.score(NEW, TRUTH) - 0.03


def test_scikit_learns_tools():
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), WhirlClassifier("dis", background=NOTES))
    assert cross_val_score(pipeline, NEW, TRUTH, cv=2, scoring="roc_auc_ovr").mean() > 0.8
    search = GridSearchCV(WhirlClassifier(background=NOTES), {"method": ["1nn", "em"], "k": [3]}, cv=2)
    assert search.fit(NEW, TRUTH).best_params_ == {"method": "em", "k": 3}
    with pytest.raises(NotFittedError):
        pickle.loads(pickle.dumps(clone(search.best_estimator_))).predict(NEW)


@pytest.mark.parametrize(
    "kind",
    [
        tuple,
        iter,
        np.array,
        lambda items: np.array(items, object)[:, None],
        lambda items: pd.Series(items, range(5, 5 + len(items)), "category"),
        lambda items: pd.DataFrame({"any": items}, range(5, 5 + len(items))),
        pl.Series,
        lambda items: pl.DataFrame({"any": items}),
        pa.array,
        lambda items: pa.table({"any": items}),
    ],
)
def test_kinds_of_sequence(kind):
    classifier = WhirlClassifier("dis", background=kind(NOTES)).fit(kind(TEXTS), kind(LABELS))
    assert classifier.predict(kind(NEW)).tolist() == fitted("dis").predict(NEW).tolist()


def test_backgrounds_as_files_and_tables(tmp_path):
    frame, expected = (
        pd.DataFrame({"id": range(len(NOTES)), "text": NOTES}),
        fitted("bg").predict(NEW).tolist(),
    )
    frame.to_csv(tmp_path / "notes.csv")
    for background in (tmp_path / "notes.csv", frame, frame.to_dict("records"), {"text": [None, *NOTES]}):
        assert fitted("bg", background=background).predict(NEW).tolist() == expected
    assert fitted("bg", background=[]).predict(NEW).tolist() == fitted("nn").predict(NEW).tolist()


def test_labels_keep_their_type_and_threads_share_a_classifier():
    classifier = WhirlClassifier("nn").fit(["red", "blue", "green"], [10, 9, 2])
    assert classifier.classes_.tolist() == [2, 9, 10]
    with ThreadPoolExecutor(3) as pool:
        found = pool.map(lambda text: classifier.predict([text])[0], ["red", "blue", "green"] * 5)
    assert list(found) == [10, 9, 2] * 5


@pytest.mark.parametrize(
    ("parameters", "texts", "labels", "message"),
    [
        ({"method": "svn"}, ["a"], [1], "did you mean `svm`"),
        ({"method": "em"}, ["a"], [1], "needs a background"),
        ({"k": 0}, ["a"], [1], "`k` is a whole number"),
        ({}, "a text", [1], "not a str"),
        ({}, ["a"], None, "requires y to be passed"),
        ({}, ["a", "b"], [1], "2 texts, but `y` has 1 label"),
        ({}, ["a", "b"], ["x", " "], "1 blank label, the first at position 1"),
        ({}, ["a", "b"], [np.nan, 1], "1 blank label"),
        ({}, [None, " "], [1, 2], "no text to learn from"),
        ({}, [], [], "no text to learn from"),
        ({}, [["a", "b"]], [1], "must be one column"),
        ({}, ["a"], [[1, 2]], "must be one"),
        ({}, sparse.eye_array(2), [1, 2], "need no vectorizer"),
    ],
)
def test_faults_name_their_cause(parameters, texts, labels, message):
    with pytest.raises(WhirlError, match=message):
        WhirlClassifier(**parameters).fit(texts, labels)


@pytest.mark.parametrize(
    "kind", [list, pa.array, lambda rows: [set(row) for row in rows], lambda rows: ["x", rows[1]]]
)
def test_labels_that_are_lists_are_refused(kind):
    with pytest.raises(WhirlError, match="`y` holds lists"):
        WhirlClassifier("nn").fit(["oak", "pine"], kind([["a"], ["a", "b"]]))


@pytest.mark.parametrize("head", ["text", "n, text"])
def test_a_background_that_is_a_result_can_be_cloned_and_pickled(head):
    db = Database()
    db.load("Notes", {"text": NOTES})
    notes = db.query(f"V({head}) ?- Notes(@row: n, text).")
    classifier = WhirlClassifier("bg", background=notes)
    examples = NEW[::2], TRUTH[::2]
    expected = (
        WhirlClassifier("bg", background=[row[-2] for row in notes]).fit(*examples).predict(NEW).tolist()
    )
    for twin in (clone(classifier), pickle.loads(pickle.dumps(classifier))):
        assert list(twin.background) == list(notes)
        assert pickle.loads(pickle.dumps(twin.fit(*examples))).predict(NEW).tolist() == expected


def test_several_backgrounds_are_pooled(tmp_path):
    (tmp_path / "some.txt").write_text("\n".join(NOTES[:40]))
    parts = [tmp_path / "some.txt", pd.DataFrame({"text": NOTES[40:]})]
    assert fitted("bg", background=parts).predict_proba(NEW) == pytest.approx(fitted("bg").predict_proba(NEW))


@pytest.mark.parametrize("kind", [np.array, np.ndarray.tolist, sparse.csr_array, pd.DataFrame])
def test_several_labels_a_text(kind):
    (one, first), (other, second) = (made_up(240, 4, seed, purity=1) for seed in (1, 2))
    order = np.random.default_rng(0).permutation(240)
    texts = [f"{one[row]} {other[place]}" for row, place in enumerate(order)]
    sets = MultiLabelBinarizer().fit_transform({first[row], second[place]} for row, place in enumerate(order))
    classifier = WhirlClassifier(background=NOTES).fit(texts[:180], kind(sets[:180]))
    assert f1_score(sets[180:], classifier.predict(texts[180:]), average="micro") > 0.95
    restored = pickle.loads(pickle.dumps(classifier))
    assert restored.predict_proba(texts[:9]) == pytest.approx(classifier.predict_proba(texts[:9]))
    assert classifier.predict([None]).tolist() == [[0, 0, 0]]
    assert cross_val_score(WhirlClassifier(), texts, sets, cv=2, scoring="roc_auc").mean() > 0.85


KINDS = {word: "abc".index(kind) for word, kind in zip(*made_up(3000, 1, seed=0, purity=1), strict=True)}


def by_topic(texts):
    """Stands for a model that knows each word's class, though not for certain."""
    return [
        sum(np.eye(4)[KINDS.get(word, 3)] + random.Random(word).random() / 4 for word in text.split())
        for text in texts
    ]


@pytest.mark.parametrize("background", [None, NOTES])
def test_meaning_adds_to_the_wording(background):
    plain, helped = (WhirlClassifier(background=background, meaning=model) for model in (False, by_topic))
    examples = made_up(9, 3, seed=1)
    assert helped.fit(*examples).score(NEW, TRUTH) > max(plain.fit(*examples).score(NEW, TRUTH), 0.8)
    chances = helped.predict_proba([*NEW[:9], None])
    assert chances[-1] == pytest.approx(1 / 3)
    assert pickle.loads(pickle.dumps(helped)).predict_proba(NEW[3:4]) == pytest.approx(chances[3:4], abs=1e-9)


def test_with_meaning_a_label_s_name_is_evidence():
    def senses(texts):
        return [
            [text in ("pony", "horse"), text in ("kitten", "cat"), text == "oats", text == "milk"]
            for text in texts
        ]

    classifier = WhirlClassifier(meaning=senses).fit(["oats", "milk"], ["horse", "cat"])
    assert classifier.predict(["kitten", "pony"]).tolist() == ["cat", "horse"]
