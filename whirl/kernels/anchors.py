"""Nominates the parts that a text may contain, in one pass over the text however many parts there are.

A part's *anchor* is a hash of its key and of up to eight of its bytes in a row. A text that contains the part
has those bytes too.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Ints
from whirl.kernels.compiler import kernel, routine
from whirl.kernels.interning import Bytes
from whirl.kernels.substrings import PairTexts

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
