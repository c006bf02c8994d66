"""Tables full of duplicates, ties and gaps. All have the same columns, so any clause can read any of them."""

import random

import pyarrow as pa
from hypothesis import strategies as st

TYPES = {
    "id": pa.int64(),
    "name": pa.string(),
    "note": pa.string(),
    "key": pa.string(),
    "size": pa.int64(),
    "code": pa.string(),
    "day": pa.string(),
    "chance": pa.float64(),
    "written": pa.string(),
    "double": pa.float64(),
    "decimal": pa.decimal128(30, 4),
}
_COLUMNS = ("id", "name", "note", "key", "size", "code", "day", "chance")
NAMES = ("A", "B", "C")
WORDS = [
    *("red", "horse", "inc", "blue", "horses", "cat", "reed", "k7"),
    *("Crème", "creme", "o'hara", "北京银行", "riding", "kx-tg", "банк", "a10-b"),
]
_SCORES = [None, None, [1.0, 0.5], [1.0, 0.9, 0.5, 0.25, 0.001], [n / 97 for n in range(1, 98)]]


def _text(rng, words, longest, gaps):
    if rng.random() < gaps:
        return rng.choice([None, "", " ", "--"])
    return " ".join(
        rng.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=rng.randint(1, longest))
    )


def table(seed, size, variety, scores):
    """A smaller size gives the first rows of a larger one, so that failures shrink."""
    rng = random.Random(seed)
    words, longest = WORDS[:variety], rng.choice([1, 2, 3, 3, 5])
    gaps, repeats = rng.choice([0, 0.1, 0.3]), rng.choice([0, 0.1, 0.4])
    ids = rng.sample(range(1, 51), 50) if rng.random() < 0.5 else range(1, 51)

    def maybe(*choices):
        return None if rng.random() < gaps else rng.choice(choices)

    rows = []
    for place in range(size):
        row = {
            "id": ids[place],
            "name": _text(rng, words, longest, gaps),
            "note": _text(rng, words, 3, gaps),
            "key": maybe("x", "x", "y", "z"),
            "size": maybe(-2, 0, 1, 1, 2, 3, 10),
            "code": maybe("1", "2", "3", "10", "-2", "2.5", "0.10", "2.6"),
            "day": maybe("2019-12-31", "2020-01-01", "2020-03-01"),
        }
        if rows and rng.random() < repeats:
            row = rng.choice(rows) | {label: row[label] for label in ("id", "size") if rng.random() < 0.6}
        rows.append(row | {"chance": rng.choice(scores or [1.0])})
    return {label: [row[label] for row in rows] for label in _COLUMNS if scores or label != "chance"}


@st.composite
def databases(draw, largest):
    """The tables A, B and C. Most are near the largest size, where cuts and pruning bite."""
    variety = draw(st.sampled_from([4, 2, 8, 16]))
    sizes = st.sampled_from([*range(1, largest + 1), 0, *[largest] * largest])
    return {
        name: table(
            draw(st.integers(0, 9999)) * 3 + place, draw(sizes), variety, draw(st.sampled_from(_SCORES))
        )
        for place, name in enumerate(NAMES)
    }
