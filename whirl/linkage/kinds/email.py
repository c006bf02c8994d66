"""E-mail addresses."""

import pyarrow as pa
import pyarrow.compute as pc

from whirl.linkage.kinds.base import MOST, NAMED, PROVEN, Sample
from whirl.linkage.kinds.multivalued import MultiValued
from whirl.linkage.kinds.patterns import replaced


class Email(MultiValued):
    name = "email"
    header = r"e ?mail|\bmail\b|courriel|correo|почта|メー|邮箱"
    chance, constancy = 0.00005, 0.8
    boundary = r"(@[\w.-]+\.\w+>?)(?:\s*[;,/|]\s*|\s+(?:or\s+|and\s+)?)"

    def detect(self, header: str, sample: Sample) -> float:
        if sample.share(r"^\S+@\S+\.\S+([;,/| ]+\S+@\S+\.\S+)*$") > MOST:
            return PROVEN
        return NAMED if self.is_named(header) and (sample.share("@") > 0.2 or not len(sample)) else 0

    def normalize_each(self, texts: pa.Array) -> pa.Array:
        return replaced(pc.utf8_lower(texts), r"^.*<|>.*$|^mailto:|\s+|\+[^@]*(@)", r"\1")
