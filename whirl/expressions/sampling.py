"""`random(seed)`: a hash of a derivation's row numbers, so no plan or thread can change it.

Users count on a seed to give the same sample in every release. The hash is SplitMix64's.
"""

import numpy as np

from whirl.columns import arrow
from whirl.columns.column import Column
from whirl.columns.numbers import Numbers

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIXING = ((30, np.uint64(0xBF58476D1CE4E5B9)), (27, np.uint64(0x94D049BB133111EB)))


def random(*seed_and_rows: Numbers) -> Column:
    state = np.zeros(1, np.uint64)
    for numbers in seed_and_rows:
        state = state + (numbers.values.astype(np.uint64) + np.uint64(1)) * _GOLDEN
        for shift, factor in _MIXING:
            state = (state ^ (state >> np.uint64(shift))) * factor
        state ^= state >> np.uint64(31)
    return Column(arrow.from_numpy((state >> np.uint64(11)) / 2.0**53))
