"""Nominates texts for an edit or Jaro score. Neither can exceed what the letters in common allow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Bytes, Floats, Ints, Mask, Singles
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.search.top_k import PAIRS_SCORED, Entries, Heaps, Probes, floor_of, push
from whirl.kernels.strings.bit_parallel import Pattern, Utf8, edit_score, jaro_score, set_pattern

KINDS = 64
BLOCK = 2048
# A count is a byte, so a longer probe has no bound.
LONGEST = 255
# Bounds are in float32.
SLACK = 1 - 1e-5
TINY = 1e-30
# A prior is raised to this, so that it does not vanish from a bound. Such an entry can set no floor.
LEAST_PRIOR = np.float32(1e-20)
# The second is for a probe that no pattern can hold.
GAVE_UP, UNFIT = -1, -2

_STRETCH = 32
# By the last byte of a character. ASCII letters, digits and the space each have a kind to themselves.
_KIND_OF = (37 + np.arange(256) % 27).astype(np.uint8)
_KIND_OF[list(b"abcdefghijklmnopqrstuvwxyz0123456789 ")] = np.arange(37)


class Letters(NamedTuple):
    """For each entry: how many letters of each kind it has, its length, and the kinds of its first four."""

    counts: Bytes
    lengths: Singles
    prefixes: NDArray[np.uint32]
    priors: Singles


class MarkRanges(NamedTuple):
    """The extremes of each entry's marks."""

    least: Ints
    greatest: Ints


class FilterScratch(NamedTuple):
    counts: Bytes
    common: Bytes
    bounds: Singles
    reaching: Ints
    pattern: Pattern


class Nominees(NamedTuple):
    """Probe p has `counts[p]` of them, or else gave up, which `GAVE_UP` or `UNFIT` marks.

    It gives up if they would be over `budgets[p]`, or if it must align more than `shares[p]` of the entries.
    An aligned edit score is exact, so it is kept in `similarities`, and may fill `room`. The rest are NaN.
    """

    budgets: Ints
    shares: Floats
    room: int
    counts: Ints
    entries: Ints
    worths: Singles
    similarities: Floats


class Comparison(NamedTuple):
    """Entry e has the text `rows[e]`."""

    texts: Utf8
    rows: Ints
    queries: Utf8
    is_jaro: bool


@kernel
def find_odd(texts: Utf8, is_odd: Mask) -> None:
    """Mark the texts that have a backtick, anything but printable ASCII, or a space that parts no words."""
    for row in range(len(is_odd)):
        odd, after_space = False, True
        for at in range(texts.offsets[row], texts.offsets[row + 1]):
            byte = texts.data[np.uint64(at)]
            odd |= (byte < 0x20) | (byte > 0x7E) | (byte == 0x60) | (after_space & (byte == 0x20))
            after_space = byte == 0x20
        is_odd[row] = odd | after_space


@routine
def _count(texts: Utf8, row: int, counts: Bytes) -> tuple[int, int]:
    """Add up a text's letters by kind. Returns its length and its prefix."""
    length, prefix, stop = 0, 0, texts.offsets[row + 1]
    for at in range(texts.offsets[row], stop):
        byte = texts.data[np.uint64(at)]
        if byte < 0x80 or at + 1 == stop or texts.data[at + 1] & 0xC0 != 0x80:
            kind = _KIND_OF[byte]
            counts[kind] += counts[kind] < LONGEST
            if length < 4:
                prefix |= (int(kind) + 1) << (8 * length)
            length += 1
    return length, prefix


@kernel
def count_letters(texts: Utf8, rows: Ints, letters: Letters) -> None:
    for entry in range(len(rows)):
        letters.lengths[entry], letters.prefixes[entry] = _count(texts, rows[entry], letters.counts[:, entry])


