"""Brings the distinct texts of a column to one spelling, by its kind. A placeholder becomes missing."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Mask
from whirl.columns.numbers import read_numbers
from whirl.similarity.folding import words_of
from whirl.similarity.learned import wordlists
from whirl.similarity.learned.dates import day_numbers, read_dates
from whirl.similarity.learned.kinds import Kind
from whirl.similarity.learned.patterns import as_few, holds, replaced, stepped
from whirl.similarity.tfidf.terms import split_words

FLAT = "#"
# Unicode's own classes take milliseconds to compile at each use. Here most of what is not ASCII is a letter.
_SIGNS = r"\x00-/:-@\[-`{-\x{bf}\x{2000}-\x{2bff}"
SIGN, LETTER = f"[{_SIGNS}]", f"[^{_SIGNS}0-9]"
_PLACEHOLDERS = "|".join(words.replace(" ", r" ?[./]? ?") for words in wordlists.PLACEHOLDERS)
_PLAIN, _STREET = ("([aou])e+", r"\1"), (rf"({LETTER}{{3}})(strasse|str)$", r"\1 st")
# Numbers lose their ordinal endings, stand apart from letters, and lose their leading zeros.
_NUMBER_STEPS = [
    (r"^(\d+)(st|nd|rd|th)$", r"\1"),
    (rf"({LETTER})(\d)", r"\1 \2"),
    (rf"(\d)({LETTER})", r"\1 \2"),
    (r"(^| )0+(\d)", r"\1\2"),
]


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


def is_placeholder(texts: pa.Array) -> Mask:
    return holds(texts, rf"(?i)^{SIGN}*({_PLACEHOLDERS})?{SIGN}*$")


def plain_letters(words: pa.Array) -> pa.Array:
    """Folding has made `Müller` into `muller`. This makes `mueller` the same."""
    return replaced(words, *_PLAIN)


def read_amounts(texts: pa.Array) -> Floats:
    """NaN where there is none. A comma before one or two last digits is a decimal one."""
    texts = replaced(texts, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")
    texts = replaced(texts, rf"^{LETTER}{{1,3}}\.|{LETTER}\.$|[^0-9.,eE+-]|[eE]([^0-9+-]|$)|(^|\D)[eE]", "")
    is_decimal = holds(texts, r",\d\d?$|\..*,")
    decimal = pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", ".")
    numbers = read_numbers(
        pc.if_else(arrow.from_numpy(is_decimal), decimal, pc.replace_substring(texts, ",", ""))
    )
    return np.where(numbers.valid & np.isfinite(numbers.floats()), numbers.floats(), np.nan)


def _unless(texts: pa.Array, is_void: Mask) -> pa.Array:
    if (few := as_few(texts)) is not None:
        return (
            texts
            if all(few) and not is_void.any()
            else arrow.keep(texts, ~is_void & np.array([*map(bool, few)]))
        )
    return arrow.keep(texts, ~is_void & (arrow.to_numpy(pc.binary_length(texts)) > 0))


def _words(texts: pa.Array, kind: Kind) -> pa.Array:
    is_person, is_address = kind.name in ("given_name", "surname", "name"), kind.role == "where"
    short = _short_forms(is_person, is_address)
    if is_address:
        texts = replaced(texts, r"(?i)# ?(\w)|^(\d+[a-z]?) ?/ ?(\d)", r" flat \1\2 \3")
    shortened = _few_shortened if as_few(texts) is not None else _many_shortened
    cleaned, present = shortened(texts, short, is_address)
    # The words of a long form are shortened only if they are not found together.
    for phrase in (phrase for phrase in short.phrases if present.issuperset(phrase.split())):
        written = " ".join(short.forms.get(word, word) for word in phrase.split())
        cleaned = replaced(cleaned, f"(^| ){written}( |$)", rf"\1{short.forms[phrase]}\2")
    if not is_person:
        # A flat's number is a word of its own kind too, so that it cannot pass for the house's.
        cleaned = replaced(cleaned, rf"\b(?:flat|apt) (\d+|{LETTER})( |$)", rf"flat \1 {FLAT}\1\2")
    return _unless(pc.ascii_trim_whitespace(cleaned), is_placeholder(texts))


class _ShortForms(NamedTuple):
    """`forms` has the short form of each long one. `phrases` are those of several words, longest first."""

    forms: Mapping[str, str]
    phrases: list[str]


@cache
def _short_forms(is_person: bool, is_address: bool) -> _ShortForms:
    if is_person:
        short = wordlists.GENERATIONS | dict.fromkeys(wordlists.TITLES, "") | {"ii": "2", "iii": "3"}
    else:
        short = wordlists.NUMBER_WORDS | (wordlists.STREET_WORDS if is_address else wordlists.LEGAL_FORMS)
    spelled = plain_letters(arrow.from_strings(list(short))).to_pylist()
    phrases = sorted((long for long in dict.fromkeys(spelled) if " " in long), key=len, reverse=True)
    return _ShortForms(dict(zip(spelled, short.values(), strict=True)), phrases)


def _many_shortened(texts: pa.Array, short: _ShortForms, is_address: bool) -> tuple[pa.Array, set[str]]:
    """The texts with each word in its short form, and those of the phrases' words that they had."""
    rows, words = split_words(texts)
    for step in _spelling_steps(is_address):
        words = replaced(words, *step)
    wanted = arrow.from_strings(" ".join(short.phrases).split())
    present = set(words.filter(pc.is_in(words, wanted)).to_pylist())
    known = pc.index_in(words, arrow.from_strings(list(short.forms)))
    words = pc.coalesce(arrow.from_strings(list(short.forms.values())).take(known), words)
    for step in _NUMBER_STEPS:
        words = replaced(words, *step)
    places = arrow.from_numpy(rows.values.astype(np.int64))
    lists = pa.LargeListArray.from_arrays(arrow.from_numpy(rows.offsets), words.take(places))
    return pc.binary_join(lists, arrow.scalar(" ")), present


