"""WHIRL's accuracy beside the figures that its papers published.

    python benchmarks/published.py DATA

DATA/cohen-hirsh/SET holds `train` and `test` (id, text, label). DATA/joins/SET holds `left` and `right`
(id, name) and `matches` (left_id, right_id). Files are .csv or .csv.gz.
"""

import argparse
from pathlib import Path

import whirl

# Cohen and Hirsh, KDD 1998.
ACCURACY = {"hoovers": 32.9, "netvet": 68.1, "books": 61.4}
# Cohen's figures for joining names.
AVERAGE_PRECISION = {"business": 84.9, "animals": 95.2, "parks": 95.7, "birds": 99.1}

NEAREST_NEIGHBOURS = """
Result(i, label) ?- Train(id: j, text: y, label: label) ∧ Test(id: i, text: x) ∧ x ~ y top 30 per i.
Best(i, label) ?- Result(i, label) top 1 per i.
Size(label, n: count()) ?- Train(label: label).
Majority(label) ?- Size(label, n) top 1 by n.
Guess(i, label) ?- Best(i, label).
Guess(i, label) ?- Test(id: i) ∧ not Best(i, _) ∧ Majority(label).
Right(count()) ?- Guess(i, label) ∧ Test(id: i, label: label).
"""
BEST_PAIRS = "Pairs(i, j) ?- Left(id: i, name: a) ∧ Right(id: j, name: b) ∧ a ~ b top 1000"


def loaded(folder, *names):
    db = whirl.Database()
    for name in names:
        db.load(name, next(folder.glob(f"{name.lower()}.csv*")))
    return db


def accuracy(folder):
    db = loaded(folder, "Train", "Test")
    return 100 * db.query(NEAREST_NEIGHBOURS)[0][0] / db.relations["Test"].rows


def average_precision(folder):
    """The mean of the precision at each true pair among the 1,000 best."""
    db = loaded(folder, "Left", "Right", "Matches")
    true = {row[:2] for row in db.query("?- Matches(left_id: i, right_id: j)")}
    ranks = [rank for rank, row in enumerate(db.query(BEST_PAIRS), 1) if row[:2] in true]
    return 100 * sum(found / rank for found, rank in enumerate(ranks, 1)) / len(ranks)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print("| Measure | Set | WHIRL | Published |\n| --- | --- | --- | --- |")
    for name, published in ACCURACY.items():
        print(f"| Accuracy | {name} | {accuracy(data / 'cohen-hirsh' / name):.1f} | {published} |")
    for name, published in AVERAGE_PRECISION.items():
        print(
            f"| Average precision | {name} | {average_precision(data / 'joins' / name):.1f} | {published} |"
        )


if __name__ == "__main__":
    main()
