"""One text is cleaned without Arrow's expressions, and must come out as it does in a column."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from whirl.similarity.learned.cleaning import clean
from whirl.similarity.learned.kinds import KINDS

from whirl.columns import arrow

PIECES = """
    0 007 12 3rd 4b 2024 1.234,5 9999999 +44 00 e5 x ext # / - . , @ < > ( ) $ € & ' N/A unknown Dr Jr III
    Müller Mueller Hauptstraße Road apt Flat limited liability company Oct mailto: 東京 Я 03/04/1980
    1980-04-03
"""
PIECES = [*PIECES.split(), *"   \n\t\u00a0\u2019"]


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_a_text_alone_is_cleaned_as_in_a_column(kind, text):
    alone, among = (clean(arrow.from_strings([text] * count), KINDS[kind]) for count in (1, 3))
    assert alone.texts[0].as_py() == among.texts[0].as_py()
