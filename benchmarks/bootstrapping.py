"""Classification from title words alone: the comparison of Ko and Seo (ACL 2004), and `auto`.

    python benchmarks/bootstrapping.py DATA [EXPERIMENT ...]

DATA holds .csv or .csv.gz files:

    topics/SET/docs      `text`, `label` and `split`; and `all_labels`, where any of several labels is right.
    topics/SET/titles    `label` and `title`.
    intents/SET/train, test             `text` and `label`. The labels are the titles, as they stand.
    classify/SET/labeled, background    For `short`.

Methods learn from the text of the train split, and are scored on the test split. `meaning` and
`meaning-scores` need that extra, and `tagger` needs TextBlob; they are not run by default.
Accuracies are percentages.
"""

import argparse
import resource
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from whirl import TitleWordClassifier, WhirlClassifier
from whirl.classification.classifier import Classifier, settings_for_titles
from whirl.classification.features.matrices import one_hot, unit_rows
from whirl.classification.features.terms import WORDS
from whirl.classification.inputs.tables import Texts
from whirl.classification.inputs.titles import Titles
from whirl.classification.inputs.training import NO_TEXTS, Corpus, Settings, Training
from whirl.classification.learners.tcfp import boosted, learn_projections
from whirl.classification.weak_supervision.base import CONTENT_WORDS, title_matrix
from whirl.classification.weak_supervision.documents import Documents
from whirl.classification.weak_supervision.ko_seo import KoSeo, KoSeoStages, basis_scores
from whirl.columns.arrow import from_strings
from whirl.jobs.inputs import Input
from whirl.similarity.tfidf.weights import learn

TOPICS = ["20newsgroups", "reuters10", "webkb"]
INTENTS = ["banking77", "clinc150"]
SHORT = ["arxiv-astro", "arxiv-physics", "bbc-news", "business", "roget"]
# Other labels are their own titles.
ARXIV_NAMES = {
    "astro-ph": "astrophysics",
    "cond-mat": "condensed matter",
    "astro-ph.CO": "cosmology",
    "astro-ph.EP": "earth planetary",
    "astro-ph.GA": "galaxies",
    "astro-ph.HE": "high energy",
    "astro-ph.IM": "instrumentation methods",
    "astro-ph.SR": "solar stellar",
}


@cache
def read(data, name):
    return pd.read_csv(next(data.glob(f"{name}.csv*")), dtype=str, keep_default_na=False)


def topic_set(data, name):
    docs, titles = read(data, f"topics/{name}/docs"), read(data, f"topics/{name}/titles")
    pairs = zip(titles.label, titles.title, strict=True)
    return docs[docs.split == "train"], docs[docs.split == "test"], Titles.of(pairs)


def texts_of(*frames):
    return from_strings([text or None for frame in frames for text in frame.text])


def accuracy(test, titles, categories):
    right = test.all_labels.str.split() if "all_labels" in test else [[label] for label in test.label]
    pairs = zip(categories, right, strict=True)
    return 100 * np.mean([titles.labels[category] in labels for category, labels in pairs])


def learner_of(texts, titles, method, meaning=False, **options):
    documents = Texts.of(Input.read("Docs", {"text": texts}), {})
    return Classifier.from_titles(settings_for_titles(method, meaning, **options), titles, documents).learner


def predicted(texts, test, titles, method, meaning=False, **options):
    return learner_of(texts, titles, method, meaning, **options).vote(texts_of(test), 1).labels


