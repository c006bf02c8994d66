"""A whole column is cut into the same terms as each of its texts alone, on any number of threads."""

import math
import re
from collections import Counter
from itertools import product
from string import ascii_lowercase

import pytest
from hypothesis import given
from hypothesis import strategies as st

import whirl
from tests.properties.harness import examples
from whirl.columns import arrow
from whirl.similarity.folding import normalise, words_of
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.probe import weigh_one
from whirl.similarity.tfidf.terms import terms_of, tokenise
from whirl.similarity.tfidf.weights import learn, weigh
from whirl.support.runtime import Runtime, Tuning

OPTIONS = [
    TermOptions(),
    TermOptions(stem=None, stop=frozenset({"a", "inc"})),
    *(TermOptions(gram=size, stem=None) for size in (1, 3, 5)),
    TermOptions(mixed=True),
]
PIECES = [*"aAbé'’.-/ \t\n\u00a0\u3000\u0301ß北京のΣ7\0", "inc", "riding", "L.L.C.", "ﬁ", "longerthaneight"]
TEXTS = st.lists(
    st.none() | st.lists(st.sampled_from(PIECES), max_size=9).map("".join) | st.text(max_size=5), max_size=14
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("O'Brien & Sons, L.L.C.", ["obrien", "sons", "llc"]),
        ("CRÈME CRE\u0300ME", ["creme", "creme"]),
        ("ＡＢＣ Straße ﬁn", ["abc", "strasse", "fin"]),
        ("Άλφα йод", ["αλφα", "йод"]),
        ("北京银行 K7", ["北京", "京银", "银行", "k7"]),
        ("example.com 3.5", ["example", "com", "3", "5"]),
        ("-- ''", []),
    ],
)
def test_folding(text, words):
    assert words_of(text) == words


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Brightex™ Lumo℠ Arc® ©Nim Tern™\ufe0f", "Brightex Lumo Arc Nim Tern"),
        ("Cæsar Œuvre Ǽsir", "Caesar Oeuvre Aesir"),
        ("Þórður GROẞ Ĳssel", "Thordur Gross IJssel"),
        ("Ɗanjuma Ŧana Paral·lel Hawaiʻi", "Danjuma Tana Parallel Hawaii"),
        ("Семёнов за\u0301мок", "Семенов замок"),
        ("علي كريم", "علی کریم"),
        ("مُحَمَّد", "محمد"),
        ("محـــمد أحمد إبراهيم آمنة مصطفى", "محمد احمد ابراهيم امنه مصطفي"),
        ("اللہ ﻻ ﷲ", "الله لا الله"),
        ("שָׁלוֹם", "שלום"),
        ("١٢٣ ۴۵۶ ७८९ ๑๒๓", "123 456 789 123"),
        ("1½ 10²", "1 1/2 10^2"),
        ("Brigh\u00adtex \u200fAr\u2060c a\u200bb", "Brightex Arc a b"),
    ],
)
def test_spellings_of_the_same_words(one, other):
    assert words_of(one) == words_of(other)


@pytest.mark.parametrize(("one", "other"), ["йи", "їі", "ѓг", "پب", "گك", "がか", ("कु", "क")])
def test_letters_that_stay_apart(one, other):
    assert words_of(one) != words_of(other)


@examples(40)
@given(TEXTS)
def test_a_long_text_has_the_words_of_its_short_parts(texts):
    text = " ".join(filter(None, texts))
    assert words_of(f"{text} " * 300) == words_of(text) * 300


def test_no_character_normalises_to_a_capital():
    """`mixed` uses capitals as marks."""
    assert not re.search("[A-Z]", normalise(" ".join(map(chr, range(0x20000)))))


def spelled(texts, row):
    vectors, terms = texts.vectors, texts.vocabulary.terms.to_pylist()
    places = range(vectors.offsets[row], vectors.offsets[row + 1])
    return {terms[vectors.terms[at]]: int(vectors.counts[at]) for at in places}


@examples(150)
@given(TEXTS, TEXTS, st.sampled_from(OPTIONS), st.sampled_from([1, 3]))
def test_a_column_agrees_with_its_texts(texts, others, options, threads):
    with Runtime(threads, tuning=Tuning(chunk_probes=1, batch_rows=1)).active():
        learned = learn(arrow.from_strings(texts), options)
        weighed = weigh(arrow.from_strings(others), learned.vocabulary)
        twins = learned.twins.tolist()
    # Scores are summed in the order of the terms.
    assert learned.vocabulary.terms == learn(arrow.from_strings(texts), options).vocabulary.terms
    counts = [Counter(terms_of(text or "", options)) for text in texts]
    assert [spelled(learned, row) for row in range(len(texts))] == counts
    assert twins == [counts.index(terms) for terms in counts]
    for row, text in enumerate(others):
        alone = weigh_one(text, learned.vocabulary)
        assert spelled(weighed, row) == spelled(alone, 0)
        assert math.isclose(weighed.vectors.norms[row], alone.vectors.norms[0])


def test_many_distinct_words_outgrow_the_first_table():
    words = [f"w{number}" for number in range(30_000)]
    learned = learn(arrow.from_strings(words), TermOptions(stem=None))
    assert learned.vocabulary.terms.to_pylist() == words


def test_every_kind_of_space_parts_two_codes():
    spaces = [chr(code) for code in range(0x110000) if chr(code).isspace()]
    # The last bytes of some of these are those of a space.
    others = ["\u00e0", "\u0145", "\u200b", "\u3001", "\U00012000", "\U00020000"]
    texts = [f"{mark}A1{mark}{mark}b2{mark}" for mark in [*spaces, *others]]
    options = TermOptions(mixed=True)
    learned = learn(arrow.from_strings(texts), options)
    assert [spelled(learned, row) for row in range(len(texts))] == [
        Counter(terms_of(text, options)) for text in texts
    ]


@pytest.mark.parametrize("repeats", [255, 256, 70_000])
def test_counts_of_any_size_are_exact(repeats):
    db = whirl.Database()
    db.load("Long", {"text": ["ab " * repeats + "cd", "ef"]})
    db.load("Short", {"text": ["ab"]})
    weight = 1 + math.log(repeats)
    [(_, score)] = db.query("V(a) ?- Short(a) ∧ Long(b) ∧ a ~ b")
    assert score == pytest.approx(weight / math.hypot(weight, 1), abs=1e-8)


def test_no_word_that_the_stemmer_would_change_is_kept_from_it():
    endings = [
        *map("".join, product(ascii_lowercase + "1é", repeat=3)),
        "ement",
        "ogist",
        "ization",
        "fulness",
    ]
    words = [start + ending for start in ("", "y", "generat", "organis") for ending in endings]
    tokens = tokenise(arrow.from_strings(words), TermOptions())
    stems = tokens.terms.take(arrow.from_numpy(tokens.words.values[tokens.rows.values]))
    assert stems.to_pylist() == terms_of(" ".join(words), TermOptions())
