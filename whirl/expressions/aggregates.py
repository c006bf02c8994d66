"""The values of a head that aggregates: one row for each group of derivations."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from whirl.columns.arrays import Groups, Ints, group, sort_order
from whirl.columns.column import Column
from whirl.columns.numbers import Numbers
from whirl.expressions import arithmetic
from whirl.expressions.comparisons import number_ranks, text_ranks
from whirl.expressions.compiler import Compiler, stays_text
from whirl.expressions.derivations import Derivations
from whirl.expressions.readings import as_durations, as_moments, as_numbers, as_texts, spells_numbers
from whirl.expressions.terms import Whole, lift
from whirl.logical.functions import AGGREGATES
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
        over_groups = Compiler((), (), ())
        for output in outputs:
            self._reduce(output, over_groups)
        each_group = Derivations(np.ones(self.count), {0: np.arange(self.count)})
        self.columns = [over_groups.value(output).over(each_group) for output in outputs]

    def _reduce(self, expression: Expression, over_groups: Compiler) -> None:
        if isinstance(expression, Literal) or expression in over_groups.known:
            return
        if not (isinstance(expression, Apply) and expression.aggregates):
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
        if call.function in ("min", "max"):
            return self._extreme(operand, call.function == "max")
        numbers = as_numbers(self._compiler.value(operand), operand.span).over(self._derivations)
        weights = self._copies * numbers.valid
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

    def _extreme(self, operand: Expression, is_greatest: bool) -> Column:
        term = self._compiler.value(operand)
        if term.values.kind == "number" or (not stays_text(operand) and spells_numbers(term, operand.span)):
            ranking = lift(number_ranks, [as_numbers(term, operand.span)])
        elif term.values.kind == "date":
            ranking = lift(number_ranks, [as_moments(term, operand.span)])
        elif term.values.kind == "duration":
            ranking = lift(number_ranks, [as_durations(term)])
        else:
            ranking = lift(text_ranks, [as_texts(term)])
        ranks, cells = ranking.over(self._derivations), term.over(self._derivations)
        if not len(ranks):
            return Column(pa.nulls(self.count, cells.type))
        order = sort_order([self.groups.labels, ranks < 0, -ranks if is_greatest else ranks])
        best = order[np.searchsorted(self.groups.labels[order], np.arange(self.count))]
        return Column(cells.take(best).array)
