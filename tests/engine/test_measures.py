"""The indexes of `edit`, `jaro` and `near`: against every pair's score, and by the work that they do."""

import random
import re

import numpy as np
import pytest
from rapidfuzz import process
from rapidfuzz.distance import OSA, JaroWinkler

import whirl
from tests.oracle.dense import best, rounded
from tests.oracle.measures import jaro
from tests.oracle.scores import ALLOWANCE
from tests.properties.harness import assert_same_rows
from tests.properties.test_medium_tables import FILTERS
from whirl.columns.column import column_of
from whirl.similarity.folding import normalise
from whirl.similarity.typos.texts import folded
from whirl.support.runtime import Tuning

SCORERS = {"edit": OSA.normalized_similarity, "jaro": JaroWinkler.normalized_similarity}
ROWS = 5000


def names(rng, count, letters="abcdefghiklmnoprstu", lengths=range(6, 20)):
    return ["".join(rng.choices(letters, k=rng.choice(lengths))) for _ in range(count)]


def with_typo(rng, name):
    at = rng.randrange(len(name))
    return name[:at] + "z" + name[at + 1 :]


def table(rng, values):
    chances = rng.choice([[1.0], [1.0, 0.8, 0.5, 0.1], [1.0, 1e-25, 1e-40]])
    return {
        "id": rng.sample(range(len(values)), len(values)),
        "value": values,
        "size": rng.choices(range(2), k=len(values)),
        "chance": rng.choices(chances, k=len(values)),
    }


def check(rng, left, right, options, matrix, condition):
    left, right = table(rng, left) | {"chance": [1.0] * len(left)}, table(rng, right)
    threshold, count = rng.choice([0, 0, 0.5]), rng.choice([1, 3, 50])
    matrix = matrix * (matrix >= threshold - ALLOWANCE) * FILTERS[condition](left, right)
    matrix = rounded(matrix * right["chance"])
    expected = [(left["id"][i], right["id"][j], score) for i, j, score in best(matrix, count, 0)]
    literal = f"x ~[{options}] y {f'>= {threshold}' if threshold else ''}"
    for threads, tuning in [(1, Tuning()), (3, Tuning(chunk_probes=48, batch_rows=2000))]:
        db = whirl.Database(threads=threads)
        db._tuning = tuning
        db.load("A", left, score="chance")
        db.load("B", right, score="chance")
        found = db.query(f"?- A(i, x, m) ∧ B(j, y, n) ∧ {literal} {condition} top {count} per i")
        assert_same_rows([(row[0], row[3], row[-1]) for row in found], expected)


@pytest.mark.parametrize("condition", list(FILTERS)[:5])
@pytest.mark.parametrize("measure", SCORERS)
@pytest.mark.parametrize("letters", ["abcdefghiklmnoprstu", "ab", "aбв北😀😁-"])
def test_texts_of_any_length_and_script(measure, letters, condition):
    rng = random.Random(measure + letters + condition)
    lengths = [*range(1, 20)] * 5 + [63, 64, 65, 130, 300]
    right = names(rng, 4500, letters, lengths)
    left = [with_typo(rng, name) for name in right[:15]] + names(rng, 10, letters, lengths)
    left += names(rng, 1, letters, [64]) + names(rng, 1, letters, [70]) + names(rng, 1, letters, [300])
    matrix = rounded(process.cdist(left, right, scorer=SCORERS[measure], dtype=np.float64))
    if measure == "jaro":
        # At exactly 0.7, RapidFuzz leaves the bonus to rounding.
        for i, j in np.argwhere(np.isin(matrix, [0.73, 0.76, 0.79, 0.82])):
            matrix[i, j] = jaro(left[i], right[j])
    check(rng, left, right, measure, matrix, condition)


@pytest.mark.parametrize("condition", list(FILTERS)[:5])
@pytest.mark.parametrize("variety", [3, 200, 10**6])
@pytest.mark.parametrize("distance", [7, 10**6, "30%"])
def test_numbers_with_ties_and_any_window(distance, variety, condition):
    rng = random.Random(f"{distance}{variety}{condition}")
    left, right = ([rng.randrange(-variety, variety) for _ in range(count)] for count in (30, 1500))
    gaps, sizes = abs(np.subtract.outer(left, right)), np.maximum.outer(np.abs(left), np.abs(right))
    reach = np.maximum(sizes, 1) * 30 / 100 if distance == "30%" else distance
    check(rng, left, right, f'near="{distance}"', rounded(np.maximum(1 - gaps / reach, 0)), condition)


