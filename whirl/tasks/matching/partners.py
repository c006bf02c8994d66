"""Settles a one-to-one join. The copies of a right row are one candidate, so n take n pairs, not n²."""

import numpy as np

from whirl.columns.arrays import Groups, Ints, best_first, group, offsets_of, run_starts, sort_order
from whirl.columns.column import Column
from whirl.kernels.graphs import match_with_copies
from whirl.tasks.matching.candidates import Pairs
from whirl.tasks.matching.criteria import Criteria


def right_copies(criteria: Criteria) -> Groups:
    """The sets of right rows that no left row can tell apart."""
    right = criteria.right
    keys = [Column(right.column(place).texts).codes for place in set(criteria.right_columns)]
    scores = [] if right.stored is None else [right.stored.scores.view(np.int64)]
    return group([*keys, *scores], right.count)


def settled(candidates: Pairs, tiers: Ints, copies: Groups, left_rows: int) -> Pairs:
    """Best first, then by tier and by row, each left row takes a right row that is still free."""
    keys = [best_first(candidates.scores), tiers, candidates.left]
    order = sort_order(keys)
    runs = np.append(np.flatnonzero(run_starts([key[order] for key in keys])), len(order))
    bounds = offsets_of(np.bincount(copies.labels))
    edges, partners = np.full(left_rows, -1), np.full(left_rows, -1)
    sources, sets = candidates.left[order], copies.labels[candidates.right[order]]
    members = sort_order([copies.labels])
    match_with_copies(runs, sources, sets, members, bounds[:-1].copy(), bounds[1:], edges, partners)
    return candidates.take(order[edges[edges >= 0]])._replace(right=partners[edges >= 0])
