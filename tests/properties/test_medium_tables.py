"""Hundreds to thousands of rows, so that kernels cross blocks and prune long lists."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.oracle.dense import best, rounded, similarities
from tests.oracle.scores import ALLOWANCE
from tests.oracle.similarity import Space, term_options
from tests.properties.harness import answers, assert_same_rows, examples
from whirl.support.runtime import Tuning

SETUPS = [
    (1, Tuning()),
    (3, Tuning(strategy="ordered", chunk_probes=16, batch_rows=2000, widest_sweep=3)),
    (3, Tuning(strategy="blocked", block_bits=7, chunk_probes=16)),
    (1, Tuning(strategy="blocked", block_bits=9, widest_beam=16, batch_rows=20_000)),
]
SYLLABLES = ["ba", "ker", "son", "tra", "li", "mo", "net", "co", "ex", "ul", "an", "dor", "-7"]
FILTERS = {
    "": lambda a, b: True,
    "∧ i < j": lambda a, b: np.less.outer(a["id"], b["id"]),
    "∧ i != j": lambda a, b: np.not_equal.outer(a["id"], b["id"]),
    "∧ m = n": lambda a, b: np.equal.outer(a["size"], b["size"]),
    "∧ m = n ∧ i > j": lambda a, b: np.equal.outer(a["size"], b["size"]) & np.greater.outer(a["id"], b["id"]),
    "∧ n = 1": lambda a, b: np.equal(b["size"], 1),
    "∧ (i + j) % 7 = 0": lambda a, b: np.add.outer(a["id"], b["id"]) % 7 == 0,
}
# Not drawn, since a few examples can miss a kind.
each_kind = pytest.mark.parametrize("kind", ["words", "chars", "mixed"])
seeds = st.integers(0, 9999)
counts = st.sampled_from([1, 3, 10, 40])


def zipf_tables(seed, **sizes):
    """Names whose words follow Zipf's law. A third of the tables have scored rows."""
    rng = random.Random(seed)
    words = ["".join(rng.choices(SYLLABLES, k=rng.randint(1, 3))) for _ in range(rng.choice([30, 300, 1500]))]
    weights = np.cumsum(1 / np.arange(1, len(words) + 1)).tolist()

    def texts(size, longest):
        lengths = [0 if rng.random() < 0.03 else rng.randint(1, longest) for _ in range(size)]
        return [" ".join(rng.choices(words, cum_weights=weights, k=length)) or None for length in lengths]

    return {
        name: {
            "id": rng.sample(range(size), size),
            "name": texts(size, rng.choice([3, 6, 14])),
            "note": texts(size, 2),
            "size": rng.choices(range(5), k=size),
            "chance": rng.choices(rng.choice([[1.0], [1.0], [1.0, 0.8, 0.5, 0.1]]), k=size),
        }
        for name, size in sizes.items()
    }


def scores(left, right, column, kind, weight=None):
    """With the statistics of `right`, which the queries pin."""
    space = Space([text for text in right[column] if text], term_options({kind: None}))
    return similarities(space, left[column], right[column], weight)


def check(program, tables, literals, expected, width):
    """`expected` holds a row number for each literal. The literals' ids are `width` columns apart."""
    [(_, rows)], _ = answers(program, tables, SETUPS)
    ids = [tables[name]["id"] for name in literals]
    assert_same_rows(
        [(*row[: width * len(ids) : width], row[-1]) for row in rows],
        [(*(column[row] for column, row in zip(ids, found, strict=False)), found[-1]) for found in expected],
    )


@pytest.mark.parametrize("sizes", [{"A": 60, "B": 2000}, {"A": 400}], ids=["join", "self-join"])
@each_kind
@examples(5)
@given(seeds, counts, st.sampled_from(list(FILTERS)), st.data())
def test_pairs(sizes, kind, seed, count, condition, data):
    tables = zipf_tables(seed, **sizes)
    names = ["A", list(sizes)[-1]]
    left, right = (tables[name] for name in names)
    threshold = data.draw(st.sampled_from([0, 0, 0.4, 0.8]))
    matrix = scores(left, right, "name", kind)
    matrix *= (matrix >= threshold - ALLOWANCE) & FILTERS[condition](left, right)
    literals = f"x ~[{kind}, idf=y] y {f'>= {threshold}' if threshold else ''} {condition}"
    second = data.draw(st.sampled_from([None, None, "weight=0.4", "words", "chars"]))
    if second:
        matrix *= scores(left, right, "note", *(("words", 0.4) if second == "weight=0.4" else (second,)))
        literals += f" ∧ u ~[{second}, idf=v] v"
    matrix = rounded(matrix * np.outer(left["chance"], right["chance"]))
    per, axis = data.draw(st.sampled_from([("per i", 0), ("per i", 0), ("per j", 1), ("", None)]))
    program = f"?- {names[0]}(i, x, u, m) ∧ {names[1]}(j, y, v, n) ∧ {literals} top {count} {per}"
    check(program, tables, names, best(matrix, count, axis), width=4)


@each_kind
@examples(3)
@given(seeds, counts, st.permutations("ABC"), st.sampled_from(["per a", "per a", "per b", ""]))
def test_chains(kind, seed, count, order, per):
    tables = zipf_tables(seed, A=12, B=300, C=150)
    a, b, c = tables.values()
    first = scores(a, b, "name", kind) * np.outer(a["chance"], b["chance"])
    second = scores(c, b, "name", kind).T * c["chance"]
    cube = rounded(first[:, :, None] * second).transpose(["ABC".index(name) for name in order])
    literals = " ∧ ".join(f"{name}(id: {name.lower()}, name: text_{name})" for name in order)
    links = " ∧ ".join(f"text_{name} ~[{kind}, idf=text_B] text_B" for name in "AC")
    expected = best(cube, count, order.index(per[-1].upper()) if per else None)
    check(f"?- {literals} ∧ {links} top {count} {per}", tables, order, expected, width=2)
