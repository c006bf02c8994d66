"""The few processor operations that Numba has no spelling for. LLVM lowers them on any target."""

import sys
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 64
PROBE_LANES = 32
CARD_TERMS = 8
POSTING_LANES = 8

if TYPE_CHECKING:

    def lowest_bit(word: Any) -> int: ...
    def count_bits(word: Any) -> int: ...
    def sum_where(values: Any, bits: Any) -> float: ...
    def word_at(data: Any, at: Any) -> np.uint64: ...
    def holds(cards: Any, at: Any, term: Any) -> bool: ...
    def prefetch(array: Any, index: Any) -> None: ...
    def add_postings(sums: Any, postings: Any, at: Any, weight: Any) -> None: ...
    def reaching(sums: Any, at: Any, tails: Any, tails_at: Any, factor: Any, limit: Any) -> Any: ...
    def subsequences_reaching(*arguments: Any) -> Any: ...

else:

    def _address(context, builder, array_type, array, index):
        return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])

    def _lanes_at(builder, address, lanes=LANES):
        return builder.bitcast(address, ir.VectorType(address.type.pointee, lanes).as_pointer())

    def _in_every_lane(builder, value, lanes=LANES):
        vector = ir.Constant(ir.VectorType(value.type, lanes), None)
        first = builder.insert_element(vector, value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, vector, ir.Constant(ir.VectorType(ir.IntType(32), lanes), None))

    @intrinsic
    def lowest_bit(typing_context, word):
        """The position of the lowest set bit of a word that is not zero."""

        def emit(context, builder, signature, arguments):
            return builder.cttz(arguments[0], ir.IntType(1)(1))

        return types.int64(types.uint64), emit

    @intrinsic
    def count_bits(typing_context, word):
        def emit(context, builder, signature, arguments):
            return builder.ctpop(arguments[0])

        return types.int64(types.uint64), emit

    @intrinsic
    def sum_where(typing_context, values, bits):
        """The sum of those of 64 float32 values whose bit is set."""

        def emit(context, builder, signature, arguments):
            start = _address(context, builder, values, arguments[0], ir.IntType(64)(0))
            lanes = builder.load(_lanes_at(builder, start), align=1)
            chosen = builder.bitcast(arguments[1], ir.VectorType(ir.IntType(1), LANES))
            kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), lanes.type])
            add_up = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.fadd.v64f32")
            addends = builder.select(chosen, lanes, ir.Constant(lanes.type, None))
            return builder.call(add_up, [ir.FloatType()(0), addends], fastmath=("reassoc",))

        return types.float32(values, types.uint64), emit

    @intrinsic
    def word_at(typing_context, data, at):
        """Eight bytes as one word, the first of them lowest."""

        def emit(context, builder, signature, arguments):
            address = _address(context, builder, data, *arguments)
            word = builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)
            return word if sys.byteorder == "little" else builder.bswap(word)

        return types.uint64(data, types.int64), emit

    @intrinsic
    def holds(typing_context, cards, at, term):
        """Whether the term is among those that a record starts with."""

        def emit(context, builder, signature, arguments):
            wanted = _in_every_lane(builder, arguments[2], CARD_TERMS)
            address = builder.bitcast(
                _address(context, builder, cards, *arguments[:2]), wanted.type.as_pointer()
            )
            equal = builder.icmp_unsigned("==", builder.load(address, align=1), wanted)
            return cgutils.is_true(builder, builder.bitcast(equal, ir.IntType(CARD_TERMS)))

        return types.boolean(cards, types.int64, types.uint32), emit

    @intrinsic
    def prefetch(typing_context, array, index):
        """Start loading `array[index]` into the cache. An index out of range does no harm."""

        def emit(context, builder, signature, arguments):
            word, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
            kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            address = builder.bitcast(_address(context, builder, array, *arguments), pointer)
            builder.call(function, [address, word(0), word(3), word(1)])

        return types.void(array, types.int64), emit

    @intrinsic
    def add_postings(typing_context, sums, postings, at, weight):
        """For eight postings: add `weight / 2**16` of the upper half, rounded up, to the lower half's sum."""

        def emit(context, builder, signature, arguments):
            half, word, double = ir.IntType(16), ir.IntType(32), ir.IntType(64)
            start = _lanes_at(builder, _address(context, builder, postings, *arguments[1:3]), POSTING_LANES)
            lanes = builder.load(start, align=4)
            factor, shift, lower = (
                _in_every_lane(builder, value, POSTING_LANES)
                for value in (arguments[3], word(16), word(0xFFFF))
            )
            products = builder.add(builder.mul(builder.lshr(lanes, shift), factor), lower)
            weighed = builder.or_(builder.and_(products, builder.not_(lower)), builder.and_(lanes, lower))
            # They leave the vector two at a time, since that is the slow step.
            pairs = builder.bitcast(weighed, ir.VectorType(double, POSTING_LANES // 2))
            for lane in range(POSTING_LANES // 2):
                pair = builder.extract_element(pairs, word(lane))
                for posting in (pair, builder.lshr(pair, double(32))):
                    total = _address(
                        context, builder, sums, arguments[0], builder.and_(posting, double(0xFFFF))
                    )
                    addend = builder.trunc(builder.lshr(posting, double(16)), half)
                    builder.store(builder.add(builder.load(total), addend), total)

        return types.void(sums, postings, types.int64, types.uint32), emit

    @intrinsic
    def reaching(typing_context, sums, at, tails, tails_at, factor, limit):
        """Bit i is set if `sums[at + i] + factor * tails[tails_at + i] >= limit`, for 64 lanes of 16 bits."""

        def emit(context, builder, signature, arguments):
            sums_at = _lanes_at(builder, _address(context, builder, sums, *arguments[:2]))
            tails_at = _lanes_at(builder, _address(context, builder, tails, *arguments[2:4]))
            partial = builder.load(sums_at, align=1)
            wide_tails = builder.zext(builder.load(tails_at, align=1), partial.type)
            bounds = builder.add(partial, builder.mul(wide_tails, _in_every_lane(builder, arguments[4])))
            reached = builder.icmp_unsigned(">=", bounds, _in_every_lane(builder, arguments[5]))
            return builder.bitcast(reached, ir.IntType(LANES))

        return types.uint64(sums, types.int64, tails, types.int64, types.uint16, types.uint16), emit

    @intrinsic
    def subsequences_reaching(typing_context, places, data, start, stop, lengths, floors, length, prior):
        """Bit l is set if `common * prior >= floors[l] * max(lengths[l], length)`.

        `common` is the longest subsequence that lane l's probe shares with the bytes `data[start:stop]`, by
        Hyyrö's bit-parallel method. The lanes stay in registers, which a loop in Numba would not do.
        """

        def emit(context, builder, signature, arguments):
            def lanes_of(place, index):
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
            kind, name = ir.FunctionType(words, [words]), f"llvm.ctpop.v{PROBE_LANES}i64"
            count = cgutils.get_or_insert_function(builder.module, kind, name)
            common = builder.trunc(builder.call(count, [builder.not_(builder.load(unmatched))]), halves)
            own = lanes_of(4, word(0))
            other, factor = (_in_every_lane(builder, value, PROBE_LANES) for value in arguments[6:])
            longest = builder.select(builder.fcmp_ordered(">", own, other), own, other)
            worths = builder.fmul(builder.sitofp(common, own.type), factor)
            reached = builder.fcmp_ordered(">=", worths, builder.fmul(lanes_of(5, word(0)), longest))
            return builder.zext(builder.bitcast(reached, ir.IntType(PROBE_LANES)), word)

        place, single = types.int64, types.float32
        return types.uint64(places, data, place, place, lengths, floors, single, single), emit
