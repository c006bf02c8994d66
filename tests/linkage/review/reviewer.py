"""A review of fixed pairs, two at a time, run as the shell runs it."""

import sys
import time
from pathlib import Path

import numpy as np

from whirl.formats.atomic import all_or_none
from whirl.jobs.inputs import Input
from whirl.linkage.entities.ids import ids_of
from whirl.linkage.review.questions import questions_of
from whirl.linkage.review.terminal import review
from whirl.shell.exits import exit_on_fault, exit_on_interrupt

PAIRS = [(0, 1), (1, 2), (0, 2), (3, 4)]
ROWS = {
    "id": ["a", "b", "c", "=d", "e"],
    "name": ["Ann Lee", "Anne Lee", "A. Lee", "東京商事 \x1b[2J [bold]", "東京物産"],
    "city": ["Leeds", "Leeds", None, "word " * 500 + "north", "word " * 500 + "south"],
}


def next_questions(given):
    while len(given) and Path("slow").exists():
        time.sleep(0.01)
    asked = {*zip(given.left, given.right, strict=True), *zip(*given.unsure, strict=True)}
    pairs = np.array([pair for pair in PAIRS if pair not in asked][:2], np.int64).reshape(-1, 2)
    return questions_of(ids, tuple(pairs.T), np.full(len(pairs), 0.5), [])


if __name__ == "__main__":
    with exit_on_interrupt(lambda: None), exit_on_fault(), all_or_none():
        rows = Input.read("Table", ROWS)
        ids = ids_of(rows, rows, "id")
        print("result:", len(review(sys.argv[1], next_questions, ids, sys.argv[2:])))
