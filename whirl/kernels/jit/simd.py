"""The few processor operations that Numba has no spelling for. Their code is in `intrinsics.py`."""

# mypy: disable-error-code="empty-body"
from typing import Any

import numpy as np

from whirl.kernels.jit.compiler import instruction

LANES = 64
PROBE_LANES = 32
PACKED_TERMS = 8
POSTING_LANES = 8
TILE = 16
WIDE_LANES = 16
UNITS = 4
# Of a float32, to make a narrow number of 16 bits.
DROPPED_BITS = 15


@instruction
def lowest_bit(word: Any) -> int:
    """The position of the lowest set bit of a word that is not zero."""


@instruction
def count_bits(word: Any) -> int:
    """How many bits are set."""


@instruction
def sum_where(values: Any, bits: Any) -> float:
    """The sum of those of 64 float32 values whose bit is set."""


@instruction
def sum_matching(values: Any, masks: Any, words: Any, at: Any) -> float:
    """The sum of those of 64 float32 values i for which `masks[i] & words[at + i % 16]` is not zero."""


@instruction
def word_at(data: Any, at: Any) -> np.uint64:
    """Eight bytes as one word, the first of them lowest."""


@instruction
def holds(packed: Any, at: Any, term: Any) -> bool:
    """Whether the term is among those that a record starts with."""


@instruction
def prefetch(array: Any, index: Any) -> None:
    """Start loading `array[index]` into the cache. An index out of range does no harm."""


@instruction
def copy_lanes(source: Any, at: Any, target: Any, target_at: Any) -> None:
    """Copy 64 values."""


@instruction
def add_postings(sums: Any, postings: Any, at: Any, weight: Any) -> None:
    """For eight postings: add `weight / 2**16` of the upper half, rounded up, to the lower half's sum."""


@instruction
def reaching(sums: Any, at: Any, tails: Any, tails_at: Any, factor: Any, limit: Any) -> Any:
    """Bit i is set if `sums[at + i] + factor * tails[tails_at + i] >= limit`, for 64 lanes of 16 bits."""


@instruction
def promising(postings: Any, at: Any, planes: Any, unit: Any, base: Any, repeats: Any, floor: Any) -> Any:
    """Bit i is set if `(base + unit * shared + repeats * excess) * scale >= floor`, for a tile of postings.

    `shared` counts the signature's bits in each of the `planes`, each of which is worth twice the next.
    """


@instruction
def weigh_tile(weights: Any, bias: Any, unit: Any, source: Any, target: Any, floor: Any) -> None:
    """For four units u from `unit`: `target[u] = max(bias[u] + weights[u] @ source, floor)`, by tiles."""


@instruction
def subsequences_reaching(
    places: Any, data: Any, start: Any, stop: Any, lengths: Any, floors: Any, length: Any, prior: Any
) -> Any:
    """Bit l is set if `common * prior >= floors[l] * max(lengths[l], length)`.

    `common` is the longest subsequence that lane l's probe shares with the bytes `data[start:stop]`, by
    Hyyrö's bit-parallel method. The lanes stay in registers, which a loop in Numba would not do.
    """
