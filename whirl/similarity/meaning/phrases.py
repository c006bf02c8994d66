"""Finds the words and phrases of two texts that mean most nearly the same."""

from string import punctuation

import numpy as np

from whirl.errors import quoted
from whirl.similarity.meaning.encoders import Encoder, embed_distinct

_WORDS_READ, _LONGEST_PHRASE, _SHOWN = 24, 3, 3
_LEAST_COSINE = 0.25
# A longer phrase is always nearer to its text, so each further word must earn its place.
_KEPT_A_WORD = 0.85


def nearest_phrases(one: str, other: str, encoder: Encoder) -> list[str]:
    """No two overlap. A pair ranks by its cosine and by each part's with its text, so `the` is not one."""
    (my_spans, mine), (their_spans, theirs) = _phrases(one), _phrases(other)
    try:
        vectors = embed_distinct([one, other, *mine, *theirs], encoder)[:-1]
    except LookupError:  # A user's function may only look up the texts that it knows.
        return []
    my_vectors, their_vectors = np.split(vectors[2:], [len(mine)])
    cosines = my_vectors @ their_vectors.T
    worths = [
        (own @ whole).clip(0) ** 0.5 * _KEPT_A_WORD ** np.array([len(span) for span in spans])
        for own, whole, spans in (
            (my_vectors, vectors[0], my_spans),
            (their_vectors, vectors[1], their_spans),
        )
    ]
    ranks, lines = cosines * (cosines >= _LEAST_COSINE) * np.outer(*worths), list[str]()
    while len(lines) < _SHOWN and ranks.max(initial=0) > 0:
        row, column = divmod(int(ranks.argmax()), len(theirs))
        lines.append(f"{quoted(mine[row])} ≈ {quoted(theirs[column])} {cosines[row, column]:.2f}")
        ranks[[not span.isdisjoint(my_spans[row]) for span in my_spans]] = 0
        ranks[:, [not span.isdisjoint(their_spans[column]) for span in their_spans]] = 0
    return lines


def _phrases(text: str) -> tuple[list[set[int]], list[str]]:
    """Each distinct one, and the places of its words."""
    words = [
        bare for word in text.split(None, _WORDS_READ)[:_WORDS_READ] if (bare := word.strip(punctuation))
    ]
    found: dict[str, set[int]] = {}
    for size in range(1, _LONGEST_PHRASE + 1):
        for start in range(len(words) - size + 1):
            found.setdefault(" ".join(words[start : start + size]), set(range(start, start + size)))
    return list(found.values()), list(found)
