"""The numbers on goods and books: EAN, UPC and ISBN, which are all GTINs."""

import re

from whirl.linkage.kinds.identifier import Identifier


class Barcode(Identifier):
    name = "barcode"
    header = r"\b(isbn|ean|upc|gtin)|bar ?code|strichcode|code ?barre|codigo de barras"
    form = r"(?i)^(isbn[-: 013]*)?(\d[- ]?){7,13}[\dx](\.0)?$"

    def read(self, text: str) -> tuple[str | None, bool]:
        from stdnum import ean, isbn

        code = re.sub(r"(?i)^\s*isbn(-?1[03]\b)?|\.0$|[\W_]", "", text).lower()
        # A spreadsheet drops leading zeros, so the check digit must tell an ISBN-10 from a UPC.
        if len(code) in (9, 10) and isbn.is_valid(code):
            code = isbn.to_isbn13(code.zfill(10))
        code = code.lstrip("0")
        return code, len(code) >= 7 and ean.is_valid(code.zfill(14))
