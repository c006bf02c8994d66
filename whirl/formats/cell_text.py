"""Print whole columns as text."""

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.printing import by_value, printed

_SMALL = 0.001
_WIDTH = len("0.123456")


def _words(texts: list[str]) -> np.ndarray:
    return np.frombuffer("".join(texts).encode(), np.uint64)


# A printed score is eight bytes: the sum of one word for its thousandths and one for its last three digits.
_HEADS = _words([f"{number / 1000:.3f}\0\0\0" for number in range(1001)])
_TAILS = _words([f"\0\0\0\0\0{number:03}" for number in range(1000)])


def score_text(score: float) -> str:
    """Six decimals, or six significant digits where those would show too few.

    >>> score_text(0.5), score_text(0.000123456789)
    ('0.500000', '0.000123457')
    """
    return f"{score:.6g}" if 0 < score < _SMALL else f"{score:.6f}"


def score_texts(column: pa.Array) -> pa.Array:
    """`score_text` of each value. A missing one stays missing."""
    column = column.cast(pa.float64())
    scores = arrow.to_numpy(column.fill_null(arrow.scalar(1.0)))
    usual = (scores >= _SMALL) & (scores <= 1)
    scaled = np.where(usual, scores, 1.0) * 1e6
    millionths = np.rint(scaled)
    # At a half, the product's own rounding may have hidden which way the score leans.
    usual &= np.abs(scaled - millionths) != 0.5
    heads, tails = np.divmod(millionths.astype(np.int32), 1000)
    offsets = np.arange(0, _WIDTH * len(scores) + 1, _WIDTH, dtype=np.int64)
    texts = arrow.from_bytes((_HEADS[heads] + _TAILS[tails]).view(np.uint8), offsets)
    texts = arrow.replaced(texts, ~usual, by_value(arrow.from_numpy(scores[~usual]), score_text))
    return arrow.keep(texts, arrow.validity(column))


def cell_texts(column: pa.Array, is_score: bool = False) -> pa.Array:
    """A column as large_string, the way that text formats and the terminal show it."""
    return score_texts(column) if is_score else printed(column)
