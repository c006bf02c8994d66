"""The short cuts that only long columns take give what the plain ways do."""

import random

import pytest

import whirl
from whirl.columns import arrow
from whirl.columns.column import Column
from whirl.formats import batching


@pytest.mark.parametrize("threads", [1, 3])
def test_a_kernel_copies_the_texts_of_a_long_answer(monkeypatch, threads):
    chance, db = random.Random(0), whirl.Database(threads=threads)
    sizes = [0, 1, 31, 32, 63, 64, 65, 200, 2000]
    texts = ["".join(chance.choices("aé北", k=chance.choice(sizes))) for _ in range(60)]
    db.load("T", {"n": chance.sample(range(62), 62), "text": [*texts, "the last", "x"]})
    result = db.query("?- T(i, a), T(j, b), i != j top all by i * j")
    expected = list(result)
    monkeypatch.setattr(batching, "_ROWS_WORTH_A_KERNEL", 1)
    monkeypatch.setattr(batching, "_BATCH_ROWS", 500)
    table = result.to_arrow()
    table.validate(full=True)
    assert table["a"].null_count and list(zip(*table.to_pydict().values(), strict=True)) == expected


@pytest.mark.parametrize("last", ["3000", "03000", "2999", "7", "", None])
def test_serial_numbers_have_the_codes_that_hashing_gives(last):
    texts = [*map(str, range(3000)), last]
    column, distinct = (
        Column(arrow.from_strings(texts)),
        [text for text in dict.fromkeys(texts) if text is not None],
    )
    assert column.distinct.to_pylist() == distinct
    assert [distinct[code] if code >= 0 else None for code in column.codes] == texts
    assert column.is_key == (last not in ("2999", "7"))