def comparison(train, test, titles):
    """Each row's predictions. All but `auto` and the last share the vocabulary of `paper`."""
    texts = texts_of(train)
    paper = KoSeo(Training(Settings("paper"), titles.names, NO_TEXTS, np.arange(0), Corpus()), {})
    own = Documents(texts, paper.chosen_terms(learn(texts, WORDS).vocabulary, titles))
    new = Documents(texts_of(test), own.vocabulary)
    title_words = title_matrix(titles, own.vocabulary, CONTENT_WORDS)
    stages, classes = KoSeoStages(own, title_words), len(titles.labels)

    def bayes(rows, labels):
        return MultinomialNB().fit(own.counts[rows], labels).predict(new.counts)

    def basis(clusters):
        return basis_scores(stages.contexts, clusters, new.counts).argmax(axis=1)

    hits = (own.weights @ title_words.T).toarray()
    holders = np.flatnonzero(hits.any(axis=1))
    rows, labels = stages.labeled
    weights, new_weights = (narrow(matrix) for matrix in (own.weights[rows], new.weights))
    rocchio = unit_rows((one_hot(labels, classes).T @ weights).tocsr())
    nearest = KNeighborsClassifier(30, metric="cosine", weights=lambda distances: 1 - distances + 1e-12)
    projections = learn_projections(weights, labels, classes)
    with_pairs = boosted(new_weights, projections["paired"], projections["gains"])
    ceiling = make_pipeline(CountVectorizer(stop_words="english"), MultinomialNB(alpha=0.1))
    truth = np.array([titles.labels.index(label) for label in train.label])
    return {
        "naive Bayes on documents with a title word": bayes(holders, hits[holders].argmax(axis=1)),
        "basis, from centroid contexts alone": basis(stages.centroids),
        "basis": basis(stages.clusters),
        "machine labels: naive Bayes": bayes(rows, labels),
        "machine labels: Rocchio": (new_weights @ rocchio.T).toarray().argmax(axis=1),
        "machine labels: kNN": nearest.fit(weights, labels).predict(new_weights),
        "machine labels: SVM": LinearSVC(random_state=0).fit(weights, labels).predict(new_weights),
        "machine labels: TCFP without pairs": (new_weights @ projections["weights"]).argmax(axis=1),
        "machine labels: TCFP (paper)": (with_pairs @ projections["weights"]).argmax(axis=1),
        "auto": predicted(texts, test, titles, "auto"),
        "true labels: naive Bayes": bayes(np.arange(len(truth)), truth),
        "true labels: naive Bayes, all words": ceiling.fit(train.text, truth).predict(test.text),
    }


def narrow(matrix):
    """scikit-learn's linear models take only 32-bit indices."""
    return type(matrix)((matrix.data, matrix.indices.astype("i4"), matrix.indptr.astype("i4")), matrix.shape)


def show_accuracy(data):
    columns = {}
    for name in TOPICS:
        train, test, titles = topic_set(data, name)
        found = comparison(train, test, titles)
        columns[name] = {row: accuracy(test, titles, categories) for row, categories in found.items()}
    return pd.DataFrame(columns)


def intent_set(data, name):
    train, test = (read(data, f"intents/{name}/{part}") for part in ("train", "test"))
    return train, test, Titles.of((label, None) for label in sorted(set(train.label)))


def intent_rows(train, test, titles, meaning=False):
    """`auto` from the names; with each label's first training rows as examples; and on uneven classes."""
    rows = {}
    for count in (0, 1, 5):
        examples = train.groupby("label").head(count)
        known = titles.including(zip(examples.label, examples.text, strict=True))
        found = predicted(texts_of(train.drop(examples.index)), test, known, "auto", meaning)
        rows[f"auto, {count} examples a label"] = accuracy(test, titles, found)
    train, test = (uneven(frame, titles) for frame in (train, test))
    return rows | {
        "auto, uneven": accuracy(test, titles, predicted(texts_of(train), test, titles, "auto", meaning))
    }


def uneven(frame, titles):
    """In a seeded order of the labels, the one of rank r keeps 5 / r of its rows, or all."""
    ranks = dict(
        zip(titles.labels, 1 + np.random.default_rng(1).permutation(len(titles.labels)), strict=True)
    )
    places = frame.groupby("label").cumcount() / frame.groupby("label").label.transform("size")
    return frame[places < 5 / frame.label.map(ranks)]


def spaced(titles):
    return [label.replace("_", " ") for label in titles.labels]


def show_intents(data):
    columns = {}
    for name in INTENTS:
        train, test, titles = intent_set(data, name)
        classifier = WhirlClassifier(background=list(train.text), threads=1)
        classifier.fit(spaced(titles), range(len(titles.labels)))
        columns[name] = {
            "classify, trained on the names": accuracy(test, titles, classifier.predict(test.text)),
            "paper": accuracy(test, titles, predicted(texts_of(train), test, titles, "paper")),
            **intent_rows(train, test, titles),
        }
    return pd.DataFrame(columns)


def show_meaning(data):
    from whirl.similarity.meaning.encoders import embed

    columns = {}
    for name in INTENTS:
        train, test, titles = intent_set(data, name)
        nearest = {
            row: accuracy(part, titles, (embed(list(part.text)) @ embed(spaced(titles)).T).argmax(axis=1))
            for row, part in {"nearest name": test, "nearest name, uneven": uneven(test, titles)}.items()
        }
        columns[name] = nearest | intent_rows(train, test, titles, True)
    return pd.DataFrame(columns)


def show_options(data):
    """`paper`, with each of its options."""
    ways = {
        "scikit-learn's stop list": {"stop_words": ENGLISH_STOP_WORDS},
        "number tokens": {"number_tokens": True},
        "300 words": {"select": 300},
    }
    columns = {}
    for name in TOPICS:
        train, test, titles = topic_set(data, name)
        columns[name] = {
            way: accuracy(test, titles, predicted(texts_of(train), test, titles, "paper", **options))
            for way, options in ways.items()
        }
    return pd.DataFrame(columns)


