"""Edit scores for probes whose letter counts rule out too few texts.

Many probes pass over a text at once, and find the longest subsequence that each shares with it. That bounds
the score closely, for a small share of what aligning the two costs.
"""

from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Floats, Ints, Singles
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.jit.simd import PROBE_LANES, lowest_bit, subsequences_reaching
from whirl.kernels.search.top_k import PAIRS_SCORED, Heaps, Probes
from whirl.kernels.strings.bit_parallel import Pattern, Utf8, Words, edit_score, set_pattern
from whirl.kernels.strings.count_filter import (
    LEAST_PRIOR,
    SLACK,
    TINY,
    Comparison,
    Letters,
    MarkRanges,
    is_allowed,
    raise_floor,
)

# The probes take turns at aligning this many texts, as they share one pattern.
STRETCH = 2048


class Lanes(NamedTuple):
    """`places[b * PROBE_LANES + l]` has a bit for each character of lane l's probe that ends in the byte b.

    `candidates` has a row of `STRETCH` for each lane, of which `counts` are in use.
    """

    places: Words
    lengths: Singles
    floors: Singles
    candidates: Ints
    counts: Ints


class Swept(NamedTuple):
    """The pairs that one call found. `cursor` has the probe and the entry at which the next goes on."""

    owners: Ints
    entries: Ints
    similarities: Floats
    cursor: Ints


@routine
def _enter(lanes: Lanes, lane: int, texts: Utf8, row: int, is_set: bool) -> None:
    """Put a probe in a lane, or clear it again."""
    length, stop = 0, texts.offsets[row + 1]
    for at in range(texts.offsets[row], stop):
        if at + 1 == stop or texts.data[at + 1] & 0xC0 != 0x80:
            slot, bit = int(texts.data[at]) * PROBE_LANES + lane, np.uint64(1) << np.uint64(length)
            lanes.places[slot] = lanes.places[slot] | bit if is_set else np.uint64(0)
            length += 1
    lanes.lengths[lane] = length


@routine
def _list_candidates(letters: Letters, comparison: Comparison, start: int, stop: int, lanes: Lanes) -> None:
    """Every edit, a swap too, accounts for at most one character of the longer text that is not shared."""
    texts = comparison.texts
    for entry in range(start, stop):
        row = comparison.rows[entry]
        reached = subsequences_reaching(
            lanes.places,
            texts.data,
            texts.offsets[row],
            texts.offsets[row + 1],
            lanes.lengths,
            lanes.floors,
            letters.lengths[entry],
            letters.priors[entry],
        )
        while reached:
            lane = lowest_bit(reached)
            lanes.candidates[lane, lanes.counts[lane]] = entry
            lanes.counts[lane] += 1
            reached &= reached - np.uint64(1)


@kernel
def sweep(
    letters: Letters,
    marks: MarkRanges,
    comparison: Comparison,
    probes: Probes,
    heaps: Heaps,
    pattern: Pattern,
    lanes: Lanes,
    swept: Swept,
) -> int:
    """List pairs until there is no room or no more, and count them. Every probe must fit a pattern."""
    count, queries = 0, comparison.queries
    while swept.cursor[0] < len(probes.rows):
        if heaps.cancelled[0] or count + lanes.candidates.size > len(swept.owners):
            break
        base, width = swept.cursor[0], 1
        first, last = probes.firsts[base], probes.lasts[base]
        while width < min(PROBE_LANES, len(probes.rows) - base) and probes.firsts[base + width] == first:
            width += 1
        for lane in range(PROBE_LANES):
            lanes.counts[lane], lanes.lengths[lane], lanes.floors[lane] = 0, 1, np.inf
        for lane in range(width):
            _enter(lanes, lane, queries, probes.rows[base + lane], True)
            lanes.floors[lane] = max(probes.floors[base + lane], TINY)
        start = max(swept.cursor[1], first)
        # Floors rise fastest at first, so stretches begin short.
        stop = min(start + min(max(start - first, 4 * heaps.k, PROBE_LANES), STRETCH), last)
        _list_candidates(letters, comparison, start, stop, lanes)
        for lane in range(width):
            probe, length = base + lane, int(lanes.lengths[lane])
            _enter(lanes, lane, queries, probes.rows[probe], False)
            set_pattern(pattern, queries, probes.rows[probe], True)
            for at in range(lanes.counts[lane]):
                entry = lanes.candidates[lane, at]
                if not is_allowed(marks, entry, probes, probe):
                    continue
                row, prior = comparison.rows[entry], letters.priors[entry]
                score = edit_score(pattern, length, comparison.texts, row, int(letters.lengths[entry]))
                if score >= heaps.threshold * SLACK and score * prior >= max(probes.floors[probe], TINY):
                    swept.owners[count], swept.entries[count], swept.similarities[count] = probe, entry, score
                    count += 1
                    if score * SLACK >= heaps.threshold and prior > LEAST_PRIOR:
                        raise_floor(probes, probe, heaps, score * prior)
            heaps.work[PAIRS_SCORED] += lanes.counts[lane]
            set_pattern(pattern, queries, probes.rows[probe], False)
        swept.cursor[0], swept.cursor[1] = (base, stop) if stop < last else (base + width, 0)
    return count
