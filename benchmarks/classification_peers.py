"""The classifiers beside scikit-learn's: accuracy, meaning, probabilities, rejection, sets of labels, asking.

    python benchmarks/classification_peers.py DATA [EXPERIMENT ...]

DATA is laid out as for classification.py, with topics/reuters10/docs, and with intents/SET/train and test for
banking77, trec, clinc150 (also oos, the texts that fit no class) and nlupp (labels parted by spaces).

A peer's C is the one that does best on the test rows, which favours the peer.
"""

import time
import warnings
from functools import cache

import numpy as np
import pandas as pd
from classification import SPLIT_SETS, WRONG, read, run_chosen, show
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

import whirl
from whirl.classification.methods import FROM_EXAMPLES

INTENTS = ["intents/banking77", "intents/clinc150"]
QUESTIONS, SETS = "intents/trec", "intents/nlupp"
SHORT = [f"classify/{name}" for name in WRONG]
TOPICS = [f"topics/{name}" for name in ("20newsgroups", "reuters10", "webkb")]
NAMED = [name for name, method in FROM_EXAMPLES.items() if name != "auto" and method.background == "unused"]
DRAWS, FOLDS = 3, 5
# Long texts are sampled, as are the unused training rows that serve as a background.
MOST_DOCUMENTS, MOST_TESTED, MOST_UNUSED = 3000, 800, 6000


@cache
def splits(data, name):
    """Pairs of training and test rows."""
    if name in SHORT:
        rows = read(data, f"{name}/labeled")
        return [(rows[rows.index % FOLDS != fold], rows[fold::FOLDS]) for fold in range(FOLDS)]
    if name in TOPICS:
        rows = read(data, f"{name}/docs").sample(frac=1, random_state=0)
        return [(rows[rows.split == "train"][:MOST_DOCUMENTS], rows[rows.split == "test"][:MOST_TESTED])]
    parts = [read(data, f"{name}/{part}") for part in ("train", "test")]
    return [parts if name == SETS else [part[part.label != ""] for part in parts]]


def trials(data, name, size):
    """The examples (`size` a class, or all), the unused training rows, and the test rows."""
    pairs = splits(data, name)
    draws = 1 if size is None or len(pairs) > 1 or (name in INTENTS and size > 5) else DRAWS
    for seed, (train, test) in enumerate(pairs * draws):
        examples = (
            train if size is None else train.sample(frac=1, random_state=seed).groupby("label").head(size)
        )
        yield examples, train.drop(examples.index), test


def n_grams():
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    return make_union(words, TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True))


def ours(examples, test, method="auto", **parameters):
    classifier = whirl.WhirlClassifier(method, threads=1, **parameters).fit(examples.text, examples.label)
    return 100 * classifier.score(test.text, test.label)


def tuned(runs, vectors, make, costs):
    """The mean accuracy under the best of the costs. `vectors` gives those of the examples and the test."""
    found = []
    for examples, _, test in runs:
        known, new = vectors(examples.text, test.text)
        found.append([make(C=cost).fit(known, examples.label).score(new, test.label) for cost in costs])
    return 100 * np.mean(found, axis=0).max()


def by_n_grams(known, new):
    vectorizer = n_grams()
    return vectorizer.fit_transform(known), vectorizer.transform(new)


def wording(data):
    for size in (5, 20, None):
        rows = []
        for name in [*INTENTS, QUESTIONS, *SHORT, *(f"cohen-hirsh/{name}" for name in SPLIT_SETS), *TOPICS]:
            runs = list(trials(data, name, size))
            auto, *named = (np.mean([ours(one, test, m) for one, _, test in runs]) for m in ["auto", *NAMED])
            peer = tuned(runs, by_n_grams, lambda C: LinearSVC(C=C, tol=0.03, random_state=0), (0.2, 1, 5))
            rows.append([name, auto, max(named), peer, NAMED[np.argmax(named)]])
        rows.append(["mean", *np.mean([row[1:4] for row in rows], axis=0), ""])
        show(f"Examples a class: {size or 'all'}", ["Set", "auto", "Best named", "LinearSVC", "Which"], rows)


