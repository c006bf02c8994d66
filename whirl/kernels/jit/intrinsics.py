"""LLVM's code for the operations that `simd.py` declares. It lowers them on any target."""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from whirl.kernels.jit.simd import (
    DROPPED_BITS,
    LANES,
    PACKED_TERMS,
    POSTING_LANES,
    PROBE_LANES,
    TILE,
    UNITS,
    WIDE_LANES,
)

INTRINSICS: dict[str, Any] = {}
_HALF = ir.IntType(32)


def _registered(function: Any) -> None:
    INTRINSICS[function.__name__] = intrinsic(function)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _lanes_at(builder: Any, address: Any, lanes: int = LANES) -> Any:
    return builder.bitcast(address, ir.VectorType(address.type.pointee, lanes).as_pointer())


def _in_every_lane(builder: Any, value: Any, lanes: int = LANES) -> Any:
    vector = ir.Constant(ir.VectorType(value.type, lanes), None)
    first = builder.insert_element(vector, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, vector, ir.Constant(ir.VectorType(ir.IntType(32), lanes), None))


def _counts_of_bits(builder: Any, words: Any) -> Any:
    kind, name = ir.FunctionType(words.type, [words.type]), f"llvm.ctpop.v{words.type.count}i64"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [words])


@_registered
def lowest_bit(typing_context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.int64(types.uint64), emit


@_registered
def count_bits(typing_context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


def _first_lanes(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    return builder.load(_lanes_at(builder, _address(context, builder, array_type, array, _HALF(0))), align=1)


def _sum_of_chosen(builder: Any, lanes: Any, chosen: Any) -> Any:
    kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), lanes.type])
    add_up = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.fadd.v64f32")
    addends = builder.select(chosen, lanes, ir.Constant(lanes.type, None))
    return builder.call(add_up, [ir.FloatType()(-0.0), addends], fastmath=("reassoc",))


