"""All that scoring and taking a short text needs, in one cache line. The index has it in nine."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats
from whirl.kernels.compiler import kernel, routine
from whirl.kernels.scores import Vectors, count_at, damped
from whirl.kernels.selection import Entries, Marks
from whirl.kernels.simd import CARD_TERMS, holds

# `item` and `mark` are those of the first of the entry's `items`. A card is blank, with a norm of 0, if the
# text has too many terms, or one of them twice.
CARD = np.dtype(
    [
        ("terms", "u4", CARD_TERMS),
        ("norm", "f8"),
        ("prior", "f8"),
        ("item", "u4"),
        ("items", "u4"),
        ("mark", "i8"),
    ]
)
NO_CARDS = np.empty(0, CARD)
# Each of a probe's terms is looked for on the card, so a long probe does better with the vectors.
LONGEST_PROBE = 32

Cards = NDArray[Any]


@kernel
def fill_cards(vectors: Vectors, entries: Entries, marks: Marks, first: int, last: int, cards: Cards) -> None:
    for entry in range(first, last):
        card, row, place = cards[entry], entries.rows[entry], entries.starts[entry]
        start, end = vectors.offsets[row], vectors.offsets[row + 1]
        fits = end - start <= CARD_TERMS
        for slot in range(CARD_TERMS):
            position = min(start + slot, end - 1)
            card["terms"][slot] = vectors.terms[position]
            fits &= count_at(vectors, position) == 1
        card["norm"] = vectors.norms[row] if fits else 0.0
        card["prior"], card["item"] = entries.priors[entry], entries.items[place]
        card["items"] = entries.starts[entry + 1] - place
        card["mark"] = marks.values[place] if len(marks.values) else 0


@routine
def addend_at(queries: Vectors, position: int) -> float:
    """What `dot` adds for this term of a probe, if the other text has it once."""
    idf = queries.idf[queries.terms[position]]
    return float(idf * idf * damped(count_at(queries, position)))


@routine
def card_product(
    cards: Cards, entry: int, terms: NDArray[np.uint32], addends: Floats, first: int
) -> tuple[float, bool]:
    """`dot` from a probe's term `first` on, to the last bit, and whether an earlier term is shared."""
    product, shares_earlier = 0.0, False
    for step in range(first):
        shares_earlier |= holds(cards, entry, terms[np.uint64(step)])
    for step in range(first, len(terms)):
        product += addends[np.uint64(step)] * holds(cards, entry, terms[np.uint64(step)])
    return product, shares_earlier
