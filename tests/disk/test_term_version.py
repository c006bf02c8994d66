"""Stored vectors and postings are reused as long as `VERSION` stays. So it must not stay when they change."""

import hashlib
import json
from pathlib import Path

import whirl
from tests.disk.helpers import Watched, files_in
from whirl.similarity.tfidf.options import VERSION, TermOptions
from whirl.similarity.tfidf.terms import terms_of

RECORDED = Path(__file__).with_name("term_versions.json")
TEXTS = [
    "O'Brien & Søn, L.L.C. running horses",
    "Crème BRÛLÉE ﬁne Straße Łódź Þór",
    "KX-TG1032 310/246-1501 Wi-Fi 2,5mg 1,500 0.125 2.50 ½ 10:30 2–6",
    "Acme™ soft\u00adware № 5 x² 15.01.24",
    "Ёлка бáнк ΟΔΟΣ ελληνικά",
    "北京银行 東京タワー ภาษาไทย",
    "مُحَمَّد ١٢٣ یک שָׁלוֹם हिन्दी",
    "intl paper Corp inc",
    "--",
]
OPTIONS = {
    "words": TermOptions(),
    'stem=none, stop="inc"': TermOptions(stem=None, stop=frozenset(["inc"])),
    "chars": TermOptions(gram=3, stem=None),
    "mixed": TermOptions(mixed=True),
    "sound": TermOptions(stem=None, sound=True),
    "synonyms=Same": TermOptions(synonyms="corp\tcorporation\nintl paper\tip"),
}


def shape_of(node):
    """A stored outline without its values: the records' names and fields, and the arrays' types."""
    match node:
        case ["record", module, name, parts]:
            return [module, name, {field: shape_of(part) for field, part in parts.items()}]
        case ["array", _, kind, shape, _]:
            return [kind, len(shape)]
        case ["tuple" | "list", items]:
            return [*map(shape_of, items)]
        case [kind, *_]:
            return kind
    return type(node).__name__


def stored_shapes(folder):
    for strategy in ("ordered", "blocked"):
        database = Watched(folder / strategy, strategy=strategy)
        database.load("T", {"text": TEXTS})
        database.query("?- T(a) ∧ a ~ 'horse'")
    for path in files_in(folder, "*-tfidf-*.index"):
        # An outline is followed by its length in 8 bytes, and by a checksum in 32.
        image = path.read_bytes()[:-32]
        yield json.dumps(shape_of(json.loads(image[-8 - int.from_bytes(image[-8:], "little") : -8])))


def scores():
    db = whirl.Database(threads=1)
    db.load("T", {"text": [*TEXTS, " ".join(TEXTS + TEXTS[:3])]})
    db.run('Same("corp", "corporation"). Same("intl paper", "ip").')
    return [
        [f"{row[-1]:.5f}" for row in db.query(f"?- T(a) ∧ T(b) ∧ a ~[{each}] b top all")] for each in OPTIONS
    ]


def test_version_rises_with_the_terms_the_weights_and_the_records(tmp_path):
    parts = {
        "terms": [terms_of(text, options) for options in OPTIONS.values() for text in TEXTS],
        "weights": scores(),
        "records": sorted(stored_shapes(tmp_path)),
    }
    found = {name: hashlib.sha256(json.dumps(part).encode()).hexdigest()[:16] for name, part in parts.items()}
    recorded = json.loads(RECORDED.read_text()).get(str(VERSION))
    assert recorded, f'add this to {RECORDED.name}: "{VERSION}": {json.dumps(found)}'
    changed = [name for name in found if found[name] != recorded[name]]
    assert not changed, (
        f"the {' and '.join(changed)} have changed, so stored indexes are stale: "
        "raise VERSION in whirl/similarity/tfidf/options.py"
    )
