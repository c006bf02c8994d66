"""Web addresses."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Mask
from whirl.linkage.kinds.base import MOST, NAMED, PROVEN, Kind, Level, Sample
from whirl.linkage.kinds.patterns import replaced
from whirl.linkage.kinds.values import Normalized, ValuePairs


class Website(Kind):
    name = "website"
    header = r"\b(web|www|url|site|domain)\b|webs[ei]|home ?page|sitio|сайт"
    chance, constancy = 0.0001, 0.8
    levels = (
        Level("one_typo", "one typo", 0.75, 0.2, 4),
        Level("contained", "one within the other", 0.85, 0.2, 0.5),
        Level("same_host", "another page of the site", 0.5, 0.2, 10),
    )

    def detect(self, header: str, sample: Sample) -> float:
        if sample.share(r"(?i)^(https?://|www\.)\S+$") > MOST:
            return PROVEN
        is_domain = sample.share(r"(?i)^(https?://)?[^\s@/]+\.[a-z]{2,}(/\S*)?$") > MOST
        return NAMED if is_domain and (self.is_named(header) or sample.share(r"(?i)^(http|www\.)")) else 0

    def normalize(self, texts: pa.Array) -> Normalized:
        bare = replaced(pc.utf8_lower(texts), r"^\s*([a-z]+://)?(www\d?\.)?|[?&]utm_.*$|\s+$", "")
        return Normalized(replaced(bare, r"/(index\.\w+)?$", ""))

    def compare(self, pairs: ValuePairs) -> Mapping[str, Mask]:
        one, other = (replaced(texts, r"[/?#].*", "") for texts in pairs.texts)
        same_host = arrow.to_numpy(pc.equal(one, other))
        distance, prefix, _, shorter = pairs.edits
        return {
            "equal": pairs.same_text,
            "contained": same_host & (prefix == shorter),
            "same_host": same_host,
            "one_typo": distance <= 1,
        }
