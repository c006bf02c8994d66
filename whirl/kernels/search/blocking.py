"""Finds the records that share the most with each probe, reading a bounded number of postings for it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.jit.simd import prefetch
from whirl.kernels.search.scores import first_at_least

Numbers = NDArray[np.int32]
Hashes = NDArray[np.uint64]

_FEWEST_SLOTS, _AHEAD = 2000, 8
# Once its budget is spent, a probe reads so many postings round its own, in so many more lists.
_NEIGHBOURS, _FURTHER_LISTS = 5, 16
# So many postings of a list are fetched ahead, and so many fill a line of the cache.
_FETCHED, _LINE = 64, 16


class Sparse(NamedTuple):
    """Row r holds `columns[starts[r]:starts[r + 1]]`, ascending, with their `weights`."""

    starts: Ints
    columns: Numbers
    weights: NDArray[np.float32]


class Probes(NamedTuple):
    """Probe p has `terms[starts[p]:starts[p + 1]]`, rarest first. Each is a term and a place in `weights`.

    If the probes `are_indexed`, those are the places of their own postings.
    """

    starts: Ints
    terms: NDArray[np.uint32]
    weights: NDArray[np.float32]
    are_indexed: bool = False


class Sums(NamedTuple):
    """A hash table from records to scores, in which a free slot has the score 0. It lists those `touched`."""

    records: Numbers
    scores: NDArray[np.float32]
    touched: Numbers

    @classmethod
    def new(cls, count: int, budget: int) -> "Sums":
        """For so many records. It is at most half full, or has a slot for each."""
        most = budget + _NEIGHBOURS * (_FURTHER_LISTS + 1)
        size = 1 << min(count, max(2 * most, _FEWEST_SLOTS)).bit_length()
        touched = np.empty(min(count, most) + 1, np.int32)
        return cls(np.zeros(size, np.int32), np.zeros(size, np.float32), touched)


@kernel
def add_keys(codes: Ints, hashes: Hashes, words: Hashes, is_given: Mask) -> None:
    """Add the hash of each record's value to its word. A hash of 0 is no value."""
    for record in range(len(codes)):
        prefetch(hashes, codes[min(record + 2 * _AHEAD, len(codes) - 1)])
        words[record] += hashes[codes[record]]
        is_given[record] &= hashes[codes[record]] != 0


@kernel
def pack_holders(words: Hashes, is_given: Mask, bits: int) -> int:
    """Close up the words that are given, each with its record in its lowest `bits`. Return their number."""
    count, shift = 0, np.uint64(bits)
    for record in range(len(words)):
        words[np.uint64(count)] = words[record] >> shift << shift | np.uint64(record)
        count += is_given[record]
    return count


@kernel
def unpack_holders(words: Hashes, bits: int, lists: Sparse) -> int:
    """Of sorted words: list the records of each hash, and close up the hashes. Return their number."""
    count, shift, last = 0, np.uint64(bits), ~np.uint64(0)
    for place in range(len(words)):
        hash = words[place] >> shift
        lists.columns[place], lists.starts[np.uint64(count)] = words[place] ^ hash << shift, place
        words[np.uint64(count)] = hash << shift
        count, last = count + (hash != last), hash
    lists.starts[count] = len(words)
    return count


@kernel
def keep_shared(lists: Sparse, frequencies: Ints, count: int, squares: Floats) -> int:
    """Weigh each list by its term's IDF among so many records, and close up those of several records.

    It returns their number. If there are `squares`, each record's gain those of all its weights.
    """
    kept, filled, start, of_one = 0, 0, 0, np.float32(math.log(count + 2))
    for term, frequency in enumerate(frequencies):
        idf = np.float32(math.log((count + 2) / frequency)) if frequency > 1 else of_one
        end = lists.starts[term + 1]
        for at in range(np.uint64(start), np.uint64(end)):
            record, weight = lists.columns[at], lists.weights[at] * idf
            if len(squares):
                squares[np.uint64(record)] += weight * weight
            lists.columns[np.uint64(filled)], lists.weights[np.uint64(filled)] = record, weight
            filled += frequency > 1
        kept, start = kept + (frequency > 1), end
        lists.starts[kept] = filled
    return kept


@kernel
def count_terms(records: Numbers, first: int, counts: Ints) -> None:
    """How often each of the records from `first` occurs. `counts` has one more place, for all others."""
    for record in records:
        counts[min(np.uint64(record - first), np.uint64(len(counts) - 1))] += 1


