"""Print whole columns as text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns.arrow import from_numpy, from_strings, to_numpy
from whirl.columns.printing import printed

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
    scores = to_numpy(column.fill_null(from_numpy(np.ones(1))[0]))
    usual = (scores >= _SMALL) & (scores <= 1)
    scaled = np.where(usual, scores, 1.0) * 1e6
    millionths = np.rint(scaled)
    # At a half, the product's own rounding may have hidden which way the score leans.
    usual &= np.abs(scaled - millionths) != 0.5
    heads, tails = np.divmod(millionths.astype(np.int32), 1000)
    offsets = np.arange(0, _WIDTH * len(scores) + 1, _WIDTH, dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(_HEADS[heads] + _TAILS[tails])]
    texts = pa.Array.from_buffers(pa.large_string(), len(scores), buffers)
    if not usual.all():
        distinct, positions = np.unique(scores[~usual], return_inverse=True)
        printed = from_strings(list(map(score_text, distinct.tolist()))).take(from_numpy(positions))
        texts = pc.replace_with_mask(texts, from_numpy(~usual), printed)
    return pc.if_else(column.is_valid(), texts, pa.nulls(1, texts.type)[0]) if column.null_count else texts


def cell_texts(column: pa.Array, is_score: bool = False) -> pa.Array:
    """A column as large_string, the way that text formats and the terminal show it."""
    return score_texts(column) if is_score else printed(column)
