"""`components` and `one_to_one`: relations that are made from another's first two columns."""

import numpy as np

from whirl.columns.arrays import Ints, best_first, group, sort_order
from whirl.columns.column import concatenate
from whirl.columns.relation import Relation
from whirl.kernels.relational.graphs import label_components, match_greedily
from whirl.logical.relations import COMPONENT_COLUMNS


def components(edges: Relation) -> Relation:
    """Nodes are numbered in order of appearance, so the least of a component is its first."""
    ends = concatenate(edges.columns[:2])
    appearances = np.arange(len(ends)).reshape(2, -1).T.ravel()
    appearances = appearances[ends.present[appearances]]
    nodes = group([ends.codes[appearances]], len(appearances))
    numbers = np.full(len(ends), -1)
    numbers[appearances] = nodes.labels
    roots = np.arange(len(nodes.firsts))
    label_components(numbers[: len(edges)], numbers[len(edges) :], roots)
    rows = appearances[nodes.firsts]
    return Relation.of(
        edges.name, COMPONENT_COLUMNS, [ends.take(rows), ends.take(rows[roots])], np.ones(len(rows))
    )


def matched_rows(pairs: Relation) -> Ints:
    order = sort_order([best_first(pairs.scores)])
    left, right = (column.codes[order] for column in pairs.columns[:2])
    kept = np.empty(len(order), np.bool_)
    taken = [np.zeros(side.max(initial=0) + 1, np.bool_) for side in (left, right)]
    match_greedily(left, right, taken[0], taken[1], kept)
    return order[kept]


def one_to_one(pairs: Relation) -> Relation:
    return pairs.take(matched_rows(pairs))


BUILT_IN = {"components": components, "one_to_one": one_to_one}
