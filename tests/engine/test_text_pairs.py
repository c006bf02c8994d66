"""Functions of the texts of two rows: their memory must not follow the number of pairs."""

import random
import subprocess
import sys

import numpy as np
import pytest

import whirl
from whirl.columns.column import Column, column_of
from whirl.expressions import patterns, strings
from whirl.support.runtime import Runtime, Tuning, current


@pytest.mark.parametrize("alphabet", ["ab", "aaaaaaab", "aé北\0"])
def test_contains_agrees_with_python(alphabet):
    rng = random.Random(1)
    texts = ["".join(rng.choices(alphabet, k=rng.choice([1, 5, 63, 64, 65, 300]))) for _ in range(60)]
    parts = [text[rng.randrange(len(text)) :][: rng.choice([1, 2, 9, 40, 300])] for text in texts]
    texts[0] = parts[1] = None
    rows, others = np.divmod(np.arange(3600), 60)
    found = patterns.contains(column_of(texts).take(rows), column_of(parts).take(others))
    assert found.tolist() == [None not in (text, part) and part in text for text in texts for part in parts]


def test_contains_is_linear_in_a_repetitive_text():
    """Trying each place in turn would compare 10^12 bytes."""
    part = "a" * 1_000_000 + "ba"
    texts = column_of(["a" * 2_000_000, "a" * 2_000_000 + "ba"])
    assert patterns.contains(texts, column_of([part, part])).tolist() == [False, True]


def test_contains_stops_at_the_deadline():
    run = Runtime()
    with run.active(), pytest.raises(whirl.WhirlError, match="out of time"):
        run._expire()
        patterns.contains(column_of(["a", "b"]), column_of(["a", "c"]))


def test_the_deadline_is_checked_between_portions(monkeypatch):
    calls = []

    def expiring(texts):
        calls.append(len(texts))
        if len(texts):
            current()._expire()
        return Column(texts)

    db = whirl.Database()
    db._tuning = Tuning(batch_rows=1000)
    db.load("T", {"text": [f"{row}" * 100 for row in range(30)]})
    monkeypatch.setattr(strings, "filled", expiring)
    with pytest.raises(whirl.WhirlError, match="out of time"):
        db.query("?- T(a), T(b), matches(concat(a, b), 'x')")
    assert 0 < sum(calls) < 100


BODIES = [
    "contains(a, b)",
    "contains(concat(a, b), 'x')",
    "replace(a, b, '') = 'x'",
    "substr(a, j, 1) = 'x'",
    "coalesce(a, b) = 'x'",
    "i < 0 + j top 1 by length(concat(a, b))",
]


def test_the_texts_of_all_pairs_are_never_held_at_once():
    """Copied for each pair, the long texts are 200 MB. Only a new process starts with a peak of 0."""
    code = f"""
import pyarrow, whirl
db = whirl.Database(threads=1)
db.load("Long", {{"i": range(40), "a": [f"{{row}} words" * 6000 for row in range(40)]}})
db.load("Short", {{"j": range(100), "b": [f"part {{row}}" for row in range(100)]}})
for body in {BODIES!r}:
    db.query("V(i, j) ?- Long(i, a), Short(j, b), " + body)
    print(pyarrow.default_memory_pool().max_memory())
"""
    peaks = subprocess.check_output([sys.executable, "-c", code]).split()
    for body, peak in zip(BODIES, peaks, strict=True):
        assert int(peak) < 70e6, body
