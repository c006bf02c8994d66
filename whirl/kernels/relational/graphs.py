"""Kernels over lists of edges whose ends are numbered from 0. An end of -1 is missing."""

from typing import NamedTuple

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.kernels.jit.compiler import kernel, routine


@routine
def _root(parents: Ints, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def label_components(sources: Ints, targets: Ints, parents: Ints) -> None:
    """Turn `parents`, at first the identity, into the least node of each node's component."""
    for edge in range(len(sources)):
        if sources[edge] >= 0 and targets[edge] >= 0:
            one, other = _root(parents, sources[edge]), _root(parents, targets[edge])
            parents[max(one, other)] = min(one, other)
    for node in range(len(parents)):
        parents[node] = parents[parents[node]]


@kernel
def match_greedily(sources: Ints, targets: Ints, source_taken: Mask, target_taken: Mask, kept: Mask) -> None:
    """Keep each edge, in order, whose ends are both free."""
    for edge in range(len(sources)):
        source, target = sources[edge], targets[edge]
        kept[edge] = not ((source >= 0 and source_taken[source]) or (target >= 0 and target_taken[target]))
        if kept[edge] and source >= 0:
            source_taken[source] = True
        if kept[edge] and target >= 0:
            target_taken[target] = True


@kernel
def match_with_copies(
    runs: Ints, sources: Ints, sets: Ints, members: Ints, free: Ints, ends: Ints, edges: Ints, partners: Ints
) -> None:
    """`match_greedily`, where an edge leads to all of a set. `members[free[s]:ends[s]]` are left of set s.

    The edges of a run have one source and are equally good, so it takes the least member that any offers.
    Each source gets its edge and that member in `edges` and `partners`, which are at first -1.
    """
    for run in range(len(runs) - 1):
        source = sources[runs[run]]
        if edges[source] >= 0:
            continue
        for edge in range(runs[run], runs[run + 1]):
            place = free[sets[edge]]
            if place < ends[sets[edge]] and (edges[source] < 0 or members[place] < partners[source]):
                edges[source], partners[source] = edge, members[place]
        if edges[source] >= 0:
            free[sets[edges[source]]] += 1


class CannotLink(NamedTuple):
    """The nodes that must stay apart from node n are `nodes[starts[n]:starts[n + 1]]`."""

    starts: Ints
    nodes: Ints


class Chains(NamedTuple):
    """A group is a chain, known by its head. `nexts` is -1 at a tail, and `heights` scores each next link."""

    heads: Ints
    tails: Ints
    sizes: Ints
    nexts: Ints
    heights: Floats


@routine
def _must_stay_apart(chains: Chains, apart: CannotLink, small: int, large: int) -> bool:
    node = small
    while node >= 0:
        for place in range(apart.starts[node], apart.starts[node + 1]):
            if chains.heads[apart.nodes[place]] == large:
                return True
        node = chains.nexts[node]
    return False


@kernel
def line_up(
    ones: Ints, others: Ints, scores: Floats, apart: CannotLink, chains: Chains, places: Ints
) -> None:
    """Join along the edges, which come best first, chains of one node each. Then fill in the `places`."""
    heads, tails, sizes, nexts, heights = chains
    for edge in range(len(ones)):
        small, large = heads[ones[edge]], heads[others[edge]]
        if sizes[small] > sizes[large]:
            small, large = large, small
        if small == large or _must_stay_apart(chains, apart, small, large):
            continue
        nexts[tails[large]], heights[tails[large]] = small, scores[edge]
        tails[large], sizes[large] = tails[small], sizes[large] + sizes[small]
        while small >= 0:
            heads[small], small = large, nexts[small]
    place = 0
    for head in range(len(heads)):
        node = head if heads[head] == head else -1
        while node >= 0:
            places[node], place, node = place, place + 1, nexts[node]