@routine
def _bound(
    letters: Letters, start: int, stop: int, length: int, prefix: int, is_jaro: bool, scratch: FilterScratch
) -> int:
    """Fill `bounds` with the most that each entry can be worth, and count them. Every loop is vectorised."""
    common, bounds = scratch.common[: stop - start], scratch.bounds[: stop - start]
    for at in range(len(common)):
        common[at] = 0
    for kind in range(KINDS):
        own = scratch.counts[kind]
        if own:
            counts = letters.counts[kind][start:stop]
            for at in range(len(common)):
                common[at] += min(counts[at], own)
    lengths, priors, prefixes = (
        letters.lengths[start:stop],
        letters.priors[start:stop],
        letters.prefixes[start:stop],
    )
    mine, one, tenth, third = np.float32(length), np.float32(1), np.float32(0.1), np.float32(1 / 3)
    if not is_jaro:
        for at in range(len(common)):
            bounds[at] = np.float32(common[at]) / max(mine, lengths[at]) * priors[at]
        return len(bounds)
    for at in range(len(common)):
        jaro = (np.float32(common[at]) * (mine + lengths[at]) / (mine * lengths[at]) + one) * third
        differs = np.uint32(prefixes[at] ^ np.uint32(prefix))
        shared = np.float32(np.uint8(differs) == 0) + np.float32(np.uint16(differs) == 0)
        shared += np.float32(np.uint32(differs << np.uint32(8)) == 0) + np.float32(differs == 0)
        bounds[at] = (jaro + shared * tenth * (one - jaro)) * priors[at]
    return len(bounds)


@routine
def _next_reaching(bounds: Singles, at: int, floor: float) -> int:
    """The first place from `at` on that reaches the floor, or else the end. Most stretches have none."""
    rounded_floor = np.float32(max(floor, TINY))
    while at < len(bounds):
        stretch = bounds[at : at + _STRETCH]
        reached = False
        if len(stretch) == _STRETCH:
            for place in range(_STRETCH):
                reached |= stretch[place] >= rounded_floor
        if reached or len(stretch) < _STRETCH:
            for place in range(len(stretch)):
                if stretch[place] >= rounded_floor:
                    return at + place
        at += _STRETCH
    return len(bounds)


@routine
def _list_reaching(bounds: Singles, floor: float, scratch: FilterScratch) -> int:
    """List the places that reach the floor, and count them. No branch depends on a single place."""
    rounded_floor, count = np.float32(max(floor, TINY)), 0
    at = _next_reaching(bounds, 0, floor)
    while at < len(bounds):
        stop = min(at + 4 * _STRETCH, len(bounds))
        for place in range(at, stop):
            scratch.reaching[np.uint64(count)] = place
            count += int(bounds[np.uint64(place)] >= rounded_floor)
        at = _next_reaching(bounds, stop, floor)
    return count


@routine
def is_allowed(marks: MarkRanges, entry: int, probes: Probes, probe: int) -> bool:
    return bool(marks.least[entry] < probes.lows[probe] or marks.greatest[entry] > probes.highs[probe])


@routine
def _keep_best(
    bounds: Singles, start: int, marks: MarkRanges, probes: Probes, probe: int, heaps: Heaps
) -> None:
    at = _next_reaching(bounds, 0, floor_of(heaps, probes, probe))
    while at < len(bounds):
        is_better = heaps.sizes[probe] < heaps.k or bounds[at] > floor_of(heaps, probes, probe)
        if is_better and is_allowed(marks, start + at, probes, probe):
            push(heaps, probe, float(bounds[at]), 0.0, start + at)
        at = _next_reaching(bounds, at + 1, floor_of(heaps, probes, probe))


@routine
def _aligned(
    letters: Letters, comparison: Comparison, pattern: Pattern, length: int, entry: int, heaps: Heaps
) -> tuple[float, float, float]:
    """The least and the most that the entry is worth, and its score."""
    texts, row, other_length = comparison.texts, comparison.rows[entry], int(letters.lengths[entry])
    if comparison.is_jaro:
        score = jaro_score(pattern, length, texts, row, other_length)
    else:
        score = edit_score(pattern, length, texts, row, other_length)
    heaps.work[PAIRS_SCORED] += 1
    prior = letters.priors[entry]
    return (
        score * prior if score * SLACK >= heaps.threshold and prior > LEAST_PRIOR else 0.0,
        score * prior if score >= heaps.threshold * SLACK else 0.0,
        score,
    )


