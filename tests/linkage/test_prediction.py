"""New records are scored against a fitted table: in a batch, or looked up one by one."""

import pickle
import random

import pytest

import whirl
from tests.linkage.invented import numbered
from tests.linkage.people import table, typo
from tests.linkage.running import SHAPES, sides
from tests.linkage.stages import columns_of, stack_of
from whirl.linkage.matcher import fit
from whirl.linkage.prediction import Index


@pytest.mark.parametrize("shape", SHAPES)
def test_a_new_record_finds_its_row_and_a_stranger_finds_none(shape):
    rows, draw = numbered(table(SHAPES[shape], 330, duplicates=0)[0]), random.Random(0)
    result, first = (
        whirl.dedupe(rows[:300] + [row | {"id": f"q{at}"} for at, row in enumerate(rows[50:90])]),
        SHAPES[shape][0],
    )
    found = [result.lookup(row | {first: typo(draw, row[first])}) for row in rows[:30]]
    assert (
        sum([line[0] for line in each] == [row["id"]] for each, row in zip(found, rows, strict=False)) >= 27
    )
    assert sum(len(result.lookup(row)) for row in rows[300:]) <= 1
    assert [(line[0], line[-2]) for line in result.lookup(rows[50], top=5)] == [("p50", 51), ("q0", 51)]
    assert not len(result.lookup({}))


@pytest.mark.parametrize("size", [40, None])
def test_a_lookup_agrees_with_the_join(size):
    left, right = sides()
    result = whirl.join(left, right[:size], ignore="thing", keep_unmatched=True)
    looked = [next(iter(result.lookup(row)), [None])[0] for row in left]
    assert looked == result.to_arrow()["right.id"].to_pylist()


def test_a_lookup_reads_dates_as_the_table_has_them_and_keeps_to_exact_columns():
    rows = numbered(table(["first_name", "surname", "dob", "city"], 200, 0)[0])
    for row in rows:
        year, month, day = row["dob"].split("-")
        row["dob"] = f"{month}/{day}/{year}"
    row = next(row for row in rows if row["dob"][:2] < row["dob"][3:5] <= "12")
    result, (month, day, year) = whirl.dedupe(rows, exact="city"), row["dob"].split("/")
    assert list(result.lookup(row)) == list(result.lookup(row | {"dob": f"{year}-{month}-{day}"})) != []
    assert not len(result.lookup(row | {"city": "Elsewhere"}))


def test_a_lookup_names_its_faults():
    rows = numbered(table(["name", "city"], 20)[0])
    result = whirl.dedupe(rows)
    for lookup, message in (
        (lambda: result.lookup({"nmae": "x"}), "nmae"),
        (lambda: result.lookup("Ann"), "a record is a dict"),
        (lambda: whirl.dedupe(rows, "name").lookup(rows[0]), "only the learned matcher"),
        (lambda: pickle.loads(pickle.dumps(result)).lookup(rows[0]), "not after pickling"),
    ):
        with pytest.raises(whirl.WhirlError, match=message):
            lookup()


def found_by(index, rows, first=0):
    (new, old), probabilities = index.predict(columns_of(rows)).matches
    return dict(zip(zip((new + first).tolist(), old.tolist(), strict=True), probabilities, strict=True))


@pytest.mark.parametrize("left_rows", [0, 60, 300], ids=["one table", "a smaller left", "a larger left"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_batch_finds_what_single_lookups_find(shape, left_rows):
    rows, draw, first = table(SHAPES[shape], 400, duplicates=0)[0], random.Random(0), SHAPES[shape][0]
    indexed, copies = rows[:200], [row | {first: typo(draw, row[first])} for row in rows]
    stack = (
        stack_of(copies[100 : 100 + left_rows], indexed) if left_rows else stack_of(indexed + copies[100:140])
    )
    index = Index.of(fit(stack))
    batch = [*copies[:20], *rows[200:210], copies[0], rows[1], dict.fromkeys(rows[0])]
    together, alone = found_by(index, batch), {}
    for at, row in enumerate(batch):
        alone |= found_by(index, [row], at)
    # The rows of a batch are each other's rivals, so those that want the first two rows may lose.
    for one, other in ((together, alone), (alone, together)):
        sure = {pair for pair, probability in one.items() if probability >= 0.9 and pair[1] > 1}
        assert all(other.get(pair, 0) >= 0.5 for pair in sure)
    found = [[each.get((at, at), 0) >= 0.5 for at in range(2, 20)] for each in (together, alone)]
    assert found[0] == found[1] and sum(found[0]) >= 16


def test_a_lookup_in_one_table_does_not_hang_on_its_batch():
    rows = table(SHAPES["list"], 100)[0]
    index, wanted = Index.of(fit(stack_of(rows))), {"company": rows[0]["company"][:-5]}
    alone, together = found_by(index, [wanted]), found_by(index, [wanted] * 9 + rows[:3])
    assert alone and alone == pytest.approx(
        {pair: own for pair, own in together.items() if not pair[0]}, abs=1e-5
    )
