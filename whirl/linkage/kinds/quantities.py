"""Numbers and units within a text. `0.5 kg` and `500g` become the same words, and `1.5` is not `15`."""

import re
from decimal import Decimal

import pyarrow as pa

from whirl.linkage.kinds.patterns import replaced
from whirl.similarity.tfidf.numbers import POINT_LETTER, with_decimal_points

# Normalised text has no capitals, so they carry signs through `separate`, as letters.
MINUS_LETTER = "M"
# The units of a scale are a thousand times each other.
_SCALES = (("mcg", "mg", "g", "kg"), ("ml", "l"), ("mm", "m", "km"), ("kb", "mb", "gb", "tb"))
# Other spellings: so many of a unit.
_ALIASES = {
    **dict.fromkeys(("ug", "μg", "µg"), (1, "mcg")),
    **dict.fromkeys(("gr", "gram", "grams", "gramm"), (1, "g")),
    **dict.fromkeys(("kilo", "kgs"), (1, "kg")),
    **dict.fromkeys(("ltr", "litre", "litres", "liter", "liters"), (1, "l")),
    "cl": (10, "ml"),
    "dl": (100, "ml"),
    "cm": (10, "mm"),
}
UNITS = [unit for scale in _SCALES for unit in scale]
_ANY_UNIT = "|".join([*UNITS, *_ALIASES])
_NUMBER = rf"[0-9]{{1,15}}(?:{POINT_LETTER}[0-9]{{1,15}})?"
# After a letter it is part of a model's number, unless that is the x of `6x330ml`.
_QUANTITY = re.compile(rf"(?<![0-9a-wyz{POINT_LETTER}])(?<![a-z]-)({_NUMBER})({_ANY_UNIT})\b")
_THOUSANDS = re.compile(r"(?<=[0-9])(?:,(?=[0-9]{3}(?![0-9]))|\.(?=000(?![0-9])))")
_IDLE_ZEROS = re.compile(rf"{POINT_LETTER}0+(?![0-9])|({POINT_LETTER}[0-9]*[1-9])0+(?![0-9])")
# A dash before a longer number is seldom a minus.
_MINUS = re.compile(r"^\(?[-−](?=[0-9]{1,2}(?![0-9-]))", re.MULTILINE)
_PLUSES = re.compile(r"(?<=[a-z0-9])(\++|(?<=\b[a-z])#)(?![a-z0-9+])")


def with_units_attached(texts: pa.Array) -> pa.Array:
    """Folding sees nothing beyond a space."""
    return replaced(texts, rf"(?i)(\d) ({_ANY_UNIT})\b", r"\1\2")


def with_quantities(text: str) -> str:
    """Of normalised text, with a line for each run of characters that has no space."""
    text = _PLUSES.sub(lambda found: " sharp" if found[0] == "#" else " " + "plus" * len(found[0]), text)
    text = _IDLE_ZEROS.sub(r"\1", _THOUSANDS.sub("", with_decimal_points(text)))
    return _QUANTITY.sub(_in_best_unit, _MINUS.sub(MINUS_LETTER, text))


def _in_best_unit(found: re.Match[str]) -> str:
    """That in which it is from 1 to 999, as most quantities are written anyway."""
    times, unit = _ALIASES.get(found[2], (1, found[2]))
    number = Decimal(found[1].replace(POINT_LETTER, ".")) * times
    scale = next(scale for scale in _SCALES if unit in scale)
    steps = min(max(number.adjusted() // 3, -scale.index(unit)), len(scale) - 1 - scale.index(unit))
    number = number.scaleb(-3 * steps).normalize()
    return f"{number:f}".replace(".", POINT_LETTER) + scale[scale.index(unit) + steps]
