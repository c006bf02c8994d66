"""Digital object identifiers, bare or as links."""

import re
from urllib.parse import unquote

from whirl.linkage.kinds.base import MOST, PROVEN, Sample
from whirl.linkage.kinds.identifier import Identifier


class Doi(Identifier):
    name, header = "doi", r"\bdoi\b"
    form = r"(?i)^(\S*doi\S* ?)?10\.\d{4,9}(/|%2f)\S+$"

    def detect(self, header: str, sample: Sample) -> float:
        return PROVEN if sample.share(self.form) > MOST else super().detect(header, sample)

    def read(self, text: str) -> tuple[str | None, bool]:
        found = re.search(r"10\.\d{4,9}/\S*[^\s.,;]", unquote(text).lower())
        return (found[0], True) if found else (self.canonical(text), False)
