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


class LogOdds(NamedTuple):
    """Parts of each pair's log-odds: `shares[field, pair]`, the starting odds and the competition."""

    shares: Values
    start: Values
    competition: Values

    @property
    def total(self) -> Values:
        return np.asarray(self.shares.sum(0) + self.start + self.competition)

    def take(self, places: NDArray[np.bool_] | NDArray[np.int64]) -> "LogOdds":
        return LogOdds(*(part[..., places] for part in self))

    @classmethod
    def stacked(cls, parts: list["LogOdds"]) -> "LogOdds":
        return cls(*(np.concatenate(own, -1) for own in zip(*parts, strict=True)))


class Network:
    def __init__(self, weights: Mapping[str, Values]) -> None:
        self._weights = weights

    def _layer(self, name: str, values: Values, more: Values | None = None) -> Values:
        found: Values = self._weights[f"{name}.weight"] @ values
        found += self._weights[f"{name}.bias"][:, None] + (0 if more is None else more)
        return found

    def of_fields(self, fields: Values) -> Values:
        """A row for each row of `fields`. The classifier of unrelated fields has no other layers."""
        return self._layer("field_2", relu(self._layer("field_1", fields.T))).T

    def __call__(self, inputs: Inputs) -> LogOdds:
        layer = self._layer
        of_fields = self.of_fields(inputs.fields)[..., None]
        codes = relu(layer("code_2", relu(layer("code_1", inputs.pairs, of_fields))))
        codes *= inputs.active[:, None]
        pool = relu(layer("pool", np.concatenate([codes.sum(0) * np.float32(DAMPING), codes.max(0)])))
        shares = layer("share_2", relu(layer("share_1", codes, layer("context", pool))))[:, 0] * inputs.active
        start = layer("start_2", relu(layer("start_1", inputs.table[:, None])))[0].repeat(shares.shape[1])
        if not len(inputs.rivals):
            return LogOdds(shares, start, np.zeros_like(start))
        seen = np.concatenate([inputs.rivals, pool, [(shares.sum(0) + start) * np.float32(DAMPING)]])
        hidden = relu(layer("rivals_1", seen, layer("rivals_table", inputs.table[:, None])))
        return LogOdds(shares, start, layer("rivals_3", relu(layer("rivals_2", hidden)))[0])


def relu(values: Values) -> Values:
    return np.maximum(values, 0, out=values)


def networks(path: Path = WEIGHTS_FILE) -> list[Network]:
    """One for each pass."""
    return networks_in(path)[1:]


@cache
def networks_in(path: Path) -> list[Network]:
    """The classifier of unrelated fields, and then the passes."""
    by_pass: dict[str, dict[str, Values]] = {}
    with np.load(path) as arrays:
        for key, array in arrays.items():
            number, name = key.split("/")
            by_pass.setdefault(number, {})[name] = array.astype(np.float32)
    return [Network(by_pass[number]) for number in sorted(by_pass)]
