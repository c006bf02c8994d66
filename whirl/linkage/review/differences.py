"""Which parts of two texts differ. Case and the order of words are no difference."""

import re
import string
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Indel
from rapidfuzz.process import extractOne

_PUNCTUATION = re.escape(string.punctuation)
_WORD = re.compile(rf"[^\s{_PUNCTUATION}]+|[{_PUNCTUATION}]")
# Words less alike than this share letters by chance, and are marked whole.
_MISSPELT = 0.6


class Stretch(NamedTuple):
    text: str
    differs: bool


def differences(left: str, right: str) -> tuple[list[Stretch], list[Stretch]]:
    """Each text in pieces. Beside a blank nothing differs.

    >>> left, right = differences("Jon Smith Ltd", "SMITH John")
    >>> [piece.text for piece in left if piece.differs], [piece.text for piece in right if piece.differs]
    (['Ltd'], ['h'])
    """
    ones, others = _words(left), _words(right)
    left_marks: set[int] = set()
    right_marks: set[int] = set()
    if ones and others:
        for least in (1.0, _MISSPELT):
            for start, word in list(ones.items()):
                found = extractOne(word, others, scorer=Indel.normalized_similarity, score_cutoff=least)
                if found is None:
                    continue
                for edit in Indel.editops(ones.pop(start), others.pop(found[2])):
                    if edit.tag == "delete":
                        left_marks.add(start + edit.src_pos)
                    else:
                        right_marks.add(found[2] + edit.dest_pos)
        for marks, words in ((left_marks, ones), (right_marks, others)):
            marks.update(start + place for start, word in words.items() for place in range(len(word)))
    return _pieces(left, left_marks), _pieces(right, right_marks)


def _words(text: str) -> dict[int, str]:
    """By where they start. Each letter stays one letter, though the small form of İ has two."""
    return {word.start(): "".join(char.lower()[0] for char in word[0]) for word in _WORD.finditer(text)}


def _pieces(text: str, marks: set[int]) -> list[Stretch]:
    runs = groupby(enumerate(text), lambda placed: placed[0] in marks)
    return [Stretch("".join(char for _, char in run), differs) for differs, run in runs]
