"""Pairwise F1 of `dedupe` as the truth answers its questions, ten at a time.

    pip install -e . -r benchmarks/requirements.txt
    python benchmarks/answers.py DATA --plot docs/answers.svg

DATA is as for train_matcher.py, whose folds it uses: no set is scored by a judge that was trained on it.
answers_peer.py puts the same number of answers to the `dedupe` package.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from labelled import f1, group_counts
from train_matcher import COURSES, Lesson, tables_of, train
from whirl.similarity.learned.laws import NO_LAWS, Laws
from whirl.similarity.learned.matcher import Matcher
from whirl.similarity.learned.merges import groups_at
from whirl.similarity.learned.questions import questions
from whirl.tasks.matching.production.outcomes import Outcomes

from whirl.support.runtime import available_cores

ROUNDS, BATCH, FOLDS = 6, 10, 8


def curve(untaught, entities):
    """F1 before each round and after the last; and the errors at the start, expected and real."""
    matcher, laws, counts = untaught, NO_LAWS, []
    for _ in range(ROUNDS):
        counts.append(group_counts(groups_at(matcher, 0.5), entities))
        left, right = questions(matcher, BATCH, NO_LAWS[:2])
        laws = Laws(*map(np.append, laws, (left, right, entities[left] == entities[right])))
        matcher = untaught.taught(laws)
    counts.append(group_counts(groups_at(matcher, 0.5), entities))
    expected, (right, found, true) = Outcomes.of_groups(untaught).expected(0.5), counts[0]
    errors = {"expected wrong": expected.wrong, "wrong": found - right}
    errors |= {"expected missed": expected.missed, "missed": true - right}
    return {BATCH * place: f1(*each) for place, each in enumerate(counts)}, errors


def plot(scores, path):
    import matplotlib.pyplot as pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(7, 3.8), layout="constrained")
    scores.T.plot(ax=axes, marker="o", markersize=3, xlabel="Answers", ylabel="Pairwise F1", ylim=(50, 101))
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--plot", type=Path, help="where to draw the curves")
    arguments = parser.parse_args()
    with ProcessPoolExecutor(available_cores()) as pool:
        lessons = list(pool.map(Lesson, *zip(*tables_of(arguments.data, 900), strict=True), chunksize=4))
    scores, errors = {}, {}
    for lesson in lessons:
        kind, _, name = lesson.table.name.partition("/")
        if kind == "dedupe" and lesson.origin == "public":
            seen, shape = (
                [each for each in lessons if (each.number - lesson.number) % FOLDS],
                lesson.learner.shape,
            )
            matcher = Matcher.of(lesson.learner, train(seen, shape) if shape in COURSES else None)
            scores[name], errors[name] = curve(matcher, lesson.table.entities[0])
    scores = pd.DataFrame(scores).T.sort_values(ROUNDS * BATCH, ascending=False)
    print(scores.round(1), "\nThe mean, but for affiliations", sep="\n")
    print(scores.drop("affiliations").mean().round(1).to_frame().T)
    print("\nPairs, with no answers", pd.DataFrame(errors).T.round().astype(int), sep="\n")
    if arguments.plot:
        plot(scores, arguments.plot)


if __name__ == "__main__":
    main()
