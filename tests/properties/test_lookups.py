"""Prepared and repeated searches, also after appends, answer as a new database does by an ordinary plan."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import whirl
from tests.properties.harness import SETUPS, examples
from whirl.executor import lookups
from whirl.similarity.tfidf import appended

WORDS = [
    "oak",
    "oaks",
    "mill",
    "mills",
    "ltd",
    "inc",
    "tern",
    "bay",
    "øre",
    "kx-10",
    "7",
    "paper",
    "fen",
    "-",
]
texts = st.lists(st.sampled_from(WORDS), max_size=4).map(" ".join)
rows = st.fixed_dictionaries(
    {"name": texts | st.none(), "kind": st.sampled_from([1, 2, None]), "size": st.sampled_from([0.5, 2.0])}
)
probes = st.lists(texts | st.sampled_from(["zzz oak", "unheard", None, 7]), min_size=2, max_size=4)
queries = st.builds(
    "?- {} ∧ {} {} {}".format,
    st.sampled_from(
        ["T(name: n)", "T(n, k, s)", "T(@row: i, name: n)", "T(kind: k, name: n)", "V(n, k)", "T(n, 1, _)"]
    ),
    st.sampled_from(
        ["n ~ $q", "$q ~[chars] n", "n ~[mixed] $q", "n ~[idf=n, stop='ltd'] $q", "n ~[edit] $q"]
    ),
    st.sampled_from(["", "", ">= 0.3", "> 0.75"]),
    st.sampled_from(["", "top 1", "top 3", "top all", "top 2 min 0.4"]),
)


def columns_of(table):
    return {
        name: [row[name] for row in table] for name in ("name", "kind", "size", "chance") if name in table[0]
    }


def database(table, setup=SETUPS[0], scored=False):
    db = whirl.Database(threads=setup[0])
    db._tuning = setup[1]
    db.load("T", columns_of(table), **({"score": "chance"} if scored else {}))
    db.run("V(n, k) ?- T(n, k, s) ∧ s > 1.")
    return db


def outcome(result):
    assert list(result) == result[:] and len(result) == len(result[:])
    return result.columns, list(result), result.notices, result.to_arrow().schema


@examples(60)
@given(
    st.lists(st.lists(rows, min_size=1, max_size=25), min_size=1, max_size=3),
    queries,
    probes,
    st.sampled_from(SETUPS),
    st.booleans(),
)
def test_a_prepared_search_is_the_ordinary_one(batches, query, asked, setup, scored):
    batches[0].append({"name": "oak ltd", "kind": 1, "size": 2.0})
    if scored:
        batches = [
            [row | {"chance": [1.0, 0.5, 0.9][place % 3]} for place, row in enumerate(batch)]
            for batch in batches
        ]
    table, each = batches[0], [{"q": text} for text in asked]
    db = database(table, setup, scored)
    prepared = db.prepare(query)
    for batch in [[], *batches[1:]]:
        db.append("T", batch, **({"score": "chance"} if scored else {}))
        table = table + batch
        expected = [outcome(database(table, scored=scored).query(query, params)) for params in each]
        assert [outcome(prepared.query(params)) for params in each] == expected
        assert [outcome(result) for result in prepared.query_many(each)] == expected


@pytest.mark.parametrize("measure", ["words", "chars", "mixed"])
@pytest.mark.parametrize("most", [None, 40])
def test_appends_to_a_table_whose_index_must_rule_rows_out(measure, most, monkeypatch):
    if most:
        monkeypatch.setattr(appended, "_MOST_NOMINATED", most)
        monkeypatch.setattr(lookups, "_MOST_HITS", 3)
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghiklmnoprstu", k=rng.randint(3, 7))) for _ in range(900)]
    chances = [1 / rank for rank in range(1, 901)]
    names = [" ".join(rng.choices(words, chances, k=rng.randint(1, 4))) for _ in range(1600)]
    table, query = names[:1500], f"?- T(n) ∧ n ~[{measure}] $q top 5"
    db = whirl.Database()
    db.load("T", {"name": table})
    db.query(query, {"q": "first"})
    for batch in (names[1500:1501], [table[7]] * 30, ["wholly new"], names[1501:1560]):
        db.append("T", {"name": batch})
        table, fresh = table + batch, whirl.Database()
        fresh.load("T", {"name": table})
        for text in [*names[1560:], table[7], batch[0], words[0]]:
            # The filter makes it an ordinary search.
            expected = fresh.query(query.replace("top", "∧ 1 < 2 top"), {"q": text})
            assert list(db.query(query, {"q": text})) == list(expected)
