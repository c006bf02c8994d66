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
    "name": "name:Name",
    "number": "number:Number",
    "text": "text:Text",
    "code": "code:Code",
}
# In `kinds=`, these mark the parts of a record that are no evidence.
EXACT, SOURCE = "exact", "source"

_registered: dict[str, type["Kind"]] = {}


def names() -> list[str]:
    return list(dict.fromkeys([*reversed(_registered), *_BUILT_IN]))


def kind_named(name: object) -> "Kind":
    if name not in names():
        if isinstance(name, type):
            hint = "give the class to `whirl.register_kind` first"
            raise WhirlError(f"`kinds` takes a kind's name, not the class {name.__name__}", hint=hint)
        hint = f"{suggestion(str(name), names(), 'kinds')} (for your own, call `whirl.register_kind` first)"
        raise WhirlError(f"there is no kind `{name}`", hint=hint)
    if name in _registered:
        return _registered[name]()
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


def register_kind(kind: type["Kind"]) -> type["Kind"]:
    """Let the matcher recognise and compare another kind of column, in this process.

    It returns the class, so it can decorate one. docs/python.md has an example.
    """
    from whirl.linkage.kinds.base import Kind, Level
    from whirl.linkage.kinds.checked import Checked

    if not (isinstance(kind, type) and issubclass(kind, Kind)):
        raise WhirlError("a kind is a subclass of `whirl.Kind`")
    name = getattr(kind, "name", None)
    if not isinstance(name, str) or not name.isidentifier():
        raise WhirlError(f"a kind's `name` is one word, not {name!r}")
    if name in (*_BUILT_IN, EXACT, SOURCE):
        raise WhirlError(f"there already is a kind `{name}`", hint="give yours another name")
    if not isinstance(kind.levels, tuple | list) or not all(isinstance(each, Level) for each in kind.levels):
        raise WhirlError(f"the `levels` of the kind `{name}` are a tuple of `whirl.Level`")
    ids = [level.id for level in kind().all_levels]
    if len(set(ids)) < len(ids):
        hint = "every kind has blank, equal and different, so leave those out"
        raise WhirlError(f"the kind `{name}` has two levels with one id", hint=hint)
    if not all(0 <= level.likeness <= 1 for level in kind.levels):
        raise WhirlError(f"in the kind `{name}`, a level's `likeness` is from 0 to 1")
    if kind.compare is Kind.compare and kind.levels is not Kind.levels:
        raise WhirlError(f"the kind `{name}` has its own `levels`, so it needs its own `compare`")
    try:
        re.compile(kind.header)
    except (re.error, TypeError) as error:
        raise WhirlError(f"the `header` of the kind `{name}` is no regular expression: {error}") from None
    _registered[name] = type(kind.__name__, (Checked, kind), {})
    return kind
