"""The matcher's accuracy on each public set, with weights that saw no public set of its family.

    pip install -e . -r benchmarks/requirements.txt
    python -m training.train DATA --folds FOLDS
    python -m benchmarks.accuracy DATA FOLDS [--answers] [--meaning] [--only NAME...]

Figures are pairwise and in percent, at the default threshold, with every column left in.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from training.examples import Exercise, schema_of
from training.labelled import f1, group_counts, pair_counts
from training.public import public_names, public_set
from whirl.linkage.clustering.constraints import NO_LABELS, Labels
from whirl.linkage.matcher import fit
from whirl.linkage.review.active_learning import questions
from whirl.similarity.meaning.hub import DEFAULT_MODEL

THRESHOLD, NEAR, AT_ONCE, ANSWERS = 0.5, (0.85, 0.95), 10, (10, 30, 60)


def best_partners(matcher):
    left, right = (
        pd.DataFrame({f"{side} record": of_rows, side: np.arange(len(of_rows))})
        for of_rows, side in zip(matcher.records.of_rows, ("left", "right"), strict=True)
    )
    (ones, others), scores = matcher.nodes.by_side(matcher.matches.pairs), matcher.matches.probabilities
    pairs = pd.DataFrame({"left record": ones, "right record": others, "score": scores})
    pairs = left.merge(pairs).merge(right.drop_duplicates("right record"))
    return pairs.sort_values(["score", "right"], ascending=[False, True]).drop_duplicates("left")


def figures_of(table, matcher):
    if table.right is None:
        pairs = matcher.matches.pairs
        rows, scores = Exercise(table, matcher.records).rows_of(pairs), matcher.dendrogram.score(*pairs)
        counts = group_counts(matcher.groups(THRESHOLD), table.entities[0])
    else:
        best = best_partners(matcher)
        rows, scores = (best.left.to_numpy(), best.right.to_numpy()), best.score.to_numpy()
        counts = pair_counts(*(side[scores >= THRESHOLD] for side in rows), table)
    is_near = (scores >= NEAR[0]) & (scores < NEAR[1]) & table.known(*rows)
    return {
        "F1": f1(*counts),
        "precision": 100 * counts.right / max(counts.found, 1),
        "recall": 100 * counts.right / max(counts.true, 1),
        "right near 0.9": 100 * table.same(*rows)[is_near].mean() if is_near.sum() >= 10 else np.nan,
    }


def with_answers(table, unlabelled):
    """The F1 of a dedupe as the truth answers its questions."""
    [entities], matcher, labels, found = table.entities, unlabelled, NO_LABELS, {}
    for answered in range(AT_ONCE, ANSWERS[-1] + 1, AT_ONCE):
        left, right = questions(matcher, AT_ONCE, NO_LABELS[:2])
        labels = Labels(*map(np.append, labels, (left, right, entities[left] == entities[right])))
        matcher = unlabelled.with_labels(labels)
        if answered in ANSWERS:
            found[f"{answered} answers"] = f1(*group_counts(matcher.groups(THRESHOLD), entities))
    return found


def measured(arguments, name):
    table = public_set(arguments.data, name)
    meaning = DEFAULT_MODEL if arguments.meaning else None
    matcher = fit(
        schema_of(table).without_unrelated().stack(),
        meaning=meaning,
        weights=arguments.folds / f"{table.family}.npz",
    )
    more = with_answers(table, matcher) if arguments.answers and table.right is None else {}
    return {"set": name, "family": table.family, **figures_of(table, matcher), **more}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("folds", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="sets whose names hold any of these")
    parser.add_argument("--answers", action="store_true", help="also after answers, for the sets to dedupe")
    parser.add_argument("--meaning", action="store_true")
    arguments = parser.parse_args()
    names = [name for name in public_names(arguments.data) if any(part in name for part in arguments.only)]
    figures = pd.DataFrame(map(partial(measured, arguments), names)).set_index("set")
    folders = figures.index.str.split("/").str[0]
    for table in (figures, *(figures.groupby(by).mean(numeric_only=True) for by in (folders, "family"))):
        print(table.round(1).to_string(na_rep=""), end="\n\n")


if __name__ == "__main__":
    main()
