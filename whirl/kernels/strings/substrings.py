"""Finds one text in another, for pairs of rows of two columns. Neither column is copied.

In UTF-8 no character's bytes occur inside another's, so comparing bytes compares characters.

One pass over a text nominates the parts that it may contain, however many there are. A part's *anchor* is a
hash of its key and of up to eight of its bytes in a row. A text that contains the part has those bytes too.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Bytes, Ints, Mask
from whirl.kernels.jit.compiler import kernel, routine

_BLOCK = 64


class PairTexts(NamedTuple):
    """The cell of pair p is the bytes from `offsets[rows[p]]` up to the next offset."""

    data: Bytes
    offsets: Ints
    rows: Ints


@routine
def _by_borders(text: Bytes, part: Bytes, borders: Ints) -> bool:
    """Knuth, Morris and Pratt's search, which takes linear time on any text."""
    borders[0] = matched = 0
    for at in range(1, len(part)):
        while matched and part[at] != part[matched]:
            matched = borders[matched - 1]
        matched += part[at] == part[matched]
        borders[at] = matched
    matched = 0
    for byte in text:
        while matched and byte != part[matched]:
            matched = borders[matched - 1]
        matched += byte == part[matched]
        if matched == len(part):
            return True
    return False


@routine
def _occurs(text: Bytes, part: Bytes, borders: Ints) -> bool:
    """Tries only the places where both ends of the part fit, until a repetitive text makes that slow."""
    size, patience = len(part), 2 * len(text)
    first, last, places = part[0], part[size - 1], len(text) - size + 1
    for block in range(0, places, _BLOCK):
        stop, fitting = min(block + _BLOCK, places), np.uint8(0)
        # With no branch and no negative index, this loop becomes vector instructions.
        for at in range(block, stop):
            fitting |= np.uint8((text[np.uint64(at)] == first) & (text[np.uint64(at + size - 1)] == last))
        for at in range(block, stop if fitting else block):
            matched = 0
            while matched < size and text[np.uint64(at + matched)] == part[np.uint64(matched)]:
                matched += 1
            if matched == size:
                return True
            patience -= matched
            if patience < 0:
                return _by_borders(text, part, borders)
    return False


@kernel
def find_parts(texts: PairTexts, parts: PairTexts, borders: Ints, cancelled: Bytes, holds: Mask) -> None:
    """Clear `holds` for each pair whose text lacks its part. `borders` is as long as the longest part."""
    for pair in range(len(holds)):
        if cancelled[0]:
            return
        if holds[pair]:
            row, other = texts.rows[pair], parts.rows[pair]
            text = texts.data[texts.offsets[row] : texts.offsets[row + 1]]
            part = parts.data[parts.offsets[other] : parts.offsets[other + 1]]
            holds[pair] = len(part) == 0 or _occurs(text, part, borders)


WIDEST = 8

Hashes = NDArray[np.uint64]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Anchors(NamedTuple):
    """`hashes` are distinct and ascending. Those whose bits above `shift` are b start at `starts[b]`.

    `widths` are the numbers of bytes that they cover.
    """

    hashes: Hashes
    starts: NDArray[np.int32]
    shift: np.uint64
    widths: Ints


@routine
def _salt(key: int, width: int) -> np.uint64:
    return np.uint64(key * (WIDEST + 1) + width) * _GOLDEN


@routine
def _hashed(window: np.uint64, salt: np.uint64) -> np.uint64:
    return (window ^ salt) * _GOLDEN


@routine
def _moved(window: np.uint64, byte: np.uint8, width: int) -> np.uint64:
    """The last `width` bytes, once another has come."""
    return (window << np.uint64(8) | np.uint64(byte)) & ~np.uint64(0) >> np.uint64(64 - 8 * width)


@kernel
def choose_anchors(parts: PairTexts, keys: Ints, counts: Bytes, hashes: Hashes) -> None:
    """Each part takes the bytes that are rarest among the parts, so a shared beginning does no harm."""
    for is_choosing in (False, True):
        for part in range(len(keys)):
            start, end = parts.offsets[parts.rows[part]], parts.offsets[parts.rows[part] + 1]
            width, window, fewest = min(end - start, WIDEST), np.uint64(0), 256
            salt = _salt(keys[part], width)
            hashes[part] = _hashed(window, salt)
            for at in range(start, end):
                window = _moved(window, parts.data[at], width)
                if at + 1 >= start + width:
                    anchor = _hashed(window, salt)
                    slot = (anchor >> np.uint64(32)) * np.uint64(len(counts)) >> np.uint64(32)
                    if not is_choosing:
                        counts[slot] = min(counts[slot] + 1, 255)
                    elif counts[slot] < fewest:
                        hashes[part], fewest = anchor, counts[slot]


@kernel
def find_anchors(
    texts: PairTexts,
    keys: Ints,
    first: int,
    anchors: Anchors,
    seen: Ints,
    cancelled: Bytes,
    owners: Ints,
    found: Ints,
) -> tuple[int, int]:
    """Reads the texts from `first` on, while one's anchors surely fit. Returns the next, and the pairs.

    `seen` has the last text in which each anchor was found.
    """
    count = 0
    for text in range(first, len(keys)):
        if cancelled[0] or count + len(seen) > len(found):
            return text, count
        start, end = texts.offsets[texts.rows[text]], texts.offsets[texts.rows[text] + 1]
        for width in anchors.widths:
            window, salt = np.uint64(0), _salt(keys[text], width)
            for at in range(start, end + 1):
                if at >= start + width:
                    hashed = _hashed(window, salt)
                    bucket = hashed >> anchors.shift
                    for anchor in range(anchors.starts[bucket], anchors.starts[bucket + np.uint64(1)]):
                        if anchors.hashes[anchor] == hashed and seen[anchor] != text:
                            seen[anchor], owners[count], found[count] = text, text, anchor
                            count += 1
                if at < end and width:
                    window = _moved(window, texts.data[np.uint64(at)], width)
    return len(keys), count
