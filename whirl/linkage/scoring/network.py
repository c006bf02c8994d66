"""The scorer: a small network that reads any number of fields, in any order. `training/` makes its weights.

One layer stack encodes each field of a pair. The codes are pooled, and each field then gives its share of the
log-odds in the light of that pool. So the shares, the starting odds and the competition add up to the score.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float32]

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
# The sum of the fields' codes, and the log-odds, are scaled by this before they are read again.
DAMPING = 0.25


class Inputs(NamedTuple):
    """The axes: pairs[field, feature, pair], active[field, pair], fields[field, feature], rivals[_, pair]."""

    pairs: Values
    active: NDArray[np.bool_]
    fields: Values
    table: Values
    rivals: Values


class Terms(NamedTuple):
    """Parts of each pair's log-odds: `shares[field, pair]`, the starting odds and the competition."""

    shares: Values
    start: Values
    competition: Values

    @property
    def total(self) -> Values:
        return np.asarray(self.shares.sum(0) + self.start + self.competition)

    def take(self, places: NDArray[np.bool_] | NDArray[np.int64]) -> "Terms":
        return Terms(*(part[..., places] for part in self))

    @classmethod
    def stacked(cls, parts: list["Terms"]) -> "Terms":
        return cls(*(np.concatenate(own, -1) for own in zip(*parts, strict=True)))


class Network:
    def __init__(self, weights: Mapping[str, Values]) -> None:
        self._weights = weights

    def __call__(self, inputs: Inputs) -> Terms:
        def layer(name: str, values: Values, more: Values | None = None) -> Values:
            found: Values = self._weights[f"{name}.weight"] @ values
            found += self._weights[f"{name}.bias"][:, None] + (0 if more is None else more)
            return found

        def relu(values: Values) -> Values:
            return np.maximum(values, 0, out=values)

        of_fields = layer("field_2", relu(layer("field_1", inputs.fields.T))).T[..., None]
        codes = relu(layer("code_2", relu(layer("code_1", inputs.pairs, of_fields))))
        codes *= inputs.active[:, None]
        pool = relu(layer("pool", np.concatenate([codes.sum(0) * np.float32(DAMPING), codes.max(0)])))
        shares = layer("share_2", relu(layer("share_1", codes, layer("context", pool))))[:, 0] * inputs.active
        start = layer("start_2", relu(layer("start_1", inputs.table[:, None])))[0].repeat(shares.shape[1])
        if not len(inputs.rivals):
            return Terms(shares, start, np.zeros_like(start))
        seen = np.concatenate([inputs.rivals, pool, [(shares.sum(0) + start) * np.float32(DAMPING)]])
        hidden = relu(layer("rivals_1", seen, layer("rivals_table", inputs.table[:, None])))
        return Terms(shares, start, layer("rivals_3", relu(layer("rivals_2", hidden)))[0])


@cache
def networks(path: Path = WEIGHTS_FILE) -> list[Network]:
    """One for each pass."""
    by_pass: dict[str, dict[str, Values]] = {}
    with np.load(path) as arrays:
        for key, array in arrays.items():
            number, name = key.split("/")
            by_pass.setdefault(number, {})[name] = array.astype(np.float32)
    return [Network(by_pass[number]) for number in sorted(by_pass)]
