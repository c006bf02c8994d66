"""Finds the columns that only repeat others, as `full_name` does beside `first` and `last`."""

from collections.abc import Iterator, Mapping

import numpy as np

from whirl.columns.column import Column
from whirl.similarity.folding import fold

_ROWS, _FEWEST_ROWS, _NEARLY_ALL = 300, 8, 0.9
_LETTERS = 2000


def repeats(columns: Mapping[int, Column]) -> Iterator[tuple[int, list[int]]]:
    """Each such column, with those whose words make it up. Of two equal columns, the later is the repeat."""
    words = {at: _words(column) for at, column in columns.items()}
    for at in reversed(list(words)):
        own = words[at]
        parts = [other for other in words if other != at and _mostly(words[other], own)]
        together = [set().union(*(words[part][row] for part in parts)) for row in range(len(own))]
        if parts and _mostly(own, together) and len(set(map(frozenset, own))) > 2:
            del words[at]
            yield at, parts


def _words(column: Column) -> list[set[str]]:
    texts = column.take(np.arange(0, len(column), len(column) // _ROWS + 1)).texts.to_pylist()
    lines = fold("\n".join(" ".join((text or "")[:_LETTERS].split()) for text in texts)).split("\n")
    return [set(line.split()) for line in lines[: len(texts)]]


def _mostly(parts: list[set[str]], wholes: list[set[str]]) -> bool:
    """Whether the words of nearly all the filled cells are within the other's."""
    within = [part <= whole for part, whole in zip(parts, wholes, strict=True) if part]
    return len(parts) >= _FEWEST_ROWS and bool(within) and sum(within) >= _NEARLY_ALL * len(within)
