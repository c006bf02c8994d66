"""Postal codes."""

import pyarrow as pa
import pyarrow.compute as pc

from whirl.linkage.kinds.base import MOST, NAMED, PROVEN, Kind, Sample, alphanumeric
from whirl.linkage.kinds.patterns import replaced
from whirl.linkage.kinds.values import Normalized

# British, American with four more digits, and Canadian.
_TELLING = r"(?i)^[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}$|^\d{5}-\d{4}$|^[a-z]\d[a-z] \d[a-z]\d$"


class Postcode(Kind):
    name, role, identifies = "postcode", "where", False
    header = (
        r"post ?code|postal|\bzip|\b(plz|cep|cap|cp|psc)\b|pincode|postleitzahl|postn|poczt|индекс|郵便|邮编"
    )
    chance = 0.005

    def detect(self, header: str, sample: Sample) -> float:
        if sample.share(_TELLING) > MOST:
            return PROVEN
        return NAMED if self.is_named(header) and (sample.has_digits or not len(sample)) else 0

    def normalize(self, texts: pa.Array) -> Normalized:
        return Normalized(
            pc.utf8_ltrim(alphanumeric(replaced(texts, r"^(\d+)\.0$|^(\d{5})-\d{4}$", r"\1\2")), "0")
        )
