"""`Database.prepare`."""

import gc
import pickle
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

import whirl
from tests.engine.test_repeated_searches import counting
from whirl.catalog import catalog
from whirl.similarity.tfidf import inverted, sides, weights

FIRMS = {"id": [1, 2, 3], "name": ["Quillon Steel", "Larkfield Paper", "Marrowgate Paper Mills"]}
SEARCH = "?- Firms(id, n) ∧ n ~ $q top 5"


@pytest.fixture(params=["in memory", "on disk"])
def db(request, tmp_path):
    db = whirl.Database(tmp_path / "db" if request.param == "on disk" else None)
    db.load("Firms", FIRMS)
    return db


def ids(result):
    return [row[0] for row in result]


def warm(db, text=SEARCH):
    prepared = db.prepare(text)
    for _ in range(2):
        prepared.query({"q": "steel"})
    return prepared


def test_a_repeated_search_is_not_planned_again_even_after_an_append(db, monkeypatch):
    search = warm(db)
    steps = [(catalog, "ClauseRun"), (weights, "tokenise"), (inverted, "build_index")]
    calls = [counting(monkeypatch, *step) for step in steps]
    assert ids(search.query({"q": "paper"})) == ids(db.query(SEARCH, {"q": "paper"})) == [2, 3]
    db.append("Firms", [{"id": 4, "name": "Paper"}])
    assert ids(search.query({"q": "paper"})) == [4, 2, 3]
    assert ids(db.query("Hit(id, n) ?- Firms(id, n) ∧ n ~ 'paper' top 2")) == [4, 2]
    assert [ids(found) for found in search.query_many({"q": q} for q in ("mill", "", "steel"))] == [
        [3],
        [],
        [1],
    ]
    assert calls == [[], [], []]


def test_an_append_does_not_have_earlier_texts_cut_into_terms_again(monkeypatch):
    db, join = whirl.Database(), "?- Firms(i, a) ∧ Firms(j, b) ∧ a ~ b ∧ i < j"
    db.load("Firms", FIRMS)
    db.query(join)
    calls, whole = (counting(monkeypatch, module, "tokenise") for module in (sides, weights))
    db.append("Firms", [{"id": 4, "name": "Steel"}])
    assert ids(db.query(join)) == [1, 2]
    assert not whole
    assert [texts.to_pylist() for texts, _ in calls] == [["Steel"]]


def test_many_searches_after_an_append_get_a_new_index(monkeypatch):
    db = whirl.Database()
    db.load("Firms", FIRMS)
    search = warm(db)
    db.append("Firms", [{"id": 4, "name": "Paper"}])
    calls = counting(monkeypatch, inverted, "build_index")
    assert {tuple(found) for found in search.query_many([{"q": "paper"}] * 200)} == {
        tuple(search.query({"q": "paper"}))
    }
    assert len(calls) == 1


def test_the_earlier_rows_are_freed_at_once_by_an_append():
    db = whirl.Database()
    db.load("Firms", FIRMS)
    warm(db)
    column = weakref.ref(db._relation("Firms").columns[1])
    gc.disable()
    try:
        db.append("Firms", [{"id": 4, "name": "Paper"}])
        assert column() is None
    finally:
        gc.enable()


def test_it_follows_the_database(db):
    search = warm(db)
    db.load("Firms", {"id": [8], "name": ["Tern Paper"]})
    assert ids(search.query({"q": "paper"})) == [8]
    db.append("Firms", [{"id": "x9", "name": "Paper"}])
    assert ids(search.query({"q": "paper"})) == ["x9", "8"]
    db.drop("Firms")
    with pytest.raises(whirl.WhirlError, match="no relation `Firms`"):
        search.query({"q": "paper"})
    db.run("Seed(5, 'Bay Paper'). Firms(id, n) ?- Seed(id, n).")
    assert [ids(found) for found in search.query_many([{"q": "paper"}] * 3)] == [[5]] * 3
    db.run("Seed(6, 'Fen Paper').")
    assert ids(search.query({"q": "paper"})) == [6]


def test_each_of_a_great_many_results_is_that_of_its_own_query(db):
    search = db.prepare("?- Firms(@row: r, id: id, name: n) ∧ n ~ $q top 2")
    texts = ["paper", "steel mill mill", "", "zinc", "Café"]
    alone = [search.query({"q": text}) for text in texts]
    found = search.query_many({"q": text} for text in texts * 120)
    assert [*map(list, found[::-1])] == [*map(list, alone[::-1] * 120)]
    assert str(found[-4].why(0)) == str(alone[1].why(0))