@pytest.fixture(scope="module")
def db():
    rng, db = random.Random(0), whirl.Database(threads=2)
    texts, cities = names(rng, ROWS), names(rng, ROWS // 5)
    rows = {"id": range(ROWS), "city": cities * 5, "amount": [rng.randrange(10**6) for _ in range(ROWS)]}
    db.load("A", rows | {"name": texts})
    db.load("B", rows | {"name": [with_typo(rng, name) for name in texts]})
    db.load("Few", {"id": range(ROWS), "name": texts[:10] * (ROWS // 10), "amount": [1, 2] * (ROWS // 2)})
    db.load("Scored", rows | {"trust": [1.0] + [0.1] * (ROWS - 1)}, score="trust")
    return db


A, B = "A(id: i, name: a, city: c, amount: x)", "B(id: j, name: b, city: d, amount: y)"


# For each row. The cross product has 5,000.
@pytest.mark.parametrize(
    ("body", "pairs"),
    [
        (f"{A} ∧ {B} ∧ a ~[edit] b top 1 per i", 12),
        (f"{A} ∧ {B} ∧ a ~[edit] b >= 0.8", 6),
        (f"{A} ∧ {B} ∧ a ~[jaro] b top 1 per i", 60),
        (f"{A} ∧ {B} ∧ a ~[edit] b ∧ c ~ d top 1 per i", 12),
        (f"{A} ∧ {B} ∧ a ~[jaro] b ∧ x ~[near=100] y top all", 10),
        (f"{A} ∧ {B} ∧ a ~[edit] b ∧ c = d top all", 12),
        ("Few(i, a, _) ∧ Few(j, b, _) ∧ a ~[edit] b top 3 per i", 0.1),
        (f"{A} ∧ {B} ∧ x ~[near=1000000] y top 3 per i", 15),
        (f"{A} ∧ {B} ∧ x ~[near=1000000] y ∧ i < j top 3 per i", 30),
        ("Few(i, _, x) ∧ Few(j, _, y) ∧ x ~[near=5] y ∧ i < j top 3 per i", 20),
        (f"{A} ∧ Scored(id: j, amount: y) ∧ x ~[near=1000000] y top 1 per i", 20),
    ],
)
def test_pairs_scored(db, body, pairs):
    plan = db.query(f"explain analyze ?- {body}").plan
    scored = sum(int(figure.replace(",", "")) for figure in re.findall(r"pairs scored ([\d,]*\d)", plan))
    assert 0 < scored <= pairs * ROWS


def test_a_view_and_a_computed_operand_are_explained(db):
    found = db.query(
        'Named(n: concat(name, " ", city)) ?- A(name: name, city: city, id: 0).'
        f'?- Named(n) ∧ {B} ∧ n ~[edit, weight=0.5] concat(b, " ", d) as s ∧ score(s / 2) top 1.'
    )
    *_, similarity, factor = found.why(0).derivations[0].literals
    assert (similarity.measure, similarity.right) == ("edit", f"{found[0][2]} {found[0][3]}")
    assert similarity.evidence == [f"1 edit in {len(similarity.right)} characters"]
    assert (factor.literal, factor.score) == ("score(s / 2)", pytest.approx(similarity.score / 2))
    assert f"{factor.score:.6f}  score(s / 2)" in str(found.why(0))


@pytest.mark.parametrize("cut", ["top 3 per i", ">= 0.5"])
def test_shared_subsequences_rule_out_what_letter_counts_cannot(cut):
    rng, db = random.Random(1), whirl.Database(threads=1)
    texts = ["".join(rng.sample("abcdefghiklmnoprstu", 19)) for _ in range(ROWS + 100)]
    db.load("A", {"name": texts[:100]})
    db.load("B", {"name": [with_typo(rng, text) for text in texts[:100] * 10] + texts[100:]})
    plan = db.query(f"explain analyze ?- A(@row: i, a) ∧ B(b) ∧ a ~[edit] b {cut}").plan
    assert int(re.search(r"pairs scored ([\d,]*\d)", plan)[1].replace(",", "")) < 100 * ROWS / 10


@pytest.mark.parametrize("threshold", [0.01, 0.3])
def test_a_loose_threshold_gives_every_edit_score(threshold):
    rng, db = random.Random(2), whirl.Database(threads=1)
    left, right = names(rng, 70, "abcв北", range(1, 65)), names(rng, 3000, "abcвг北😀", range(1, 90))
    db.load("A", {"name": left})
    db.load("B", {"name": right})
    found = db.query(f"?- A(@row: i, a) ∧ B(@row: j, b) ∧ a ~[edit] b >= {threshold} top all").to_arrow()
    expected = rounded(process.cdist(left, right, scorer=SCORERS["edit"], dtype=np.float64))
    scores = np.zeros_like(expected)
    scores[found["i"].to_numpy() - 1, found["j"].to_numpy() - 1] = found["score"].to_numpy()
    assert np.array_equal(scores, expected * (expected >= threshold - ALLOWANCE))


def test_a_column_is_folded_as_each_text_is():
    rng = random.Random(3)
    texts = [
        "".join(rng.choices("aB `\t\n\u00a0é¨™ßΣ\u0301\u200b1½", k=rng.randrange(6))) for _ in range(3000)
    ]
    for cells in ([None, *texts], [" a", "b  c", " "], ["plain"], []):
        found = folded(column_of(cells))
        assert [found.distinct[code].as_py() if code >= 0 else "" for code in found.codes.tolist()] == [
            " ".join(normalise(text or "").split()) for text in cells
        ]


@pytest.mark.parametrize("tuning", [Tuning(), Tuning(batch_rows=4, chunk_probes=2)])
@pytest.mark.parametrize("size", [1, 3, 6, 9, 12])
@pytest.mark.parametrize("is_probe_long", [False, True])
def test_a_jaro_score_of_exactly_seven_tenths_gets_no_bonus(size, is_probe_long, tuning):
    """Probes of over 64 characters are scored in a matrix, and others by a kernel."""
    short = "abcdefghijkl"[:size]
    long = short + "z" * (9 * size)
    probe, tied, better = (
        (long, short, "y" + long[2 * size + 1 :]) if is_probe_long else (short, long, long[:-1])
    )
    db = whirl.Database(threads=1)
    db._tuning = tuning
    db.load("T", {"text": [tied, better, *names(random.Random(0), 30, "mnop")]})
    found = dict(db.query("?- T(t), t ~[jaro] $q top all", {"q": probe}))
    assert found == {tied: 0.7, better: pytest.approx(jaro(better, probe))}
    for cut in ("top 1", ">= 0.7005"):
        assert [row[0] for row in db.query(f"?- T(t), t ~[jaro] $q {cut}", {"q": probe})] == [better]
    assert "beginning" not in str(db.query("?- T(t), t = $t, t ~[jaro] $q", {"q": probe, "t": tied}).why(0))
