"""A cluster gives the same bytes as one machine, with one index or with shards."""

import dask.config
import pyarrow as pa
import pytest
from hypothesis import given, note
from hypothesis import strategies as st

import whirl
from tests.properties.harness import examples
from tests.properties.tables import TYPES, databases
from tests.properties.test_clauses import LARGEST, SHAPES, clause_of
from tests.properties.test_medium_tables import FILTERS, zipf_tables
from whirl.support.runtime import Tuning

TUNINGS = [
    Tuning(),
    Tuning(strategy="ordered", batch_rows=64),
    Tuning(strategy="blocked", block_bits=7, chunk_probes=16),
]


def outputs(program, tables, client=None, tuning=TUNINGS[0]):
    db = whirl.Database(threads=1, client=client)
    db._tuning = tuning
    for name, columns in tables.items():
        table = pa.table({label: pa.array(cells, TYPES[label]) for label, cells in columns.items()})
        db.load(name, table, **({"score": "chance"} if "chance" in columns else {}))
    found = db.run(program)
    return [(output.columns, list(output)) for output in found], found.notices


def check(client, program, tables, shard_size, tuning):
    # This comes first, so that the workers find its kernels compiled.
    expected = outputs(program, tables)
    with dask.config.set({"whirl.shard-size": shard_size}):
        spread = outputs(program, tables, client, tuning)
    assert spread == expected
    return spread[0][0][1]


def check_clause(client, data, clause, filters=2):
    largest = LARGEST[len(clause.relations)]
    tables, program = data.draw(databases(largest)), clause.decorate(filters).statement(None)
    note(program)
    shard_size = data.draw(st.sampled_from([100 * largest, 100 * largest, "1GB"]))
    check(client, program, tables, shard_size, data.draw(st.sampled_from(TUNINGS)))


@pytest.mark.parametrize("shape", SHAPES)
@examples(3)
@given(data=st.data())
def test_shapes(client, shape, data):
    check_clause(client, data, clause_of(data, SHAPES[shape]))


@examples(8)
@given(data=st.data())
def test_marks_and_keys(client, data):
    clause = clause_of(data, SHAPES["join"], weighted=False)
    column, sign = clause.pick(["id", "size", "name"]), clause.pick(["<", "!=", "<=", ">", ">="])
    clause.require(f"{column}0 {sign} {column}1", 0, 1)
    if clause.chance(5):
        clause.share(0, 1, "key")
    check_clause(client, data, clause, filters=0)


@pytest.mark.parametrize("condition", FILTERS)
@pytest.mark.parametrize("second", ["", "∧ u ~[weight=0.4] v"])
def test_ties_and_priors_across_shards(client, condition, second):
    seed = list(FILTERS).index(condition)
    tables = zipf_tables(seed, A=40, B=400)
    tables["B"]["chance"] = [(1.0, 0.8, 0.5)[row % (1 + seed % 3)] for row in range(400)]
    cut = ["top 3 per i", "top 25", "top 2 per i min 0.3"][(seed + bool(second)) % 3]
    program = f"?- A(i, x, u, m) ∧ B(j, y, v, n) ∧ x ~[chars] y {second} {condition} {cut}"
    assert check(client, program, tables, "80kB", Tuning(strategy=["ordered", "blocked"][seed % 2]))


@pytest.mark.parametrize("shard_size", ["3kB", "1GB"])
def test_a_batch_with_too_many_matches_is_split(client, shard_size):
    tables = {"A": {"id": range(8), "name": [f"oak {n}" for n in range(8)]}}
    tables["B"] = {"id": range(40), "name": [f"oak {n}" for n in range(40)]}
    program = "?- A(i, x) ∧ B(j, y) ∧ x ~[chars] y top all"
    assert len(check(client, program, tables, shard_size, Tuning(batch_rows=100))) == 320


@pytest.mark.parametrize(
    "literals",
    [
        "x ~[sound] y",
        "x ~[mixed, synonyms=S] y",
        "x ~[edit] y",
        "x ~[chars] y ∧ u ~[jaro] v ∧ m ~[near=3] n",
        'i ~[near="50%"] j',
        'concat(x, " ", u) ~ y ∧ score(1 / (1 + n))',
    ],
)
def test_other_measures(client, literals):
    tables = zipf_tables(1, A=20, B=200)
    words = " ".join(filter(None, tables["A"]["name"])).split()
    program = f'S("{words[0]}", "{words[-1]}"). ?- A(i, x, u, m) ∧ B(j, y, v, n) ∧ {literals} top 2 per i'
    assert check(client, program, tables, "20kB", Tuning())