@routine
def raise_floor(probes: Probes, probe: int, heaps: Heaps, worth: float) -> None:
    """A heap with no room stands for no cut."""
    if heaps.k and worth > floor_of(heaps, probes, probe):
        push(heaps, probe, worth, 0.0, 0)
        if heaps.sizes[probe] == heaps.k:
            probes.floors[probe] = max(probes.floors[probe], floor_of(heaps, probes, probe) * SLACK)


@kernel
def nominate(
    letters: Letters,
    marks: MarkRanges,
    comparison: Comparison,
    probes: Probes,
    seeds: Heaps,
    heaps: Heaps,
    scratch: FilterScratch,
    nominees: Nominees,
) -> None:
    """List the entries that may be among a probe's best, and raise its floor as they are found.

    If `seeds` has room, the entries with the highest bounds are aligned first, to have a floor early.
    """
    end, pattern, is_jaro = 0, scratch.pattern, comparison.is_jaro
    for probe in range(len(probes.rows)):
        first, last, row = probes.firsts[probe], probes.lasts[probe], probes.rows[probe]
        nominees.counts[probe] = 0
        if first == last or heaps.cancelled[0]:
            continue
        for kind in range(KINDS):
            scratch.counts[kind] = 0
        length, prefix = _count(comparison.queries, row, scratch.counts)
        fits = set_pattern(pattern, comparison.queries, row, True)
        if fits and seeds.k and last - first > 4 * seeds.k:
            for start in range(first, last, BLOCK):
                size = _bound(letters, start, min(start + BLOCK, last), length, prefix, is_jaro, scratch)
                _keep_best(scratch.bounds[:size], start, marks, probes, probe, seeds)
            for seed in seeds.items[probe * seeds.k : probe * seeds.k + seeds.sizes[probe]]:
                raise_floor(
                    probes, probe, heaps, _aligned(letters, comparison, pattern, length, seed, heaps)[0]
                )
            heaps.sizes[probe] = 0
        is_exact = fits and not is_jaro
        budget = max(nominees.budgets[probe], nominees.room if is_exact else 0)
        start, count, aligned = first, 0 if length <= LONGEST else GAVE_UP, 0
        while start < last and count >= 0:
            size = _bound(letters, start, min(start + BLOCK, last), length, prefix, is_jaro, scratch)
            reaching = _list_reaching(scratch.bounds[:size], probes.floors[probe], scratch)
            if aligned + reaching > (nominees.shares[probe] if fits else 1.0) * (start + size - first):
                count = GAVE_UP
                break
            for at in scratch.reaching[:reaching]:
                entry, most, score = start + at, float(scratch.bounds[at]), 0.0
                if most < probes.floors[probe] or not is_allowed(marks, entry, probes, probe):
                    continue
                if fits:
                    least, most, score = _aligned(letters, comparison, pattern, length, entry, heaps)
                    raise_floor(probes, probe, heaps, least)
                    aligned += 1
                if most >= max(probes.floors[probe], TINY):
                    if count == budget:
                        count = GAVE_UP
                        break
                    nominees.entries[end + count], nominees.worths[end + count] = entry, most
                    nominees.similarities[end + count] = score if is_exact else np.nan
                    count += 1
            start += BLOCK
        set_pattern(pattern, comparison.queries, row, False)
        nominees.counts[probe] = count if fits or count >= 0 else UNFIT
        end += max(count, 0)


@kernel
def keep_best_of(worths: Singles, start: int, marks: MarkRanges, probes: Probes, heaps: Heaps) -> None:
    """Add to the heaps from a matrix, which has a row for each probe, and the entries from `start` on."""
    for probe in range(len(probes.rows)):
        _keep_best(worths[probe], start, marks, probes, probe, heaps)


@kernel
def first_allowed(
    entries: Entries, marks: Ints, chosen: Ints, lows: Ints, highs: Ints, counts: Ints, items: Ints
) -> None:
    """List up to `counts` items of each chosen entry, and correct the counts. `marks` go with the items."""
    end = 0
    for pair in range(len(chosen)):
        start = end
        for at in range(entries.starts[chosen[pair]], entries.starts[chosen[pair] + 1]):
            if end - start == counts[pair]:
                break
            if not lows[pair] <= marks[at] <= highs[pair]:
                items[end] = entries.items[at]
                end += 1
        counts[pair] = end - start
