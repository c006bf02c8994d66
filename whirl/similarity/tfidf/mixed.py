"""What `~[mixed]` adds to 3-grams: codes kept in one piece, the heads of words, and each term's emphasis.

Each rule is here twice, for one text and for a column. Folded words hold neither `_JOINT` nor `_HEAD`, so
the first can tie the words of a code together, and the second can tell a head from a 3-gram.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, offsets_of
from whirl.similarity.tfidf.numbers import BREAK, POINT, SLASH, fold_keeping_numbers

GRAM = 3
# Below 1, so that one rare term cannot outvote several common ones.
IDF_POWER = 0.75
_EMPHASIS = 1.5
_HEAD_LETTERS = 4

_JOINT, _HEAD = "-", "="
_DIGIT, _DASH, _LONG_WORD = "[0-9]", "[-\u2010-\u2014]", "[a-z]{4}"
_NUMBER = rf"[0-9]+(?:\{POINT}[0-9]+)?"
# A head is a number's value, so 2.50 has that of 2.5, and 7.0 that of 7.
_IDLE_ZEROS = rf"\{POINT}0+$|(\{POINT}[0-9]*[1-9])0+$"


def units_of(text: str) -> list[str]:
    """The text's words, those of a code tied together.

    >>> units_of("Hewlett-Packard KX-TG 10/32b")
    ['hewlett', 'packard', 'kx-tg', '10/32b']
    """
    units = []
    for chunk in text.split():
        words = fold_keeping_numbers(chunk).split()
        tied = _JOINT.join(words)
        is_code = re.search(_DIGIT, tied) or (re.search(_DASH, chunk) and not re.search(_LONG_WORD, tied))
        units += [tied] if words and is_code and tied.isascii() else words
    return units


def tie_codes(chunks: pa.Array, folded: pa.Array) -> pa.Array:
    """Each chunk's units, from its words. Spaces separate both."""
    is_short = arrow.holds(chunks, _DASH) & ~arrow.holds(folded, _LONG_WORD)
    is_code = (arrow.holds(folded, _DIGIT) | is_short) & arrow.to_numpy(pc.string_is_ascii(folded))
    mask = arrow.from_numpy(is_code)
    tied = pc.replace_substring_regex(pc.ascii_trim_whitespace(folded.filter(mask)), " +", _JOINT)
    return pc.replace_with_mask(folded, mask, tied)


def solid_of(unit: str) -> str:
    return unit.replace(_JOINT, "")


def solids(units: pa.Array) -> pa.Array:
    return pc.replace_substring(units, _JOINT, "")


def heads_of(unit: str) -> list[str]:
    """Each number, the start of each run of letters, and the whole unit if it has several of them.

    >>> heads_of("coolpix-s550")
    ['=cool', '=s', '=550', '=coolpixs550']
    """
    runs = re.findall(f"{_NUMBER}|[^0-9{SLASH}{BREAK}{_JOINT}]+", unit)
    heads = [
        re.sub(_IDLE_ZEROS, r"\1", run) if re.match(_DIGIT, run) else run[:_HEAD_LETTERS] for run in runs
    ]
    return [_HEAD + head for head in ([*heads, solid_of(unit)] if len(runs) > 1 else heads)]


def heads(units: pa.Array) -> tuple[Ints, pa.Array]:
    """`heads_of` each unit, one after another, and where each unit's begin."""
    parted = pc.replace_substring_regex(units, f"{_NUMBER}[{SLASH}{BREAK}]?", rf"{_JOINT}\0{_JOINT}")
    runs = pc.split_pattern(parted, _JOINT)
    filled = arrow.to_numpy(pc.binary_length(runs.values)) > 0
    starts = offsets_of(filled)[arrow.to_numpy(runs.offsets)]
    pieces = pc.ascii_rtrim(runs.values.filter(arrow.from_numpy(filled)), SLASH + BREAK)
    is_number = pc.ascii_is_decimal(pc.utf8_slice_codeunits(pieces, 0, 1))
    may_idle = pc.and_(pc.ends_with(pieces, "0"), pc.match_substring(pieces, POINT))
    values = pc.replace_substring_regex(pieces.filter(may_idle), _IDLE_ZEROS, r"\1")
    cut = pc.if_else(is_number, pieces, pc.utf8_slice_codeunits(pieces, 0, _HEAD_LETTERS))
    cut = pc.replace_with_mask(cut, may_idle, values)
    has_several = np.diff(starts) > 1
    found = pa.concat_arrays([cut, solids(units.filter(arrow.from_numpy(has_several)))])
    places = np.insert(np.arange(len(cut)), starts[1:][has_several], np.arange(len(cut), len(found)))
    marked = pc.binary_replace_slice(found.take(arrow.from_numpy(places)), 0, 0, _HEAD)
    return starts + offsets_of(has_several), marked


def emphasis_of(term: str) -> float:
    """Heads count for more than 3-grams, and digits for more than letters."""
    return _EMPHASIS ** (term.startswith(_HEAD) + bool(re.search(_DIGIT, term)))


def emphases(terms: pa.Array) -> Floats:
    is_head = arrow.to_numpy(pc.starts_with(terms, _HEAD))
    return np.where(is_head, _EMPHASIS, 1.0) * np.where(arrow.holds(terms, _DIGIT), _EMPHASIS, 1.0)
