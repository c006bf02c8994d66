"""Average linkage at every threshold, and its constraints."""

import itertools

import numpy as np
import pytest

from whirl.linkage.clustering import dendrogram
from whirl.linkage.tables import Matches, Pairs


def plain_linkage(probabilities, threshold):
    groups = [[row] for row in range(len(probabilities))]
    while len(groups) > 1:
        one, other = max(
            itertools.combinations(groups, 2), key=lambda two: probabilities[np.ix_(*two)].mean()
        )
        if probabilities[np.ix_(one, other)].mean() < threshold:
            break
        groups = [group for group in groups if group not in (one, other)] + [one + other]
    return {pair for group in groups for pair in itertools.combinations(sorted(group), 2)}


@pytest.mark.parametrize("seed", range(8))
def test_linkage_is_average_linkage_at_every_threshold(seed, monkeypatch):
    monkeypatch.setattr(dendrogram, "_GRAIN", 1e-9)
    matrix = np.triu(np.random.default_rng(seed).uniform(0.2, 1, (14, 14)) ** 2, 1)
    ones, others = np.triu_indices(14, 1)
    linked = dendrogram.cluster(Matches(Pairs(ones, others), matrix[ones, others]), 14)
    for threshold in (0.1, 0.35, 0.5, 0.8):
        groups = linked.groups(threshold)
        for together in (linked.score(ones, others) >= threshold, groups[ones] == groups[others]):
            found = set(zip(ones[together].tolist(), others[together].tolist(), strict=True))
            assert found == plain_linkage(matrix + matrix.T, threshold)


@pytest.mark.parametrize("seed", range(30))
def test_scores_under_constraints_still_make_groups_at_every_threshold(seed):
    draw, count = np.random.default_rng(seed), 14
    every = Pairs(*np.triu_indices(count, 1))
    known, asked = (every.take(np.sort(draw.permutation(len(every.ones))[:size])) for size in (30, 8))
    clans = draw.integers(3, size=count)
    same = clans[asked.ones] == clans[asked.others]
    linkage = dendrogram.cluster(Matches(known, draw.random(30)), count).constrained(asked, same)
    assert linkage.score(*asked).tolist() == same.astype(float).tolist()
    for threshold in (0.05, 0.4, 0.8, 1):
        groups = linkage.groups(threshold)
        assert ((linkage.score(*every) >= threshold) == (groups[every.ones] == groups[every.others])).all()


def test_entities_print():
    matches = Matches(Pairs(np.array([0, 1]), np.array([2, 2])), np.array([0.9, 0.1]))
    lines = str(dendrogram.cluster(matches, 3)).splitlines()
    assert lines == ["record  entity", "0       0", "1       1", "2       0", "3 rows"]
