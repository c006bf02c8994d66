"""Kinds that a user registers, written from the manual alone."""

import re

import numpy as np
import pytest

import whirl
from whirl.linkage.kinds import registry

PAINTS = {
    "title": ["Harbour blue paint", "Harbor blue paint", "Brick red paint", "Moss green", "Moss Green"],
    "colour": ["#1020f0", "1121F1", "#f01010", "#20a020", "mossy"],
    "ref": ["AB-1", "ab1", "CD-2", "EF-3", "ef 3"],
}
NEAR = (whirl.Level("near", "a near shade", likeness=0.7),)


class Sku(whirl.Kind):
    name = "sku"


class Colour(whirl.Kind):
    name = "colour"
    header = "colou?r"
    levels = (*NEAR, whirl.Level("opposite", "opposite", likeness=0, conflict=True))

    def canonical(self, text):
        found = re.fullmatch("#?([0-9a-f]{6})", text.lower())
        return found and found[1]

    def compare(self, pairs):
        left, right = (
            np.array([list(bytes.fromhex(text)) for text in side.to_pylist()]) for side in pairs.texts
        )
        distance = abs(left - right).max(axis=1)
        return {"near": distance < 8, "opposite": distance > 200}

    def blocking_keys(self, values, is_broad):
        return [[text[::2] for text in values.texts.to_pylist()]]


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setattr(registry, "registered", {})
    assert whirl.register_kind(Sku) is Sku
    whirl.register_kind(Colour)


def evidence(result, row):
    return [line.split(",")[0] for line in result.why(row).derivations[0].literals[-1].evidence[2:4]]


def test_dedupe_detects_one_kind_and_is_told_the_other():
    result = whirl.dedupe(PAINTS, kinds={"ref": "sku"})
    assert result.to_arrow()["group"].to_pylist() == [1, 1, 2, 3, 3]
    assert re.search(r"colour +colour .*\nref +sku ", str(result.summary))
    assert evidence(result, 1) == ["colour: a near shade", "ref: equal"]
    assert evidence(result, 4) == ["colour: blank", "ref: equal"]


def test_join_and_lookup():
    record = {"title": "Brick red", "colour": "F11111", "ref": "cd2"}
    result = whirl.join([record], PAINTS, kinds={"ref": "sku"})
    assert [row[3] for row in result] == ["Brick red paint"]
    assert evidence(result, 0) == ["colour: a near shade", "ref: equal"]
    assert [row[0] for row in result.lookup(record)] == ["Brick red paint"]


def test_a_query_names_them():
    database = whirl.Database()
    database.load("Paint", PAINTS)
    query = """Same(i, j) ?- Paint(@row: i, t, c, r) ∧ Paint(@row: j, u, d, s) ∧ i < j
        ∧ record(t, c, r) ~[learned, kinds="text, colour, sku"] record(u, d, s) >= 0.5. ?- Same(i, j)."""
    assert sorted(row[:2] for row in database.query(query)) == [(1, 2), (4, 5)]


def test_a_saved_model_needs_the_kind_again(tmp_path):
    expected = list(whirl.dedupe(PAINTS, save_model=(path := tmp_path / "model.json")))
    assert list(whirl.dedupe(PAINTS, model=path)) == expected
    registry.registered.clear()
    with pytest.raises(whirl.WhirlError, match="colour") as caught:
        whirl.dedupe(PAINTS, model=path)
    assert "register_kind" in caught.value.hint


def test_detect_may_fall_off_its_end_and_never_sees_an_empty_sample():
    @whirl.register_kind
    class Reference(whirl.Kind):
        name = "reference"

        def detect(self, header, sample):
            return 1 if sample[0] == "AB-1" else None

    assert re.search("ref +reference ", str(whirl.dedupe(PAINTS | {"note": [None] * 5}).summary))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"name": None}, "is one word"),
        ({"name": "code"}, "already is a kind"),
        ({"header": "("}, "is no regular expression"),
        ({"levels": NEAR[0]}, "a tuple of"),
        ({"levels": NEAR}, "needs its own `compare`"),
        ({"levels": (whirl.Level("near", "near", likeness=80),)}, "from 0 to 1"),
        ({"detect": lambda *_: "yes"}, "`detect` of the kind `own`"),
        ({"canonical": lambda _, text: len(text)}, "`canonical` of the kind `own`"),
        ({"normalize": lambda _, texts: texts.to_pylist()}, "`normalize` of the kind `own`"),
        ({"compare": lambda *_: None}, "`compare` of the kind `own`"),
        ({"compare": lambda _, pairs: {"one_typo": pairs.texts[0] == pairs.texts[1]}}, "for each pair"),
        ({"compare": lambda _, pairs: {"typo": pairs.edits.distance == 1}}, "has no level `typo`"),
        ({"blocking_keys": lambda _, values, is_broad: np.arange(len(values))}, "a list of arrays"),
    ],
)
def test_a_mistake_is_named(members, message):
    with pytest.raises(whirl.WhirlError, match=message):
        whirl.register_kind(type("Own", (whirl.Kind,), {"name": "own", **members}))
        whirl.dedupe(PAINTS, kinds={"ref": "own"})


def test_kinds_takes_names():
    with pytest.raises(whirl.WhirlError, match="not the class Sku"):
        whirl.dedupe(PAINTS, kinds={"ref": Sku})
