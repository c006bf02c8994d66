"""Brings the distinct texts of a column to one spelling, by its kind. A placeholder becomes missing."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Mask
from whirl.columns.numbers import read_numbers
from whirl.similarity.learned import wordlists
from whirl.similarity.learned.dates import day_numbers, read_dates
from whirl.similarity.learned.kinds import Kind
from whirl.similarity.tfidf.terms import split_words

FLAT = "#"
# Unicode's own classes take milliseconds to compile at each use. Here most of what is not ASCII is a letter.
_SIGNS = r"\x00-/:-@\[-`{-\x{bf}\x{2000}-\x{2bff}"
SIGN, LETTER = f"[{_SIGNS}]", f"[^{_SIGNS}0-9]"


class Cleaned(NamedTuple):
    """A text for each, with spaces between its words. Dates, amounts and positions have `numbers` too."""

    texts: pa.Array
    numbers: Floats | NDArray[np.complex128] | None = None


def clean(texts: pa.Array, kind: Kind) -> Cleaned:
    if kind.comparison == "words":
        return Cleaned(_words(texts, kind))
    if kind.comparison == "date":
        dates = read_dates(texts)
        is_given = (dates > 0) & ~np.isin(dates, wordlists.PLACEHOLDER_DAYS)
        return Cleaned(arrow.from_numpy(dates, is_given).cast(arrow.TEXT), day_numbers(dates))
    if kind.comparison == "amount":
        amounts = read_amounts(texts)
        # An export writes 0 for a price that it does not know.
        return Cleaned(arrow.from_numpy(amounts, np.abs(amounts) > 0).cast(arrow.TEXT), amounts)
    if kind.comparison == "position":
        return _positions(texts)
    if kind.comparison == "block":
        return Cleaned(texts)
    cleaner = {"phone": _phones, "email": _emails, "postcode": _postcodes}.get(kind.name, _codes)
    return Cleaned(cleaner(texts))


def holds(texts: pa.Array, pattern: str) -> Mask:
    return arrow.to_numpy(pc.match_substring_regex(texts, pattern))


def is_placeholder(texts: pa.Array) -> Mask:
    spellings = "|".join(words.replace(" ", r" ?[./]? ?") for words in wordlists.PLACEHOLDERS)
    return holds(texts, rf"(?i)^{SIGN}*({spellings})?{SIGN}*$")


def plain_letters(words: pa.Array) -> pa.Array:
    """Folding has made `Müller` into `muller`. This makes `mueller` the same."""
    return _replaced(words, "([aou])e+", r"\1")


def read_amounts(texts: pa.Array) -> Floats:
    """NaN where there is none. A comma before one or two last digits is a decimal one."""
    texts = _replaced(texts, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")
    texts = _replaced(texts, rf"^{LETTER}{{1,3}}\.|{LETTER}\.$|[^0-9.,eE+-]|[eE]([^0-9+-]|$)|(^|\D)[eE]", "")
    is_decimal = holds(texts, r",\d\d?$|\..*,")
    decimal = pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", ".")
    numbers = read_numbers(
        pc.if_else(arrow.from_numpy(is_decimal), decimal, pc.replace_substring(texts, ",", ""))
    )
    return np.where(numbers.valid & np.isfinite(numbers.floats()), numbers.floats(), np.nan)


def _replaced(texts: pa.Array, pattern: str, replacement: str) -> pa.Array:
    """Replacing costs many times what searching does, and most texts have nothing to replace."""
    if not (matching := holds(texts, pattern)).any():
        return texts
    found = arrow.from_numpy(matching)
    return pc.replace_with_mask(
        texts, found, pc.replace_substring_regex(texts.filter(found), pattern, replacement)
    )


def _unless(texts: pa.Array, is_void: Mask) -> pa.Array:
    return arrow.keep(texts, ~is_void & (arrow.to_numpy(pc.binary_length(texts)) > 0))


def _words(texts: pa.Array, kind: Kind) -> pa.Array:
    is_person, is_address = kind.name in ("given_name", "surname", "name"), kind.role == "where"
    short = dict(wordlists.NUMBER_WORDS)
    if is_person:
        short = wordlists.GENERATIONS | dict.fromkeys(wordlists.TITLES, "") | {"ii": "2", "iii": "3"}
    elif is_address:
        short |= wordlists.STREET_WORDS
        texts = _replaced(texts, r"(?i)# ?(\w)|^(\d+[a-z]?) ?/ ?(\d)", r" flat \1\2 \3")
    else:
        short |= wordlists.LEGAL_FORMS
    spelled = plain_letters(arrow.from_strings(list(short))).to_pylist()
    short = dict(zip(spelled, short.values(), strict=True))
    rows, words = split_words(texts)
    words = plain_letters(words)
    if is_address:
        words = _replaced(words, rf"({LETTER}{{3}})(strasse|str)$", r"\1 st")
    # The words of a long form are shortened only if they are not found together.
    phrases = _phrases_among(words, short)
    places = arrow.from_numpy(rows.values.astype(np.int64))
    lists = pa.LargeListArray.from_arrays(
        arrow.from_numpy(rows.offsets), _shortened(words, short).take(places)
    )
    cleaned = pc.binary_join(lists, arrow.scalar(" "))
    for phrase in phrases:
        written = " ".join(short.get(word, word) for word in phrase.split())
        cleaned = _replaced(cleaned, f"(^| ){written}( |$)", rf"\1{short[phrase]}\2")
    if not is_person:
        # A flat's number is a word of its own kind too, so that it cannot pass for the house's.
        cleaned = _replaced(cleaned, rf"\b(?:flat|apt) (\d+|{LETTER})( |$)", rf"flat \1 {FLAT}\1\2")
    return _unless(pc.ascii_trim_whitespace(cleaned), is_placeholder(texts))


def _phrases_among(words: pa.Array, short: Mapping[str, str]) -> list[str]:
    """The long forms of several words that can occur, longest first."""
    wanted = arrow.from_strings(sorted({word for long in short for word in long.split()}))
    present = set(words.filter(pc.is_in(words, wanted)).to_pylist())
    return sorted(
        (long for long in short if " " in long and present >= set(long.split())), key=len, reverse=True
    )


def _shortened(words: pa.Array, short: Mapping[str, str]) -> pa.Array:
    """Numbers also lose their leading zeros and ordinal endings, and stand apart from letters."""
    known = pc.index_in(words, arrow.from_strings(list(short)))
    words = pc.coalesce(arrow.from_strings(list(short.values())).take(known), words)
    words = _replaced(words, r"^(\d+)(st|nd|rd|th)$", r"\1")
    words = _replaced(_replaced(words, rf"({LETTER})(\d)", r"\1 \2"), rf"(\d)({LETTER})", r"\1 \2")
    return _replaced(words, r"(^| )0+(\d)", r"\1\2")


def _solid(texts: pa.Array) -> pa.Array:
    return _replaced(pc.utf8_lower(texts), f"{SIGN}+", "")


def _codes(texts: pa.Array) -> pa.Array:
    # A spreadsheet writes a whole number as 12.0, and drops leading zeros.
    codes = _solid(_replaced(_replaced(texts, r"^(\d+)\.0$", r"\1"), r"(^|\D)0+(\d)", r"\1\2"))
    return _unless(codes, is_placeholder(texts) | holds(texts, r"^[0 -]{4,}$|^[9 -]{6,}$"))


def _postcodes(texts: pa.Array) -> pa.Array:
    codes = pc.utf8_ltrim(_solid(_replaced(texts, r"^(\d+)\.0$|^(\d{5})-\d{4}$", r"\1\2")), "0")
    return _unless(codes, is_placeholder(texts))


def _phones(texts: pa.Array) -> pa.Array:
    """The national number, without its trunk prefix or an extension."""
    digits = _replaced(_replaced(texts, r"(?i)\.0$|(\d) *(x|ext|#).*$", r"\1"), r"[^0-9+]+", "")
    if holds(digits, r"^(\+|00)").any():
        from phonenumbers import COUNTRY_CODE_TO_REGION_CODE

        digits = _replaced(digits, rf"^(\+|00)({'|'.join(map(str, COUNTRY_CODE_TO_REGION_CODE))})", "")
    digits = pc.utf8_ltrim(_replaced(digits, r"^1([2-9]\d{9})$", r"\1"), "+0")
    repeats = "|".join(f"{digit}+" for digit in range(1, 10))
    return _unless(digits, holds(digits, rf"^(.{{0,3}}|{repeats}|1234567(8|89|890)?)$"))


def _emails(texts: pa.Array) -> pa.Array:
    emails = _replaced(pc.utf8_lower(texts), r"^.*<|>.*$|^mailto:|\s+|\+[^@]*(@)", r"\1")
    return _unless(emails, is_placeholder(texts) | holds(emails, wordlists.PLACEHOLDER_EMAIL))


def _positions(texts: pa.Array) -> Cleaned:
    """One coordinate, or two. As a complex number, either has a distance."""
    number = r"[-+]?\d+(?:[.,]\d+)?"
    found = pc.extract_regex(texts, rf"^[^0-9+-]*(?P<x>{number})(?:[^0-9+-]+(?P<y>{number}))?\D*$")
    x, y = (read_numbers(pc.replace_substring(part, ",", ".")).floats() for part in found.flatten())
    spelled = (arrow.from_numpy(part, (x != 0) | (y != 0)).cast(arrow.TEXT) for part in (x, y))
    return Cleaned(pc.binary_join_element_wise(*spelled, arrow.scalar(" ")), x + 1j * y)
