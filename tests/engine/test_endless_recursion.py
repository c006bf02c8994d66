"""A recursion that computes values for ever is stopped, and one that ends is not."""

import pytest

import whirl
from whirl.executor.recursion import termination
from whirl.support import memory

HOPS = "Hops(0, 0). Hops(b, n + 1) ?- Hops(a, n) ∧ Edge(a, b)"


def with_edges(edges):
    db = whirl.Database(threads=1)
    db.load("Edge", dict(zip("ab", zip(*edges, strict=True), strict=True)))
    return db


def test_a_long_walk_with_short_cuts_is_no_cycle(monkeypatch):
    monkeypatch.setattr(termination, "_SPARE_ROUNDS", 1)
    db = with_edges([*((node, node + 1) for node in range(150)), (0, 20), (0, 75)])
    assert len(db.query(HOPS)) == 151 + 131 + 76


def test_a_cycle_at_the_end_of_a_long_walk_is_found():
    db = with_edges([*((node, node + 1) for node in range(150)), (150, 140)])
    with pytest.raises(whirl.WhirlError, match="never ends"):
        db.query(HOPS)
    assert len(db.query(f"{HOPS} ∧ n < 400")) == 401


def test_a_cycle_that_adds_up_to_nothing_ends():
    program = "Step(1, 2, 5). Step(2, 1, -5). At(1, 0). At(2, 0). At(b, x + d) ?- At(a, x) ∧ Step(a, b, d)."
    assert len(whirl.Database().query(program)) == 4


def test_a_filter_that_bounds_nothing(monkeypatch):
    monkeypatch.setattr(termination, "_SPARE_ROUNDS", 50)
    with pytest.raises(whirl.WhirlError, match="still gets new rows after 52 rounds"):
        with_edges([(0, 1), (1, 0)]).query(f"{HOPS} ∧ n >= 0")


def test_values_that_multiply_until_memory_is_full(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 2**25)
    with pytest.raises(whirl.WhirlError, match=r"(?s)more rows than fit in memory.*n < 10"):
        whirl.Database().query("P(1). P(2 * n) ?- P(n) ∧ n > 0. P(2 * n + 1) ?- P(n).")
