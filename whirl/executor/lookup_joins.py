"""Runs a chain of equality joins in which no row has two partners, a whole column at a time."""

from dataclasses import replace

import numpy as np

from whirl.columns.arrays import Ints, all_ones
from whirl.executor.context import ClauseContext
from whirl.executor.search.beam import rows_of
from whirl.executor.search.links import Keys
from whirl.expressions.derivations import Derivations
from whirl.kernels.search.scores import round_scores
from whirl.planner.plan import Join, Step
from whirl.support import runtime


def looked_up(context: ClauseContext, join: Join) -> Derivations:
    """The join's derivations, with their scores rounded."""
    found = _joined(context, join)
    return found if all_ones(found.scores) else replace(found, scores=round_scores(found.scores))


def _joined(context: ClauseContext, join: Join) -> Derivations:
    found = _joined(context, join.root) if isinstance(join.root, Join) else rows_of(context, join.root)
    for step in join.steps:
        work, size = context.work[step], runtime.current().tuning.batch_rows
        with work.timed():
            found = _extended(context, step, found)
            if step.checks:
                parts = runtime.slices(len(found), size) or [slice(0, 0)]
                found = Derivations.concatenate(
                    [context.check(found.take(part), step.checks, work) for part in parts]
                )
        work.rows = len(found)
    return found


def _extended(context: ClauseContext, step: Step, batch: Derivations) -> Derivations:
    items, (atom,) = rows_of(context, step.source), step.source.atoms
    keys = Keys(context, step, items)
    # The last entry is for the key -1.
    row_of = np.full(keys.table.count + 1, -1)
    row_of[keys.table.keys], row_of[-1] = items.rows[atom], -1
    rows: Ints = np.empty(len(batch), np.int64)

    def fill(part: slice) -> None:
        row_of.take(keys.of(batch.take(part)), out=rows[part], mode="wrap")

    runtime.in_parts(fill, len(batch))
    found = replace(batch, rows=batch.rows | {atom: rows}).where(rows >= 0)
    if all_ones(items.scores):
        return found
    scores = np.zeros(len(context.relations[atom]))
    scores[items.rows[atom]] = items.scores
    return replace(found, scores=found.scores * scores[found.rows[atom]])
