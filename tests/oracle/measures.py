"""The measures that need no statistics, straight from their definitions."""

import math
import random
from datetime import timedelta
from fractions import Fraction
from functools import cache

import numpy as np

from tests.oracle.scores import ALMOST_ONE, rounded
from tests.oracle.values import as_date, as_text, exact
from whirl.similarity.folding import normalise


def _folded(value):
    return " ".join(normalise(as_text(value)).split())


def edit(left, right):
    a, b = _folded(left), _folded(right)
    if not a or not b:
        return 0.0
    cost = {}
    for i in range(len(a) + 1):
        for j in range(len(b) + 1):
            if not i or not j:
                cost[i, j] = i + j
                continue
            cost[i, j] = min(
                cost[i - 1, j] + 1, cost[i, j - 1] + 1, cost[i - 1, j - 1] + (a[i - 1] != b[j - 1])
            )
            if i > 1 and j > 1 and a[i - 1] == b[j - 2] and a[i - 2] == b[j - 1]:
                cost[i, j] = min(cost[i, j], cost[i - 2, j - 2] + 1)
    return rounded(1 - cost[len(a), len(b)] / max(len(a), len(b)))


def jaro(left, right):
    a, b = _folded(left), _folded(right)
    reach, partners = max(max(len(a), len(b)) // 2 - 1, 0), []
    for i, letter in enumerate(a):
        free = [j for j in range(len(b)) if abs(i - j) <= reach and b[j] == letter and j not in partners]
        partners += free[:1]
    if not (matches := len(partners)):
        return 0.0
    swaps = sum(b[j] != b[place] for j, place in zip(partners, sorted(partners), strict=True)) // 2
    score = (Fraction(matches, len(a)) + Fraction(matches, len(b)) + Fraction(matches - swaps, matches)) / 3
    prefix = max(length for length in range(min(4, len(a), len(b)) + 1) if a[:length] == b[:length])
    return rounded(float(score + prefix * (1 - score) / 10 if score > Fraction(7, 10) else score))


def near(left, right, distance):
    amount, _, unit = str(distance).replace("%", " %").partition(" ")
    if unit in ("", "%"):
        a, b = exact(left), exact(right)
        gap, reach = abs(a - b), Fraction(amount) * (max(abs(a), abs(b)) / 100 if unit else 1)
    else:
        gap, reach = abs(as_date(left) - as_date(right)), timedelta(**{unit.rstrip("s") + "s": float(amount)})
    return min(rounded(float(1 - gap / reach)), ALMOST_ONE) if gap else 1.0


def scatter(texts):
    """A cheap encoder: the sum of a random vector for each word, so that many texts tie."""
    return [
        [
            sum(random.Random(f"{word} {axis}").randint(-4, 6) for word in text.lower().split()) + 0.5
            for axis in range(7)
        ]
        for text in texts
    ]


@cache
def _unit(text):
    [vector] = scatter([text])
    return [float(np.float32(number / math.sqrt(_dot(vector, vector)))) for number in vector]


def meaning(left, right):
    a, b = _unit(as_text(left)), _unit(as_text(right))
    product = _dot(a, b)
    return rounded(product / math.sqrt(_dot(a, a) * _dot(b, b))) if product > 0 else 0.0


def _dot(a, b):
    return math.fsum(x * y for x, y in zip(a, b, strict=True))


class Plain:
    """One of them, as a space."""

    NAMES = ("edit", "jaro", "near", "meaning")

    def __init__(self, options):
        self.options = options

    def score(self, left, right, weight=None):
        if left is None or right is None:
            return 0.0 if weight is None else rounded(1 - weight / 2)
        if "meaning" in self.options:
            score = meaning(left, right)
        elif "near" in self.options:
            score = near(left, right, self.options["near"])
        else:
            score = (edit if "edit" in self.options else jaro)(left, right)
        return score if weight is None else rounded(1 - weight + weight * score)
