"""Finds listed phrases in lists of words."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Ints
from whirl.kernels.compiler import kernel
from whirl.kernels.scores import first_at_least
from whirl.kernels.vectors import Lists


class Trie(NamedTuple):
    """State s reads the symbols `steps` lists for it, ascending. The one at place p leads to the state p + 1.

    `replacements` has a value for each state at which a phrase ends, and -1 for the others.
    """

    steps: Lists
    replacements: Ints


@kernel
def replace_phrases(rows: Lists, symbols: Ints, trie: Trie, replaced: Lists) -> None:
    """From the left, the longest phrase first. `symbols` has one for each word, or -1 if no phrase has it."""
    count = 0
    steps: NDArray[np.uint32] = trie.steps.values
    for row in range(len(rows.offsets) - 1):
        at, stop = rows.offsets[row], rows.offsets[row + 1]
        while at < stop:
            value, end, state = int(rows.values[at]), at + 1, 0
            for later in range(at, stop):
                symbol, last = symbols[rows.values[later]], trie.steps.offsets[state + 1]
                place = (
                    first_at_least(steps, trie.steps.offsets[state], last, symbol) if symbol >= 0 else last
                )
                if place == last or steps[place] != symbol:
                    break
                state = place + 1
                if trie.replacements[state] >= 0:
                    value, end = trie.replacements[state], later + 1
            replaced.values[count] = value
            count, at = count + 1, end
        replaced.offsets[row + 1] = count