def meaning(data):
    from whirl.similarity.meaning.encoders import embed

    def embedded(*columns):
        return [embed(list(texts)) for texts in columns]

    for size in (5, 20):
        rows = []
        for name in [*INTENTS, *SHORT]:
            runs, found = list(trials(data, name, size))[: 1 if name in INTENTS else DRAWS], []
            for examples, unused, test in runs:
                numbers = pd.Index(examples.label.unique()).get_indexer
                numbered = (part.assign(label=numbers(part.label)) for part in (examples, test))
                backgrounds = (None, unused.text[:MOST_UNUSED])
                scores = [ours(examples, test, meaning=True, background=each) for each in backgrounds]
                found.append([ours(*numbered, meaning=True), *scores])
            peer = tuned(runs, embedded, lambda C: LogisticRegression(C=C, max_iter=300), (1, 10, 100))
            rows.append([name, peer, *np.mean(found, axis=0)])
        rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
        header = ["Set", "Regression", "Labels as numbers", "--meaning", "With the unused rows"]
        show(f"MiniLM, with {size} examples a class", header, rows)


def calibration_error(chances, is_right):
    """The mean gap between probability and accuracy, over ten bins of one size."""
    bins = np.array_split(np.argsort(chances), 10)
    return 100 * np.mean([abs(chances[rows].mean() - is_right[rows].mean()) for rows in bins])


def probabilities(data):
    rows = []
    for name, size in [(INTENTS[0], 20), (INTENTS[0], None)]:
        examples, _, test = next(trials(data, name, size))
        for method in ("auto", "svm", "nn", "nb"):
            classifier = whirl.WhirlClassifier(method, threads=1).fit(examples.text, examples.label)
            is_right = classifier.predict(test.text) == test.label.to_numpy()
            errors = [
                calibration_error(
                    classifier.set_params(calibrate=on).predict_proba(test.text).max(axis=1), is_right
                )
                for on in (False, True)
            ]
            rows.append([name, str(size or "all"), method, errors])
    show("Calibration", ["Set", "Examples a class", "Method", "Error: raw / calibrated"], rows)


def precision(data):
    rows = []
    for name, few in {**dict.fromkeys([*INTENTS, TOPICS[0]], 20), TOPICS[1]: 40, TOPICS[2]: 100}.items():
        train, test = splits(data, name)[0]
        for size, draws in [(few, 10), (len(train), 1)]:
            found = []
            for seed in range(draws):
                examples = train.sample(frac=1, random_state=seed).groupby("label").head(size)
                kept = whirl.classify(examples, test, precision=0.95, threads=1).to_pandas()
                kept = kept.dropna(subset="predicted")
                found.append([100 * (kept.predicted == kept.label).mean(), 100 * len(kept) / len(test)])
            right, labeled = np.transpose(found)
            held = f"{draws - np.count_nonzero(right < 95)} of {draws}"
            rows.append([name, f"{len(examples):,}", held, np.nanmean(right), labeled.mean()])
    show("--precision 0.95", ["Set", "Examples", "Held in", "Right", "Share labeled"], rows)


def titles(data):
    """The labels are the titles, and the background is the unused training texts."""
    name, rows = INTENTS[1], []
    for size in (1, 5, 20):
        examples, unused, test = next(trials(data, name, size))
        given = {"background": unused.text[:MOST_UNUSED]}
        ways = [{}, given, given | {"titles": sorted(set(examples.label))}]
        rows.append([str(size), *(ours(examples, test, **way) for way in ways)])
    show(name, ["Examples a class", "Alone", "With a background", "And titles"], rows)


