"""`clusters(R, node, group)`: the matcher's clustering, over any scored pairs."""

import numpy as np

from whirl.columns.arrays import group
from whirl.columns.relation import Relation
from whirl.errors import WhirlError, quoted
from whirl.executor.graphs import EdgeList
from whirl.linkage.clustering.constraints import Constraints
from whirl.linkage.clustering.dendrogram import average_linkage, constrained_clustering
from whirl.linkage.tables import Matches, Pairs

# A mean of scores that all equal the threshold may fall short of it in the last digit.
_SLACK = 1 - 1e-8


def clusters(edges: Relation, threshold: float, must: Relation | None, cannot: Relation | None) -> Relation:
    """A node that only `cannot` has gets no row."""
    parts = [edges, *(edges.take(np.arange(0)) if part is None else part for part in (must, cannot))]
    nodes = EdgeList.of(parts)
    count, kinds = len(nodes.rows), np.arange(3).repeat([len(part) for part in parts])
    pairs = Pairs(nodes.ones, nodes.others)
    is_pair = np.minimum(*pairs) >= 0
    is_scored, is_constraint = is_pair & (kinds == 0) & (pairs.ones != pairs.others), is_pair & (kinds > 0)

    constraints = Constraints(pairs.take(is_constraint), kinds[is_constraint] == 1, count, link_only=False)
    if (is_defied := ~constraints.same & (constraints.about(constraints.pairs) == 0)).any():
        ends = nodes.rows[[side[is_defied.argmax()] for side in constraints.pairs]]
        one, other = map(quoted, nodes.ends.take(ends).texts.to_pylist())
        hint = "leave out each node's pair with itself, as `a != b` does" if one == other else None
        raise WhirlError(
            f"{parts[2].name} keeps {one} from {other}, but they must be in one group", hint=hint
        )

    is_barred = is_constraint & (kinds == 2)
    scored = Matches(pairs, np.concatenate([part.scores for part in parts])).take(is_scored | is_barred)
    found = constrained_clustering(scored.distinct(count), count, constraints)
    groups = group([found.groups(threshold * _SLACK)], count)
    shown = max(side[kinds < 2].max(initial=-1) for side in pairs) + 1
    return nodes.grouped(edges.name, groups.firsts[groups.labels][:shown])


def mean_score(between: Relation, possible: int) -> float:
    """A pair that is given twice, in either direction, counts once, with its best score."""
    nodes = EdgeList.of([between])
    _, best = Matches(Pairs(nodes.ones, nodes.others), between.scores).distinct(len(nodes.rows))
    return float(average_linkage(best.sum(keepdims=True), np.array([len(best)]), np.array([possible]))[0])