def _few_shortened(texts: pa.Array, short: _ShortForms, is_address: bool) -> tuple[pa.Array, set[str]]:
    """The same for one new record, without the cost of setting up a column."""
    rows = [
        [stepped(word, _spelling_steps(is_address)) for word in words_of(text or "")]
        for text in texts.to_pylist()
    ]
    cleaned = [" ".join(stepped(short.forms.get(word, word), _NUMBER_STEPS) for word in row) for row in rows]
    return arrow.from_strings(cleaned), {word for row in rows for word in row}


def _spelling_steps(is_address: bool) -> list[tuple[str, str]]:
    return [_PLAIN, _STREET] if is_address else [_PLAIN]


def _solid(texts: pa.Array) -> pa.Array:
    return replaced(pc.utf8_lower(texts), f"{SIGN}+", "")


def _codes(texts: pa.Array) -> pa.Array:
    # A spreadsheet writes a whole number as 12.0, and drops leading zeros.
    codes = _solid(replaced(replaced(texts, r"^(\d+)\.0$", r"\1"), r"(^|\D)0+(\d)", r"\1\2"))
    return _unless(codes, is_placeholder(texts) | holds(texts, r"^[0 -]{4,}$|^[9 -]{6,}$"))


def _postcodes(texts: pa.Array) -> pa.Array:
    codes = pc.utf8_ltrim(_solid(replaced(texts, r"^(\d+)\.0$|^(\d{5})-\d{4}$", r"\1\2")), "0")
    return _unless(codes, is_placeholder(texts))


def _phones(texts: pa.Array) -> pa.Array:
    """The national number, without its trunk prefix or an extension."""
    digits = replaced(replaced(texts, r"(?i)\.0$|(\d) *(x|ext|#).*$", r"\1"), r"[^0-9+]+", "")
    if holds(digits, r"^(\+|00)").any():
        from phonenumbers import COUNTRY_CODE_TO_REGION_CODE

        digits = replaced(digits, rf"^(\+|00)({'|'.join(map(str, COUNTRY_CODE_TO_REGION_CODE))})", "")
    digits = pc.utf8_ltrim(replaced(digits, r"^1([2-9]\d{9})$", r"\1"), "+0")
    repeats = "|".join(f"{digit}+" for digit in range(1, 10))
    return _unless(digits, holds(digits, rf"^(.{{0,3}}|{repeats}|1234567(8|89|890)?)$"))


def _emails(texts: pa.Array) -> pa.Array:
    emails = replaced(pc.utf8_lower(texts), r"^.*<|>.*$|^mailto:|\s+|\+[^@]*(@)", r"\1")
    return _unless(emails, is_placeholder(texts) | holds(emails, wordlists.PLACEHOLDER_EMAIL))


def _positions(texts: pa.Array) -> Cleaned:
    """One coordinate, or two. As a complex number, either has a distance."""
    number = r"[-+]?\d+(?:[.,]\d+)?"
    found = pc.extract_regex(texts, rf"^[^0-9+-]*(?P<x>{number})(?:[^0-9+-]+(?P<y>{number}))?\D*$")
    x, y = (read_numbers(pc.replace_substring(part, ",", ".")).floats() for part in found.flatten())
    spelled = (arrow.from_numpy(part, (x != 0) | (y != 0)).cast(arrow.TEXT) for part in (x, y))
    return Cleaned(pc.binary_join_element_wise(*spelled, arrow.scalar(" ")), x + 1j * y)