def rejection(data):
    (train, test), strangers = splits(data, INTENTS[1])[0], read(data, f"{INTENTS[1]}/oos")
    peer = make_pipeline(n_grams(), LinearSVC(tol=0.03, random_state=0)).fit(train.text, train.label)
    inside, outside = (peer.decision_function(part.text).max(axis=1) for part in (test, strangers))
    rows = []
    for embeds in (False, True):
        for share in (0.02, 0.05, 0.1):
            result = whirl.classify(
                train, pd.concat([test, strangers]), reject=share, meaning=embeds, threads=1
            )
            is_rejected = result.to_pandas().source.to_numpy() == "rejected"
            cost, caught = is_rejected[: len(test)].mean(), is_rejected[len(test) :].mean()
            by_peer = (outside < np.quantile(inside, cost)).mean()
            rows.append(
                [f"--reject {share}" + " --meaning" * embeds, 100 * cost, 100 * caught, 100 * by_peer]
            )
    show("Rejected texts of clinc150", ["", "In scope", "Out of scope", "LinearSVC, at the same cost"], rows)


def sets(data):
    train, test = splits(data, SETS)[0]
    binarizer = MultiLabelBinarizer().fit(pd.concat([train.label, test.label]).str.split())
    known, truth = (binarizer.transform(part.label.str.split()) for part in (train, test))
    peers = [make_pipeline(n_grams(), OneVsRestClassifier(LinearSVC(C=cost))) for cost in (1, 10, 100)]
    contenders = {
        "auto": [whirl.WhirlClassifier(threads=1)],
        "auto, with meaning": [whirl.WhirlClassifier(threads=1, meaning=True)],
        "LinearSVC, one against the rest": peers,
    }
    rows = [
        [
            name,
            max(
                100 * f1_score(truth, one.fit(train.text, known).predict(test.text), average="micro")
                for one in some
            ),
        ]
        for name, some in contenders.items()
    ]
    lines = whirl.classify(train, test, multi_label="space", threads=1).to_pandas().fillna({"predicted": ""})
    given = binarizer.transform(lines.groupby("id", sort=False).predicted.agg(" ".join).str.split())
    rows.append(["--multi-label space", 100 * f1_score(truth, given, average="micro")])
    show("Several labels a text: nlupp", ["", "Micro-F1"], rows)


def asking(data):
    """From two examples a class, each of five rounds labels as many again, or 40, out of 4,000 texts."""
    rows = []
    for name in [*INTENTS, "classify/arxiv-astro", "cohen-hirsh/netvet"]:
        found = []
        for examples, unused, test in list(trials(data, name, 2))[: 1 if name in INTENTS else DRAWS]:
            pool = unused.sample(frac=1, random_state=0)[:4000].reset_index(drop=True)
            pool, count, asked = pool.assign(row=pool.index), max(len(examples), 40), examples
            for _ in range(5):
                questions = whirl.classify(asked, pool[["row", "text"]], ask=count, threads=1)
                asked = pd.concat([asked, pool.loc[[row for row, *_ in questions]]])[["text", "label"]]
            found.append([ours(pd.concat([examples, pool[: 5 * count]]), test), ours(asked, test)])
        rows.append([name, str(len(asked)), *np.mean(found, axis=0)])
    show("Accuracy after five rounds of labeling", ["Set", "Labels", "At random", "--ask"], rows)


def speed(data):
    rows = []
    for name in [*INTENTS, TOPICS[0]]:
        (train, test), seconds = splits(data, name)[0], []
        ours(train[:99], test[:9])  # loads the kernels
        for classifier in (whirl.WhirlClassifier(threads=1), make_pipeline(n_grams(), LinearSVC())):
            started = time.process_time()
            classifier.fit(train.text, train.label).predict(test.text)
            seconds.append(time.process_time() - started)
        rows.append([name, seconds[1] / seconds[0]])
    show("Processor time to learn and predict", ["Set", "LinearSVC's, in units of auto's"], rows)


EXPERIMENTS = {
    run.__name__: run
    for run in (wording, titles, meaning, probabilities, precision, rejection, sets, asking, speed)
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_chosen(__doc__, EXPERIMENTS)
