"""How well `whirl evaluate --show mislabeled` finds labels that were corrupted on purpose.

    python benchmarks/mislabeled.py DATA

Of up to 3,000 rows of each set, 5% get a random other label, or the one that their class is most often taken
for. In nlupp, whose texts have several labels, they gain one or lose one.
Figures are percentages, and do not depend on the machine's load.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from whirl.classification.evaluation.evaluation import Evaluation, EvaluationOptions
from whirl.classification.inputs.arguments import read_tables

SETS = {
    "banking77": "intents/banking77/train",
    "clinc150": "intents/clinc150/train",
    "arxiv-physics": "classify/arxiv-physics/labeled",
    "arxiv-astro": "classify/arxiv-astro/labeled",
    "bbc-news": "classify/bbc-news/labeled",
    "business": "classify/business/labeled",
    "nlupp": "intents/nlupp/train",
}
ROWS, CORRUPTED = 3000, 0.05


def evaluated(frame, multi_label=None):
    return Evaluation(
        read_tables({"Labeled": frame}, "text", None), EvaluationOptions(multi_label=multi_label)
    )


def figures(frame, wrong_labels, is_corrupted, multi_label=None):
    """Precision / recall; in brackets, the precision of suspecting every row that is classified wrongly."""
    job = evaluated(frame.assign(label=frame.label.mask(is_corrupted, wrong_labels)), multi_label)
    found, disputed = is_corrupted[job.suspects.rows], ~job.mistakes.outcome.is_right
    texts = np.array(job.mistakes.texts.to_pylist())
    plain = np.isin(texts[disputed], frame.text[is_corrupted]).mean()
    precision = f"{100 * found.mean():.0f}" if len(found) else "-"
    return f"{precision} / {100 * found.sum() / is_corrupted.sum():.0f} ({100 * plain:.0f})"


def one_label(frame, clean, draw):
    numbers, names = pd.factorize(frame.label)
    random = names[(numbers + draw.integers(1, len(names), len(frame))) % len(names)]
    commonest = {label: predicted for label, predicted, *_ in clean.table("confusions")[::-1]}
    return random, frame.label.map(commonest).fillna(pd.Series(random))


def several_labels(frame, clean, draw):
    sets, names = frame.label.str.split(), clean.labeled.names.to_pylist()
    added = [" ".join([*each, draw.choice([name for name in names if name not in each])]) for each in sets]
    dropped = [" ".join(draw.permutation(each)[1:]) or "[]" for each in sets]
    return pd.Series(added), pd.Series(dropped)


def line(data, name, multi_label=None):
    frame = pd.read_csv(next(data.glob(f"{SETS[name]}.csv*")), dtype=str, keep_default_na=False)
    frame = frame[frame.label != ""]
    frame = frame.sample(min(ROWS, len(frame)), random_state=1, ignore_index=True)
    draw, clean = np.random.default_rng(1), evaluated(frame, multi_label)
    wrong = (several_labels if multi_label else one_label)(frame, clean, draw)
    is_corrupted = draw.random(len(frame)) < CORRUPTED
    cells = [
        name,
        f"{len(frame):,}",
        f"{100 * clean.mistakes.outcome.is_right.mean():.0f}",
        len(clean.suspects.rows),
    ]
    cells += [figures(frame, labels, is_corrupted, multi_label) for labels in wrong]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print("| Set | Rows | Accuracy | Listed with none corrupted | A random label | A similar label |")
    print("| --- " * 6 + "|")
    for name in SETS:
        line(data, name, "space" if name == "nlupp" else None)


if __name__ == "__main__":
    main()
