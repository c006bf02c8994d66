"""Street addresses, and the names of places."""

import re
from collections.abc import Mapping
from typing import ClassVar

import pyarrow as pa

from whirl.columns.arrays import Ints
from whirl.kernels.strings.agreement import WEAK
from whirl.linkage.kinds import wordlists
from whirl.linkage.kinds.base import MOST, SUGGESTED, Sample
from whirl.linkage.kinds.patterns import LETTER, UNSPACED, bits_of, replaced
from whirl.linkage.kinds.values import Normalized, Values, keys_of
from whirl.linkage.kinds.words import WordKind

_QUADRANTS = ("ne", "nw", "se", "sw")
_STREETS = {word for pair in wordlists.STREET_WORDS.items() for word in pair if len(word) > 1}
# In Japan a block, a lot and a house. Their order counts, so they stay one word.
_BETWEEN = "丁目|番地|番|号|の|[-‐−–ー]"
_BLOCK = re.compile(rf"(?<={UNSPACED})([0-9]+(?:(?:{_BETWEEN})[0-9]+)+)(?:番地|番|号)?")
_JOINT = "J"


class Place(WordKind):
    name, role, identifies = "place", "where", False
    header = (
        r"city|town|suburb|\b(state|ort|land|pays|pais)\b|county|country|region|provinc|place|localit|district"
        r"|stadt|wohnort|ville|ciudad|cidade|citta|comune|plaats|miasto|город|страна|市区|都道|城市"
    )
    chance, constancy = 0.05, 0.8
    short_forms: ClassVar[Mapping[str, str]] = wordlists.NUMBER_WORDS | wordlists.STREET_WORDS

    def folded(self, text: str) -> str:
        return re.sub(r"str(?<=[^\W\d]{3}str)(asse)?\b", " st", super().folded(text))

    def blocking_keys(self, values: Values, is_broad: bool) -> list[Ints]:
        return [keys_of(values.texts)]


class Address(Place):
    """Its tag is the quadrant of the town."""

    name, identifies = "address", True
    header = (
        r"addr|street|\b(road|rue|rua|via|calle|straat|ulica)\b|adres|strasse|anschrift|direccion|domicilio"
        r"|indirizzo|endereco|адрес|улица|住所|所在|地址"
    )
    chance, constancy = 0.0002, 0.6

    def detect(self, header: str, sample: Sample) -> float:
        has_streets = sample.mean_words < 12 and sample.share_with(_STREETS) > 0.4
        has_districts = sample.share("[市区町村県县路街].*[0-9０-９]") > MOST
        is_likely = (has_streets or has_districts) and sample.has_digits and sample.is_words
        return max(super().detect(header, sample), SUGGESTED * is_likely)

    def word_flags(self) -> Mapping[str, int]:
        weak = dict.fromkeys((word for word in wordlists.STREET_WORDS.values() if len(word) > 1), WEAK)
        return {**super().word_flags(), **weak}

    def protected(self, text: str) -> str:
        return text if text.isascii() else _BLOCK.sub(lambda found: re.sub(_BETWEEN, _JOINT, found[1]), text)

    def restored(self, words: str) -> str:
        return words.replace(_JOINT, "-")

    def normalize(self, texts: pa.Array) -> Normalized:
        words = (
            super().normalize(replaced(texts, r"(?i)# ?(\w)|^(\d+[a-z]?) ?/ ?(\d)", r" flat \1\2 \3")).texts
        )
        # A flat's number is a word of its own kind too, so that it cannot pass for the house's.
        words = replaced(words, rf"\bflat (\d+|{LETTER})( |$)", r"flat \1 #\1\2")
        return Normalized(words, bits_of(words, [rf"(^| ){quadrant}( |$)" for quadrant in _QUADRANTS]))
