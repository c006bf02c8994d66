"""Answers are obeyed, whatever the evidence, and they teach."""

import random
from itertools import combinations

import pytest

import whirl
from tests.linkage.invented import by_program, orders, said
from tests.linkage.people import f1, groups_of, pairs_of, table

COLUMNS = ["first_name", "surname", "dob", "city"]


def people(count=80, seed=0):
    """With copies, and with rows that are blank."""
    rows, entities = table(COLUMNS, count, duplicates=0.5, seed=seed)
    rows += [*rows[:6], *rows[:2], dict.fromkeys(COLUMNS), dict.fromkeys(COLUMNS)]
    entities += [*entities[:6], *entities[:2], -1, -2]
    return [{"id": f"p{at}", **row} for at, row in enumerate(rows)], entities


@pytest.mark.parametrize("seed", range(6))
def test_any_consistent_answers_hold_at_any_threshold(seed):
    rows, entities = people(seed=seed)
    draw, alike = random.Random(seed), sorted(pairs_of(entities))
    # They follow a grouping that has nothing to do with the evidence.
    clans = [draw.randrange(3) for _ in rows]
    pairs = {*draw.sample(alike, 25), *combinations(draw.sample(range(len(rows)), 4), 2)}
    pairs |= {(len(rows) - 1, draw.randrange(50)), (0, len(rows) - 4), (len(rows) - 10, len(rows) - 4)}
    answers = [(one, other, clans[one] == clans[other]) for one, other in pairs]
    result = whirl.dedupe(
        rows, answers=said(answers), min=[0.03, 0.5, 1][seed % 3], exact=["city"] * (seed > 3)
    )
    groups = groups_of(result)
    assert [groups[one] == groups[other] for one, other, _ in answers] == [same for *_, same in answers]
    assert {line["row"]: line["group"] for line in by_program(result, Table=rows)}.items() <= dict(
        enumerate(groups, 1)
    ).items()


def test_a_yes_joins_whole_groups_and_a_no_holds_through_other_rows():
    rows, entities = people()
    (a, b), (c, d) = [pair for pair in sorted(pairs_of(entities)) if entities.count(entities[pair[0]]) == 2][
        :2
    ]
    joined = groups_of(whirl.dedupe(rows, answers=said([(a, c, True)])))
    assert joined[a] == joined[b] == joined[c] == joined[d]
    parted = groups_of(whirl.dedupe(rows, answers=said([(a, c, True), (b, d, False)])))
    assert parted[a] == parted[c] and parted[b] != parted[d]


@pytest.mark.parametrize("one_to_one", [False, True])
def test_a_join_obeys_answers_even_about_copies(one_to_one):
    left = [{"id": f"l{at}", **row} for at, row in enumerate(table(COLUMNS, 70, 0)[0])]
    right = [row | {"id": f"r{at}"} for at, row in enumerate([*left, left[0], left[1]])]
    answers = said([(0, 70, True), (2, 2, False), (3, 40, True)], "l", "r")
    result = whirl.join(left, right, answers=answers, one_to_one=one_to_one)
    found = {row[0]: row[5] for row in result}
    assert (found["l0"], found["l1"], found.get("l2"), found["l3"]) == ("r70", "r1", None, "r40")
    assert found.get("l40") == (None if one_to_one else "r40")
    assert {line["left.id"]: line["right.id"] for line in by_program(result, Left=left, Right=right)} == found
    assert "the answers say yes" in str(result.why(0))


def test_every_yes_of_a_join_is_given_unless_one_to_one_forbids_it():
    left = [{"id": f"l{at}", **row} for at, row in enumerate(table(COLUMNS, 20, 0)[0])]
    right = [row | {"id": f"r{at}"} for at, row in enumerate(left)]
    answers = said([(0, 1, True), (0, 2, True)], "l", "r")
    assert [row[5] for row in whirl.join(left, right, answers=answers) if row[0] == "l0"] == ["r1", "r2"]
    with pytest.raises(whirl.WhirlError, match=r'"l0" of the left .* both "r1" .*row 1. and "r2" .*row 2'):
        whirl.join(left, right, answers=answers, one_to_one=True)


def test_a_few_answers_teach_which_column_decides_and_none_is_asked_twice():
    (rows, entities), answers = orders(), []
    true = pairs_of(entities)
    assert f1(pairs_of(groups_of(whirl.dedupe(rows))), true) < 0.3
    for _ in range(2):
        asked = whirl.dedupe(rows, ask=10, answers=said(answers) or None)
        assert asked.columns[:5] == ["left_id", "right_id", "same", "left.firm", "right.firm"]
        pairs = [(int(row[0][1:]), int(row[1][1:])) for row in asked]
        answers += [(*pair, pair in true) for pair in pairs]
    assert len({answer[:2] for answer in answers}) == 20
    result = whirl.dedupe(rows, answers=said(answers))
    assert f1(pairs_of(groups_of(result)), true) > 0.95
    assert "firm counts for more" in result.summary


@pytest.mark.parametrize("same", [True, False])
def test_corrections_alone_change_little_else(same):
    rows, entities = people(400)
    before, true = pairs_of(groups_of(whirl.dedupe(rows))), sorted(pairs_of(entities))
    single = [at for at, entity in enumerate(entities) if entities.count(entity) == 1][:-2]
    by_city = sorted(single, key=lambda at: rows[at]["city"])
    pairs = list(zip(by_city[:20:2], by_city[1:20:2], strict=True)) if same else true[20:30]
    after = pairs_of(groups_of(whirl.dedupe(rows, answers=said([(*pair, same) for pair in pairs]))))
    assert 10 <= len(before ^ after) <= 16


def test_what_is_unsure_or_follows_from_answers_is_not_asked():
    rows = [
        {"id": f"p{at}", "name": f"Oxbow Glass {end}"}
        for at, end in enumerate(["Works", "Work", "Wks", "Co"])
    ]
    answers = said([(0, 1, "yes"), (1, 2, "no"), (0, 3, "unsure")])
    asked = whirl.dedupe(rows, ask=10, answers=answers)
    assert {row[:2] for row in asked} == {("p1", "p3"), ("p2", "p3")}
    assert "nothing more to ask" in asked.notices[-1]


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ('A(1, 9, "yes").', 'row 1 of A cannot have "9"'),
        ('A(1, 2, "perhaps").', 'row 1 of A cannot have "perhaps"'),
        ("A(1, 2).", "needs 3 columns, but A has 2"),
        ('A(1, 2, "yes"). A(2, 3, "yes"). A(3, 1, "no").', "both joins and parts the rows 3 and 1"),
    ],
)
def test_the_language_refuses_answers_that_cannot_hold(facts, message):
    with pytest.raises(whirl.WhirlError, match=message):
        whirl.Database().query(
            f'T("ab"). T("cd"). T("ef"). {facts} ?- T(x) ∧ T(y) ∧ x ~[learned, answers=A] y.'
        )