@pytest.mark.parametrize(
    "text",
    [
        "?- Firms(id, n) ∧ n ~ $q top $k",
        "Big(n) ?- Firms(id, n) ∧ id >= $k. ?- Big(n) ∧ n ~[chars] $q.",
        "Count(c: count()) ?- Firms(id, n) ∧ n ~ $q ∧ id != $k",
        "?- Firms(i, a) ∧ Firms(j, b) ∧ a ~ b ∧ i < j ∧ j > $k",
        "explain ?- Firms(id, n) ∧ n ~ $q top $k",
    ],
)
def test_any_program_can_be_prepared(db, text):
    each = [{"q": q, "k": k} for k in (1, 2, 1) for q in ("paper", "steel")]
    expected = [list(db.query(text, params)) for params in each]
    assert any(expected)
    assert [list(db.prepare(text).query(params)) for params in each] == expected
    assert list(map(list, db.prepare(text).query_many(each))) == expected
    assert list(db.relations) == ["Firms"]


def test_its_results_are_whole_results(db):
    db.load("Dated", {"day": [date(2024, 1, 31), None], "name": ["Café Paper", "Paper"], "note": [None, "é"]})
    text = "?- Dated(@row: i, day: d, name: n, note: o) ∧ n ~ $q"
    ordinary, found = db.query(text, {"q": "cafe paper"}), db.query(text, {"q": "cafe paper"})
    db.drop("Dated")
    assert [row[:-1] for row in found] == [
        (1, date(2024, 1, 31), "Café Paper", None),
        (2, None, "Paper", "é"),
    ]
    assert found.to_arrow() == ordinary.to_arrow() == pickle.loads(pickle.dumps(found)).to_arrow()
    assert (repr(found.head(1)), str(found.why(1))) == (repr(ordinary.head(1)), str(ordinary.why(1)))
    db.load("Again", found)
    assert db.relations["Again"].rows == 2


def test_notices_come_every_time(db, tmp_path):
    (tmp_path / "many.csv").write_text(
        "\n".join(["Report of May,", "", "name,code", *(f"cafe {n},{n}" for n in range(40))])
    )
    db.load("Many", tmp_path / "many.csv")
    first, *later = db.prepare("?- Many(name: n) ∧ n ~ $q").query_many([{"q": "cafe"}] * 3)
    assert len(first.notices) == 2 and all(result.notices == first.notices for result in later)


def test_a_very_long_text_is_searched_too(db):
    search, long = warm(db), " ".join(f"w{number}" for number in range(3000))
    db.load("Firms", {"id": [1, 2], "name": [long, "steel"]})
    assert [ids(found) for found in search.query_many([{"q": q} for q in ("steel", long, "w7")])] == [
        [2],
        [1],
        [1],
    ]


def test_faults_are_told(db):
    with pytest.raises(whirl.WhirlError, match="<query>:1"):
        db.prepare("?- Firms(")
    search = warm(db)
    assert search.query_many([]) == []
    for call, message in [
        (search.query, r"`\$q` has no value"),
        (lambda: search.query({"q": ["a"]}), "is a list"),
        (lambda: search.query({"q": "a"}, timeout=1e-9), "ran out of time"),
        (lambda: search.query_many({"q": "a"}), "takes a list of parameters"),
        (lambda: search.query_many(["a"]), "given by name"),
        (lambda: search.query_many([{"q": "a"}, {}]), r"`\$q` has no value"),
    ]:
        with pytest.raises(whirl.WhirlError, match=message):
            call()


def test_threads_share_a_search_while_rows_are_appended():
    db, interval = whirl.Database(), sys.getswitchinterval()
    db.load("Firms", {"id": range(200), "name": [f"w{row} ltd" for row in range(200)]})
    search = warm(db)

    def work(thread):
        for row in range(thread, 200, 4):
            assert search.query({"q": f"w{row} ltd"})[0] == (row, f"w{row} ltd", 1.0)
            if row >= 160:
                db.append("Firms", [{"id": -row, "name": f"v{row}"}])
                assert ids(search.query({"q": f"v{row}"})) == [-row]

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
