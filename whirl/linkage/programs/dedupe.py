"""The program of `dedupe`: every row with its group, and the group's representative."""

from collections import Counter

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, group
from whirl.errors import counted
from whirl.jobs.programs import answers, call, fresh_names, labelled, positions, rule
from whirl.jobs.tally import Tally
from whirl.linkage.programs.scorer import PairScorer, cell
from whirl.linkage.result import Matched, Reasons, Sides
from whirl.linkage.schema.sources import cells_of

_MEMBER = "Member(i, group, size, j)"


class DedupeProgram:
    """`result` leaves each row's group in `groups`, from 0, and in `tally` the duplicates' scores."""

    score_names = ()

    def __init__(self, scorer: PairScorer) -> None:
        self.scorer, self._table, self._naming = scorer, scorer.schema.left, scorer.naming.left
        self._names = self._table.names + fresh_names(
            ("group", "group_size", "representative"), self._table.names
        )
        self.groups, self.tally, self._groups_by_size = np.empty(0, np.int64), Tally(), Counter[int]()

    @property
    def program(self) -> str:
        """A whole program that gives the same groups and scores, best first."""
        scorer, (one, other) = self.scorer, self.scorer.sides
        names = fresh_names(["row"], self._names) + self._names
        variables = ["i", *one.variables(range(len(one.names))), "group", "size", cell(other, self._naming)]
        head = call("Deduped", labelled(dict(zip(names, variables, strict=True))))
        body = [_MEMBER, one.literal("Table"), scorer.row(1), *scorer.to_representative()]
        rules = f"{self._rules(is_shown=True)}\n\n{rule(head, body, 'top all')}\n"
        return f"{scorer.statements(rules)}\n\n{rules}"

    def result(self) -> Matched:
        """Run the rules, and put the groups and scores beside the table's rows."""
        scorer, table, database = self.scorer, self._table.table, self.scorer.database()
        body, rows = [scorer.row(0), scorer.row(1), *scorer.to_representative()], np.arange(len(table))
        scoring = [
            rule("Scored(i)", [_MEMBER, "i != j", *body], "top all"),
            rule("Own(i)", [*body, "i = j"], "top all"),
        ]
        queries = [f"?- {head}." for head in (_MEMBER, "Scored(i)", "Own(i)")]
        members, scored, own = answers(database, "\n".join([self._rules(is_shown=False), *scoring, *queries]))
        # A row that has no link is in no answer, and is a group by itself.
        labels, representatives = len(members.rows) + rows, rows.copy()
        labels[members.rows], representatives[members.rows] = map(positions, members.columns[::2])
        self.groups = group([labels], len(rows)).labels
        # The program has no row for a score of 0. A text that does not even resemble itself gets a blank.
        scores = np.full(len(rows), np.nan)
        scores[own.rows] = own.scores
        scores[representatives != rows], scores[scored.rows] = 0, scored.scores
        names = cells_of(self._table, self._naming, representatives).array
        sizes = np.bincount(self.groups)[self.groups]
        found = self.beside(table, self.groups, sizes, names, scores, representatives != rows)
        number, size, representative = range(table.num_columns, found.num_columns)
        sides: list[Sides] = [(self._naming[0], representative), (number, ""), (size, "")]
        reasons = Reasons(scorer.database, body, rows, representatives, scorer.unscored)
        notices = scorer.warnings(database, self.groups, scores)
        return Matched(found, scores, notices, self.program, sides, reasons)

    def beside(
        self, rows: pa.Table, groups: Ints, sizes: Ints, names: pa.Array, scores: Floats, is_duplicate: Mask
    ) -> pa.Table:
        """Some rows with their groups. They count towards the headline."""
        self.tally.add(scores[is_duplicate])
        self._groups_by_size.update(
            {size: count for size, count in enumerate(np.bincount(sizes[~is_duplicate]).tolist()) if count}
        )
        return pa.Table.from_arrays(
            [*rows.columns, *map(arrow.from_numpy, (groups + 1, sizes)), names], self._names
        )

    @property
    def headline(self) -> str:
        sizes = self._groups_by_size
        headline = f"{counted(self._table.count, 'row')} in {counted(sizes.total(), 'group')}: "
        headline += counted(self.tally.total, "duplicate")
        if shared := sizes.total() - sizes[1]:
            headline += f", in {counted(shared, 'group')} of up to {max(sizes):,} rows"
        return headline

    def _rules(self, is_shown: bool) -> str:
        """They define `Member`. Unless they are shown, they pass over the rows that have no link."""
        scorer, one = self.scorer, self.scorer.sides[0]
        spelling = f"Spelling(root, name: {cell(one, self._naming)}, j: min(i), uses: count())"
        return "\n".join(
            [
                *(["Link(i, i) ?- Table(@row: i)."] if is_shown else []),
                *scorer.links(is_shown),
                "",
                "# Groups are numbered as they appear. Each is represented by its commonest text.",
                "Grouped(i, root) ?- components(Link, i, root).",
                "Size(root, size: count(), first: min(i)) ?- Grouped(i, root) top all by first asc.",
                rule(spelling, ["Grouped(i, root)", one.literal("Table", self._naming)]),
                "Chosen(root, j) ?- Spelling(root, name, j, uses) "
                "top 1 per root by if(missing(name), 0, uses), j asc.",
                f"{_MEMBER} ?- Grouped(i, root) ∧ Size(@row: group, root, size, _) ∧ Chosen(root, j).",
            ]
        )