@_registered
def sum_where(typing_context: Any, values: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.bitcast(arguments[1], ir.VectorType(ir.IntType(1), LANES))
        return _sum_of_chosen(builder, _first_lanes(context, builder, values, arguments[0]), chosen)

    return types.float32(values, types.uint64), emit


@_registered
def sum_matching(typing_context: Any, values: Any, masks: Any, words: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wanted = _first_lanes(context, builder, masks, arguments[1])
        address = _address(context, builder, words, *arguments[2:])
        line = builder.load(_lanes_at(builder, address, WIDE_LANES), align=4)
        repeated = builder.shuffle_vector(
            line, line, wanted.type([lane % WIDE_LANES for lane in range(LANES)])
        )
        chosen = builder.icmp_unsigned("!=", builder.and_(repeated, wanted), wanted.type(None))
        return _sum_of_chosen(builder, _first_lanes(context, builder, values, arguments[0]), chosen)

    return types.float32(values, masks, words, types.int64), emit


@_registered
def word_at(typing_context: Any, data: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, data, *arguments)
        word = builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)
        return word if sys.byteorder == "little" else builder.bswap(word)

    return types.uint64(data, types.int64), emit


@_registered
def holds(typing_context: Any, packed: Any, at: Any, term: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wanted = _in_every_lane(builder, arguments[2], PACKED_TERMS)
        address = builder.bitcast(
            _address(context, builder, packed, *arguments[:2]), wanted.type.as_pointer()
        )
        equal = builder.icmp_unsigned("==", builder.load(address, align=1), wanted)
        return cgutils.is_true(builder, builder.bitcast(equal, ir.IntType(PACKED_TERMS)))

    return types.boolean(packed, types.int64, types.uint32), emit


@_registered
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(_address(context, builder, array, *arguments), pointer)
        builder.call(function, [address, word(0), word(3), word(1)])

    return types.void(array, types.int64), emit


@_registered
def copy_lanes(typing_context: Any, source: Any, at: Any, target: Any, target_at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = builder.load(_lanes_at(builder, _address(context, builder, source, *arguments[:2])), align=1)
        builder.store(lanes, _lanes_at(builder, _address(context, builder, target, *arguments[2:])), align=1)

    return types.void(source, types.int64, target, types.int64), emit


@_registered
def add_postings(typing_context: Any, sums: Any, postings: Any, at: Any, weight: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        half, word, double = ir.IntType(16), ir.IntType(32), ir.IntType(64)
        start = _lanes_at(builder, _address(context, builder, postings, *arguments[1:3]), POSTING_LANES)
        lanes = builder.load(start, align=4)
        factor, shift, lower = (
            _in_every_lane(builder, value, POSTING_LANES) for value in (arguments[3], word(16), word(0xFFFF))
        )
        products = builder.add(builder.mul(builder.lshr(lanes, shift), factor), lower)
        weighed = builder.or_(builder.and_(products, builder.not_(lower)), builder.and_(lanes, lower))
        # They leave the vector two at a time, since that is the slow step.
        pairs = builder.bitcast(weighed, ir.VectorType(double, POSTING_LANES // 2))
        for lane in range(POSTING_LANES // 2):
            pair = builder.extract_element(pairs, word(lane))
            for posting in (pair, builder.lshr(pair, double(32))):
                total = _address(context, builder, sums, arguments[0], builder.and_(posting, double(0xFFFF)))
                addend = builder.trunc(builder.lshr(posting, double(16)), half)
                builder.store(builder.add(builder.load(total), addend), total)

    return types.void(sums, postings, types.int64, types.uint32), emit


@_registered
def reaching(
    typing_context: Any, sums: Any, at: Any, tails: Any, tails_at: Any, factor: Any, limit: Any
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums_at = _lanes_at(builder, _address(context, builder, sums, *arguments[:2]))
        tails_at = _lanes_at(builder, _address(context, builder, tails, *arguments[2:4]))
        partial = builder.load(sums_at, align=1)
        wide_tails = builder.zext(builder.load(tails_at, align=1), partial.type)
        bounds = builder.add(partial, builder.mul(wide_tails, _in_every_lane(builder, arguments[4])))
        reached = builder.icmp_unsigned(">=", bounds, _in_every_lane(builder, arguments[5]))
        return builder.bitcast(reached, ir.IntType(LANES))

    return types.uint64(sums, types.int64, tails, types.int64, types.uint16, types.uint16), emit


@_registered
def promising(
    typing_context: Any, postings: Any, at: Any, planes: Any, unit: Any, base: Any, repeats: Any, floor: Any
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word, halves, singles = (
            ir.IntType(64),
            *(ir.VectorType(kind, TILE) for kind in (_HALF, ir.FloatType())),
        )
        address = _address(context, builder, postings, *arguments[:2])

        def field(kind: Any, place: int) -> Any:
            step = 128 // kind.width
            tile = builder.load(
                builder.bitcast(address, ir.VectorType(kind, step * TILE).as_pointer()), align=8
            )
            return builder.shuffle_vector(tile, tile, halves(list(range(place, step * TILE, step))))

        def widened(narrow: Any) -> Any:
            return builder.bitcast(builder.shl(narrow, halves([DROPPED_BITS] * TILE)), singles)

        signatures, shared = field(word, 0), ir.VectorType(word, TILE)(None)
        for plane in cgutils.unpack_tuple(builder, arguments[2]):
            common = builder.and_(signatures, _in_every_lane(builder, plane, TILE))
            shared = builder.add(builder.add(shared, shared), _counts_of_bits(builder, common))
        both = field(_HALF, 3)
        lower, upper = builder.and_(both, halves([0xFFFF] * TILE)), builder.lshr(both, halves([16] * TILE))
        scale, excess = map(widened, (lower, upper) if sys.byteorder == "little" else (upper, lower))
        step, start, factor, least = (_in_every_lane(builder, value, TILE) for value in arguments[3:])
        sums = builder.fadd(start, builder.fmul(step, builder.sitofp(builder.trunc(shared, halves), singles)))
        bounds = builder.fmul(builder.fadd(sums, builder.fmul(factor, excess)), scale)
        return builder.zext(
            builder.bitcast(builder.fcmp_ordered(">=", bounds, least), ir.IntType(TILE)), word
        )

    return types.uint64(postings, types.int64, planes, *[types.float32] * 4), emit


@_registered
def weigh_tile(
    typing_context: Any, weights: Any, bias: Any, unit: Any, source: Any, target: Any, floor: Any
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word, tile = ir.IntType(64), ir.VectorType(ir.FloatType(), TILE)

        def spread(place: int, index: Any) -> Any:
            address = _address(context, builder, signature.args[place], arguments[place], index)
            return _in_every_lane(builder, builder.load(address), TILE)

        def row(place: int, index: Any) -> Any:
            start = builder.mul(index, word(TILE))
            return _lanes_at(
                builder, _address(context, builder, signature.args[place], arguments[place], start), TILE
            )

        kind = ir.FunctionType(tile, [tile] * 3)
        multiply_add = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{TILE}f32")
        depth = builder.extract_value(context.make_array(weights)(context, builder, arguments[0]).shape, 1)
        units = [builder.add(arguments[2], word(step)) for step in range(UNITS)]
        sums = [cgutils.alloca_once_value(builder, spread(1, each)) for each in units]
        with cgutils.for_range(builder, depth) as loop:
            values = builder.load(row(3, loop.index), align=4)
            for each, total in zip(units, sums, strict=True):
                weight = spread(0, builder.add(builder.mul(each, depth), loop.index))
                builder.store(builder.call(multiply_add, [weight, values, builder.load(total)]), total)
        least = _in_every_lane(builder, arguments[5], TILE)
        for each, total in zip(units, map(builder.load, sums), strict=True):
            builder.store(
                builder.select(builder.fcmp_ordered(">", total, least), total, least), row(4, each), align=4
            )

    return types.void(weights, bias, types.int64, source, target, types.float32), emit


@_registered
def subsequences_reaching(
    typing_context: Any,
    places: Any,
    data: Any,
    start: Any,
    stop: Any,
    lengths: Any,
    floors: Any,
    length: Any,
    prior: Any,
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def lanes_of(place: Any, index: Any) -> Any:
            address = _address(context, builder, signature.args[place], arguments[place], index)
            return builder.load(_lanes_at(builder, address, PROBE_LANES), align=1)

        word = ir.IntType(64)
        words, halves = (ir.VectorType(kind, PROBE_LANES) for kind in (word, ir.IntType(32)))
        unmatched = cgutils.alloca_once_value(builder, words([-1] * PROBE_LANES))
        with cgutils.for_range(builder, arguments[3], start=arguments[2]) as loop:
            byte = builder.load(_address(context, builder, data, arguments[1], loop.index))
            equal = lanes_of(0, builder.mul(builder.zext(byte, word), word(PROBE_LANES)))
            before = builder.load(unmatched)
            matched = builder.and_(before, equal)
            after = builder.or_(builder.add(before, matched), builder.xor(before, matched))
            builder.store(after, unmatched)
        common = builder.trunc(_counts_of_bits(builder, builder.not_(builder.load(unmatched))), halves)
        own = lanes_of(4, word(0))
        other, factor = (_in_every_lane(builder, value, PROBE_LANES) for value in arguments[6:])
        longest = builder.select(builder.fcmp_ordered(">", own, other), own, other)
        worths = builder.fmul(builder.sitofp(common, own.type), factor)
        reached = builder.fcmp_ordered(">=", worths, builder.fmul(lanes_of(5, word(0)), longest))
        return builder.zext(builder.bitcast(reached, ir.IntType(PROBE_LANES)), word)

    place, single = types.int64, types.float32
    return types.uint64(places, data, place, place, lengths, floors, single, single), emit
