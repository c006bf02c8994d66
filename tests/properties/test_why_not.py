"""What `why_not` blames is what the oracle finds at fault."""

import json
from dataclasses import replace

import pyarrow as pa
import pytest
from hypothesis import given, note
from hypothesis import strategies as st

import whirl
from tests.oracle.clauses import Clause as OracleClause
from tests.oracle.cuts import cut
from tests.oracle.programs import Program
from tests.oracle.tables import stored
from tests.properties.clauses import Clause
from tests.properties.harness import examples
from tests.properties.tables import TYPES, databases


@examples(30)
@given(st.data(), databases(6))
def test_the_blame_is_the_oracles(data, tables):
    clause = Clause(data.draw, data.draw(st.sampled_from([2, 2, 1, 3])))
    for literal in range(1, len(clause.relations)):
        clause.share(literal - 1, literal, "key") if clause.chance(3) else clause.resemble(
            literal - 1, literal
        )
    clause.decorate()
    pinned = {
        clause.variable(literal, "row"): literal for literal in clause.some(range(len(clause.relations)), 2)
    }
    written = clause.cut()
    text = f"?- {clause.body()} {written}."
    note(text)

    db = whirl.Database(threads=1)
    for name, columns in tables.items():
        table = pa.table({label: pa.array(cells, TYPES[label]) for label, cells in columns.items()})
        db.load(name, table, **({"score": "chance"} if "chance" in columns else {}))
    result = db.query(text)
    oracle = Program(
        text, [stored(name, t, "chance" if "chance" in t else None) for name, t in tables.items()]
    )
    for numbers in ([1, 1], [2, 3], [4, 2], [6, 5]):
        expected = dict(zip(pinned, numbers, strict=False))
        note(answer := result.why_not(**expected))
        assert json.loads(answer.to_json())["values"] == expected
        assert_blame(answer, oracle, expected)


def assert_blame(answer, oracle, expected):
    [rule] = oracle.statements

    def fitting(derivations):
        return [one for one in derivations if expected.items() <= one.values.items()]

    def derived(**changes):
        return OracleClause(replace(rule, **changes), oracle.table, {})

    assert (answer.row is not None) == bool(fitting(cut(derived()).derivations))
    if answer.row is not None:
        return
    [miss] = answer.near_misses
    first, passing = miss.failures[0], fitting(derived().derivations())
    assert bool(passing) == first.literal.startswith(("top ", "min "))
    if first.reason == "cut by top" and rule.top:
        for count, is_kept in ((first.rank, True), (first.rank - 1, False)):
            top = replace(rule.top, count=replace(rule.top.count, value=count))
            assert (
                not count or len(passing) > 1 or bool(fitting(cut(derived(top=top)).derivations)) == is_kept
            )
    elif passing:
        assert first.score == pytest.approx(max(one.score for one in passing))
    elif miss.derivation is not None:
        blamed = {failure.literal for failure in miss.failures}
        dropped = [node for node in rule.body if node.span.in_one_line in blamed]
        if len(dropped) == len(miss.failures) and not any(getattr(node, "score", None) for node in dropped):
            rest = tuple(node for node in rule.body if node not in dropped)
            assert fitting(derived(body=rest).derivations())
