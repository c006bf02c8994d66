"""Every merge of a table's groups, with the pairs of rows that it makes."""

from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Floats, Ints, offsets_of
from whirl.similarity.learned.matcher import Matcher


class Merges(NamedTuple):
    """Each has a score, makes so many `pairs` of rows, and leaves so many groups `fewer`."""

    scores: Floats
    pairs: Floats
    fewer: Ints


def merges_of(matcher: Matcher) -> Merges:
    linkage, of_rows = matcher.linkage, matcher.nodes.of_rows[0]
    sizes = np.bincount(of_rows[of_rows >= 0], minlength=len(matcher.nodes))
    lined = np.empty_like(sizes)
    lined[linkage.places] = sizes
    before, seams = offsets_of(lined).astype(np.float64), np.flatnonzero(linkage.seams[0])
    scores, first, last = linkage.seams[0][seams], seams, seams + 1
    # Each side reaches as far as the next weaker seam. Of equal seams, the earlier is taken to be the weaker.
    for level in reversed(range(len(linkage.seams))):
        step, least = 2**level, linkage.seams[level]
        first = first - step * ((first >= step) & (least[(first - step).clip(0)] > scores))
        last = last + step * (least[last] >= scores)
    pairs = (before[seams + 1] - before[first]) * (before[last + 1] - before[seams + 1])
    copied = np.flatnonzero(sizes > 1)
    return Merges(
        np.append(scores, matcher.copies[copied]),
        np.append(pairs, sizes[copied] * (sizes[copied] - 1) / 2),
        np.append(np.ones(len(seams), np.int64), sizes[copied] - 1),
    )


def groups_at(matcher: Matcher, threshold: float) -> Ints:
    """A label for each row."""
    of_rows = matcher.nodes.of_rows[0]
    is_grouped = np.append(matcher.copies >= threshold, False)[of_rows]
    labels = np.append(matcher.linkage.groups(threshold), 0)[of_rows]
    return np.where(is_grouped, labels, len(matcher.nodes) + np.arange(len(of_rows)))
