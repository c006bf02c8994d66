"""`~[meaning]` in programs. tests/properties holds it to the oracle in clauses of every shape."""

import sys
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import whirl
from tests.disk.helpers import Watched, files_in
from whirl.similarity.meaning import approximate, hub
from whirl.support.runtime import Tuning

ASKED = {"question": ["my card never came", "how do I close the account?", None]}
TOPICS = {"topic": ["cancel my membership", "card delivery", "exchange rates"]}
BEST = "?- Asked(q) ∧ Topic(t) ∧ q ~[meaning] t top 1 per q"


def filled(database):
    database.load("Asked", ASKED)
    database.load("Topic", TOPICS)
    return database


def looking_up(vectors, **options):
    """A database whose table T has the numbers of these vectors, which the model `lookup` gives."""
    whirl.register_encoder("lookup", lambda texts: vectors[np.array(texts, np.int64)])
    database = Watched(**options)
    database.load("T", {"id": list(range(len(vectors))), "key": [n % 3 for n in range(len(vectors))]})
    return database


def clustered(count, width):
    draw = np.random.default_rng(0)
    return draw.normal(size=(40, width))[draw.integers(40, size=count)] + draw.normal(size=(count, width)) / 2


def test_texts_with_no_word_in_common_match():
    result = filled(whirl.Database()).query(BEST)
    assert sorted(row[:2] for row in result) == [
        ("how do I close the account?", "cancel my membership"),
        ("my card never came", "card delivery"),
    ]
    reasons = " ".join(str(result.why(row)) for row in range(2))
    assert '"card" ≈ "card" 1.00' in reasons and '≈ "cancel' in reasons


def test_a_plan_embeds_nothing(embedded):
    [plan] = filled(whirl.Database()).run(f"explain {BEST}.")
    assert "meaning, by Xenova/all-MiniLM-L6-v2" in str(plan) and not embedded


def test_a_database_keeps_the_vectors_of_each_model(tmp_path, vector_cache, embedded, model_folder):
    query = BEST.replace("meaning", "meaning, model=$model")
    folder, model = tmp_path / "saved", {"model": model_folder()}
    expected = list(filled(whirl.Database(folder)).query(query, model))
    next(vector_cache.iterdir()).unlink()
    embedded.clear()
    assert list(whirl.Database(folder).query(query, model)) == expected and not embedded
    model_folder({"1_Pooling/config.json": {"pooling_mode_cls_token": True}})
    assert list(whirl.Database(folder).query(query, model)) != expected


def test_the_vectors_of_a_function_are_not_stored(tmp_path):
    for vectors, score in (([[1, 0], [1, 0]], 1.0), ([[1, 0], [3, 4]], 0.6)):
        database = looking_up(np.array(vectors), path=tmp_path / "saved")
        [row] = database.query('?- T(id: i) ∧ i > 0 ∧ i ~[meaning, model="lookup"] 0')
        assert row[-1] == pytest.approx(score)
    assert not files_in(tmp_path, "*-meaning-*")


@pytest.mark.parametrize("tuning", [Tuning(), Tuning(batch_rows=4096, chunk_probes=16)])
@pytest.mark.parametrize(
    ("condition", "allowed"),
    [
        ("i != j", np.not_equal),
        ("i < j", np.less),
        ("i > j ∧ k = l", lambda i, j: (i > j) & (i % 3 == j % 3)),
    ],
)
def test_the_search_misses_nothing_among_near_ties(tuning, condition, allowed):
    """Most of these differ by less than a float32 product can tell."""
    draw = np.random.default_rng(1)
    vectors = clustered(6, 33)[draw.integers(6, size=400)] + draw.normal(size=(400, 33)) * 3e-4
    database = looking_up(vectors, batch_rows=tuning.batch_rows, chunk_probes=tuning.chunk_probes)
    body = 'R(i, j) ?- T(i, k) ∧ T(j, l) ∧ i ~[meaning, model="lookup"] j'
    every = list(database.query(f"{body} > 0"))
    ones, others, scores = map(np.array, zip(*every, strict=True))
    expected = [[] for _ in vectors]
    for row in compress(every, allowed(ones, others).tolist()):
        expected[row[0]].append(row)
    found = database.query(f"{body} ∧ {condition} top 3 per i")
    assert sorted(found) == sorted(row for rows in expected for row in rows[:3])
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert len(every) == (units @ units.T > 0).sum()
    assert scores == pytest.approx((units @ units.T)[ones, others], abs=1e-6)


def test_few_pairs_are_scored():
    query = 'explain analyze ?- T(id: i) ∧ T(id: j) ∧ i ~[meaning, model="lookup"] j top 1 per i.'
    [plan] = looking_up(clustered(2000, 16)).run(query)
    assert int(str(plan).partition(" pairs")[0].split()[-1].replace(",", "")) < 2000 * 20


