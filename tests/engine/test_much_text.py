"""Columns whose text passes 2 GiB, where 32-bit offsets end."""

import os

import numpy as np
import pyarrow as pa
import pytest

import whirl
from whirl.columns import arrow

COPIES, CELL = 2050, "x" * 2**20


def test_texts_come_back_as_they_were():
    texts = [None, "", "a\0b", "é" * 6, "é" * 7, "x" * 100_000] * 3
    built = arrow.from_strings(texts)
    built.validate(full=True)
    assert (built.type, built.to_pylist()) == (arrow.TEXT, texts)


def test_a_text_that_the_builder_drops_is_an_error(monkeypatch):
    class Cramped(pa.lib.StringViewBuilder):
        def append(self, text):
            if len(text) < 10:
                super().append(text)

    monkeypatch.setattr(pa.lib, "StringBuilder", Cramped)
    monkeypatch.setattr(pa.lib, "StringViewBuilder", Cramped)
    with pytest.raises(whirl.WhirlError, match="longer than 2 GiB"):
        whirl.Database().load("T", {"text": ["short", "far too long"]})


def test_cells_that_lie_beyond_2_gib_are_read():
    """The bytes before them are never touched, so they take no memory."""
    start, cells = 2**31 - 5, [b"paper mill", b"steel works", b"paper mill"]
    data = np.zeros(start + 31, np.uint8)
    data[start:] = np.frombuffer(b"".join(cells), np.uint8)
    offsets = np.cumsum([start, *map(len, cells)])
    texts = pa.Array.from_buffers(arrow.TEXT, 3, [None, pa.py_buffer(offsets), pa.py_buffer(data)])
    db = whirl.Database()
    db.load("T", pa.table({"text": texts}))
    assert [row[0] for row in db.query('?- T(@row: r, text: t), t ~ "mills"')] == [1, 3]
    assert list(db.query("V(t, count()) ?- T(t).")) == [("paper mill", 2, 1), ("steel works", 1, 1)]


@pytest.mark.skipif(not os.environ.get("WHIRL_LARGE"), reason="takes 5 GB; set WHIRL_LARGE=1")
def test_no_row_is_lost_from_a_list_of_over_2_gib():
    db = whirl.Database()
    db.load("T", {"text": [*[CELL] * COPIES, "last"]})
    assert db.relations["T"].rows == COPIES + 1
    assert list(db.query("?- T(@row: r, text: t), length(t) < 9")) == [(COPIES + 1, "last", 1)]
