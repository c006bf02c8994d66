"""Reruns the experiments of "Extending WHIRL with background knowledge for improved text classification".

    python benchmarks/classification.py DATA [EXPERIMENT ...]

DATA holds .csv or .csv.gz files with the columns `text` and `label`:

    classify/SET/labeled, background    Row i is in fold i mod 5. A share is the first rows of the other four.
    cohen-hirsh/SET/train, test         The published split.
    topics/20newsgroups/docs            Also `split`.
    topics/webkb/docs                   Also `university`.

Figures are percentages, and do not depend on the machine's load.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from whirl.classification.evaluation.comparison import paired_p_value
from whirl.classification.evaluation.experiment import (
    Contender,
    Experiment,
    Size,
    Trial,
    TrialRows,
    cross_validation,
    first_words,
    fixed_split,
)
from whirl.classification.inputs.training import Corpus, Settings
from whirl.classification.methods import FROM_EXAMPLES
from whirl.columns.arrow import from_strings

SHARES = [Size(percent) for percent in (20, 40, 60, 80, 100)]
ENDS = [SHARES[0], SHARES[-1]]
# Each set borrows the background of one on an unrelated subject.
WRONG = {
    "arxiv-astro": "bbc-news",
    "arxiv-physics": "business",
    "bbc-news": "arxiv-physics",
    "business": "arxiv-physics",
    "roget": "business",
}
SPLIT_SETS = ["hoovers", "netvet", "books"]
UNIVERSITIES = ["cornell", "texas", "washington", "wisconsin"]
DRAWS = 3


@cache
def read(data, name):
    return pd.read_csv(next(data.glob(f"{name}.csv*")), dtype=str, keep_default_na=False)


def texts_of(*frames):
    return from_strings([text or None for frame in frames for text in frame.text])


def numbered(*frames):
    return pd.factorize(pd.concat(frames).label)[0]


def experiment_of(texts, labels, trials, background):
    names = from_strings(list(map(str, range(labels.max() + 1))))
    rows = TrialRows(texts, labels, names, None, trials)
    return Experiment(rows, {None: Corpus(background.drop_null())}, Settings())


@cache
def folded(data, name, background="right", words=None):
    labeled = read(data, f"classify/{name}/labeled")
    labels = numbered(labeled)
    lenders = {"right": [name], "wrong": [WRONG[name]], "mixed": [name, WRONG[name]]}[background]
    unlabeled = texts_of(*(read(data, f"classify/{lender}/background") for lender in lenders))
    texts = first_words(texts_of(labeled), words) if words else texts_of(labeled)
    return experiment_of(texts, labels, cross_validation(labels, 5, seed=None), unlabeled)


@cache
def published_split(data, name):
    train, test = (read(data, f"cohen-hirsh/{name}/{part}") for part in ("train", "test"))
    trials = fixed_split(len(train), len(test), 1, seed=None)
    return experiment_of(texts_of(train, test), numbered(train, test), trials, texts_of())


def outcome(experiment, size, method, background=True):
    return experiment.outcome(
        size, Contender(method, background and FROM_EXAMPLES[method].background != "unused")
    )


def accuracy(*arguments):
    return 100 * outcome(*arguments).figures["accuracy"].mean()


def over_sets(data, size, method, background="right"):
    """The accuracy on each set."""
    experiments = [folded(data, name, "right" if background == "none" else background) for name in WRONG]
    return np.array([accuracy(each, size, method, background != "none") for each in experiments])


def show(title, header, rows):
    def printed(cell):
        return cell if isinstance(cell, str) else " / ".join(f"{figure:.1f}" for figure in np.ravel(cell))

    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(printed, row)), "|", flush=True)


def learners(data):
    methods = [name for name, method in FROM_EXAMPLES.items() if method.background != "needed"]
    experiments = {name: published_split(data, name) for name in SPLIT_SETS}
    experiments |= {name: folded(data, name) for name in WRONG}
    rows = [
        [name, *(accuracy(experiment, Size(100), method, False) for method in methods)]
        for name, experiment in experiments.items()
    ]
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
    show("No background, all the training rows", ["Set", *methods], rows)


def backgrounds(data):
    methods = ["nn", "bg", "dis", "svm", "em", "auto"]
    figures = np.array([[over_sets(data, size, method) for size in ENDS] for method in methods])
    rows = [[name, *figures[:, :, place]] for place, name in enumerate(WRONG)]
    rows.append(["mean", *figures.mean(axis=2)])
    show("With 20% / 100% of the training rows", ["Set", *methods], rows)


def curves(data):
    methods, sizes = ["nn", "bg", "dis", "em", "auto"], [Size(1, per_class=True), *SHARES]
    rows = [[method, *(over_sets(data, size, method).mean() for size in sizes)] for method in methods]
    for method in methods[1:]:
        tests = (paired_p_value(over_sets(data, size, method), over_sets(data, size, "nn")) for size in sizes)
        rows.append([f"p, {method} against nn", *(f"{p_value:.3f}" for p_value in tests)])
    show("Means over the sets, and t-tests that pair the sets", ["", *map(str, sizes)], rows)
    rows = [
        [name, *([accuracy(folded(data, name), size, method) for method in ("nn", "bg")] for size in SHARES)]
        for name in WRONG
    ]
    show("Learning curves: nn / bg", ["Set", *map(str, SHARES)], rows)


def words(data):
    rows = []
    for name in ("bbc-news", "arxiv-astro"):
        for count in (3, 5, 7, 9):
            cut = folded(data, name, words=count)
            pairs = ([accuracy(cut, size, method) for method in ("nn", "bg")] for size in SHARES)
            rows.append([name, str(count), *pairs])
    show("Texts cut to their first words: nn / bg", ["Set", "Words", *map(str, SHARES)], rows)


def wrong(data):
    kinds = ["none", "right", "mixed", "wrong"]
    rows = [
        [method, *([over_sets(data, size, method, kind).mean() for size in ENDS] for kind in kinds)]
        for method in ("bg", "dis", "em", "auto")
    ]
    show("Means over the sets by background, with 20% / 100% of the rows", ["Method", *kinds], rows)


def overlap(data):
    rows = []
    for name in WRONG:
        found = (outcome(folded(data, name), Size(100), method, True) for method in ("nn", "bg"))
        by_nn, by_bg = (~each.is_right for each in found)
        rows.append([name, 100 * by_nn.mean(), 100 * by_bg.mean(), 100 * by_nn[by_bg].mean()])
    show("Errors", ["Set", "Of nn", "Of bg", "Share of bg's that are nn's too"], rows)


def with_few_labels(pool, test, unlabeled):
    """Part of the pool loses its labels and is the background. Examples are drawn from the rest."""
    pool = pool.sample(frac=1, random_state=0)
    background, pool = pool[:unlabeled], pool[unlabeled:]
    labels, most = numbered(pool, test), Size(20, per_class=True)
    draws = fixed_split(len(pool), len(test), DRAWS, seed=0)
    trials = [Trial(most.of(draw.train, labels), draw.test) for draw in draws]
    return experiment_of(texts_of(pool, test), labels, trials, texts_of(background))


def documents(data):
    news, pages = read(data, "topics/20newsgroups/docs"), read(data, "topics/webkb/docs")
    latest = news[news.split == "test"].sample(1000, random_state=0)
    experiments = {
        "20 Newsgroups": [with_few_labels(news[news.split == "train"], latest, 5000)],
        "WebKB": [
            with_few_labels(pages[pages.university != name], pages[pages.university == name], 2500)
            for name in UNIVERSITIES
        ],
    }
    methods = ["nn", "bg", "dis", "svm", "em", "auto"]
    rows = [
        [name, str(count), *(np.mean([accuracy(run, Size(count, True), m) for run in runs]) for m in methods)]
        for name, runs in experiments.items()
        for count in (1, 5, 20)
    ]
    show("Whole documents, with unlabeled ones as background", ["Set", "Examples a class", *methods], rows)


EXPERIMENTS = {run.__name__: run for run in (learners, backgrounds, curves, wrong, overlap, words, documents)}


def run_chosen(description, experiments):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("experiments", nargs="*", help=f"of {', '.join(experiments)}; by default, all")
    arguments = parser.parse_args()
    if unknown := set(arguments.experiments) - set(experiments):
        parser.error(f"there is no experiment {min(unknown)}")
    for name in arguments.experiments or experiments:
        experiments[name](arguments.data)


if __name__ == "__main__":
    run_chosen(__doc__, EXPERIMENTS)
