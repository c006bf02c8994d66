"""The kinds by name. It imports none until one is used, so that `--help` stays quick."""

import re
from importlib import import_module
from typing import TYPE_CHECKING

from whirl.errors import WhirlError, suggestion

if TYPE_CHECKING:
    from whirl.linkage.kinds.base import Kind, Sample

# Of kinds that are equally sure of a column, the earlier is taken.
_BUILT_IN = {
    "email": "email:Email",
    "doi": "doi:Doi",
    "barcode": "barcode:Barcode",
    "iban": "identifier:Iban",
    "lei": "identifier:Lei",
    "vat": "vat:Vat",
    "website": "website:Website",
    "birth_date": "date:BirthDate",
    "date": "date:Date",
    "coordinates": "coordinates:Coordinates",
    "phone": "phone:Phone",
    "postcode": "postcode:Postcode",
    "given_name": "name:GivenName",
    "surname": "name:Surname",
    "amount": "amount:Amount",
    "address": "address:Address",
    "place": "address:Place",
    "company": "company:Company",
    "category": "text:Category",
    "name": "name:FullName",
    "number": "number:Number",
    "text": "text:Text",
    "code": "code:Code",
}
# In `kinds=`, these mark the parts of a record that are no evidence.
EXACT, SOURCE = "exact", "source"

registered: dict[str, type["Kind"]] = {}


def names() -> list[str]:
    return list(dict.fromkeys([*reversed(registered), *_BUILT_IN]))


def kind_named(name: object) -> "Kind":
    if name not in names():
        if isinstance(name, type):
            hint = "give the class to `whirl.register_kind` first"
            raise WhirlError(f"`kinds` takes a kind's name, not the class {name.__name__}", hint=hint)
        hint = f"{suggestion(str(name), names(), 'kinds')} (for your own, call `whirl.register_kind` first)"
        raise WhirlError(f"there is no kind `{name}`", hint=hint)
    if name in registered:
        return registered[name]()
    module, _, title = _BUILT_IN[str(name)].partition(":")
    kind: Kind = getattr(import_module(f"{__package__}.{module}"), title)()
    return kind


def detect_kind(column: str, sample: "Sample") -> "Kind":
    header = header_words(column)
    return max(map(kind_named, names()), key=lambda kind: kind.detect(header, sample))


def header_words(column: str) -> str:
    """
    >>> header_words("DateOfBirth_2")
    'date of birth 2'
    """
    from whirl.similarity.folding import words_of

    return " ".join(words_of(re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", column).replace(".", " ")))
