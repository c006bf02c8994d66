"""Guesses a column's kind from a sample of its cells, and from its name where the cells allow it."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrow import holds
from whirl.similarity.folding import words_of
from whirl.similarity.learned import wordlists
from whirl.similarity.learned.cleaning import LETTER, is_placeholder, read_amounts
from whirl.similarity.learned.dates import read_dates
from whirl.similarity.learned.kinds import KINDS, Kind

_SAMPLE = 400
_MOST = 0.6

# The first that is found in a name's words counts.
_HINTS = {
    "email": r"e ?mail|\bmail\b|courriel|correo",
    "phone": r"phone|\btel\b|telef|mobil|\bcell\b|\bfax\b|\bhandy\b",
    "coordinates": r"\b(lat|lon|lng|long|latitude|longitude|coord\w*|latlon\w*|gps)\b",
    "postcode": r"post ?code|postal|\bzip|\bplz\b|\bcep\b|pincode",
    "birth_date": r"\bdob\b|birth ?(date|day|dt)|date of birth|^birth$|\bborn\b|geburts?(dat|tag)",
    "date": r"date|datum|fecha",
    "given_name": r"(first|given|fore|middle|christian|\bf|\bm) ?name|^(first|given|middle)$|vorname|prenom",
    "surname": r"(last|family|sur|maiden|\bl) ?name|^(last|family)$|nachname|apellido|cognome",
    "amount": r"amount|price|total|\bcost|\bamt\b|balance|salary|\bvalue\b|\bfee\b|betrag|preis|montant",
    "address": r"addr|street|\broad\b|adress|strasse|direccion|\brue\b",
    "place": r"city|town|suburb|\bstate\b|county|country|region|province|place|locality|district|stadt|ville",
    "company": r"company|supplier|vendor|\bfirm|business|organi[sz]ation|\borg\b|employer|manufacturer",
    "category": r"gender|\bsex\b|status|\btype\b|categor|genre|language|currency|colou?r",
    "name": r"full ?name|person|contact|customer|patient|author|employee|member",
}
_EMAIL = r"^\S+@\S+\.\S+$"
_PHONE = r"^(\+|\(0?\d{2,4}\))[\d ()./-]{7,}( ?(x|ext).*)?$|^\d{3}[ ./-]+\d{3}[ .-]\d{4}$"
_PHONE += r"|^\d{3}-\d{4}$|^0\d{1,4}[ /-][\d -]{6,10}$"
_POSTCODE = r"(?i)^[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}$|^\d{5}-\d{4}$|^[a-z]\d[a-z] \d[a-z]\d$"
_POSITION = r"^\(?-?\d{1,3}\.\d{4,}([,; ]+-?\d{1,3}\.\d{4,}\)?)?$"
_MONEY = r"^\(?-?(\p{Sc} ?|(USD|EUR|GBP|CHF) )?-?\d[\d,. ]*( ?\p{Sc}| (USD|EUR|GBP|CHF))?\)?$"


def sample_of(texts: pa.Array, size: int = _SAMPLE) -> pa.Array:
    """Filled cells that are no placeholders, evenly spaced."""
    filled = np.flatnonzero(arrow.validity(texts))
    sample = pc.utf8_trim_whitespace(texts.take(arrow.from_numpy(filled[:: len(filled) // size + 1])))
    return sample.filter(arrow.from_numpy(~is_placeholder(sample)))


def words_of_name(name: str) -> str:
    return " ".join(words_of(re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", name).replace(".", " ")))


def guess_kind(name: str, sample: pa.Array) -> Kind:
    header = words_of_name(name)
    hint = next((kind for kind, pattern in _HINTS.items() if re.search(pattern, header)), None)
    return KINDS[_guess(hint, sample) if len(sample) else hint or "text"]


def _guess(hint: str | None, sample: pa.Array) -> str:
    def share(pattern: str) -> float:
        return float(holds(sample, pattern).mean())

    if share(_EMAIL) > _MOST or (hint == "email" and share("@") > 0.2):
        return "email"
    if hint not in ("phone", "postcode") and _are_dates(sample, hint in ("date", "birth_date")):
        return hint if hint == "birth_date" else "date"
    is_worded = share(rf"{LETTER}{{2}}.* |^\S+ .*{LETTER}{{2}}") > _MOST and share(_POSTCODE) < _MOST
    is_figure = hint in ("phone", "postcode", "amount") or share(_MONEY) > _MOST or share(_PHONE) > _MOST
    if share(r"\d") < _MOST or (is_worded and not is_figure):
        return _guess_words(hint, sample)
    if hint == "coordinates" or share(_POSITION) > 0.8:
        return "coordinates" if share(r"\d[.,]\d") > _MOST else "number"
    if hint == "phone" or share(_PHONE) > _MOST:
        return "phone"
    if hint == "postcode" or share(_POSTCODE) > _MOST:
        return "postcode"
    is_money = share(_MONEY) > 0.8 and (hint == "amount" or share(r"\p{Sc}|\d[.,]\d\d?$") > 0.5)
    if is_money and np.isfinite(read_amounts(sample)).mean() > _MOST:
        return "amount"
    return "number" if share(rf"^\W?\d{{1,4}}(\.0|{LETTER})?$") > _MOST else "code"


def _are_dates(sample: pa.Array, is_hinted: bool) -> bool:
    dates = read_dates(sample[:100])
    year, month, day = dates // 10_000, dates // 100 % 100, dates % 100
    is_real = (year > 1000) & (year < 2200) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return bool(is_real.mean() > (0.4 if is_hinted else 0.7))


def _guess_words(hint: str | None, sample: pa.Array) -> str:
    texts = [words_of(text[:200]) for text in sample.to_pylist()]
    length = float(np.mean([len(words) for words in texts]))

    def share(vocabulary: set[str], part: slice = slice(None)) -> float:
        return float(np.mean([not vocabulary.isdisjoint(words[part]) for words in texts]))

    legal = {word for long, short in wordlists.LEGAL_FORMS.items() for word in (short, long)} - {
        "as",
        "private",
    }
    is_legal = share(legal, slice(-1, None)) + share({"ooo", "ооо", "zao", "oao"}, slice(1)) > 0.3
    if hint in ("given_name", "surname", "address", "place", "company", "category") and length < 12:
        return hint
    streets = {word for pair in wordlists.STREET_WORDS.items() for word in pair if len(word) > 1}
    if length < 12 and share(streets) > 0.4 and holds(sample, r"\d").mean() > _MOST:
        return "address"
    if is_legal and length < 9:
        return "company"
    given = {name for pair in wordlists.nicknames() for name in pair if len(name) > 2}
    if length < 3.5 and holds(sample, r"\d").mean() < 0.1 and (hint == "name" or share(given) > 0.35):
        return "name" if length > 1.5 else "given_name"
    distinct = len({" ".join(words) for words in texts})
    return "category" if distinct * 12 < len(texts) and length < 4 else "text"