@kernel
def list_terms(
    postings: Sparse, order: Numbers, first: int, cursors: Ints, terms: NDArray[np.uint32]
) -> None:
    """Write the `terms` of the records from `first`, in this `order`, each at its record's cursor."""
    for place in range(len(order)):
        if place + 3 * _AHEAD < len(order):
            prefetch(postings.starts, order[place + 3 * _AHEAD])
            prefetch(postings.columns, postings.starts[order[place + 2 * _AHEAD]])
        term = order[place]
        end = postings.starts[term + 1]
        for at in range(first_at_least(postings.columns, postings.starts[term], end, first), end):
            probe = np.uint64(postings.columns[np.uint64(at)] - first)
            if probe >= np.uint64(len(cursors)):
                break
            cursor = np.uint64(cursors[probe])
            terms[cursor, 0], terms[cursor, 1] = term, at
            cursors[probe] += 1


@routine
def _window(probes: Probes, postings: Sparse, at: int, left: int) -> tuple[int, int]:
    """A term's postings, or as many as are `left` to read: the first, or those round the probe's own."""
    term = probes.terms[at, 0]
    first, end = postings.starts[term], postings.starts[term + 1]
    size = min(max(left, _NEIGHBOURS * probes.are_indexed), end - first)
    start = min(max(int(np.int64(probes.terms[at, 1])) * probes.are_indexed - size // 2, first), end - size)
    return start, start + size


@routine
def _fetch_ahead(probes: Probes, postings: Sparse, later: int, next: int, left: int) -> None:
    """Most lists are short, so finding one costs more than reading it."""
    for at in range(probes.starts[later], probes.starts[later + 1]):
        prefetch(postings.starts, np.int64(probes.terms[at, 0]))
    for at in range(probes.starts[next], probes.starts[next + 1]):
        term = probes.terms[at, 0]
        size = postings.starts[term + 1] - postings.starts[term]
        left = left if size <= left else 0
        start, end = _window(probes, postings, at, left)
        prefetch(postings.columns, end - 1)
        prefetch(postings.weights, end - 1)
        for posting in range(start, min(end, start + _FETCHED), _LINE):
            prefetch(postings.columns, posting)
            prefetch(postings.weights, posting)
        left = max(left - size, 0)


@kernel
def nominate(
    probes: Probes,
    rows: Ints,
    selves: Ints,
    postings: Sparse,
    budget: int,
    sums: Sums,
    best: NDArray[np.int32],
    scores: NDArray[np.float32],
) -> None:
    """Fill a row of `best` and of `scores`, which start at zero, for each of `rows`.

    None finds itself: the record that it has in `selves`, or -1. Terms are read from rare to frequent, until
    the budget is spent. The records of a large group have no rare term in common, but they are each other's
    neighbours in list after list. So a probe that is indexed goes on with those.
    """
    width, mask = best.shape[1], np.uint64(len(sums.scores) - 1)
    for place in range(len(rows)):
        row, left, further, count = rows[place], budget, _FURTHER_LISTS * probes.are_indexed, 0
        if place + 2 < len(rows):
            _fetch_ahead(probes, postings, rows[place + 2], rows[place + 1], budget)
        for at in range(probes.starts[row], probes.starts[row + 1]):
            term, weight = probes.terms[at, 0], probes.weights[probes.terms[at, 1]]
            if postings.starts[term + 1] - postings.starts[term] > left and (count > width or not left):
                if not further:
                    break
                left, further = 0, further - 1
            start, end = _window(probes, postings, at, left)
            for posting in range(np.uint64(start), np.uint64(end)):
                record = postings.columns[posting]
                home = np.uint64(record) & mask
                while (sums.records[home] != record) & (sums.scores[home] != 0):
                    home = (home + np.uint64(1)) & mask
                before = sums.scores[home]
                sums.records[home], sums.touched[np.uint64(count)] = record, home
                sums.scores[home] = before + weight * postings.weights[posting]
                count += before == 0
            left = max(left - (end - start), 0)
        least = np.float32(0)
        for touched in sums.touched[:count]:
            home = np.uint64(touched)
            record, score, sums.scores[home] = sums.records[home], sums.scores[home], 0
            if score > least and record != selves[place]:
                slot = width - 1
                while slot and scores[place, slot - 1] < score:
                    scores[place, slot], best[place, slot] = scores[place, slot - 1], best[place, slot - 1]
                    slot -= 1
                scores[place, slot], best[place, slot] = score, record
                least = scores[place, width - 1]


@kernel
def share_neighbours(links: Sparse, ones: Ints, others: Ints, found: NDArray[np.float32]) -> None:
    """For each pair of rows: their product, and the strongest way from one to the other through a third."""
    for pair in range(len(ones)):
        i, j = links.starts[ones[pair]], links.starts[others[pair]]
        product = strongest = 0.0
        while i < links.starts[ones[pair] + 1] and j < links.starts[others[pair] + 1]:
            mine, theirs = links.columns[i], links.columns[j]
            if mine == theirs:
                product += links.weights[i] * links.weights[j]
                strongest = max(strongest, min(links.weights[i], links.weights[j]))
            i += mine <= theirs
            j += theirs <= mine
        found[0, pair], found[1, pair] = product, strongest
