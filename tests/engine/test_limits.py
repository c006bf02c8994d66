"""Past each limit comes a quick, clear refusal, and the database still works."""

import re
import subprocess
import sys

import pyarrow as pa
import pytest

import whirl
from whirl.columns.column import Column
from whirl.executor.cuts import Collector
from whirl.support import memory
from whirl.syntax.parser import MAX_CHARACTERS


@pytest.fixture
def db():
    db = whirl.Database(allow_files=False)
    db.load("T", {"id": range(20_000), "name": [f"firm {row % 97} ltd {row}" for row in range(20_000)]})
    yield db
    assert len(db.query("?- T(i, n) ∧ n ~ 'firm 5' top 2")) == 2


def doubling(first, step, times):
    return f"?- z0 = {first}, " + ", ".join(f"z{n + 1} = {step.format(f'z{n}')}" for n in range(times))


@pytest.mark.parametrize(
    ("program", "message"),
    [
        pytest.param("#" * (MAX_CHARACTERS + 1), "at most 20,000,000 characters", id="size"),
        pytest.param("?- T(i, _)" + ", i > 0" * 200, "at most 200 literals", id="literals"),
        pytest.param("?- T(i, _), " + "not " * 5000 + "i = 1", "nest at most 100", id="nesting"),
        pytest.param(doubling(1, "{0} + 1", 150), "more than 120 steps", id="definitions"),
        pytest.param(doubling(7, "{0} * {0}", 60), "at most 4,000 digits", id="integers"),
        pytest.param(doubling("'aaaa'", "replace({0}, 'a', {0})", 20), "text of more than", id="replace"),
        pytest.param(
            doubling("'a'", "concat(" + "{0}, " * 999 + "{0})", 5), "text of more than", id="concat"
        ),
        pytest.param("?- T(a, _), T(b, _), T(c, _)", "about 8,000,000,000,000 derivations", id="product"),
    ],
)
def test_refusals(db, program, message):
    with pytest.raises(whirl.WhirlError, match=message):
        db.query(program)


def test_an_answer_is_stopped_while_it_grows(db, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 2**28)
    with pytest.raises(whirl.WhirlError, match=r"(?s)more than fit in memory.*top 10 per x"):
        db.query("?- T(i, a) ∧ T(j, b) ∧ a ~[chars] b top all")


def test_a_sample_refuses_an_answer_before_any_of_it_is_kept(db, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 2**31)
    monkeypatch.delattr(Collector, "add")
    with pytest.raises(whirl.WhirlError, match="about 400,000,000 derivations"):
        db.query("?- T(i, a) ∧ T(j, b) ∧ a ~ b top all")


@pytest.mark.parametrize("heavy", [range(1000), range(0, 200_000, 200)], ids=["first", "spread"])
def test_an_answer_that_fits_is_not_refused_for_its_heavy_rows(heavy, monkeypatch):
    """It takes nine tenths of the room."""
    monkeypatch.setattr(memory, "memory_limit", lambda: 1_199_000 * 3 * 8 * 3 * 2 / 0.9)
    db = whirl.Database()
    db.load(
        "T", {"id": range(200_000), "name": ["none" if row in heavy else f"w{row}" for row in range(200_000)]}
    )
    plan = db.query("explain analyze ?- T(i, a) ∧ T(j, b) ∧ a ~ b top all").plan
    assert re.search("search .*rows 1,199,000", plan)


def exhausted(*_, **__):
    raise pa.ArrowMemoryError("realloc of size 2147483648 failed")


@pytest.mark.parametrize(
    "use",
    [
        lambda db, found: db.load("U", {"a": ["x"]}),
        lambda db, found: db.append("T", {"a": ["x"]}),
        lambda db, found: list(db.query("?- T(a) ∧ b = concat(a, a)")),
        lambda db, found: found[0],
        lambda db, found: list(found),
        lambda db, found: found.to_arrow(),
        lambda db, found: list(found.batches()),
        lambda db, found: found.why(0),
        lambda db, found: whirl.join({"a": ["x"]}, {"a": ["x"]}, "a"),
        lambda db, found: whirl.dedupe({"a": ["x"]}, "a"),
        lambda db, found: whirl.WhirlClassifier().fit(["x"], ["y"]),
    ],
)
def test_running_out_of_memory_is_told_in_words(use, monkeypatch):
    db = whirl.Database()
    db.load("T", {"a": ["x"]})
    found = db.query("?- T(a)")
    for method in ("__init__", "slice"):
        monkeypatch.setattr(Column, method, exhausted)
    with pytest.raises(whirl.WhirlError, match="out of memory"):
        use(db, found)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
def test_the_limit_of_the_process_counts():
    code = "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))\n"
    code += "from whirl.support.memory import memory_limit; print(memory_limit())"
    assert int(subprocess.check_output([sys.executable, "-c", code])) == 2**30


def test_long_chains_of_views_and_literals_need_no_deep_stack():
    db = whirl.Database()
    views = "V0('a b').\n" + "".join(f"V{n + 1}(x) ?- V{n}(x).\n" for n in range(1100))
    assert list(db.run(views)[0]) == [("a b", 1.0)]
    chain = [f"V0(x{n})" for n in range(60)] + [f"x{n} ~ x{n + 1}" for n in range(59)]
    assert len(db.query(f"?- {', '.join(chain)}")) == 1


def test_a_pattern_cannot_backtrack(db):
    assert not db.query("?- x = $text, matches(x, '(a+)+$')", {"text": "a" * 100_000 + "!"})


@pytest.mark.parametrize("statement", ['load R from "{}". ?- R(..)', 'save T to "{}"'])
def test_files_can_be_forbidden(db, tmp_path, statement):
    path = tmp_path / "firms.csv"
    path.write_text("name\nkept\n")
    for call in (db.query, db.run):
        with pytest.raises(whirl.WhirlError, match="does not let programs read or write files"):
            call(statement.format(path))
    assert path.read_text() == "name\nkept\n"
    db.load("R", path)
    assert list(db.query("?- R(n)")) == [("kept", 1.0)]


@pytest.mark.parametrize(
    "endless",
    [
        "?- T(i, _), T(j, _), T(k, _), i + j + k < 0",
        "?- T(i, a), T(j, b), T(k, c), a ~[chars] b, b ~[chars] c, i + j + k < 0 top 1 per i",
    ],
)
def test_a_timeout_ends_a_query_and_keeps_nothing_of_it(db, endless):
    with pytest.raises(whirl.WhirlError, match="ran out of time"):
        db.run(f"Kept(1). {endless}", timeout=0.2)
    assert "Kept" not in db.relations


def test_a_query_that_ends_in_time_can_be_explained_later(db):
    assert db.query("?- T(i, n) ∧ n ~ 'firm 5' top 1", timeout=600).why(0).derivations
    with pytest.raises(whirl.WhirlError, match="number of seconds"):
        db.query("?- T(i, n)", timeout=0)
