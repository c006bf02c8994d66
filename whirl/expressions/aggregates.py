"""The values of a head that aggregates: one row for each group of derivations."""

import decimal
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Groups, Ints, gathered, group, sort_order
from whirl.columns.column import Column
from whirl.columns.keys import keys_of
from whirl.columns.numbers import EXACT_IN_FLOAT, UNROUNDED, Numbers
from whirl.expressions import arithmetic
from whirl.expressions.arithmetic import MOST_PLACES, FixedPoint
from whirl.expressions.comparisons import number_ranks, text_ranks
from whirl.expressions.compiler import Compiler, stays_text
from whirl.expressions.derivations import Derivations
from whirl.expressions.readings import as_durations, as_moments, as_numbers, as_texts, spells_numbers
from whirl.expressions.terms import Term, Whole
from whirl.logical.functions import AGGREGATES, CONDITIONS
from whirl.logical.plan import Apply, Expression, Literal, has_aggregate
from whirl.support import runtime

_FEW_GROUPS = 2**13


class Aggregation:
    """`copies` counts the combinations of equal rows that each derivation stands for. None is one each."""

    def __init__(
        self,
        compiler: Compiler,
        outputs: tuple[Expression, ...],
        derivations: Derivations,
        copies: Ints | None,
    ) -> None:
        self._compiler, self._derivations, self._copies = compiler, derivations, copies
        keys = [_keys(compiler.value(output), derivations) for output in outputs if not has_aggregate(output)]
        self.groups: Groups = group(keys, len(derivations), narrow=True)
        self.count = len(self.groups.firsts) if keys else 1
        # The head is then evaluated over the groups, as if they were the rows of one atom.
        self._over_groups = Compiler((), (), ())
        self.each_group = Derivations(np.ones(self.count), {0: np.arange(self.count)})
        self.columns = [self.value(output).over(self.each_group) for output in outputs]

    def value(self, expression: Expression) -> Term[Column]:
        """A term over `each_group`."""
        self._reduce(expression, self._over_groups)
        return self._over_groups.value(expression)

    def _reduce(self, expression: Expression, over_groups: Compiler) -> None:
        if isinstance(expression, Literal) or expression in over_groups.known:
            return
        if not (
            isinstance(expression, Apply) and (expression.aggregates or expression.function in CONDITIONS)
        ):
            term = self._compiler.value(expression)
            firsts = self._derivations.take(self.groups.firsts)
            over_groups.known[expression] = Whole(term.over(firsts), 0) if term.atoms else term
        elif expression.function in AGGREGATES:
            over_groups.known[expression] = Whole(self._aggregate(expression), 0)
        else:
            for operand in expression.operands:
                self._reduce(operand, over_groups)

    def _aggregate(self, call: Apply) -> Column:
        if call.function == "count":
            return Column(Numbers(self._sizes, np.ones(self.count, np.bool_)).to_arrow())
        (operand,) = call.operands
        if call.function == "count_distinct":
            return self._count_distinct(operand)
        if call.function in ("min", "max"):
            return self._extreme(operand, call.function == "max")
        numbers = _numbers(as_numbers(self._compiler.value(operand), operand.span), self._derivations)
        is_plain = self._copies is None and numbers.valid.all()
        weights = numbers.valid * self._copies if self._copies is not None else numbers.valid
        counts = self._sizes if is_plain else self._totals(weights)
        if call.function == "median":
            return self._median(numbers, weights, counts)
        sums = Numbers(self._sums(numbers, None if is_plain else weights, int(counts.sum())), counts > 0)
        if call.function == "sum":
            return Column(sums.to_arrow())
        return arithmetic.calculate("/", sums, Numbers(counts, counts > 0))

    def _sums(self, numbers: Numbers, weights: NDArray[Any] | None, count: int) -> NDArray[Any]:
        def totals(values: NDArray[Any]) -> NDArray[Any]:
            return self._totals(values if weights is None else values * weights.astype(values.dtype))

        if numbers.are_integers:
            return totals(numbers.objects() if numbers.magnitude * count >= 2**63 else numbers.values)
        with np.errstate(all="ignore"), decimal.localcontext(UNROUNDED):
            addends, places = FixedPoint.of(numbers), np.full(self.count, -MOST_PLACES)
            np.maximum.at(places, self.groups.labels, addends.places)
            units = addends.units_at(places[self.groups.labels])
            # Then every sum on the way is exact too.
            is_exact = totals(np.abs(units)) < EXACT_IN_FLOAT
            sums = FixedPoint(np.where(is_exact, totals(units), np.nan), places)
            if sums.needs_objects((numbers, addends)):
                return totals(numbers.objects())
            return sums.floats(totals(numbers.floats()))

    @cached_property
    def _sizes(self) -> Ints:
        ones = np.broadcast_to(np.int64(1), len(self._derivations))
        return self._totals(ones if self._copies is None else self._copies)

    def _totals(self, values: NDArray[Any]) -> NDArray[Any]:
        values = values.astype(np.int64) if values.dtype == np.bool_ else values

        def totals_of(part: slice) -> NDArray[Any]:
            totals = np.zeros(self.count, values.dtype)
            np.add.at(totals, self.groups.labels[part], values[part])
            return totals

        # Whole numbers add up to the same in any order.
        if values.dtype == np.int64 and self.count <= _FEW_GROUPS:
            return np.asarray(np.sum(runtime.in_parts(totals_of, len(values)), 0))
        return totals_of(slice(None))

    def _count_distinct(self, operand: Expression) -> Column:
        codes, labels = _keys(self._compiler.value(operand), self._derivations), self.groups.labels
        firsts = group([labels, codes], len(codes)).firsts
        counts = np.bincount(labels[firsts[codes[firsts] >= 0]], minlength=self.count)
        return Column(arrow.from_numpy(counts.astype(np.int64)))

    def _median(self, numbers: Numbers, weights: NDArray[Any], counts: Ints) -> Column:
        if not counts.any():
            return Column(pa.nulls(self.count, pa.float64()))
        order = sort_order([self.groups.labels, number_ranks(numbers)])
        ends, starts, valid = weights[order].cumsum(), counts.cumsum() - counts, counts > 0
        low, high = (
            numbers.take(order[np.searchsorted(ends, np.where(valid, starts + middle, 0), "right")])
            for middle in ((counts - 1) // 2, counts // 2)
        )
        pairs = arithmetic.calculate("+", low, high).numbers
        means = arithmetic.calculate("/", pairs, Numbers.of([2])).numbers
        # The sum of two large numbers may be no float.
        values = np.where(means.valid, means.values, low.floats() / 2 + high.floats() / 2)
        return Column(Numbers(values, valid).to_arrow())

    def _extreme(self, operand: Expression, is_greatest: bool) -> Column:
        term, batch = self._compiler.value(operand), self._derivations
        if term.values.kind == "number" or (not stays_text(operand) and spells_numbers(term, operand.span)):
            ranks = _ranks(number_ranks, as_numbers(term, operand.span), batch)
        elif term.values.kind == "date":
            ranks = _ranks(number_ranks, as_moments(term, operand.span), batch)
        elif term.values.kind == "duration":
            ranks = _ranks(number_ranks, as_durations(term), batch)
        else:
            ranks = _ranks(text_ranks, as_texts(term), batch)
        cells = term.over(batch)
        if not len(ranks):
            return Column(pa.nulls(self.count, cells.type))
        merits = ranks if is_greatest else np.where(ranks < 0, -1, ranks.max() - ranks)
        labels, highest, best = self.groups.labels, np.full(self.count, -1), np.full(self.count, len(ranks))
        np.maximum.at(highest, labels, merits)
        tying = np.flatnonzero(merits == highest[labels])
        np.minimum.at(best, labels[tying], tying)
        return Column(cells.take(best).array)


def _keys(term: Term[Column], batch: Derivations) -> NDArray[Any]:
    if isinstance(term, Whole) and term.atom is not None and len(term.values) <= len(batch):
        # Narrow keys stay in the cache.
        keys = keys_of(term.values)
        return gathered(keys.astype(np.min_scalar_type(-1 - keys.max(initial=0))), batch.rows[term.atom])
    return keys_of(term.over(batch))


def _numbers(term: Term[Numbers], batch: Derivations) -> Numbers:
    """Where the derivations are all the rows in their order, nothing is copied."""
    if isinstance(term, Whole) and term.atom is not None and len(term.values) == len(batch):
        rows = batch.rows[term.atom]
        if (rows[:-1] < rows[1:]).all():
            return term.values
    return term.over(batch)


def _ranks(rank: Callable[[Any], Ints], term: Term[Any], batch: Derivations) -> Ints:
    """A column is ranked before its cells are repeated for the derivations."""
    if isinstance(term, Whole):
        return Whole(rank(term.values), term.atom).over(batch)
    return rank(term.over(batch))
