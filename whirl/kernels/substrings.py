"""Finds one text in another, for pairs of rows of two columns. Neither column is copied.

In UTF-8 no character's bytes occur inside another's, so comparing bytes compares characters.
"""

from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Ints, Mask
from whirl.kernels.compiler import kernel, routine
from whirl.kernels.interning import Bytes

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
