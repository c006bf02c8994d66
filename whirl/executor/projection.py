"""Projects the derivations of a view's clauses on its head, and ranks the rows."""

from collections.abc import Sequence

import numpy as np

from whirl.columns.arrays import best_first, group, sort_order
from whirl.columns.column import concatenate
from whirl.columns.keys import keys_of
from whirl.columns.relation import Relation
from whirl.executor.clauses import ClauseRun, HeadRows, in_row_order
from whirl.executor.noisy_or import noisy_or
from whirl.expressions.derivations import Derivations
from whirl.support import runtime


def project(
    name: str, names: Sequence[str], runs: Sequence[ClauseRun], facts: Relation | None = None
) -> Relation:
    is_alone = len(runs) == 1 and facts is None
    follows_cut = (
        is_alone
        and not runs[0].clause.aggregates
        and (runs[0].clause.cut.by is not None or runs[0].rows_are_distinct)
    )
    parts = [] if facts is None else [HeadRows(list(facts.columns), facts.scores, Derivations(facts.scores))]
    for run in runs:
        found = run.derive()
        runtime.current().report("ranking")
        with run.context.work["project"].timed():
            found = run.ranked(found) if follows_cut else in_row_order(found)
            parts.append(run.head_rows(found))
    if follows_cut and runs[0].rows_are_distinct:
        return Relation.of(name, names, parts[0].columns, parts[0].scores)

    with runs[-1].context.work["project"].timed():
        columns = [concatenate(pieces) for pieces in zip(*(part.columns for part in parts), strict=True)]
        scores = np.concatenate([part.scores for part in parts])
        groups = group([keys_of(column) for column in columns], len(scores))
        combined = noisy_or(groups, scores)
        order = np.arange(len(groups.firsts))
        if not follows_cut:
            order = sort_order([best_first(combined.scores), best_first(combined.evidence)])
        rows = groups.firsts[order]
        return Relation.of(name, names, [column.take(rows) for column in columns], combined.scores[order])
