"""`components`, `clusters` and `one_to_one`: relations that are made from another's first two columns."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Ints, best_first, group, sort_order
from whirl.columns.column import Column, concatenate
from whirl.columns.relation import Relation
from whirl.kernels.relational.graphs import label_components, match_greedily
from whirl.logical.plan import Table
from whirl.logical.relations import COMPONENT_COLUMNS

# Linkage stands on the engine, and lends it this as it lends `~[learned]`.
_CLUSTERING = "whirl.linkage.clustering.literal"


class EdgeList(NamedTuple):
    """The values in some pairs, numbered in order of appearance. Node n first stands at `ends[rows[n]]`.

    Each pair has the nodes `ones` and `others`, or -1 for a missing value.
    """

    ends: Column
    rows: Ints
    ones: Ints
    others: Ints

    @classmethod
    def of(cls, relations: Sequence[Relation]) -> "EdgeList":
        ends = concatenate([pairs.columns[side] for side in (0, 1) for pairs in relations])
        appearances = np.arange(len(ends)).reshape(2, -1).T.ravel()
        appearances = appearances[ends.present[appearances]]
        nodes = group([ends.codes[appearances]], len(appearances))
        numbers = np.full(len(ends), -1)
        numbers[appearances] = nodes.labels
        return cls(ends, appearances[nodes.firsts], *np.split(numbers, 2))

    def grouped(self, name: str, roots: Ints) -> Relation:
        """The first few nodes, each beside the one that names its group."""
        columns = [self.ends.take(self.rows[: len(roots)]), self.ends.take(self.rows[roots])]
        return Relation.of(name, COMPONENT_COLUMNS, columns, np.ones(len(roots)))


def derived(table: Table, relations: Callable[[str], Relation]) -> Relation:
    """What the table's built-in makes of its relation."""
    pairs = relations(table.name)
    if table.clustering is None:
        make = components if table.via == "components" else one_to_one
        return pairs.memo.get(table.via, lambda: make(pairs))
    threshold, *names = table.clustering
    links = [None if name is None else relations(name) for name in names]
    key = (
        threshold,
        *(None if own is None else (own.columns[0].serial, own.columns[1].serial) for own in links),
    )
    clusters = import_module(_CLUSTERING).clusters
    found: Relation = pairs.memo.get(key, lambda: clusters(pairs, threshold, *links))
    return found


def components(edges: Relation) -> Relation:
    """The least node of a component is its first."""
    nodes = EdgeList.of([edges])
    roots = np.arange(len(nodes.rows))
    label_components(nodes.ones, nodes.others, roots)
    return nodes.grouped(edges.name, roots)


def groups_of_ends(pairs: Relation, grouped: Relation) -> tuple[Ints, Ints]:
    """For each end of each pair: the row of `grouped` that names its group, or -1."""
    nodes, roots = grouped.columns
    codes = concatenate([nodes, roots, *pairs.columns[:2]]).codes
    of_nodes, of_roots, ends = np.split(codes, [len(nodes), 2 * len(nodes)])
    # A missing end has the code -1, and finds the spare last place.
    rows = np.full(codes.max(initial=0) + 2, -1)
    rows[of_nodes] = np.arange(len(nodes))
    rows[of_nodes] = rows[of_roots]
    ones, others = np.split(rows[ends], 2)
    return ones, others


def pairs_between(pairs: Relation, grouped: Relation, one: int, other: int) -> Ints:
    """The rows, best first, that join the groups which these two rows of `grouped` name."""
    ones, others = groups_of_ends(pairs, grouped)
    rows = np.flatnonzero(((ones == one) & (others == other)) | ((ones == other) & (others == one)))
    return rows[sort_order([best_first(pairs.scores[rows])])]


def mean_score(pairs: Relation, possible: int) -> float:
    """As `clusters` takes it, of the pairs between two groups that could have so many."""
    mean: float = import_module(_CLUSTERING).mean_score(pairs, possible)
    return mean


def matched_rows(pairs: Relation) -> Ints:
    order = sort_order([best_first(pairs.scores)])
    left, right = (column.codes[order] for column in pairs.columns[:2])
    kept = np.empty(len(order), np.bool_)
    taken = [np.zeros(side.max(initial=0) + 1, np.bool_) for side in (left, right)]
    match_greedily(left, right, taken[0], taken[1], kept)
    return order[kept]


def one_to_one(pairs: Relation) -> Relation:
    return pairs.take(matched_rows(pairs))
