"""Runs the scorer's network on a tile of pairs at a time, so that its layers stay in the cache.

A pair's sums are taken in one order wherever it stands, which BLAS does not promise.
"""

from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Mask, Singles
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.jit.simd import TILE, UNITS, prefetch, weigh_tile

# The sum of the fields' codes, and the log-odds, are scaled by this before they are read again.
DAMPING = 0.25
_LINEAR = -np.inf


class Layer(NamedTuple):
    """`weights[unit, input]`. But for a last layer, which has one, the units are a multiple of UNITS."""

    weights: Singles
    bias: Singles


class Layers(NamedTuple):
    """The bias of `code_1` has a row for each field. A first pass has no rivals, and skips their layers."""

    code_1: Layer
    code_2: Layer
    pool: Layer
    context: Layer
    share_1: Layer
    share_2: Layer
    rivals_1: Layer
    rivals_2: Layer
    rivals_3: Layer


@routine
def _apply(weights: Singles, bias: Singles, source: Singles, target: Singles, floor: float) -> None:
    for unit in range(0, len(bias), UNITS):
        weigh_tile(weights, bias, unit, source, target, np.float32(floor))


@routine
def _load(rows: Singles, start: int, count: int, target: Singles) -> None:
    for row in range(len(rows)):
        prefetch(rows[row], start + TILE)
        for lane in range(count):
            target[np.uint64(row * TILE + lane)] = rows[row, np.uint64(start + lane)]


@routine
def _last(layer: Layer, source: Singles, target: Singles) -> None:
    for lane in range(TILE):
        target[lane] = layer.bias[0]
    for unit in range(layer.weights.shape[1]):
        for lane in range(TILE):
            target[lane] += layer.weights[0, unit] * source[unit * TILE + lane]


@kernel
def forward(
    layers: Layers,
    pairs: Singles,
    active: Mask,
    rivals: Singles,
    start: float,
    room: Singles,
    shares: Singles,
    competition: Singles,
) -> None:
    """Fills `shares[field, pair]` and `competition`. `room` has five rows of zeros, and one per field."""
    inputs, hidden, pooled, pool, context, codes = room[0], room[1], room[2], room[3], room[4], room[5:]
    size, fields = len(layers.code_2.bias) * TILE, len(pairs)
    for first in range(0, len(competition), TILE):
        count = min(TILE, len(competition) - first)
        for at in range(2 * size):
            pooled[at] = 0
        for field in range(fields):
            _load(pairs[field], first, count, inputs)
            _apply(layers.code_1.weights, layers.code_1.bias[field], inputs, hidden, 0)
            _apply(layers.code_2.weights, layers.code_2.bias, hidden, codes[field], 0)
            for lane in range(count):
                for at in range(lane, 0 if active[field, first + lane] else size, TILE):
                    codes[field, at] = 0
            for at in range(np.uint64(size)):
                pooled[at] += codes[field, at] * np.float32(DAMPING)
            for at in range(np.uint64(size)):
                pooled[np.uint64(size) + at] = max(pooled[np.uint64(size) + at], codes[field, at])
        _apply(layers.pool.weights, layers.pool.bias, pooled, pool, 0)
        _apply(layers.context.weights, layers.context.bias, pool, context, _LINEAR)
        for field in range(fields):
            _apply(layers.share_1.weights, layers.share_1.bias, codes[field], hidden, _LINEAR)
            for at in range(np.uint64(len(layers.share_1.bias) * TILE)):
                hidden[at] = max(hidden[at] + context[at], np.float32(0))
            _last(layers.share_2, hidden, inputs)
            for lane in range(count):
                shares[field, first + lane] = inputs[lane] * active[field, first + lane]
        if not len(rivals):
            continue
        _load(rivals, first, count, inputs)
        for at in range(size):
            inputs[len(rivals) * TILE + at] = pool[at]
        for lane in range(count):
            total = np.float32(start)
            for field in range(fields):
                total += shares[field, first + lane]
            inputs[len(rivals) * TILE + size + lane] = total * np.float32(DAMPING)
        _apply(layers.rivals_1.weights, layers.rivals_1.bias, inputs, hidden, 0)
        _apply(layers.rivals_2.weights, layers.rivals_2.bias, hidden, inputs, 0)
        _last(layers.rivals_3, inputs, hidden)
        for lane in range(count):
            competition[first + lane] = hidden[lane]
