"""Matches as evidence for matches: `evidence=`, and `clusters` over any scored pairs."""

from itertools import combinations
from random import Random

import pytest

import whirl
from tests.oracle.graphs import clusters
from tests.oracle.tables import Table

CHAIN = """
    0.9 :: Pair("a", "b"). 0.8 :: Pair("c", "d"). 0.6 :: Pair("b", "c").
    0.1 :: Pair("a", "c"). 0.1 :: Pair("a", "d"). 0.1 :: Pair("b", "d").
"""
LITERAL = "Row(@row: a, n, t) ∧ Row(@row: b, m, u) ∧ record(name: n, town: t) ~[learned{}] record(m, u)"


def groups(program, **params):
    return "".join(group for _, group, _ in whirl.Database().run(program, params=params)[-1])


def facts(name, pairs, scores):
    cells = [", ".join("null" if node is None else str(node) for node in pair) for pair in pairs]
    return "".join(f"{score} :: {name}({pair}).\n" for pair, score in zip(cells, scores, strict=True))


@pytest.mark.parametrize("seed", range(60))
def test_clusters_are_those_of_the_oracle(seed):
    rng, program, tables = Random(seed), "", {}
    nodes = [*range(rng.choice((4, 8, 14))), None]
    for name, most in (("Pair", 40), ("Must", 2), ("Cannot", 4)):
        pairs = [(0, 1) if name == "Pair" else (0, 99 + most)]
        pairs += [(rng.choice(nodes), rng.choice(nodes)) for _ in range(rng.randint(0, most))]
        pairs = list(dict.fromkeys(pairs))
        scores = [rng.randint(1, 64) / 64 for _ in pairs]
        program, tables[name] = program + facts(name, pairs, scores), Table(name, ["a", "b"], pairs, scores)
    threshold = rng.choice((0.2, 0.5, 0.75))
    program += f"?- clusters(Pair, n, g, threshold: {threshold}, must_link: Must, cannot_link: Cannot)."
    expected = clusters(tables["Pair"], threshold, tables["Must"], tables["Cannot"])
    if expected is None:
        with pytest.raises(whirl.WhirlError, match="but they must be in one group"):
            whirl.Database().run(program)
    else:
        assert [row[:2] for row in whirl.Database().run(program)[0]] == expected.rows


def test_a_weak_bridge_joins_components_but_not_clusters():
    assert groups(CHAIN + "?- components(Pair, n, g).") == "aaaa"
    assert groups(CHAIN + "?- clusters(Pair, n, g).") == "aacc"
    assert groups(CHAIN + "?- clusters(Pair, n, g, threshold: $t).", t=0.2) == "aaaa"


def test_links_overrule_the_scores():
    assert groups(CHAIN + 'Yes("e", "d"). ?- clusters(Pair, n, g, must_link: Yes).') == "aaccc"
    assert groups(CHAIN + 'No("b", "a"). No("x", "y"). ?- clusters(Pair, n, g, cannot_link: No).') == "abcc"


@pytest.mark.parametrize(
    ("literal", "ties"),
    [
        ("components(Pair, n, g)", [("Pair", 1), ("Pair", 3), ("Pair", 6)]),
        ("clusters(Pair, n, g)", [("Pair", 1)]),
        ("clusters(Pair, n, g, must_link: Yes)", [("Yes", 1), ("Pair", 1)]),
    ],
)
def test_why_shows_the_pairs_that_tie_a_node_to_its_group(literal, ties):
    why = (
        whirl.Database()
        .query(f'{CHAIN} Pair("b", "b"). Pair("b", null). Yes("e", "b"). ?- {literal}.')
        .why(1)
    )
    [row] = why.derivations[0].literals[0].rows
    pairs = [link.literals[0].rows[0] for link in row.derivations]
    assert [(pair.relation, pair.row) for pair in pairs] == ties
    assert f"tied to its group by {len(ties)} pair" in str(why)


def test_a_view_of_clusters_follows_a_change_of_its_links():
    database = whirl.Database()
    database.run(CHAIN + 'No("x", "y"). Grouped(n, g) ?- clusters(Pair, n, g, cannot_link: No).')
    database.run('No("c", "d").')
    assert [g for _, g, _ in database.query("?- Grouped(n, g).")] == list("aacd")
    assert "clusters of Pair" in str(database.query("?- Grouped(n, g).").why(0))