def show_short(data):
    """The labeled texts are both learned from, without their labels, and scored."""
    columns = {}
    for name in SHORT:
        test, background = (read(data, f"classify/{name}/{part}") for part in ("labeled", "background"))
        titles = Titles.of((label, ARXIV_NAMES.get(label, label)) for label in sorted(set(test.label)))
        columns[name] = {"commonest label": 100 * test.label.value_counts(normalize=True).max()}
        for given, texts in {"alone": texts_of(test), "with background": texts_of(test, background)}.items():
            # Too few of a set's titles may occur in its short texts.
            held = title_matrix(titles, learn(texts, WORDS).vocabulary, CONTENT_WORDS)
            can_learn = np.count_nonzero(np.diff(held.indptr)) > 1
            for method in ("paper", "auto"):
                score = (
                    accuracy(test, titles, predicted(texts, test, titles, method)) if can_learn else np.nan
                )
                columns[name][f"{method}, {given}"] = score
    return pd.DataFrame(columns)


def show_scores(data, meaning=False):
    """How often the test rows that `auto` scores in each band are right, and what share of all they are."""
    sets = {name: intent_set(data, name) for name in [*INTENTS, "hwu64"]}
    sets |= {} if meaning else {name: topic_set(data, name) for name in TOPICS}
    columns = {}
    for name, (train, test, titles) in sets.items():
        votes, columns[name] = (
            learner_of(texts_of(train), titles, "auto", meaning).vote(texts_of(test), 1),
            {},
        )
        for low, high in [(0, 0.5), (0.5, 0.85), (0.85, 0.95), (0.95, 1.01)]:
            if (rows := (votes.scores >= low) & (votes.scores < high)).any():
                columns[name][f"from {low}: right"] = accuracy(test[rows], titles, votes.labels[rows])
                columns[name][f"from {low}: share"] = 100 * rows.mean()
    return pd.DataFrame(columns)


def show_time(data):
    """From texts in memory to the test split's labels, on one thread. The peak is the process's, so far."""
    train, test, titles = topic_set(data, TOPICS[0])

    def peer(train):
        vectorizer = TfidfVectorizer()
        machine = LinearSVC().fit(vectorizer.fit_transform(train.text), train.label)
        machine.predict(vectorizer.transform(test.text))

    def ours(method):
        given = dict(zip(titles.labels, titles.texts, strict=True))
        return lambda train: TitleWordClassifier(given, method, threads=1).fit(train.text).predict(test.text)

    rows = {}
    for name, job in {"TF-IDF and linear SVM": peer, "auto": ours("auto"), "paper": ours("paper")}.items():
        # Kernels are compiled once for all runs.
        job(train[::20])
        started = time.process_time()
        job(train)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        rows[name] = {"CPU seconds": time.process_time() - started, "peak GB": peak}
    table = pd.DataFrame(rows).T
    return table.assign(**{"times as fast": table["CPU seconds"].iloc[0] / table["CPU seconds"]})


def show_tagger(data):
    """`paper` with content words chosen by the stop list alone, and by a part-of-speech tagger first."""
    from textblob.en import tag

    def tagged(frame):
        kept = [" ".join(w for w, part in tag(text) if part[:2] in ("NN", "VB", "JJ")) for text in frame.text]
        return frame.assign(text=kept)

    columns = {}
    for name in TOPICS:
        *splits, titles = topic_set(data, name)
        ways = {"stop list": splits, "nouns, verbs and adjectives": map(tagged, splits)}
        columns[name] = {
            way: accuracy(test, titles, predicted(texts_of(train), test, titles, "paper"))
            for way, (train, test) in ways.items()
        }
    return pd.DataFrame(columns)


# `time` is first, so that the others do not add to its peak of memory.
EXPERIMENTS = {
    "time": show_time,
    "accuracy": show_accuracy,
    "intents": show_intents,
    "short": show_short,
    "scores": show_scores,
    "options": show_options,
    "meaning": show_meaning,
    "meaning-scores": lambda data: show_scores(data, meaning=True),
    "tagger": show_tagger,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "experiments",
        nargs="*",
        help=f"of {', '.join(EXPERIMENTS)}",
        default=["time", "accuracy", "intents", "short", "scores", "options"],
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.experiments) - set(EXPERIMENTS):
        parser.error(f"there is no experiment {min(unknown)}")
    with threadpool_limits(1):
        for experiment in filter(arguments.experiments.__contains__, EXPERIMENTS):
            table = EXPERIMENTS[experiment](arguments.data)
            print(f"{experiment}\n{table.to_string(float_format='%.1f', na_rep='-')}\n", flush=True)
