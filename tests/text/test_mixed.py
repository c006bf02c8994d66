"""The terms and weights of `~[mixed]`."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whirl.columns import arrow
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.terms import terms_of, tokenise
from whirl.similarity.tfidf.weights import learn, weigh, weigh_one

MIXED = TermOptions(mixed=True)
TEXTS = st.text("abZé1207 --–/.,'&=\t\n\x1f\x85\u00a0\u2003\u3000東京жк２½\u0301", max_size=16)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Nokia", " no|nok|oki|kia|ia |=noki"),
        ("KX-T10", " kx|kxt|xt1|t10|10 |=kx|=t|=10|=kxt10"),
        ("Wi-Fi", " wi|wif|ifi|fi |=wi|=fi|=wifi"),
        ("H&M", " h |=h| m |=m"),
        ("12345", " 12|123|234|345|45 |=12345"),
        ("東京都", " 東京|東京 |=東京| 京都|京都 |=京都"),
        (" - ", ""),
    ],
)
def test_terms(text, terms):
    assert "|".join(terms_of(text, MIXED)) == terms


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Hewlett-Packard Co.,Ltd", "HEWLETT PACKARD CO LTD"),
        ("Smith,John", "John Smith"),
        ("Studio\u00a054", "Studio 54"),
        ("310/246-1501", "310.246.1501"),
    ],
)
def test_spellings_with_the_same_terms(one, other):
    assert sorted(terms_of(one, MIXED)) == sorted(terms_of(other, MIXED))


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.none() | TEXTS, max_size=5), st.sampled_from([frozenset(), frozenset({"a", "1"})]))
def test_a_column_is_cut_as_each_of_its_texts(texts, stop):
    options = TermOptions(mixed=True, stop=stop)
    rows, words, terms = tokenise(arrow.from_strings(texts), options)
    spellings = terms.to_pylist()
    assert len(set(spellings)) == len(spellings)
    for row, text in enumerate(texts):
        found = [
            spellings[term]
            for word in rows.values[rows.offsets[row] : rows.offsets[row + 1]]
            for term in words.values[words.offsets[word] : words.offsets[word + 1]]
        ]
        assert found == terms_of(text or "", options)


def test_known_and_unknown_terms_weigh_by_their_kind():
    vocabulary = learn(arrow.from_strings(["a 1", "a", "c"]), MIXED).vocabulary
    common, rare = math.log(4 / 2) ** 0.75, math.log(4) ** 0.75
    weights = dict(zip(vocabulary.terms.to_pylist(), vocabulary.idf, strict=True))
    expected = {" a ": common, "=a": 1.5 * common, " 1 ": 1.5 * rare, "=1": 2.25 * rare}
    assert {term: weights[term] for term in expected} == pytest.approx(expected)
    norm = pytest.approx(sum(weight**2 for weight in expected.values()))
    assert weigh(arrow.from_strings(["a 2"]), vocabulary).vectors.norms[0] == norm
    assert weigh_one("a 2", vocabulary).vectors.norms[0] == norm
