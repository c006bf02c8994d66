"""Find the words that make two compared texts alike."""

import re
from collections.abc import Iterator, Sequence

from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.terms import terms_of

# Each side of a similarity is a column of the result, by position, or a constant.
Comparison = tuple[int | str, int | str, TermOptions]

# Anything but spaces and punctuation, since `\w` would split a word at its combining marks.
_LETTERS = r"[^\s!-/:-@\[-`{-~\u2010-\u2027\u3001\u3002]+"
_WORD = re.compile(rf"(?:[^\W\d]\.)+[^\W\d]\b|{_LETTERS}(?:['’]{_LETTERS})*")


def counterparts(
    column: int, row: Sequence[str], compared: Sequence[Comparison]
) -> list[tuple[str, TermOptions]]:
    """The texts that a cell of this row was compared with."""
    return [
        (other if isinstance(other, str) else row[other], options)
        for left, right, options in compared
        for own, other in ((left, right), (right, left))
        if own == column
    ]


def shared_spans(text: str, other: str, options: TermOptions) -> Iterator[tuple[int, int]]:
    """Where the words of `text` stand that have at least half of their terms in `other`.

    >>> list(shared_spans("Russian riding horses", "a horse", TermOptions()))
    [(15, 21)]
    """
    wanted = set(terms_of(other, options))
    for word in _WORD.finditer(text):
        terms = terms_of(word.group(), options)
        if terms and 2 * sum(term in wanted for term in terms) >= len(terms):
            yield word.span()
