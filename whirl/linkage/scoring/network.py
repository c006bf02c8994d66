"""The scorer: a small network that reads any number of fields, in any order. `training/` makes its weights.

One layer stack encodes each field of a pair. The codes are pooled, and each field then gives its share of the
log-odds in the light of that pool. So the shares, the starting odds and the competition add up to the score.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.kernels.jit.simd import TILE
from whirl.kernels.network import Layer, Layers, forward

Values = NDArray[np.float32]

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
# Log-odds that other networks would not overturn.
_SURE = 8
# A first pass has no rivals.
_NO_LAYER = Layer(np.empty((0, 0), np.float32), np.empty(0, np.float32))


class Inputs(NamedTuple):
    """The axes: pairs[field, feature, pair], active[field, pair], fields[field, feature], rivals[_, pair]."""

    pairs: Values
    active: NDArray[np.bool_]
    fields: Values
    table: Values
    rivals: Values

    def take(self, places: NDArray[np.int64]) -> "Inputs":
        pairs, rivals = self.pairs.take(places, -1), self.rivals.take(places, -1)
        return Inputs(pairs, self.active.take(places, -1), self.fields, self.table, rivals)


class LogOdds(NamedTuple):
    """Parts of each pair's log-odds: `shares[field, pair]`, the starting odds and the competition."""

    shares: Values
    start: Values
    competition: Values

    @property
    def total(self) -> Values:
        # NumPy would sum in an order that depends on how the array lies in memory.
        return np.asarray(sum(self.shares, self.start) + self.competition)

    def take(self, places: NDArray[np.bool_] | NDArray[np.int64]) -> "LogOdds":
        return LogOdds(*(part[..., places] for part in self))

    @classmethod
    def stacked(cls, parts: list["LogOdds"]) -> "LogOdds":
        return cls(*(np.concatenate(own, -1) for own in zip(*parts, strict=True)))


Scorer = Callable[[Inputs], LogOdds]


class Network:
    def __init__(self, weights: Mapping[str, Values]) -> None:
        self._weights = weights

    @cached_property
    def _layers(self) -> Layers:
        return Layers(*map(self._layer, Layers._fields))

    def of_fields(self, fields: Values) -> Values:
        """A row for each row of `fields`. The classifier of unrelated fields has no other layers."""
        return self._twice("field", fields)

    def __call__(self, inputs: Inputs) -> LogOdds:
        layers, count = self._layers, inputs.active.shape[1]
        layers = layers._replace(code_1=_shifted(layers.code_1, self.of_fields(inputs.fields)))
        if len(inputs.rivals):
            of_table = self._once("rivals_table", inputs.table)
            layers = layers._replace(rivals_1=_shifted(layers.rivals_1, of_table))
        start = self._twice("start", inputs.table)
        found = LogOdds(
            np.empty(inputs.active.shape, np.float32), start.repeat(count), np.zeros(count, np.float32)
        )
        widest = max(max(layer.weights.shape) for layer in layers)
        room = np.zeros((5 + len(inputs.pairs), widest * TILE), np.float32)
        pairs, rivals = np.ascontiguousarray(inputs.pairs), np.ascontiguousarray(inputs.rivals)
        forward(
            layers,
            pairs,
            np.ascontiguousarray(inputs.active),
            rivals,
            float(start[0]),
            room,
            found.shares,
            found.competition,
        )
        return found

    def _layer(self, name: str) -> Layer:
        if name.startswith("rivals") and "rivals_1.bias" not in self._weights:
            return _NO_LAYER
        return Layer(self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])

    def _once(self, name: str, values: Values) -> Values:
        weights, bias = self._layer(name)
        return np.asarray((values[..., None, :] * weights).sum(-1) + bias)

    def _twice(self, name: str, values: Values) -> Values:
        return self._once(f"{name}_2", self._once(f"{name}_1", values).clip(0))


def _shifted(layer: Layer, more: Values) -> Layer:
    return Layer(layer.weights, np.ascontiguousarray(layer.bias + more))


@dataclass(frozen=True)
class Ensemble:
    """Networks that were trained apart go wrong on different tables, so their mean is the safer.

    Where the first is sure, the others are not asked.
    """

    members: Sequence[Network]

    def __call__(self, inputs: Inputs) -> LogOdds:
        found = self.members[0](inputs)
        if len(doubtful := np.flatnonzero(np.abs(found.total) < _SURE)):
            some = inputs.take(doubtful)
            for own, *others in zip(found, *(member(some) for member in self.members[1:]), strict=True):
                own[..., doubtful] = sum(others, own[..., doubtful]) / np.float32(len(self.members))
        return found


def networks(path: Path = WEIGHTS_FILE) -> list[Scorer]:
    """One for each pass."""
    _, first, second, *last = networks_in(path)
    return [first, second, Ensemble(last)]


@cache
def networks_in(path: Path) -> list[Network]:
    """The classifier of unrelated fields, the first two passes, and the members of the last."""
    by_pass: dict[str, dict[str, Values]] = {}
    with np.load(path) as arrays:
        for key, array in arrays.items():
            number, name = key.split("/")
            by_pass.setdefault(number, {})[name] = array.astype(np.float32)
    return [Network(by_pass[number]) for number in sorted(by_pass)]
