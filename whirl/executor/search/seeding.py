"""Finds a floor for a global `top k` on a sample, so that it gets the index and kernel of a threshold."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from whirl.executor.clauses import ClauseRun
from whirl.executor.context import Context
from whirl.expressions.compiler import Condition
from whirl.expressions.terms import Whole
from whirl.logical.plan import Clause
from whirl.support import runtime

_ONE_ROW_IN = 8
_SAMPLED_SHARE_OF_BATCH = 32


def with_floor(clause: Clause, sizes: list[int], context_of: Callable[[Clause], Context]) -> Clause:
    """The same clause with a higher `min`. The k-th best of some derivations is at most that of all."""
    cut, least_size = clause.cut, runtime.current().tuning.batch_rows // _SAMPLED_SHARE_OF_BATCH
    joins_large = any(
        sum(sizes[atom] > least_size for atom in pair.atoms) == 2 for pair in clause.similarities
    )
    if cut.count is None or cut.per or cut.by or not joins_large:
        return clause
    context = context_of(clause)
    for atom, size in enumerate(sizes):
        if size > least_size:
            context.conditions.append(Condition(Whole(np.arange(size) % _ONE_ROW_IN == 0, atom)))
    scores = ClauseRun(context).derive().scores
    return (
        replace(clause, cut=replace(cut, threshold=float(scores.min())))
        if len(scores) == cut.count
        else clause
    )