@pytest.mark.parametrize("cut", ["top 5 per i", ">= 0.9", "∧ i != j top 1 per i", "∧ k = l top 2 per i"])
def test_an_approximate_search_finds_most_and_scores_exactly(cut, monkeypatch):
    monkeypatch.setattr(approximate, "LEAST_VECTORS", 1000)
    database = looking_up(clustered(2500, 31))
    query = f'R(i, j) ?- T(i, k) ∧ T(j, l) ∧ i < 300 ∧ i ~[meaning, model="lookup"] j {cut}'
    exact, rough = (set(database.query(text)) for text in (query, query.replace("]", ", approximate=8]")))
    assert len(exact & rough) >= 0.95 * len(exact) > 0
    assert ("clustering" in database.stages) == ("k = l" not in cut)


def test_the_clusters_are_stored(tmp_path, monkeypatch):
    monkeypatch.setattr(approximate, "LEAST_VECTORS", 1000)
    Watched(tmp_path / "saved").load("T", {"v": clustered(1600, 8).tolist()})
    query = '?- T(v) ∧ v ~[meaning, approximate] "[1, 2, 3, 4, 5, 6, 7, 8]" top 2'
    first, second = Watched(tmp_path / "saved"), Watched(tmp_path / "saved")
    assert list(first.query(query)) == list(second.query(query))
    assert "clustering" in first.stages and "clustering" not in second.stages


VECTORS = [[1.0, 0.0], [3.0, 4.0], None, [], [0.0, 0.0], [-1.0, 1e-7]]


@pytest.mark.parametrize("form", ["parquet", "lists", "arrays", "csv"])
def test_a_column_of_vectors_needs_no_model(form, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    ids = list(range(len(VECTORS)))
    source = {"id": ids, "v": VECTORS}
    if form == "parquet":
        table = pa.table({"id": ids, "v": pa.array(VECTORS, pa.list_(pa.float32()))})
        pq.write_table(table, source := tmp_path / "t.parquet")
    elif form == "arrays":
        source = {"id": ids, "v": [vector and np.array(vector, np.float32) for vector in VECTORS]}
    elif form == "csv":
        (source := tmp_path / "t.csv").write_text('id,v\n0,[1. 0.]\n1,"[ 3.e+00\n  4.e+00 ]"\n2,\n')
    database = whirl.Database()
    database.load("T", source)
    [(one, other, score)] = database.query("R(i, j) ?- T(i, v) ∧ T(j, w) ∧ v ~[meaning] w > 0 ∧ i < j")
    assert (int(one), int(other), score) == (0, 1, pytest.approx(0.6))
    assert [row[-1] for row in database.query('?- T(v: v) ∧ v ~[meaning] "[6, 8]" >= 1')] == [1]


def test_a_text_is_embedded_to_meet_a_column_of_vectors():
    whirl.register_encoder("length", lambda texts: [[len(text), 4] for text in texts])
    database = whirl.Database()
    database.load("T", {"v": VECTORS})
    assert list(database.query('?- T(v) ∧ v ~[meaning, model="length"] "abc" top 1')) == [("[3.0, 4.0]", 1)]


@pytest.mark.parametrize(
    ("cell", "other", "message"),
    [
        ("[1, 2, 3]", "v", r'"\[1, 2, 3\]" has 3 numbers, but the first in its column has 2'),
        ("[1 ... 2]", "v", r'holds "\.\.\.", which is not a number'),
        ("[1, null]", "v", 'holds "null"'),
        ("[1, NaN]", "v", "missing, infinite or too large"),
        ("[1, 1]", '"[1, 2, 3]"', "have 2 numbers, and the other's 3"),
    ],
)
def test_bad_vectors_are_named(cell, other, message):
    database = whirl.Database()
    database.load("T", {"v": ["[1, 2]", "[2, 1]", cell]})
    with pytest.raises(whirl.WhirlError, match=message):
        database.query(f"?- T(v) ∧ v ~[meaning] {other}")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ('meaning="x"', "takes no value"),
        ('meaning, model="nothing"', 'there is no model "nothing"'),
        ("meaning, approximate=0", "approximate"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(whirl.WhirlError, match=message):
        filled(whirl.Database()).query(BEST.replace("meaning", options))


def test_without_files_a_program_gets_only_the_models_at_hand(model_folder, monkeypatch):
    database, folder = filled(whirl.Database(allow_files=False)), model_folder()
    assert "≈" in str(database.query(BEST).why(0))
    monkeypatch.setattr(hub, "_download", lambda *_: pytest.fail("it was downloaded"))
    monkeypatch.chdir(folder.parent.parent)
    for model in (folder, f"{folder.parent.name}/{folder.name}", "someone/model"):
        with pytest.raises(whirl.WhirlError, match="does not let programs read a model"):
            database.query(BEST.replace("meaning", "meaning, model=$model"), {"model": model})
