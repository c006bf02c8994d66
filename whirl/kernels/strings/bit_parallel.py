"""Edit and Jaro scores of a short probe, a bit for each of its characters."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Bytes, Ints
from whirl.kernels.jit.compiler import routine

Words = NDArray[np.uint64]

WIDTH = 64
ALPHABET = 2**16

_ONE = np.uint64(1)


class Utf8(NamedTuple):
    data: Bytes
    offsets: Ints


class Pattern(NamedTuple):
    """`places[c]` has a bit for each place at which the probe has the character c. `matched` is scratch."""

    places: Words
    matched: Words


@routine
def _character(data: Bytes, at: int) -> tuple[int, int]:
    """The character here and where the next begins. All beyond the alphabet read as its last."""
    lead = np.int64(data[np.uint64(at)])
    if lead < 0x80:
        return int(lead), at + 1
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | (data[at + 1] & 0x3F), at + 2
    if lead < 0xF0:
        return (lead & 0x0F) << 12 | (data[at + 1] & 0x3F) << 6 | (data[at + 2] & 0x3F), at + 3
    return ALPHABET - 1, at + 4


@routine
def set_pattern(pattern: Pattern, texts: Utf8, row: int, is_set: bool) -> bool:
    """Enter a probe, or clear it again. Returns whether it fits."""
    at, stop, bit, fits = texts.offsets[row], texts.offsets[row + 1], _ONE, True
    while at < stop and bit:
        character, at = _character(texts.data, at)
        pattern.places[character] = pattern.places[character] | bit if is_set else np.uint64(0)
        fits &= character < ALPHABET - 1
        bit <<= _ONE
    return bool(fits and at == stop)


@routine
def edit_score(pattern: Pattern, length: int, texts: Utf8, row: int, other_length: int) -> float:
    """Hyyrö's bit-parallel distance with transpositions."""
    up, down, diagonal, before = ~np.uint64(0), np.uint64(0), np.uint64(0), np.uint64(0)
    at, stop, last, distance = (
        texts.offsets[row],
        texts.offsets[row + 1],
        _ONE << np.uint64(length - 1),
        length,
    )
    while at < stop:
        character, at = _character(texts.data, at)
        places = pattern.places[np.uint64(character)]
        swapped = ((~diagonal & places) << _ONE) & before
        diagonal = (((places & up) + up) ^ up) | places | down | swapped
        more, less = down | ~(diagonal | up), diagonal & up
        distance += int((more & last) != 0) - int((less & last) != 0)
        more = (more << _ONE) | _ONE
        up, down, before = (less << _ONE) | ~(diagonal | more), more & diagonal, places
    return 1 - distance / max(length, other_length)


@routine
def jaro_score(pattern: Pattern, length: int, texts: Utf8, row: int, other_length: int) -> float:
    radius = max(max(length, other_length) // 2 - 1, 0)
    window = ~np.uint64(0) >> np.uint64(max(WIDTH - 1 - radius, 0))
    at, stop, taken, matches, prefix = texts.offsets[row], texts.offsets[row + 1], np.uint64(0), 0, 0
    place = 0
    while at < stop:
        character, at = _character(texts.data, at)
        places = pattern.places[np.uint64(character)]
        if place < 4 and prefix == place:
            prefix += int((places >> np.uint64(place)) & _ONE != 0)
        free = places & window & ~taken
        taken |= free & (~free + _ONE)
        pattern.matched[np.uint64(matches)] = places
        matches += int(free != 0)
        window = (window << _ONE) | np.uint64(place < radius)
        place += 1
    if not matches:
        return 0.0
    swaps = 0
    for match in range(matches):
        lowest = taken & (~taken + _ONE)
        swaps += int(pattern.matched[match] & lowest == 0)
        taken ^= lowest
    in_order, area = matches - swaps // 2, length * other_length
    jaro = (matches / length + matches / other_length + in_order / matches) / 3
    # Whether it is above 0.7, in whole numbers.
    has_bonus = 10 * (matches * matches * (length + other_length) + in_order * area) > 21 * matches * area
    return jaro + prefix * 0.1 * (1 - jaro) if has_bonus else jaro
