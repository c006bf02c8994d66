"""The oracle itself, against figures that were worked out without it."""

import pytest

from tests.oracle.programs import Program

TABLES = """
Train("Russian riding horses", "horse"). Train("Horse breeding", "horse").
Train("Russian blue cats", "cat"). Train("Dog training in the UK", "dog").
Test("russian horses"). Test("feline leukemia").
Background("Leukemia is a feline disease that kills many cats every year").
Background("A foal is a young horse of either sex").
"""
DIRECT = "Result(x, label) ?- Train(y, label) ∧ Test(x) ∧ x ~ y.\n"
BRIDGE = "Result(x, label) ?- Train(y, label) ∧ Test(x) ∧ Background(b) ∧ y ~ b ∧ x ~ b.\n"


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (DIRECT, [("russian horses", "horse", 0.757581), ("russian horses", "cat", 0.264067)]),
        (BRIDGE, [("russian horses", "horse", 0.134367), ("feline leukemia", "cat", 0.088056)]),
        (
            DIRECT + BRIDGE,
            [
                ("russian horses", "horse", 0.790154),
                ("russian horses", "cat", 0.264067),
                ("feline leukemia", "cat", 0.088056),
            ],
        ),
        (
            'Hit(y) ?- Train(y, _) ∧ y ~ "russian horses"',
            [
                ("Russian riding horses", 0.627136),
                ("Horse breeding", 0.349848),
                ("Russian blue cats", 0.264067),
            ],
        ),
    ],
    ids=["direct", "bridge", "both", "search"],
)
def test_the_oracle_gives_the_known_figures(rules, expected):
    (output,) = Program(TABLES + rules).outputs()
    assert [(*row, round(score, 6)) for *row, score in output.scored_rows()] == expected
