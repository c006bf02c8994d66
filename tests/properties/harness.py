"""Runs a program under several tunings of the engine, and holds the answers to the oracle's."""

import os
import random

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, note, settings

import whirl
from tests.oracle.programs import Program
from tests.oracle.tables import stored
from tests.properties.tables import TYPES
from whirl.support.runtime import Tuning

SCALE = float(os.environ.get("WHIRL_EXAMPLES", "1"))
# Threads and tuning. Between them, they send small tables down the paths that large ones take.
SETUPS = [
    (1, Tuning()),
    (1, Tuning(strategy="ordered", batch_rows=4, widest_sweep=0)),
    (3, Tuning(strategy="blocked", block_bits=7, chunk_probes=2)),
    (3, Tuning(widest_beam=2, widest_sweep=2, batch_rows=16, chunk_probes=2)),
]


def examples(count):
    return settings(
        max_examples=max(1, round(count * SCALE)),
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )


def answers(program, tables, setups=None):
    """The outputs of a program, which must be the same to the last bit under each setup.

    By default an example takes two, always the same ones. A longer run than usual takes all.
    """
    setups = setups or random.Random(f"{program}{tables}").sample(SETUPS, len(SETUPS) if SCALE > 1 else 2)
    note(program)
    arrow = {
        name: pa.table({label: pa.array(cells, TYPES[label]) for label, cells in columns.items()})
        for name, columns in tables.items()
        if name in program
    }
    first = None
    for threads, tuning in setups:
        db = whirl.Database(threads=threads)
        db._tuning = tuning
        for name, table in arrow.items():
            db.load(name, table, **({"score": "chance"} if "chance" in table.column_names else {}))
        outputs = db.run(program)
        found = [(list(output.columns), list(output)) for output in outputs]
        reached_default = any("top 30" in notice for notice in outputs.notices)
        first = first or (found, reached_default)
        assert (found, reached_default) == first, f"{tuning} on {threads} threads gives another answer"
    return first


def assert_same_rows(rows, expected):
    for place, (row, wanted) in enumerate(zip(rows, expected, strict=False)):
        if row == wanted:
            continue
        close = tuple(pytest.approx(x, rel=1e-9, abs=1e-8) if isinstance(x, float) else x for x in wanted)
        assert row == close, f"row {place} is {row}, not {wanted}"
    assert len(rows) == len(expected), (
        f"the first row apart is {(rows[len(expected) :] or expected[len(rows) :])[0]}"
    )


def check(program, tables, ties_in_order=True, setups=None):
    """The engine gives the oracle's columns, rows, order and scores, and says when a default cut bit."""
    oracle = Program(
        program,
        [
            stored(name, columns, "chance" if "chance" in columns else None)
            for name, columns in tables.items()
        ],
    )
    found, reached_default = answers(program, tables, setups)
    for (columns, rows), table in zip(found, oracle.outputs(), strict=True):
        assert columns == [*table.names, "score"]
        expected = table.scored_rows()
        if not ties_in_order:
            assert [row[-1] for row in rows] == pytest.approx(table.scores, abs=1e-8)
            rows, expected = (sorted(side, key=lambda row: repr(row[:-1])) for side in (rows, expected))
        assert_same_rows(rows, expected)
    assert reached_default == oracle.reached_default
