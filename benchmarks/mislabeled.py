"""How well `whirl evaluate --show mislabeled` finds labels that were corrupted on purpose.

    python benchmarks/mislabeled.py DATA

Of up to 3,000 rows of each set, 5% get a random other label, or the one that their class is most often taken
for. Figures are percentages, and do not depend on the machine's load.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from whirl.tasks.evaluation.evaluation import Evaluation
from whirl.tasks.inputs import Input
from whirl.tasks.learning.tables import Labeled, Texts

SETS = {
    "banking77": "intents/banking77/train",
    "clinc150": "intents/clinc150/train",
    "arxiv-physics": "classify/arxiv-physics/labeled",
    "arxiv-astro": "classify/arxiv-astro/labeled",
    "bbc-news": "classify/bbc-news/labeled",
    "business": "classify/business/labeled",
}
ROWS, CORRUPTED = 3000, 0.05


def evaluated(frame):
    labeled = Labeled(Texts.of(Input.read("Labeled", frame), {}), "label")
    return Evaluation(labeled, None, None, [], [], folds=5, seed=0, words=None, k=30)


def figures(frame, wrong_labels, is_corrupted):
    """Also the precision of suspecting every row that cross-validation gets wrong."""
    job = evaluated(frame.assign(label=frame.label.mask(is_corrupted, wrong_labels)))
    found, disputed = is_corrupted[job.suspects.rows], ~job.mistakes.is_right
    texts = np.array(job.mistakes.texts.to_pylist())
    plain = np.isin(texts[disputed], frame.text[is_corrupted]).mean()
    precision = f"{100 * found.mean():.0f}" if len(found) else "-"
    return f"{precision} / {100 * found.sum() / is_corrupted.sum():.0f} ({100 * plain:.0f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print("| Set | Rows | Accuracy | Listed with none corrupted | A random label | A similar label |")
    print("| --- " * 6 + "|")
    for name, path in SETS.items():
        frame = pd.read_csv(next(data.glob(f"{path}.csv*")), dtype=str, keep_default_na=False)
        frame = frame.sample(min(ROWS, len(frame)), random_state=1, ignore_index=True)
        draw, clean = np.random.default_rng(1), evaluated(frame)
        numbers, names = pd.factorize(frame.label)
        random = names[(numbers + draw.integers(1, len(names), len(frame))) % len(names)]
        commonest = {label: predicted for label, predicted, *_ in clean.table("confusions")[::-1]}
        similar = frame.label.map(commonest).fillna(pd.Series(random))
        is_corrupted = draw.random(len(frame)) < CORRUPTED
        cells = [
            name,
            f"{len(frame):,}",
            f"{100 * clean.mistakes.is_right.mean():.0f}",
            len(clean.suspects.rows),
        ]
        cells += [figures(frame, labels, is_corrupted) for labels in (random, similar)]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
