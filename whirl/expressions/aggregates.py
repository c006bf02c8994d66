"""The values of a head that aggregates: one row for each group of derivations."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Groups, Ints, group, sort_order
from whirl.columns.column import Column
from whirl.columns.numbers import Numbers
from whirl.expressions import arithmetic
from whirl.expressions.comparisons import number_ranks, text_ranks
from whirl.expressions.compiler import Compiler, stays_text
from whirl.expressions.derivations import Derivations
from whirl.expressions.readings import as_durations, as_moments, as_numbers, as_texts, spells_numbers
from whirl.expressions.terms import Term, Whole
from whirl.logical.functions import AGGREGATES, CONDITIONS
from whirl.logical.plan import Apply, Expression, Literal, has_aggregate


class Aggregation:
    """`copies` counts the combinations of equal rows that each derivation stands for."""

    def __init__(
        self, compiler: Compiler, outputs: tuple[Expression, ...], derivations: Derivations, copies: Ints
    ) -> None:
        self._compiler, self._derivations, self._copies = compiler, derivations, copies
        keys = [compiler.value(output).over(derivations) for output in outputs if not has_aggregate(output)]
        self.groups: Groups = group([key.codes for key in keys], len(derivations))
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
            return Column(Numbers(self._totals(self._copies), np.ones(self.count, np.bool_)).to_arrow())
        (operand,) = call.operands
        if call.function == "count_distinct":
            return self._count_distinct(operand)
        if call.function in ("min", "max"):
            return self._extreme(operand, call.function == "max")
        numbers = as_numbers(self._compiler.value(operand), operand.span).over(self._derivations)
        weights = self._copies * numbers.valid
        if call.function == "median":
            return self._median(numbers, weights)
        counts = self._totals(weights)
        values = numbers.values if numbers.are_integers else numbers.floats()
        if values.dtype == np.int64 and numbers.magnitude * int(weights.sum()) >= 2**63:
            values = values.astype(object)
        with np.errstate(all="ignore"):
            sums = Numbers(self._totals(values * weights), counts > 0)
        if call.function == "sum":
            return Column(sums.to_arrow())
        return arithmetic.calculate("/", sums, Numbers(counts, counts > 0))

    def _totals(self, values: NDArray[Any]) -> NDArray[Any]:
        totals = np.zeros(self.count, values.dtype)
        np.add.at(totals, self.groups.labels, values)
        return totals

    def _count_distinct(self, operand: Expression) -> Column:
        codes, labels = self._compiler.value(operand).over(self._derivations).codes, self.groups.labels
        firsts = group([labels, codes], len(codes)).firsts
        counts = np.bincount(labels[firsts[codes[firsts] >= 0]], minlength=self.count)
        return Column(arrow.from_numpy(counts.astype(np.int64)))

    def _median(self, numbers: Numbers, weights: Ints) -> Column:
        counts = self._totals(weights)
        if not counts.any():
            return Column(pa.nulls(self.count, pa.float64()))
        order = sort_order([self.groups.labels, number_ranks(numbers)])
        ends, starts, valid = weights[order].cumsum(), counts.cumsum() - counts, counts > 0
        low, high = (
            numbers.take(order[np.searchsorted(ends, np.where(valid, starts + middle, 0), "right")]).floats()
            for middle in ((counts - 1) // 2, counts // 2)
        )
        # Halved first, since the sum of two large numbers may be no float.
        with np.errstate(all="ignore"):
            return Column(Numbers(np.where(low == high, low, low / 2 + high / 2), valid).to_arrow())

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
        order = sort_order([self.groups.labels, ranks < 0, -ranks if is_greatest else ranks])
        best = order[np.searchsorted(self.groups.labels[order], np.arange(self.count))]
        return Column(cells.take(best).array)


def _ranks(rank: Callable[[Any], Ints], term: Term[Any], batch: Derivations) -> Ints:
    """A column is ranked before its cells are repeated for the derivations."""
    if isinstance(term, Whole):
        return Whole(rank(term.values), term.atom).over(batch)
    return rank(term.over(batch))
