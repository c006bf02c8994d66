from dataclasses import astuple, replace
from itertools import combinations

import numpy as np
import pytest

from tests.linkage.tables import ids_for, table
from whirl import WhirlError
from whirl.linkage.entities.ids import RowIds
from whirl.linkage.review.evaluation import read_entities, read_pairs


def shares(found, true):
    right = len(found & true)
    return [right / len(found) if found else 1, right / len(true), 2 * right / (len(found) + len(true))]


@pytest.mark.parametrize("seed", range(10))
def test_groups_against_counting_by_sets(seed):
    random = np.random.default_rng(seed)
    entities = random.integers(0, 15, 40)
    groups = np.where(random.random(40) < 0.8, entities, random.integers(0, 20, 40))
    listed = random.permutation(40)[:33].tolist()
    truth = read_entities({"id": listed, "entity": entities[listed].tolist()}, ids_for(*range(40))[0])
    sets = [
        {tuple(row for row in listed if of[row] == of[one]) for one in listed} for of in (groups, entities)
    ]
    pairs = [{pair for rows in each for pair in combinations(rows, 2)} for each in sets]
    assert astuple(truth.quality(groups)) == pytest.approx([*shares(*pairs), *shares(*sets), None, None, 7])


@pytest.mark.parametrize("seed", range(10))
def test_pairs_against_counting_by_sets(seed):
    random = np.random.default_rng(seed)
    true = random.integers(0, (12, 5), (15, 2))
    found = np.concatenate([true[:10], random.integers((0, -1), (12, 5), (6, 2))])
    ids = ids_for(*range(12))[0], ids_for(*range(5))[0]
    truth = read_pairs({"left_id": [*true[:, 0].tolist(), 3], "right_id": [*true[:, 1].tolist(), None]}, ids)
    pairs = [{(i, j) for i, j in each.tolist() if j >= 0} for each in (found, true)]
    sets = [{frozenset(pair for pair in each if pair[0] == i) for i, _ in each} for each in pairs]
    assert astuple(truth.quality(*found.T))[:6] == pytest.approx([*shares(*pairs), *shares(*sets)])


def test_the_text():
    ids = RowIds.of(table(ref=list("abcde")), 0)
    truth = read_entities({"ref": list("abcdae"), "entity": ["x", "x ", "x", "y", "x", None]}, ids)
    assert str(replace(truth.quality(np.array([1, 1, 2, 3, 3])), best_threshold=0.25, best_f1=1.0)) == (
        "        precision  recall      F1\n"
        "pairs      100.0%   33.3%   50.0%\n"
        "groups      33.3%   50.0%   40.0%\n"
        "best threshold: 0.25, where the F1 of pairs is 100.0%\n"
        "left out: 1 row with no entity in the truth"
    )


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (
            {"id": ["a", "b", "a"], "entity": [1, 1, 2]},
            'row 3: the id "a" is repeated, .* "2"; row 1 has "1"',
        ),
        ({"id": ["a", "z"], "entity": [1, 1]}, 'row 2: id "z" is not an id'),
        ({"id": ["a"], "cluster": [1]}, "no column `entity`"),
        ({"id": ["a"], "entity": [None]}, "gives no row an entity"),
    ],
)
def test_faults(columns, message):
    with pytest.raises(WhirlError, match=message):
        read_entities(columns, ids_for("a", "b")[0])


def test_answers_are_not_the_truth():
    with pytest.raises(WhirlError, match="--answers"):
        read_pairs({"left_id": ["a"], "right_id": ["b"], "same": ["no"]}, ids_for("a", "b"))
