"""Whatever the text of a program, it is answered or refused with a WhirlError."""

import contextlib
import re

from hypothesis import given, note
from hypothesis import strategies as st

import whirl
from tests.properties.harness import examples
from whirl.logical import functions

TABLES = {
    "R": {"name": ["red fox", "blue fox", None], "size": [1, 2, 2]},
    "S": {"name": ["fox", "7"], "code": ["10", "2.5"]},
    "E": {"a": [1, 2], "b": [2, 1]},
}
# `load` and `save` are left out: the tests of files cover them, and a fuzzer should write none.
PUNCTUATION = [*re.split(" ", "?- :- :: : . .. , ( ) [ ] ∧ ∨ ¬ & ~ ∼ = != < <= > >= + - * / %"), "@row"]
PUNCTUATION += "#\"'$;\n\\\x00"
KEYWORDS = re.split(
    " ", "and or not as top min all per by explain analyze from to distinct in asc desc define default"
)
NAMES = re.split(" ", "R S E V components one_to_one split f x y n s _ name size code score")
NAMES += ["chars", "words", "mixed", "stem", "stop", "idf", "weight", "none"]
FUNCTIONS = [*functions.AGGREGATES, *functions.FUNCTIONS]
TESTS = list(functions.TESTS)
CONSTANTS = [
    *("0", "1", "2", "-1", "0.5", "1e308", "1e-320", str(2**63 - 1), "9" * 23, "null"),
    *('"fox"', '""', '"("', '"7"', '"%Y"', '"2020-01-01"', "$q", "$n", "$unset"),
]
KINDS = [PUNCTUATION, KEYWORDS, NAMES, FUNCTIONS + TESTS, CONSTANTS]
PROGRAMS = [
    '?- R(x, n) ∧ x ~[chars=3, weight=0.5] "fox" >= 0.5 as s top 2 per n by s min 0.5.',
    'V(x, y) ?- R(name: x, @row: n) ∧ S(y, _) ∧ x ~[stem=none, stop="fox", idf=y] y. ?- V(..) top 1 per V.',
    "V(x, y) ?- E(x, y). V(x, n) ?- V(x, y) ∧ E(y, n) ∧ not R(_, n) min 0.5. ?- V(1, x).",
    "V(x, size: count(), sum(n * 2), max(y), avg(n)) ?- R(x, n) ∧ S(_, y) ∧ (n < y ∨ missing(x)).",
    '0.5 :: V("fox", 1). V($q, null). ?- V(x, n) as s ∧ y = concat(lower(x), substr(x, 1, 2), n % 2).',
    "explain analyze ?- components(E, x, y) ∧ one_to_one(E, x, n) ∧ R(..) ∧ size = round(n / 2, 1) top $n.",
    '?- S(x, y) ∧ n = date("2020-01-01", "%Y-%m-%d") + 1 ∧ not (matches(x, "f") ∧ number(x) > abs(y - 1)).',
    '?- R(x, n) ∧ y = replace(trim(x), "fox", text(n)) ∧ contains(y, "7") ∧ s = length(y) + n * 2 top all.',
    '?- R(x, n) ∧ S(y, s) ∧ name = if(n > s ∨ contains(x, y), coalesce(x, y), extract(digits(s), "(.)", 1)).',
    "V(x, size: median(n), count(distinct y)) ?- R(x, n) ∧ S(y, _) ∧ random(1) < 2 top 1 per x by size.",
    '?- E(x, y) ∧ n = distance(x, y, 1, 2) + elapsed("2020-01-01", "2021-01-01", "days") top 1 by random(2).',
    "V(x, 0) ?- E(x, _). V(y, n + 1) ?- V(x, n) ∧ E(x, y) ∧ n < 2.",
    '?- R(x, n) ∧ split(x, "f", y) ∧ not split(y, "o", "7") ∧ n not in (1, $n) top 2 by y asc, n desc.',
    "default $d = 1. define f(x, y) = x in (y, $d) ∨ missing(y). V(x) ?- R(x, n) ∧ S(_, y) ∧ f(n, y + 1).",
]
_TOKEN = re.compile(r'"[^"]*"|[$@]?\w+(?:\.\d+)?|\?-|::|\.\.|[<>!]=|\S')
tokens = st.sampled_from(KINDS).flatmap(st.sampled_from)


def answered_or_refused(text):
    note(text)
    db = whirl.Database(threads=1)
    for name, table in TABLES.items():
        db.load(name, table)
    with contextlib.suppress(whirl.WhirlError):
        for output in db.run(text, params={"q": "fox", "n": 2}):
            assert all(0 < row[-1] <= 1 for row in output)
            assert str(output.why_not("red fox")) and output.why_not(1).to_json()


def test_the_programs_to_mutate_are_valid():
    db = whirl.Database(threads=1)
    for name, table in TABLES.items():
        db.load(name, table)
    for program in PROGRAMS:
        assert db.query(program, params={"q": "fox", "n": 2}) is not None


@examples(150)
@given(st.sampled_from(["", "?- ", "?- R(x, n) ∧ ", "V("]), st.lists(tokens, max_size=10))
def test_token_soup(start, soup):
    answered_or_refused(start + " ".join(soup))


@examples(50)
@given(st.text(max_size=20))
def test_any_text(text):
    answered_or_refused(text)


@examples(500)
@given(st.sampled_from(PROGRAMS), st.randoms(use_true_random=True))
def test_mutated_programs(program, rng):
    parts = _TOKEN.findall(program)
    operands = [
        place for place, part in enumerate(parts) if re.match(r'[\w"$]', part) and part not in KEYWORDS
    ]
    for _ in range(rng.choice([1, 1, 2, 3])):
        # Most changes keep the syntax whole, so that they reach the checker and the engine.
        if rng.random() < 0.8:
            place = rng.choice(operands)
            called = parts[place + 1] == "("
            parts[place] = rng.choice([*FUNCTIONS, *TESTS, *NAMES[:6]] if called else NAMES + CONSTANTS * 2)
        else:
            place, token = rng.randrange(len(parts)), rng.choice(rng.choice(KINDS))
            parts[place] = rng.choice(["", token, f"{parts[place]} {token}"])
    answered_or_refused(" ".join(parts))
