"""Phone numbers."""

from collections import Counter
from functools import lru_cache
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.column import Column
from whirl.linkage.kinds.base import MOST, NAMED, SUGGESTED, Sample, null_where
from whirl.linkage.kinds.multivalued import MultiValued
from whirl.linkage.kinds.patterns import as_few, replaced

if TYPE_CHECKING:
    from phonenumbers import PhoneNumber

_ONE = r"(\+|\(0?\d{2,4}\))[\d ()./-]{7,}( ?(x|ext).*)?|\d{3}[ ./-]+\d{3}[ .-]\d{4}|\d{3}-\d{4}"
_ONE += r"|0\d{1,4}[ /-][\d -]{6,10}"
_REPEATS = "|".join(f"{digit}+" for digit in range(1, 10))


class Phone(MultiValued):
    """It is compared by its national number, without a trunk prefix or an extension."""

    name = "phone"
    header = r"phone|\b(tel|tlf|cell|fax|handy|gsm)\b|telef|mobil|movil|celular|portable|телефон|電話|电话"
    chance, constancy = 0.0001, 0.8
    boundary = r"((?:\d[ ().-]*){6}\d)\s*(?:[;,/|\n]|\bor\b)\s*"
    # Where a number with no country code is.
    region = "US"

    def detect(self, header: str, sample: Sample) -> float:
        if self.is_named(header) and (sample.has_digits or not len(sample)):
            return NAMED
        return SUGGESTED if sample.share(rf"^({_ONE})( ?[;,/|] ?({_ONE}))*$") > MOST else 0

    def adapted(self, column: Sample, field: Sample) -> Self:
        from phonenumbers import region_code_for_country_code

        numbers = [_parsed(text, None) for text in _digits(field.texts).to_pylist() if text.startswith("+")]
        codes = Counter(number.country_code or 0 for number in numbers if number is not None)
        return self.having(region=region_code_for_country_code(codes.most_common(1)[0][0])) if codes else self

    def normalize_each(self, texts: pa.Array) -> pa.Array:
        """The first digits and the length decide the prefix, so one number of each shape is parsed."""
        digits = _digits(texts)
        if (few := as_few(digits)) is None:
            national = _without_prefixes(digits, self.region)
        else:
            national = arrow.from_strings(
                [own and own[_prefix_length(_shape_of(own), self.region) :] for own in few]
            )
        return null_where(pc.utf8_ltrim(national, "+0"), rf"^(.{{0,3}}|{_REPEATS}|1234567(8|89|890)?)$")


def _shape_of(digits: str) -> str:
    return f"{digits[: 5 if digits.startswith('+') else 2]} {len(digits)}"


def _without_prefixes(digits: pa.Array, region: str) -> pa.Array:
    international, national = (pc.utf8_slice_codeunits(digits, 0, length) for length in (5, 2))
    heads = pc.if_else(pc.starts_with(digits, "+"), international, national)
    lengths = pc.binary_length(digits).cast(arrow.TEXT)
    shapes = Column(pc.binary_join_element_wise(heads, lengths, arrow.scalar(" ")))
    prefixes = np.array([_prefix_length(shape, region) for shape in shapes.distinct.to_pylist()])
    for length in np.unique(prefixes[prefixes > 0]).tolist():
        has_it = (prefixes == length)[shapes.codes]
        national = pc.utf8_slice_codeunits(digits.filter(arrow.from_numpy(has_it)), length)
        digits = arrow.replaced(digits, has_it, national)
    return digits


def _digits(texts: pa.Array) -> pa.Array:
    data, offsets = arrow.bytes_of(replaced(texts, r"(?i)\.0$|(\d) *(x|ext|#).*$", r"\1"))
    letters = data[offsets[0] : offsets[-1]]
    is_kept = (letters - np.uint8(ord("0")) < 10) | (letters == ord("+"))
    kept = np.flatnonzero(is_kept)
    digits = arrow.from_bytes(letters[kept], kept.searchsorted(offsets - offsets[0]), arrow.validity(texts))
    return replaced(digits, r"^00", "+")


@lru_cache(2**14)
def _prefix_length(shape: str, region: str) -> int:
    """`shape` has a number's first digits and its length."""
    head, length = shape.split(" ")
    example = head.ljust(min(int(length), 20), "2")
    number = _parsed(example, region)
    return 0 if number is None else max(len(example) - len(str(number.national_number)), 0)


def _parsed(digits: str, region: str | None) -> "PhoneNumber | None":
    import phonenumbers

    try:
        return phonenumbers.parse(digits, region)
    except phonenumbers.NumberParseException:
        return None
