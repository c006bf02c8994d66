"""VAT numbers, with or without their country."""

import re
from collections import Counter
from typing import Self

from whirl.linkage.kinds.base import Sample
from whirl.linkage.kinds.identifier import Identifier

_PARTS = re.compile(r"([A-Z]{2}(?=.{7}))?(.*)")


class Vat(Identifier):
    name = "vat"
    header = (
        r"^(?!.*(amount|rate|total|betrag|satz|montant|taux))(.* )?(vat|ust|mwst|tva|p?iva|btw|nip|nif|cif)\b"
    )
    form = r"(?i)^[a-z]{2}[ -]?[a-z\d][a-z\d .-]{6,16}$"
    # That of a number which names none.
    country = ""

    def detect(self, header: str, sample: Sample) -> float:
        """A column `vat` may also hold the tax itself."""
        return super().detect(header, sample) if sample.share(r"(\d\D?){7}") > 0.5 else 0

    def adapted(self, column: Sample, field: Sample) -> Self:
        countries = Counter(filter(None, (_parts(text)[0] for text in field.texts.to_pylist())))
        return self.having(country=countries.most_common(1)[0][0]) if countries else self

    def read(self, text: str) -> tuple[str | None, bool]:
        from stdnum import vatin

        country, number = _parts(text)
        return number.lstrip("0").lower(), vatin.is_valid((country or self.country) + number)


def _parts(text: str) -> tuple[str, str]:
    found = _PARTS.match(re.sub(r"\.0$|[\W_]", "", text).upper())
    assert found is not None
    return found[1] or "", found[2]
