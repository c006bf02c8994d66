"""The terms and weights of `~[mixed]`."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whirl
from whirl.columns import arrow
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.probe import weigh_one
from whirl.similarity.tfidf.terms import terms_of, tokenise
from whirl.similarity.tfidf.weights import learn, weigh

MIXED = TermOptions(mixed=True)
TEXTS = st.text("abZPé1207 --–/.,'&=~\t\n\x1f\x85\u00a0\u2003\u3000東京жк２½™\u0301\u00ad", max_size=16)
TEXTS |= st.text("a1200 -/.,", max_size=12)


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
        ("2.50g", " 2.|2.5|.50|50g|0g |=2.5|=g|=2.50g"),
        ("7.0", " 7.|7.0|.0 |=7"),
        ("2-6", " 2~|2~6|~6 |=2|=6|=2~6"),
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
        ("2,5mg", "2.5mg"),
        ("٢٫٥", "2.5"),
        ("2,5мг", "2.5мг"),
        (".5mg", "0.5mg"),
        ("1.234,56", "1,234.56"),
        ("2–6", "2-6"),
        ("½", "1/2"),
        ("1½", "1-1/2"),
        ("1/2/24", "1.2.24"),
        ("01.23.45.67.89", "01-23-45-67-89"),
    ],
)
def test_spellings_with_the_same_terms(one, other):
    assert sorted(terms_of(one, MIXED)) == sorted(terms_of(other, MIXED))


@pytest.mark.parametrize(
    ("probe", "wrong", "right"),
    [
        ("Zolpan 2.5mg", "Zolpan 25mg", "Zolpan 2.5 mg"),
        ("Zolpan 2,5mg", "Zolpan 25mg", "Zolpan 2.5 mg"),
        ("Zolpan 2.5mg", "Zolpan 12.5mg", "Zolpan 2.5 mg"),
        ("Zolpan 25mg", "Zolpan 2.5mg", "Zolpan 25 mg"),
        ("Zolpan .5mg", "Zolpan 5mg", "Zolpan 0.5 mg"),
        ("Zolpan 0.125mg", "Zolpan 125mg", "Zolpan 0.125 mg"),
        ("Zolpan 5.0mg", "Zolpan 50mg", "Zolpan 5 mg"),
        ("Золпан 2,5мг", "Золпан 25мг", "Золпан 2,5 мг"),
        ("Viewer v1.2", "Viewer v12", "Viewer 1.2"),
        ("2-6 Dock Road", "26 Dock Road", "2 - 6 Dock Road"),
        ("10–12 Dock Road", "1012 Dock Road", "10 to 12 Dock Road"),
        ("2/14 Dock Road", "214 Dock Road", "2 / 14 Dock Road"),
        ("Bolt 1/2in", "Bolt 12in", "Bolt 1/2 in"),
        ("Bolt 1½ in", "Bolt 11/2 in", "Bolt 1 1/2 in"),
        ("Pole 5'10", "Pole 510", "Pole 5 ft 10"),
    ],
)
def test_a_mark_between_digits_makes_another_number(probe, wrong, right):
    [(_, found, _)] = whirl.join({"a": [probe]}, {"b": [wrong, right]}, on="a=b")
    assert found == right


@pytest.mark.parametrize(
    "code",
    [
        "KX-TG1032",
        "AB-12-34",
        "310/246-1501",
        "555.0123",
        "12-34-56",
        "2024-01-15",
        "1,500",
        "1'500",
        "1.052.01",
    ],
)
def test_a_code_is_like_its_solid_spelling(code):
    def grams(text):
        return [term for term in terms_of(text, MIXED) if not term.startswith("=")]

    solid = "".join(filter(str.isalnum, code))
    assert grams(code) == grams(solid)
    assert f"={solid.lower()}" in terms_of(code, MIXED)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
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