def test_a_relation_may_still_be_called_clusters():
    assert groups('clusters("a", "z"). ?- clusters(n, g).') == "z"


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("?- clusters(Pair, n, g, treshold: 0.3).", "has no option `treshold`"),
        ("?- clusters(Pair, n, g, threshold: 30).", "from 0 to 1"),
        ('?- clusters(Pair, n, g, must_link: "Pair").', "with no quotes"),
        ("?- clusters(Pair, n, g, must_link: Yes).", "there is no relation `Yes`"),
        ('One("a"). ?- clusters(Pair, n, g, cannot_link: One).', "needs pairs"),
        ('No("a", "a"). ?- clusters(Pair, n, g, cannot_link: No).', "pair with itself"),
        ("?- clusters(Pair, n).", "wrong number of arguments"),
        ("V(n, g) ?- clusters(Pair, n, g, must_link: V).", "depends on itself through `clusters`"),
    ],
)
def test_a_wrong_use_of_clusters_is_named(rest, message):
    with pytest.raises(whirl.WhirlError, match=message):
        whirl.Database().run(CHAIN + rest)


@pytest.fixture(scope="module")
def namesakes():
    """Some people are there twice with a typo, and as many others have all but the name of another."""
    rng, rows, entities = Random(0), [], []
    syllables = [start + vowel for start in "bdgklmnrstv" for vowel in "aeiou"]
    for family in range(200):
        given, surname, town = ("".join(rng.choices(syllables, k=count)).title() for count in (2, 3, 3))
        other = given[:2] + rng.choice(syllables) if family % 2 else given
        rows += [{"name": f"{given} {surname}", "town": town}, {"name": f"{other} {surname}x", "town": ""}]
        entities += [2 * family, 2 * family + (family % 4 == 1)]
    database = whirl.Database()
    database.load("Row", rows)
    return database, entities


def found(database, evidence=None):
    if evidence is not None:
        database.load("Seen", {"a": [a for a, _ in evidence], "b": [b for _, b in evidence]})
    literal = LITERAL.format("" if evidence is None else ", evidence=Seen")
    database.run(f"Same(a, b) ?- {literal} >= 0.02 ∧ a < b.")
    return database.query("?- Same(a, b).")


def errors(result, entities):
    true = {(a + 1, b + 1) for a, b in combinations(range(len(entities)), 2) if entities[a] == entities[b]}
    return len(true ^ {(a, b) for a, b, score in result if score >= 0.5})


def test_evidence_mends_errors_that_the_columns_make(namesakes):
    database, entities = namesakes
    rows = range(len(entities))
    shared = [(a + 1, b + 1) for a in rows for b in rows if entities[a] == entities[b]]
    before, after = errors(found(database), entities), found(database, shared)
    assert before >= 20 and errors(after, entities) <= before * 0.85
    assert "evidence: +" in str(after.why(0))


def test_evidence_that_is_only_noise_gets_no_weight(namesakes):
    database, entities = namesakes
    rng, rows = Random(1), range(1, len(entities) + 1)
    noise = [pair for pair in combinations(rows, 2) if rng.random() < 0.2]
    before, after = errors(found(database), entities), errors(found(database, noise), entities)
    assert after <= before * 1.2 + 2


def test_a_row_that_the_evidence_never_names_keeps_its_scores(namesakes):
    database, entities = namesakes
    pairs = [(at + 1, entities.index(entity) + 1) for at, entity in enumerate(entities) if entity > 100]
    alone, helped = ({row for row in found(database, own) if row[1] < 100} for own in (None, pairs))
    assert alone == helped != set()


@pytest.mark.parametrize(
    ("seen", "message"),
    [("Seen(1, 2, 3).", "has 3 columns, not 2"), ("Seen(1, 9999).", 'cannot have "9999"')],
)
def test_wrong_evidence_is_named(namesakes, seen, message):
    with pytest.raises(whirl.WhirlError, match=message):
        namesakes[0].run(f"{seen} ?- {LITERAL.format(', evidence=Seen')}.")


def test_why_not_tells_a_pair_that_was_refused_or_never_compared(namesakes):
    database, _ = namesakes
    result = database.query(f'No(1, 2, "no"). ?- {LITERAL.format(", answers=No")} >= 0.5.')
    reasons = [result.why_not(a=1, b=b).near_misses[0].failures[0].reason for b in (2, 100, 200, 300)]
    assert reasons[0] == "answered no" and "never a candidate" in reasons[1:]
