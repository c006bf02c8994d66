"""Time and memory of `whirl classify`: 100,000 test rows, 10,000 training rows and 100,000 background texts.

    python benchmarks/classification_scale.py DATA/topics/20newsgroups/docs.csv.gz [METHOD ...]

The rows are seeded stretches of the documents: 8 words with the document's label, and 50 words of other
documents for the background. Times are given as ratios to that of `nn`.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd


def stretches(documents, count, length, chance):
    rows = [(text.split(), label) for text, label in zip(documents.text, documents.label, strict=True)]
    for words, label in chance.choices([row for row in rows if len(row[0]) >= length], k=count):
        start = chance.randrange(len(words) - length + 1)
        yield " ".join(words[start : start + length]), label


def write_files(path, folder):
    documents, chance = pd.read_csv(path, dtype=str, keep_default_na=False), random.Random(0)
    for part, (name, count, length) in enumerate(
        [("train", 10**4, 8), ("test", 10**5, 8), ("notes", 10**5, 50)]
    ):
        rows = stretches(documents[part::3], count, length, chance)
        pd.DataFrame(rows, columns=["text", "label"]).to_csv(folder / f"{name}.csv", index=False)


def measure(method, folder):
    """Seconds, peak gigabytes and accuracy."""
    arguments = f"classify train.csv test.csv --background notes.csv --method {method} -q -o out.csv"
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "whirl", *arguments.split()], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit(f"{method} failed")
    found = pd.read_csv(folder / "out.csv")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return seconds, peak, 100 * (found.predicted == found.label).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("documents", type=Path)
    parser.add_argument("methods", nargs="*", default=["dis", "auto"])
    arguments = parser.parse_args()
    print("| Method | Time, in units of nn's | Peak GB | Accuracy |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        write_files(arguments.documents, Path(name))
        unit = None
        for method in ["nn", *arguments.methods]:
            seconds, peak, accuracy = measure(method, Path(name))
            unit = unit or seconds
            print(f"| {method} | {seconds / unit:.1f} | {peak:.2f} | {accuracy:.1f} |", flush=True)


if __name__ == "__main__":
    main()
