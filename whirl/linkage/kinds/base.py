"""What every kind has. A subclass overrides what it does differently."""

import re
from collections.abc import Mapping, Set
from copy import copy
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask
from whirl.linkage.kinds.patterns import LETTER, SIGN, UNSPACED, holds, replaced
from whirl.linkage.kinds.placeholders import is_placeholder
from whirl.linkage.kinds.values import Normalized, ValuePairs, Values, keys_of
from whirl.similarity.folding import words_of

# Fields of one role tell the same sort of thing. Those of "where" tend to agree together.
Role = Literal["given", "who", "when", "key", "where", "what"]
# What `detect` gives: the values prove it, the header names it, the values suggest it, or nothing else fits.
PROVEN, NAMED, SUGGESTED, POSSIBLE = 0.9, 0.6, 0.3, 0.1
MOST = 0.6
_SAMPLE = 400


class Level(NamedTuple):
    """A degree of agreement. Saved models know it by its `id`, and people by its `label`.

    `likeness` is from 0 to 1. `m` and `u` are where learning starts: its share of the matches that are not
    equal, and how many times as often as equality it comes by chance. A `conflict` tells neighbours apart.
    """

    id: str
    label: str
    likeness: float = 0.5
    m: float = 0.1
    u: float = 10
    conflict: bool = False


# Every kind has these, before its own levels.
BLANK, EQUAL, DIFFERENT = range(3)


class Sample:
    """Some filled cells of a column, evenly spaced, without placeholders. It is a sequence of texts."""

    def __init__(self, cells: pa.Array, size: int = _SAMPLE) -> None:
        filled = np.flatnonzero(arrow.validity(cells))
        texts = pc.utf8_trim_whitespace(cells.take(arrow.from_numpy(filled[:: len(filled) // size + 1])))
        self.texts = texts.filter(arrow.from_numpy(~is_placeholder(texts)))

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, place: int) -> str:
        text: str = self.texts[place].as_py()
        return text

    def share(self, pattern: str) -> float:
        """Of the texts in which a regular expression is found."""
        return float(arrow.holds(self.texts, pattern).mean()) if len(self) else 0.0

    def share_with(self, vocabulary: Set[str], part: slice = slice(None)) -> float:
        """Of the texts that have one of these words."""
        return sum(not vocabulary.isdisjoint(words[part]) for words in self.words) / max(len(self), 1)

    @cached_property
    def words(self) -> list[list[str]]:
        return [words_of(text[:200]) for text in self.texts.to_pylist()]

    @cached_property
    def mean_words(self) -> float:
        return sum(map(len, self.words)) / max(len(self), 1)

    @cached_property
    def has_digits(self) -> bool:
        return self.share("[0-9０-９]") >= MOST

    @cached_property
    def is_words(self) -> bool:
        return (
            not self.has_digits
            or self.share(rf"{LETTER}{{2}}.* |^\S+ .*{LETTER}{{2}}|{UNSPACED}{{2}}") > MOST
        )


class Kind:
    """By default, a code that is compared letter by letter. docs/python.md shows how to add one."""

    name: str
    # A regular expression, for the words of a header in lower case.
    header: str = "(?!)"
    role: Role = "key"
    # How often two different things are equal in it, and how often two rows of one thing are.
    chance: float = 0.001
    constancy: float = 0.85
    # The `m` of the level "different", and the most that learning may raise it to. Without that bound, a
    # household would pass for one person whose given name and birthday are often wrong.
    different: float = 0.35
    most_different: float = 1.0
    # Whether agreement in it alone may show that two rows are one thing.
    identifies: bool = True
    # Whether its values are split at spaces, into words or into the several values of a cell.
    splits: Literal["words", "values"] | None = None
    levels: tuple[Level, ...] = (
        Level("same_beginning", "the same beginning", 0.35, 0.07, 30),
        Level("two_typos", "two typos", 0.5, 0.1, 20),
        Level("one_typo", "one typo", 0.75, 0.38, 4),
        Level("contained", "one within the other", 0.85, 0.1, 0.5),
    )

    def detect(self, header: str, sample: Sample) -> float:
        """From 0 to 1: how sure it is that a column is of this kind. The surest kind is taken."""
        return NAMED if self.is_named(header) else 0

    def adapted(self, column: Sample, field: Sample) -> Self:
        """The kind that reads one `column` of a `field`, where columns have their own conventions."""
        return self

    def canonical(self, text: str) -> str | None:
        """The one spelling of a value, or None if the text holds none."""
        return "".join(words_of(text))

    def normalize(self, texts: pa.Array) -> Normalized:
        """Of a column's distinct texts, none of them a placeholder. Override it to do without the loop."""
        return Normalized(arrow.from_strings([self.canonical(text) for text in texts.to_pylist()]))

    def numbers(self, texts: pa.Array) -> NDArray[Any] | None:
        """A number for each normalised text, if the kind compares by those."""
        return None

    def blocking_keys(self, values: Values, is_broad: bool) -> list[Ints]:
        """Keys that the values of one thing are likely to share, in any table. With few fields, be broad."""
        return [keys_of(values.texts)]

    def compare(self, pairs: ValuePairs) -> Mapping[str, Mask]:
        """The pairs that qualify, by level id. The first level counts; with none, a pair is "different"."""
        distance, prefix, suffix, shorter = pairs.edits
        return {
            "equal": pairs.same_text,
            "contained": (np.maximum(prefix, suffix) == shorter) & (shorter >= 2) & (distance >= 2),
            "one_typo": (distance <= 1) & (shorter > 1),
            "two_typos": (distance == 2) & (shorter > 4),
            "same_beginning": 2 * prefix >= np.maximum(shorter, 4),
        }

    def is_named(self, header: str) -> bool:
        return bool(re.search(self.header, header))

    def having(self, **conventions: object) -> Self:
        """A copy with these attributes, for `adapted`."""
        other = copy(self)
        vars(other).update(conventions)
        return other

    @cached_property
    def all_levels(self) -> tuple[Level, ...]:
        return (
            Level("blank", "blank", 0.5, 0, 0),
            Level("equal", "equal", 1, 0, 1),
            Level("different", "different", 0, self.different, 0),
            *self.levels,
        )

    @cached_property
    def level_places(self) -> dict[str, int]:
        return {level.id: place for place, level in enumerate(self.all_levels)}

    @cached_property
    def likenesses(self) -> NDArray[np.float64]:
        return np.array([level.likeness for level in self.all_levels])

    @cached_property
    def conflicts(self) -> Mask:
        return np.array([level.conflict for level in self.all_levels])


def alphanumeric(texts: pa.Array) -> pa.Array:
    """In lower case, with only letters and digits."""
    return replaced(pc.utf8_lower(texts), f"{SIGN}+", "")


def null_where(texts: pa.Array, pattern: str, written: pa.Array | None = None) -> pa.Array:
    """Null where the pattern is found: in the texts, or in what was `written` for them."""
    return arrow.keep(texts, ~holds(texts if written is None else written, pattern))


def grid_cells(positions: NDArray[np.floating]) -> list[Ints]:
    """Numbers that are less than a half apart share a cell of one of these two grids. None is -1."""
    return [np.floor(np.nan_to_num(positions) + shift).astype(np.int64) * 2 for shift in (0, 0.5)]
