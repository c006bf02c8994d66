"""What people write in place of a value."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Mask
from whirl.columns.column import Column
from whirl.linkage.kinds.patterns import SIGN, holds
from whirl.linkage.kinds.wordlists import PLACEHOLDERS

_WORDS = "|".join(words.replace(" ", r" ?[./]? ?") for words in PLACEHOLDERS)
_EMAIL = r"(no-?_?e?mail|no-?reply|none|null|na|n/a|unknown|test|nobody|dummy|x+)@"
_PLACEHOLDER = rf"(?i)^{SIGN}*({_WORDS})?{SIGN}*$|^\s*{_EMAIL}"
# What text in another script decays to when it is decoded wrongly, and saved, time and again.
_DEBRIS = "?\ufffdÃÂãâ"
_FILLER = rf"^{SIGN}*(0|1|9)(0|9|{SIGN})*$"
_MUCH, _FEWEST_ROWS, _NEARLY_ALL, _SAMPLE = 0.1, 2, 0.9, 400


def is_placeholder(texts: pa.Array) -> Mask:
    return holds(texts, _PLACEHOLDER)


def is_illegible(texts: pa.Array) -> Mask:
    """All such texts look alike, whatever they once said."""
    found = arrow.holding(texts, {mark.encode()[0] for mark in _DEBRIS})
    if found.any():
        some = texts.filter(arrow.from_numpy(found))
        debris = arrow.to_numpy(pc.count_substring_regex(some, f"[{_DEBRIS}]"))
        found[found] = (debris >= 4) & (debris >= arrow.to_numpy(pc.utf8_length(some)) / 3)
    return found


def fillers_of(column: Column) -> pa.Array:
    """The texts that fill much of this column and have another form than its values: `-0-`, `999`, `k.A.`

    A common value of the usual form is only common, as a town is in a list of its firms.
    """
    is_common = np.bincount(column.codes + 1)[1:] >= max(_MUCH * len(column), _FEWEST_ROWS)
    common = column.distinct.take(arrow.from_numpy(np.flatnonzero(is_common)))
    others = column.distinct.take(arrow.from_numpy(np.flatnonzero(~is_common)[:_SAMPLE]))
    is_filler = holds(common, rf"^{SIGN}+0{SIGN}+$")
    if len(common) and len(others):
        lengths = [arrow.to_numpy(pc.utf8_length(texts)) for texts in (common, others)]
        are_numbers = holds(others, r"^[-+]?\d*[.,]\d+$|^[-+]?\d{1,3}$").any()
        is_filler |= holds(common, _FILLER) & (lengths[0] < np.median(lengths[1])) & ~are_numbers
        if holds(others, r"^(\S*\d\S* )*\S*\d\S*$").mean() >= _NEARLY_ALL:
            is_filler |= ~holds(common, r"\d")
    return common.filter(arrow.from_numpy(is_filler))
