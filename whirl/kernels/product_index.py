"""What a search for a product of cosines reads and writes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.kernels.compiler import kernel
from whirl.kernels.scores import Vectors
from whirl.kernels.sketches import Sketches

Numbers = NDArray[np.uint32]


class Factors(NamedTuple):
    """A field scores `unrelated + share * cosine`, or `missing`, and fails below its threshold."""

    unrelated: Floats
    shares: Floats
    missing: Floats
    thresholds: Floats


class ProductIndex(NamedTuple):
    """The fields' distinct values, each with terms of its own. Entry e has the value `held[e, f]` in field f.

    Those of field f under key c start at `key_starts[f, c]`, with the missing value first if there is one.
    Term t's values are `postings[term_starts[t]:term_starts[t + 1]]`, and value v's entries are likewise in
    `holders`. Both ascend.
    """

    values: Vectors
    present: Mask
    sketches: Sketches
    key_starts: Ints
    term_starts: Ints
    postings: Numbers
    holder_starts: Ints
    holders: Numbers
    held: Numbers
    greatest_prior: float


class Asked(NamedTuple):
    """Probe p has the text `f * len(keys) + p` for field f, and the key `keys[p]`.

    The probes from it up to `run_ends[p]` have the same key and first text.
    """

    texts: Vectors
    present: Mask
    keys: Ints
    run_ends: Ints


# A probe's progress in a field. Its term `at` is the next to be read, and has the postings `start:stop`.
# `unread` is the squared norm from there on, and `spent` counts the values and entries looked at.
FIELD = np.dtype(
    [(name, "i8") for name in ("text", "mask", "at", "start", "stop", "waiting")]
    + [(name, "f8") for name in ("unread", "spent", "frontier")]
)


class ProductScratch(NamedTuple):
    """`waiting` has a heap for each field, in the places of its values. The last two note a probe, plus 1."""

    fields: NDArray[np.void]
    tables: Numbers
    waiting: Ints
    seen_values: Numbers
    seen_entries: Numbers


@kernel
def fill_postings(values: Vectors, cursors: Ints, postings: Numbers) -> None:
    for value in range(len(values.norms)):
        for term in values.terms[values.offsets[value] : values.offsets[value + 1]]:
            postings[cursors[term]] = value
            cursors[term] += 1
