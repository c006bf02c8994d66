"""Kruskal's method, which obeys cannot-link constraints, and keeps every group in one stretch of a line."""

from typing import NamedTuple

from whirl.columns.arrays import Floats, Ints
from whirl.kernels.compiler import kernel, routine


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
